"""Spans as various tools write them, each with the fields that it must get from files and from ClickHouse."""

import json

from tests.analysis.builders import T0, request, run, span

MS = 10**6
CHAT = {"gen_ai.operation.name": "chat", "gen_ai.request.model": "m"}
IN, OUT = "gen_ai.usage.input_tokens", "gen_ai.usage.output_tokens"
READ, WRITE = "gen_ai.usage.cache_read.input_tokens", "gen_ai.usage.cache_creation.input_tokens"
CHANCE = "samespan.sampling.chance"
CASES = {}


def case(title, attributes, scope="other", events=(), error=None, otlp=None, **expected):
    """The span is called "step" and lasts 1 s. `otlp` replaces keys of its OTLP form."""
    (written,) = run(span("step", 0, 1000, attrs=attributes, error=error), framework=None)
    written["events"] = [
        {"name": name, "timeUnixNano": str(T0 + ms * MS), "attributes": []} for name, ms in events
    ]
    CASES[title] = request([written | (otlp or {})], scope=scope), expected


def tokens(given, returned, read=None, written=None):
    names = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")
    return dict(zip(names, (given, returned, read, written), strict=True))


def mlflow(kind, **values):
    values = {"mlflow.spanType": kind} | {key.replace("__", "."): value for key, value in values.items()}
    return {key: json.dumps(value) for key, value in values.items()}


def langfuse(**usage):
    return {
        "langfuse.observation.type": "generation",
        "langfuse.observation.model.name": "m",
        "langfuse.observation.usage_details": json.dumps(usage),
    }


END = T0 + 1000 * MS
case("both times", CHAT, timed=True, start_ns=T0, end_ns=END)
case("no start", CHAT, otlp={"startTimeUnixNano": "0"}, timed=False, start_ns=END, end_ns=END)
case("no end", CHAT, otlp={"endTimeUnixNano": "0"}, timed=False, start_ns=T0, end_ns=T0)
case("no times", CHAT, otlp={"startTimeUnixNano": "0", "endTimeUnixNano": "0"}, timed=False, end_ns=0)
case("clock set back", CHAT, otlp={"endTimeUnixNano": str(T0 - 5)}, timed=True, start_ns=T0, end_ns=T0)
case("a request", {}, otlp={"kind": 2}, is_request=True)
case("a message", {}, otlp={"kind": 5}, is_request=True)
case("a client", {}, otlp={"kind": 3}, is_request=False)
case("nested", {"gen_ai.operation.name": "invoke_agent", "samespan.nested": True}, nested=True)
case("outermost", {"gen_ai.operation.name": "invoke_agent"}, nested=False, chance=None)

FIRST, SERVER_FIRST = "gen_ai.response.time_to_first_chunk", "gen_ai.server.time_to_first_token"
case("first chunk", CHAT | {FIRST: 0.25}, "samespan", first_chunk_ns=250 * MS)
case("first chunk at once", CHAT | {FIRST: 2e-6}, "samespan", first_chunk_ns=2000)
case("first chunk unreadable", CHAT | {FIRST: "soon"}, first_chunk_ns=None)
case("first chunk of Strands", CHAT | {SERVER_FIRST: 187}, "strands.telemetry", first_chunk_ns=187 * MS)
case("first chunk of OpenLIT", CHAT | {SERVER_FIRST: 0.5}, first_chunk_ns=500 * MS)
case("no stream", CHAT | {SERVER_FIRST: 1.0, "gen_ai.request.stream": False}, first_chunk_ns=None)
case("first chunk of Vercel", CHAT | {"ai.response.msToFirstChunk": 12.5}, first_chunk_ns=12_500_000)
case("first chunk event", CHAT, events=[("a", 5), ("First Token Stream Event", 40)], first_chunk_ns=40 * MS)
case("other events", CHAT, events=[("a", 5)], first_chunk_ns=None)
for time in ('"2026-05-28T20:26:40.300000Z"', "2026-05-28T22:26:40.3+02:00", "2026-05-28 20:26:40.300"):
    case(time, CHAT | {"langfuse.observation.completion_start_time": time}, first_chunk_ns=300 * MS)

case("chance", {CHANCE: 0.1}, chance=0.1)
case("chance of 1", {CHANCE: 1.0}, chance=1.0)
for wrong in (1e-320, 0, 7, -0.5, "often"):
    case(f"chance of {wrong}", {CHANCE: wrong}, chance=None)
for state, chance in {
    "ot=th:0": 1.0,
    "ot=th:8": 0.5,
    "a=b, ot=rv:0123456789abcd;th:c,z=1": 0.25,
    "ot=th:fd70a3d70a3d71": 0.01,
    "not=th:8": None,
    "ot=rv:0123456789abcd,x=th:8": None,
    "ot=th:123456789abcdef": None,
}.items():
    case(state, {}, otlp={"traceState": state}, chance=chance)
case("two samplers", {CHANCE: 0.1}, otlp={"traceState": "ot=th:8"}, chance=0.05)

USED = CHAT | {IN: 900, OUT: 40, READ: 100, WRITE: 50}
case("cached included", USED | {"gen_ai.usage.total_tokens": 940}, **tokens(900, 40, 100, 50))
case("more cached than input", USED | {IN: 12}, **tokens(162, 40, 100, 50))
case("all cached", USED | {IN: 0}, **tokens(150, 40, 100, 50))
case("the total tells", USED | {"gen_ai.usage.total_tokens": 1090}, **tokens(1050, 40, 100, 50))
case("the scope tells", USED, "openlit.instrumentation.anthropic", **tokens(1050, 40, 100, 50))
case("zeros", CHAT | {IN: 0, OUT: 0}, **tokens(None, None))
case("zero input", CHAT | {IN: 0, OUT: 9}, **tokens(None, 9))
case("zero output", CHAT | {IN: 9, OUT: 0}, **tokens(9, 0))
case("zeros on an agent", {"gen_ai.operation.name": "invoke_agent", IN: 0, OUT: 0}, **tokens(None, None))
case("zeros of a failure", CHAT | {IN: 0, OUT: 0}, error="E", **tokens(0, 0))
case("our zeros", CHAT | {IN: 0, OUT: 0}, "samespan", **tokens(0, 0))

case("any-agent", {"gen_ai.operation.name": "call_llm"}, kind="model")
case(
    "an OpenInference chain", {"openinference.span.kind": "CHAIN", "metadata": "{}"}, chain=True, nested=False
)
case("a node", {"openinference.span.kind": "CHAIN", "metadata": '{"langgraph_node": "a"}'}, nested=True)
case(
    "a node in Langfuse",
    {"langfuse.observation.type": "agent", "langfuse.observation.metadata.langgraph_node": "a"},
    nested=True,
)

USAGE = {"input_tokens": 900, "output_tokens": 40, "total_tokens": 940, "cache_read_input_tokens": 100}
USAGE |= {"cache_creation_input_tokens": 50, "cache_creation_input_tokens_above_1hr": 20}
case(
    "an MLflow call",
    mlflow("CHAT_MODEL", mlflow__llm__model="m", mlflow__llm__provider="p", mlflow__chat__tokenUsage=USAGE),
    **tokens(900, 40, 100, 50)
    | {"kind": "model", "model": "m", "provider": "p", "cache_write_1h_tokens": 20},
)
case("an MLflow agent", mlflow("AGENT", session__id='会 "1"'), kind="agent", agent="step", session='会 "1"')
case("an MLflow tool", mlflow("TOOL", mlflow__llm__model=None), kind="tool", tool="step", model=None)
case("an MLflow chain", mlflow("CHAIN", session__id=7), chain=True, session="7")
case("MLflow unquoted", {"mlflow.spanType": "LLM", "mlflow.chat.tokenUsage": USAGE}, input_tokens=900)
case("MLflow's usage unreadable", mlflow("LLM") | {"mlflow.chat.tokenUsage": "{"}, **tokens(None, None))
case("quotes elsewhere", {"session.id": '"s"'}, session='"s"')

VERCEL = {"ai.model.id": "m", "ai.model.provider": "anthropic.messages", "ai.telemetry.functionId": "guide"}
STREAMED = VERCEL | {"ai.operationId": "ai.streamText.doStream", "ai.usage.outputTokens": 40}
RAW = {"input_tokens": 900, "cache_read_input_tokens": 100, "cache_creation_input_tokens": 50}
STREAMED |= {"ai.response.providerMetadata": json.dumps({"anthropic": {"usage": RAW}})}
case("Vercel 5", STREAMED | {"ai.usage.inputTokens": 900}, model="m", **tokens(1050, 40, 100, 50))
case("Vercel 6", STREAMED | {"ai.usage.inputTokens": 1050}, kind="model", **tokens(1050, 40, 100, 50))
case(
    "a Vercel agent",
    VERCEL | {"ai.operationId": "ai.generateText", "ai.telemetry.metadata.sessionId": "s"},
    kind="agent",
    agent="guide",
    session="s",
)
case(
    "a Vercel tool",
    {"ai.operationId": "ai.toolCall", "ai.toolCall.name": "look", "ai.toolCall.id": "c"},
    kind="tool",
    tool="look",
    tool_call_id="c",
)
TURN, FINISH = VERCEL | {"ai.operationId": "ai.streamText"}, "ai.response.finishReason"
case("a Vercel stream that ended", TURN | {FINISH: "stop"}, status="ok")
case("a Vercel stream that broke", TURN | {FINISH: "error"}, status="error")
case("a Vercel call that broke", STREAMED | {FINISH: "error"}, status="error")
case("a Vercel stream that raised", TURN, error="E", status="error")
case("a Vercel stream aborted at once", TURN, status="cancelled")
case("a Vercel stream aborted later", TURN | {FINISH: "other"}, status="cancelled")
case("a Vercel stream with usage", TURN | {FINISH: "other", "ai.usage.inputTokens": 5}, status="ok")
case("a Vercel embedding", {"ai.operationId": "ai.embed.doEmbed", "ai.usage.tokens": 8}, **tokens(8, None))
case("around a Vercel embedding", VERCEL | {"ai.operationId": "ai.embed"}, kind="other")

case("Langfuse", langfuse(input=9, output=4, total=13), kind="model", model="m", **tokens(9, 4))
case(
    "Langfuse's buckets",
    langfuse(input=900, input_cache_read=100, input_priority=1000, output=30, output_reasoning=10),
    **tokens(1000, 40, 100),
)
case("Anthropic's usage in Langfuse", langfuse(output_tokens=40, **RAW), **tokens(1050, 40, 100, 50))
case(
    "Chat Completions' usage in Langfuse",
    langfuse(prompt_tokens=900, completion_tokens=40, prompt_tokens_details={"cached_tokens": 100}),
    **tokens(900, 40, 100),
)
case(
    "Responses' usage in Langfuse",
    langfuse(input_tokens=900, output_tokens=40, input_tokens_details={"cached_tokens": 100}),
    **tokens(900, 40, 100),
)
case("Langfuse without usage", langfuse(), **tokens(None, None))
case("a Langfuse chain", {"langfuse.observation.type": "chain"}, chain=True)
