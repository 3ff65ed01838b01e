"""The OpenAI Agents SDK."""

import contextlib
import dataclasses
import itertools
import json

import agents
import pytest
from agents.mcp import MCPServer, MCPServerStdio
from mcp.types import CallToolResult, ListPromptsResult, TextContent, Tool
from openai import AsyncAzureOpenAI, AsyncOpenAI
from openai.types.responses import ResponseOutputMessage, ResponseOutputText

# The default processor uploads to OpenAI.
agents.set_trace_processors([])

KEY = "unused"
UNUSED = {"previous_response_id": None, "conversation_id": None, "prompt": None}
TELLS_OF_UNKNOWN_TOOLS = hasattr(agents.RunConfig, "tool_not_found_behavior")


@dataclasses.dataclass
class Chat:
    """An agent, and what each of its runs is given."""

    agent: agents.Agent
    session: agents.SQLiteSession | None = None
    max_turns: int = 10
    name: str = "Agent workflow"
    paused: agents.RunState | str | None = None

    @property
    def options(self):
        unknown = {"tool_not_found_behavior": "return_error_to_model"} if TELLS_OF_UNKNOWN_TOOLS else {}
        return {
            "session": self.session,
            "max_turns": self.max_turns,
            "run_config": agents.RunConfig(workflow_name=self.name, **unknown),
            "error_handlers": {"max_turns": lambda _: "I give up."},
        }


def model(url, name, *, provider="openai", stream=False, retries=0, timeout=20, context=None, **settings):
    access = {"api_key": KEY, "max_retries": retries, "timeout": timeout}
    if provider in ("anthropic", "deepseek"):
        litellm = pytest.importorskip("agents.extensions.models.litellm_model", exc_type=ImportError)
        made = litellm.LitellmModel(f"{provider}/{name}", base_url=url, api_key=KEY)
    elif provider == "azure":
        client = AsyncAzureOpenAI(azure_endpoint=url, api_version="2024-10-21", **access)
        made = agents.OpenAIChatCompletionsModel(name, client)
    else:
        kind = agents.OpenAIResponsesModel if provider == "responses" else agents.OpenAIChatCompletionsModel
        made = kind(name, AsyncOpenAI(base_url=url, **access))
    # Here the settings are the agent's, or the call's.
    made.wanted = settings
    return made


def _settings(chat_model, **more):
    settings = getattr(chat_model, "wanted", {}) | more
    extra = {name: settings.pop(name) for name in ("seed", "stop") if name in settings}
    return agents.ModelSettings(include_usage=True, extra_args=extra or None, **settings)


def subclassed_model(url, name):
    class Audited(agents.OpenAIChatCompletionsModel):
        async def get_response(self, *args, **kwargs):
            return await super().get_response(*args, **kwargs)

    return Audited(name, AsyncOpenAI(base_url=url, api_key=KEY))


def own_model(name, answer):
    class Canned(agents.Model):
        model, stream_response = name, None

        async def get_response(self, *args, **kwargs):
            text = ResponseOutputText(type="output_text", text=answer, annotations=[])
            fields = {"id": "1", "type": "message", "role": "assistant", "status": "completed"}
            usage = agents.Usage(input_tokens=5, output_tokens=2)
            return agents.ModelResponse([ResponseOutputMessage(content=[text], **fields)], usage, None)

    return Canned()


def _request(chat_model, text, schema=None, **settings):
    return None, text, _settings(chat_model, **settings), [], schema, [], agents.ModelTracing.DISABLED


async def call(chat_model, text, **settings):
    # The SDK raises this for a reply that was cut short.
    with contextlib.suppress(agents.ModelBehaviorError):
        response = await chat_model.get_response(*_request(chat_model, text, **settings), **UNUSED)
        return agents.ItemHelpers.extract_last_text(response.output[-1])


async def call_streamed(chat_model, text):
    async with contextlib.aclosing(
        chat_model.stream_response(*_request(chat_model, text), **UNUSED)
    ) as events:
        async for event in events:
            if event.type == "response.output_text.delta" and event.delta:
                yield event.delta


async def extract(chat_model, text, schema):
    return json.loads(await call(chat_model, text, schema=agents.AgentOutputSchema(schema)))


def _tool(function, **options):
    if isinstance(function, agents.FunctionTool):
        return function
    return agents.function_tool(function, strict_mode=False, **options)


@agents.tool_input_guardrail
def _forbid(data):
    return agents.ToolGuardrailFunctionOutput.reject_content("That is not allowed.")


def agent(
    name,
    chat_model,
    *,
    system,
    tools=(),
    remote_tools=None,
    confirmed=(),
    forbidden=(),
    conversation=None,
    remembers=False,
    attempts=1,
    max_steps=10,
    output=None,
    hands_to=None,
    description=None,
):
    if tools and isinstance(tools[0], MCPServer):
        remote_tools, tools = tools[0], ()
    backoff = {"initial_delay": 0, "jitter": False}
    retry = agents.ModelRetrySettings(attempts - 1, backoff, lambda _: True) if attempts > 1 else None
    made = agents.Agent(
        name,
        instructions=system,
        model=chat_model,
        model_settings=_settings(chat_model, retry=retry),
        tools=[
            *map(_tool, tools),
            *(_tool(function, needs_approval=True) for function in confirmed),
            *(_tool(function, tool_input_guardrails=[_forbid]) for function in forbidden),
        ],
        mcp_servers=[remote_tools] if remote_tools else [],
        output_type=output,
        handoff_description=description,
    )
    session = agents.SQLiteSession(conversation or "own") if remembers or conversation else None
    return Chat(made, session, max_steps)


async def _run(chat, given):
    return await agents.Runner.run(chat.agent, given, **chat.options)


async def ask(chat, text, *, png=None, image_url=None):
    if url := image_url or (png and f"data:image/png;base64,{png}"):
        parts = [{"type": "input_text", "text": text}, {"type": "input_image", "image_url": url}]
        text = [{"role": "user", "content": parts}]
    with contextlib.suppress(agents.ModelBehaviorError):
        return (await _run(chat, text)).final_output


async def ask_for(chat, text, schema):
    return (await ask(chat, text)).model_dump()


async def stream(chat, text):
    result = agents.Runner.run_streamed(chat.agent, text, **chat.options)
    async with contextlib.aclosing(result.stream_events()) as events:
        try:
            async for event in events:
                yield event
        finally:
            # The run is a task of its own, which would go on.
            result.cancel()


def text_of(item):
    is_text = item.type == "raw_response_event" and item.data.type == "response.output_text.delta"
    return item.data.delta if is_text else ""


def failing_tool(text):
    """Only an MCP server can return an error without raising."""

    class Closed(MCPServer):
        name, connect, cleanup, get_prompt = "closed", None, None, None

        async def list_prompts(self):
            return ListPromptsResult(prompts=[])

        async def list_tools(self, run_context=None, agent=None):
            return [Tool(name="weather", description="Tell the weather in a city.", inputSchema={})]

        async def call_tool(self, tool_name, arguments, meta=None):
            return CallToolResult(content=[TextContent(type="text", text=text)], isError=True)

    return Closed()


async def run_tool(function, arguments):
    given = json.dumps(arguments)
    context = agents.tool_context.ToolContext(
        None, tool_name=function.__name__, tool_call_id="by-hand", tool_arguments=given
    )
    return await _tool(function, failure_error_function=None).on_invoke_tool(context, given)


async def ask_until_paused(chat, given):
    result = await _run(chat, given)
    chat.paused = result.to_state()
    return result.interruptions[0]


async def _decided(chat, request, allow):
    state = chat.paused
    if isinstance(state, str):
        state = await agents.RunState.from_string(chat.agent, state)
        (request,) = state.get_interruptions()
    (state.approve if allow else state.reject)(request)
    return state


async def allow_until_paused(chat, request):
    return await ask_until_paused(chat, await _decided(chat, request, True))


async def decide(chat, request, *, allow):
    return (await _run(chat, await _decided(chat, request, allow))).final_output


def restore(paused, fresh):
    return dataclasses.replace(fresh, paused=paused.paused.to_string())


def swarm(members, name):
    """Each member can hand off to the next, and a lone one to a deputy."""
    chain = [member.agent for member in members]
    chain += [chain[0].clone(name="deputy")] * (len(chain) == 1)
    for before, after in itertools.pairwise(chain):
        about = f"Pass the conversation to {after.name}."
        before.handoffs = [agents.handoff(after, tool_description_override=about)]
    return Chat(chain[0], name=name or Chat.name)


relay, run_team = swarm, ask


def task_for(name, text):
    """The tool and the arguments with which a model gives a member a task."""
    return name, {"input": text}


async def delegate(make_leader, member, text):
    # AutoGen's default, which there is also the tool's description.
    description = "An agent that provides assistance with ability to use tools."
    await ask(make_leader(tools=[member.agent.as_tool(member.agent.name, description)]), text)


def mcp_tools(command):
    return MCPServerStdio({"command": command[0], "args": command[1:]}, client_session_timeout_seconds=30)
