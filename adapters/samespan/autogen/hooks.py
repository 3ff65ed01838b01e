"""The table of AutoGen's functions that are hooked."""

from samespan.autogen import agents, code, core_agents, memory, models, openai_agent, runtime, teams, tools
from samespan_core.hooks import Hook
from samespan_core.hooks.adapter import SharedHooks
from samespan_core.hooks.saved_pauses import PauseSaver
from samespan_core.hooks.threads import THREAD_POOLS

_AGENTS = "autogen_agentchat.agents"
_TEAMS = "autogen_agentchat.teams"
_TOOLS = "autogen_core.tools"
_RUNTIME = "autogen_core._single_threaded_agent_runtime"

# Each module has its own name for the helper. The public ones stay as they are, for the program's own use.
_SPAN_HELPERS = (
    f"{_AGENTS}._base_chat_agent:trace_create_agent_span|trace_invoke_agent_span",
    f"{_TEAMS}._group_chat._chat_agent_container:trace_invoke_agent_span",
    f"{_TOOLS}._base:trace_tool_span",
    "autogen_ext.tools.mcp._workbench:trace_tool_span",
)

HOOKS: list[Hook | SharedHooks] = [
    # Runtimes. That nothing is recorded where a message is handled says nothing about its sender.
    *(Hook(helper, runtime.skip_builtin_span, always=True) for helper in _SPAN_HELPERS),
    Hook("autogen_core._telemetry:TraceHelper.trace_block", runtime.replace_runtime_span, always=True),
    Hook(f"{_RUNTIME}:get_telemetry_envelope_metadata", runtime.EnvelopeObserver, always=True),
    Hook(
        "autogen_core:SingleThreadedAgentRuntime._process_next",
        runtime.mark_queue,
        when=runtime.has_intervention_handlers,
        always=True,
        inner=[
            Hook(f"{_RUNTIME}:Queue.get_nowait", runtime.QueueObserver, when=runtime.is_marked, always=True)
        ],
    ),
    Hook("autogen_ext.runtimes.grpc:GrpcWorkerAgentRuntime._send_message", runtime.add_headers, always=True),
    THREAD_POOLS,
    # Agents
    Hook("autogen_core:BaseAgent.on_message", core_agents.read_message, when=core_agents.is_outside_teams),
    Hook("autogen_agentchat.base:ChatAgent.on_messages|on_messages_stream", agents.Turn, subclasses=True),
    Hook(f"{_AGENTS}:BaseChatAgent.run_stream", agents.StreamObserver),
    Hook(
        f"{_AGENTS}:AssistantAgent._summarize_tool_use|_reflect_on_tool_use_flow",
        agents.mark_limit,
        when=agents.has_several_rounds,
    ),
    Hook(f"{_AGENTS}:UserProxyAgent._get_input", agents.carry_into_input_thread),
    # Teams
    Hook("autogen_agentchat.base:Team.run|run_stream", teams.TeamRun, subclasses=True),
    Hook(f"{_TEAMS}._group_chat._events:SerializableException.from_exception", teams.note_cause),
    Hook(f"{_TEAMS}:BaseGroupChat.save_state", PauseSaver, always=True),
    Hook(f"{_TEAMS}:BaseGroupChat.load_state|reset", teams.PauseLoader, always=True),
    # Models
    Hook("autogen_core.models:ChatCompletionClient.create|create_stream", models.read_call, subclasses=True),
    Hook(
        "openai.resources.responses:AsyncResponses.create",
        openai_agent.ResponsesCall,
        when=openai_agent.is_in_turn,
        needs="openai>=1.66",
    ),
    # Tools
    Hook(f"{_AGENTS}:AssistantAgent._execute_tool_call", tools.AssistantRequest),
    Hook(
        "autogen_core:SingleThreadedAgentRuntime.send_message",
        core_agents.RefusalObserver,
        when=core_agents.is_tool_call,
    ),
    Hook(
        f"{_TOOLS}:Workbench.call_tool|call_tool_stream",
        tools.WorkbenchCall,
        subclasses=True,
        when=tools.has_new_id,
    ),
    Hook(f"{_TOOLS}:BaseTool.run_json|run_json_stream", tools.JsonRun, subclasses=True),
    Hook(f"{_TOOLS}:BaseTool.run|run_stream", tools.Run, subclasses=True),
    Hook(f"{_AGENTS}:CodeExecutorAgent.execute_code_block", code.CodeRun),
    Hook("autogen_core.code_executor:CodeExecutor.execute_code_blocks", code.CodeRun, subclasses=True),
    # Memories
    Hook("autogen_core.memory:Memory.update_context|query", memory.Search, subclasses=True),
    Hook("autogen_core.memory:Memory.add", memory.Addition, subclasses=True),
]
