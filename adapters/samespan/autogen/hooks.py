"""Where AutoGen is hooked."""

from functools import partial

from samespan.autogen import agents, code, core_agents, memory, models, openai_agent, runtime, teams, tools
from samespan_core.hooks.old import Patches

_ASSISTANT = "autogen_agentchat.agents._assistant_agent"
_BASE_AGENT = "autogen_agentchat.agents._base_chat_agent"
_GROUP_CHAT = "autogen_agentchat.teams._group_chat"
_LOCAL_RUNTIME = "autogen_core._single_threaded_agent_runtime"

# Each module has its own name for the helper. The public ones stay as they are, for the program's own use.
_OWN_SPANS = (
    (_BASE_AGENT, "trace_create_agent_span"),
    (_BASE_AGENT, "trace_invoke_agent_span"),
    (f"{_GROUP_CHAT}._chat_agent_container", "trace_invoke_agent_span"),
    ("autogen_core.tools._base", "trace_tool_span"),
    ("autogen_ext.tools.mcp._workbench", "trace_tool_span"),
)


def install(patches: Patches) -> None:
    _runtimes(patches)
    _agents(patches)
    _teams(patches)
    _tools(patches)
    patches.watch_subclasses(
        "autogen_core.models._model_client",
        "ChatCompletionClient",
        {"create": partial(models.open_call, False), "create_stream": partial(models.open_call, True)},
    )
    patches.watch_subclasses(
        "autogen_core.memory._base_memory",
        "Memory",
        {"update_context": memory.open_recall, "query": memory.open_query, "add": memory.open_addition},
    )


def _runtimes(patches: Patches) -> None:
    for module, helper in _OWN_SPANS:
        patches.wrap(module, helper, runtime.no_span)
    patches.wrap("autogen_core._telemetry._tracing", "TraceHelper.trace_block", runtime.deliver)
    patches.wrap(_LOCAL_RUNTIME, "get_telemetry_envelope_metadata", runtime.stamp_envelope)
    patches.wrap(_LOCAL_RUNTIME, "SingleThreadedAgentRuntime._process_next", runtime.process_next)
    patches.wrap(
        "autogen_ext.runtimes.grpc._worker_runtime",
        "GrpcWorkerAgentRuntime._send_message",
        runtime.stamp_remote_message,
    )


def _agents(patches: Patches) -> None:
    patches.watch_subclasses(
        "autogen_agentchat.base._chat_agent",
        "ChatAgent",
        {"on_messages": agents.open_turn, "on_messages_stream": agents.open_turn},
    )
    patches.watch(_BASE_AGENT, "BaseChatAgent.run_stream", agents.open_stream)
    for after_last_round in ("_summarize_tool_use", "_reflect_on_tool_use_flow"):
        patches.wrap(_ASSISTANT, f"AssistantAgent.{after_last_round}", agents.rounds_used_up)
    patches.wrap(
        "autogen_agentchat.agents._user_proxy_agent",
        "UserProxyAgent._get_input",
        partial(runtime.carry_into_thread, "input_func"),
    )
    patches.when_imported(
        "autogen_ext.agents.openai._openai_agent",
        lambda _: patches.watch(
            "openai.resources.responses", "AsyncResponses.create", openai_agent.open_call
        ),
    )
    patches.watch("autogen_core._base_agent", "BaseAgent.on_message", core_agents.open_handler)


def _teams(patches: Patches) -> None:
    patches.watch_subclasses(
        "autogen_agentchat.base._team", "Team", {"run": teams.open_run, "run_stream": teams.open_run}
    )
    patches.watch(f"{_GROUP_CHAT}._events", "SerializableException.from_exception", teams.note_cause)
    base = f"{_GROUP_CHAT}._base_group_chat"
    patches.wrap(base, "BaseGroupChat.save_state", teams.save_pause)
    patches.wrap(base, "BaseGroupChat.load_state", teams.load_pause)
    patches.wrap(base, "BaseGroupChat.reset", teams.forget_pause)


def _tools(patches: Patches) -> None:
    patches.watch(_ASSISTANT, "AssistantAgent._execute_tool_call", tools.open_request)
    patches.watch(_LOCAL_RUNTIME, "SingleThreadedAgentRuntime.send_message", core_agents.open_sending)
    patches.watch_subclasses(
        "autogen_core.tools._workbench",
        "Workbench",
        dict.fromkeys(("call_tool", "call_tool_stream"), tools.open_workbench),
    )
    # In this order the thread gets the context in which the tool's span is current.
    function_tool = "autogen_core.tools._function_tool", "FunctionTool.run"
    patches.wrap(*function_tool, partial(runtime.carry_into_thread, "_func"))
    patches.watch(*function_tool, partial(tools.open_body, "run"))
    patches.watch_subclasses(
        "autogen_core.tools",
        "BaseTool",
        {name: partial(tools.open_tool, name) for name in ("run_json", "run_json_stream")}
        | {name: partial(tools.open_body, name) for name in ("run", "run_stream")},
    )
    patches.watch(
        "autogen_agentchat.agents._code_executor_agent",
        "CodeExecutorAgent.execute_code_block",
        code.open_proposal,
    )
    patches.watch_subclasses(
        "autogen_core.code_executor._base", "CodeExecutor", {"execute_code_blocks": code.open_execution}
    )
