"""The table of Pydantic AI's functions that are hooked."""

from functools import partial

from samespan.pydantic_ai import builtin, graphs, models, tools, turns
from samespan.pydantic_ai.framework import hide_own_frames
from samespan_core.hooks import Hook
from samespan_core.hooks.adapter import SharedHooks
from samespan_core.hooks.threads import THREAD_POOLS

_AGENT = "pydantic_ai.agent.abstract:AbstractAgent"
_NODES = "pydantic_ai._agent_graph"
_MODEL = "pydantic_ai.models:Model"
_STREAM = "pydantic_ai.models:StreamedResponse"
_MANAGER = "pydantic_ai.tool_manager:ToolManager"
_GRAPHS = "pydantic_graph.graph_builder"
_BUILT_IN = "pydantic_ai.capabilities.instrumentation:Instrumentation"
_HANDLED = {
    "wrap_run": None,
    "wrap_model_request": "request_context",
    "wrap_tool_execute": "args",
    "wrap_output_process": "output",
}


def _since(version: str) -> str:
    return f"pydantic-ai-slim>={version}"


HOOKS: list[Hook | SharedHooks] = [
    # Agents
    Hook(f"{_AGENT}.run", turns.Driver),
    Hook(f"{_AGENT}.run_stream", turns.Driver, block=True),
    Hook("pydantic_ai.agent:Agent.iter", turns.Turn, block=True),
    Hook(f"{_GRAPHS}:Graph.iter", turns.begin_turn, when=turns.is_agents_graph),
    Hook(f"{_AGENT}._infer_name", partial(hide_own_frames, "function_frame"), always=True),
    Hook(
        "pydantic_ai._display:started_by_installed_package",
        partial(hide_own_frames, "frame"),
        needs=_since("2.64"),
    ),
    Hook("pydantic_ai.messages:DeferredToolRequestsEvent.__init__", turns.note_pause, needs=_since("2.12")),
    # What the consumer of `iter` or `run_stream` asks for
    *(
        Hook(target, turns.Piece, when=turns.has_turn)
        for target in (
            "pydantic_ai.run:AgentRun.next|__anext__",
            f"{_NODES}:CallToolsNode._run_stream",
            "pydantic_ai.result:AgentStream.validate_response_output",
            "pydantic_ai.result:StreamedRunResult._marked_completed",
        )
    ),
    Hook(f"{_NODES}:ModelRequestNode.stream", turns.Piece, when=turns.has_turn, block=True),
    Hook(
        "pydantic_ai.models._continuation:_ContinuationStreamedResponse._get_event_iterator",
        turns.keep_context_in,
        when=turns.has_consumer,
        needs=_since("2.10"),
    ),
    # Models
    Hook(f"{_MODEL}.request", models.Request, subclasses=True, when=models.answers_itself),
    Hook(f"{_MODEL}.compact_messages", models.Request, subclasses=True, when=models.compacts_itself),
    Hook(
        f"{_MODEL}.request_stream",
        models.StreamedRequest,
        subclasses=True,
        when=models.answers_itself,
        block=True,
    ),
    Hook(
        f"{_MODEL}.prepare_request", models.PreparedParameters, subclasses=True, when=models.wants_parameters
    ),
    Hook(
        f"{_STREAM}._get_event_iterator", models.Events, subclasses=True, when=models.is_unread, always=True
    ),
    Hook(
        f"{_STREAM}._provider_events", models.Events, when=models.is_unread, always=True, needs=_since("2.80")
    ),
    Hook(
        "pydantic_ai.embeddings:EmbeddingModel.embed",
        models.Embedding,
        subclasses=True,
        when=models.answers_itself,
    ),
    THREAD_POOLS,
    # Tools
    Hook(f"{_MANAGER}.validate_tool_call|validate_output_tool_call", tools.Validation, when=tools.is_whole),
    Hook(f"{_MANAGER}.execute_tool_call", tools.Execution, when=tools.is_runnable),
    Hook(f"{_MANAGER}.execute_output_tool_call", tools.OutputCall),
    Hook(
        "pydantic_ai.toolsets:AbstractToolset.call_tool",
        tools.ToolsetCall,
        subclasses=True,
        when=tools.runs_tools_itself,
    ),
    Hook(
        "pydantic_ai._tool_execution:_ToolCallProcessor._call_tool",
        tools.record_outside_result,
        when=tools.has_outside_result,
    ),
    # Graphs. A program that has only agents does not pay for them.
    Hook(
        f"{_GRAPHS}:Graph.iter",
        lambda call: None,
        when=graphs.is_programs_graph,
        inner=[
            Hook(f"{_GRAPHS}:GraphRun.__aenter__", graphs.Entry),
            Hook(f"{_GRAPHS}:GraphRun.__anext__", graphs.Move, when=graphs.is_workflow, always=True),
            Hook(f"{_GRAPHS}:GraphRun.__aexit__", graphs.Exit, when=graphs.is_workflow, always=True),
            Hook(f"{_GRAPHS}:_GraphIterator._run_task", graphs.Step),
        ],
    ),
    # The built-in tracing
    *(
        Hook(f"{_BUILT_IN}.{method}", partial(builtin.call_handler, argument), always=True)
        for method, argument in _HANDLED.items()
    ),
    Hook(f"{_BUILT_IN}.on_tool_validate_error", builtin.pass_error_on, always=True),
    Hook(f"{_BUILT_IN}.for_run", builtin.SettingsForRun, always=True),
    *(
        Hook(f"pydantic_ai.{target}", builtin.call_wrapped, always=True)
        for target in (
            "models.instrumented:InstrumentedModel.request|request_stream",
            "embeddings.instrumented:InstrumentedEmbeddingModel.embed",
        )
    ),
    Hook(f"{_GRAPHS}:logfire_span", builtin.open_no_span, always=True),
    Hook("fastmcp.client.mixins.tools:client_span", builtin.skip_mcp_span, needs="fastmcp-slim>=3.3"),
]
