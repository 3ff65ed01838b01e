"""The table of Agent Framework's functions that are hooked."""

from samespan.agent_framework import agents, builtin, models, tools, workflows
from samespan_core.hooks import Hook
from samespan_core.hooks.adapter import SharedHooks
from samespan_core.hooks.threads import THREAD_POOLS

_TELEMETRY = "agent_framework.observability"
_TOOLS = "agent_framework._tools"
_CLIENTS = "agent_framework._clients"
_GRAPHS = "agent_framework._workflows"
_TEAMS = "agent_framework_orchestrations"

HOOKS: list[Hook | SharedHooks] = [
    # The framework's own spans. Each module has its own name for a helper.
    Hook(f"{_TELEMETRY}:ObservabilitySettings.ENABLED", builtin.bypass_layers, always=True),
    *(
        Hook(
            f"{_TELEMETRY}:{layer}", builtin.StreamFinalizer, when=builtin.StreamFinalizer.is_due, always=True
        )
        for layer in ("AgentTelemetryLayer._trace_agent_invocation", "ChatTelemetryLayer.get_response")
    ),
    Hook(f"{_TELEMETRY}:workflow_tracer", builtin.no_tracer, always=True),
    Hook(f"{_TOOLS}:get_function_span", builtin.no_tool_span, always=True),
    Hook("agent_framework._mcp:create_mcp_client_span", builtin.no_span, always=True),
    *(
        Hook(
            f"{_GRAPHS}.{module}:_activate_span",
            builtin.no_span,
            always=True,
            needs="agent-framework-core>=1.19",
        )
        for module in ("_workflow", "_functional")
    ),
    # Agents
    Hook("agent_framework._agents:BaseAgent.run", agents.Turn.choose, subclasses=True),
    Hook(f"{_TOOLS}:_ensure_function_invocation_limit_fallback_response", agents.mark_limit),
    Hook("agent_framework._sessions:AgentSession.to_dict", agents.SessionSaver, always=True),
    Hook("agent_framework._sessions:AgentSession.from_dict", agents.SessionLoader, always=True),
    # Models and stores
    Hook(f"{_CLIENTS}:BaseChatClient._inner_get_response", models.ChatCall.choose, subclasses=True),
    Hook(f"{_CLIENTS}:BaseEmbeddingClient.get_embeddings", models.Embedding, subclasses=True),
    Hook(
        "agent_framework._vectors:BaseVectorSearch.search",
        models.Search,
        subclasses=True,
        needs="agent-framework-core>=1.18",
    ),
    THREAD_POOLS,
    # Tools
    Hook(
        f"{_TOOLS}:_try_execute_function_call_groups",
        tools.Batch,
        when=tools.stops_at_unknown,
        needs="agent-framework-core>=1.13",
    ),
    Hook(f"{_TOOLS}:_auto_invoke_function", tools.Request),
    Hook("agent_framework._middleware:FunctionMiddlewarePipeline.execute", tools.Pipeline),
    Hook(f"{_TOOLS}:FunctionTool.invoke", tools.Invocation, subclasses=True),
    Hook(f"{_TOOLS}:FunctionTool.__call__", tools.DirectCall, when=tools.is_direct),
    Hook("agent_framework._mcp:MCPTool.call_tool", tools.McpCall, subclasses=True),
    # Workflows
    Hook(f"{_GRAPHS}._workflow:Workflow._run_core", workflows.WorkflowRun),
    Hook(f"{_GRAPHS}._executor:Executor.execute", workflows.ExecutorStep),
    Hook(f"{_GRAPHS}._functional:FunctionalWorkflow._run_core", workflows.WorkflowRun),
    Hook(f"{_GRAPHS}._functional:StepWrapper.__call__", workflows.FunctionStep),
    Hook(f"{_GRAPHS}._checkpoint:WorkflowCheckpoint.__init__", workflows.CheckpointObserver),
    Hook(
        f"{_TEAMS}._base_group_chat_orchestrator:BaseGroupChatOrchestrator._check_round_limit",
        workflows.RoundLimit,
    ),
    Hook(f"{_TEAMS}._magentic:MagenticOrchestrator._check_within_limits_or_complete", workflows.RoundLimit),
]
