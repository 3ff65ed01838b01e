"""OpenAI's Chat Completions and Completions APIs, as OpenAI and the compatible servers speak them."""

from collections.abc import Iterator
from time import perf_counter

from samespan.providers.formats import chat_messages
from samespan.providers.formats.reply import Body, Format, Json, Output, Reply
from samespan_core.base.messages import Message, ToolRequest
from samespan_core.operations import Response, Tokens, media

# Those of DeepSeek, Moonshot, and gateways to Anthropic's models.
_OTHER_NAMES_OF_CACHED = ("prompt_cache_hit_tokens", "cached_tokens", "cache_read_input_tokens")
_WRITTEN = "cache_creation_input_tokens"


def read(reply: Reply, data: Json) -> None:
    choices = data.get("choices") or []
    if len(choices) == 1 and reply.model and not data.get("usage"):
        choice = choices[0]
        delta = choice.get("delta")
        # Nearly every chunk is just a piece of text.
        if delta and len(delta) == 1 and delta.get("content") and not choice.get("finish_reason"):
            reply.chunk_times.append(perf_counter())
            if reply.output is not None:
                _add_content(reply.output, delta["content"], choice.get("index") or 0)
            return
    # Azure's first chunk has an empty id and model.
    if not reply.model:
        reply.id, reply.model = data.get("id"), data.get("model")
    for choice in choices:
        _read_choice(reply, choice)
    if "service_tier" in data:
        reply.service_tier = data["service_tier"] or reply.service_tier
    if usage := data.get("usage") or ("x_groq" in data and (data["x_groq"] or {}).get("usage")):
        read_usage(reply, usage, "prompt", "completion")
    if data.get("error"):
        reply.failed(code_in(data["error"]))


def code_in(error: object) -> object:
    return error.get("code") if isinstance(error, dict) else None


def read_usage(reply: Response, usage: Json, sent: str, received: str) -> None:
    """`sent` and `received` are the API's words for input and output."""
    cache = usage.get(f"{sent}_tokens_details") or {}
    tokens = Tokens(
        usage.get(f"{sent}_tokens"),
        usage.get(f"{received}_tokens"),
        cache.get("cached_tokens") or next(filter(None, map(usage.get, _OTHER_NAMES_OF_CACHED)), None),
        cache.get("cache_write_tokens") or cache.get(_WRITTEN) or usage.get(_WRITTEN),
        (usage.get(f"{received}_tokens_details") or {}).get("reasoning_tokens"),
    ).checked()
    if tokens is None:
        return
    total = usage.get("total_tokens")
    reply.has_total = type(total) is int and total > 0
    reply.tokens = _with_what_is_counted_apart(tokens, total if reply.has_total else None)
    if lifetimes := cache.get("cache_write_tokens_details"):
        reply.cache_writes = {
            name.removeprefix("ttl_").removesuffix("_tokens"): count for name, count in lifetimes.items()
        }


def _with_what_is_counted_apart(tokens: Tokens, total: int | None) -> Tokens:
    """xAI and Gemini leave reasoning out of the output, and some gateways the cache out of the input."""
    sent, received, reasoning = tokens.input, tokens.output, tokens.reasoning or 0
    if sent is None:
        return tokens
    if received is None:
        return tokens._replace(output=total - sent) if total and total > sent else tokens
    cached = (tokens.cache_read or 0) + (tokens.cache_write or 0)
    missing = 0 if total is None else total - sent - received
    if (tokens.cache_read or 0) > sent or (missing != reasoning and missing in (cached, cached + reasoning)):
        tokens, missing = tokens._replace(input=sent + cached), missing - cached
    if missing <= 0 and reasoning > received:
        missing = reasoning
    return (
        tokens._replace(output=received + missing, reasoning=reasoning or missing) if missing > 0 else tokens
    )


def _read_choice(reply: Reply, choice: Json) -> None:
    delta, index = choice.get("delta"), choice.get("index") or 0
    if part := delta or choice.get("message"):
        reasoning = part.get("reasoning_content") or part.get("reasoning")
        if reasoning and not index:
            reply.reasoned(reasoning)
        if calls := part.get("tool_calls"):
            reply.called_tools = True
        if delta and (part.get("content") or reasoning or calls or part.get("refusal") or part.get("audio")):
            reply.chunk_times.append(perf_counter())
        if reply.output is not None:
            _add_message(reply.output, part, index)
    elif text := choice.get("text"):
        if reply.streamed:
            reply.chunk_times.append(perf_counter())
        if reply.output is not None:
            reply.output.add_text(text, choice=index)
    if reason := choice.get("finish_reason"):
        reply.finished(index, reason)
    if choice.get("error"):
        reply.failed(code_in(choice["error"]))
    # Moonshot puts a stream's usage here.
    if usage := choice.get("usage"):
        read_usage(reply, usage, "prompt", "completion")


def _add_content(output: Output, content: object, choice: int) -> None:
    if type(content) is str:
        output.add_text(content, "text", choice)
    elif content and output.keeps_text:
        for part in chat_messages.parts(content):
            if part.type == "text":
                output.add_text(part[0], "text", choice)
            else:
                output.add_part(part, choice=choice)


def _add_message(output: Output, message: Json, choice: int) -> None:
    _add_content(output, message.get("content"), choice)
    output.add_text(message.get("refusal"), "refusal", choice)
    if (audio := message.get("audio")) and output.keeps_text:
        output.add_text(audio.get("transcript"), "text", choice)
        if audio.get("expires_at"):
            output.add_part(media.blob(None, None, "audio"), choice=choice)
    older = message.get("function_call")
    for call in message.get("tool_calls") or ([{"function": older}] if older else ()):
        key, function = call.get("index"), call.get("function") or call.get("custom") or {}
        under_way, arguments = output.call_at(key, choice), function.get("arguments") or function.get("input")
        # Gemini gives every call the index 0, and some servers repeat the id in each piece.
        if under_way is None or (function.get("name") and (key is None or call.get("id") != under_way.id)):
            whole = None if isinstance(arguments, str) else arguments
            output.add_part(ToolRequest(call.get("id"), function.get("name") or "", whole), key, choice)
        output.add_arguments(arguments, key, choice)


def _messages(body: Body) -> Iterator[Message]:
    prompt = body.get("prompt")
    for text in prompt if isinstance(prompt, list) else (prompt,):
        if isinstance(text, str):
            yield Message("user", text)
    yield from chat_messages.history(body.get("messages"))


FORMAT = Format(read, _messages)
