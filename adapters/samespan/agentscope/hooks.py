"""Where AgentScope is hooked."""

from functools import partial

from samespan.agentscope import bus, knowledge, models, selection, tools, turns, unrun_tools, workflows
from samespan.agentscope.framework import unwrap
from samespan_core.hooks import Hook

_AGENT = "agentscope.agent:Agent"
_REMOTE = "agentscope.agent:A2AAgent"
_MODEL = "agentscope.model:ChatModelBase"
_MIDDLEWARE = "agentscope.middleware"

_selected = partial(Hook, when=selection.is_traced)
_turn = partial(Hook, when=selection.concerns_agent, parent=selection.context_of_untraced_agent)
_workflow = partial(Hook, subclasses=True, when=selection.traces_everything)

_INSIDE_A_TURN = [
    _selected(f"{_AGENT}._acting", tools.AgentToolCall),
    _selected(f"{_AGENT}._handle_error_tool_call", unrun_tools.record_refusal),
    _selected(f"{_AGENT}._close_unfinished_tool_calls", unrun_tools.record_interruption),
    Hook(f"{_AGENT}._handle_incoming_event", unrun_tools.ExternalResults, when=unrun_tools.brings_results),
]
_INSIDE_A_CHAT = [
    Hook(f"{_MODEL}._call_api", models.read_attempt, subclasses=True, when=models.needs_attempt)
]

HOOKS = [
    _turn(f"{_AGENT}.reply|reply_stream", turns.LocalTurn, subclasses=True),
    _turn(f"{_AGENT}._reply", turns.LocalTurn.read_loop, inner=_INSIDE_A_TURN),
    _turn(f"{_REMOTE}.reply|reply_stream", turns.RemoteTurn, subclasses=True, needs="agentscope>=2.0.8"),
    _turn(f"{_REMOTE}._reply", turns.RemoteTurn.read_loop, needs="agentscope>=2.0.8"),
    _workflow("agentscope.pipeline:GoalPipeline.reply_stream", workflows.Goal, needs="agentscope>=2.0.8"),
    _workflow("agentscope.pipeline:TeamPipeline.reply_stream", workflows.Team, needs="agentscope>=2.0.9"),
    _workflow("agentscope.sop:SOPEngine.reply_stream", workflows.Procedure, needs="agentscope>=2.0.9"),
    _workflow("agentscope.sop:SOPStepBase.reply_stream", workflows.ProcedureStep, needs="agentscope>=2.0.9"),
    _selected(
        f"{_MODEL}.__call__|generate_structured_output", models.Chat, subclasses=True, inner=_INSIDE_A_CHAT
    ),
    Hook("agentscope.tool:Toolkit.call_tool", tools.ToolkitCall, when=tools.needs_toolkit_layer),
    _selected("agentscope.tool:ToolBase.__call__", tools.ToolRun, subclasses=True),
    _selected("agentscope.embedding:EmbeddingModelBase.__call__", knowledge.Embedding, subclasses=True),
    _selected("agentscope.rag:KnowledgeBase.search", knowledge.Search, subclasses=True),
    _selected(f"{_MIDDLEWARE}:Mem0Middleware._async_search", knowledge.MemorySearch),
    _selected(f"{_MIDDLEWARE}:Mem0Middleware._async_add", knowledge.Mem0Write),
    _selected(f"{_MIDDLEWARE}:ReMeMiddleware._search", knowledge.MemorySearch),
    _selected(f"{_MIDDLEWARE}:ReMeMiddleware._run_job", knowledge.ReMeWrite),
    _selected(f"{_MIDDLEWARE}:AgenticMemoryMiddleware._retrieve_relevant_files", knowledge.FileSearch),
    Hook(
        f"{_MIDDLEWARE}._tracing._trace:_check_tracing_enabled",
        selection.silence_built_in_tracing,
        always=True,
    ),
    _selected("agentscope.app.message_bus:RedisMessageBus.queue_push", bus.add_context),
    _selected("agentscope.app.message_bus:InMemoryMessageBus.queue_push", bus.add_context),
    Hook("agentscope.app.message_bus:RedisMessageBus.queue_drain", bus.Drain),
    Hook("agentscope.app.message_bus:InMemoryMessageBus.queue_drain", bus.Drain),
    Hook("agentscope.app._manager:WakeupDispatcher._dispatch_one", bus.restore_context),
]

ADAPTER = selection.SelectingAdapter(
    "agentscope", ["agentscope>=2.0.4,<3"], HOOKS, unwrap=unwrap, state=selection.Selection
)
