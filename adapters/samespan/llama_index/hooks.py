"""Where LlamaIndex and its workflows package are hooked."""

from samespan.llama_index import built_in, engines, knowledge, models, runs, steps, tools
from samespan_core.hooks import Hook

_CORE = "llama_index.core"
_RUNTIME = "workflows.runtime.types.plugin"
_CHAT = f"{_CORE}.chat_engine.types"
_OTEL, _OTEL_PACKAGE = "llama_index.observability.otel.base", "llama-index-observability-otel"


def _both(*names: str) -> str:
    """Each method and its asynchronous twin."""
    twins = (f"_a{name[1:]}" if name.startswith("_") else f"a{name}" for name in names)
    return "|".join((*names, *twins))


_REQUESTS = _both("chat", "stream_chat", "complete", "stream_complete")
_EMBEDDINGS = _both(
    *("get_query_embedding", "get_text_embedding", "get_text_embedding_batch"),
    *("_get_query_embedding", "_get_text_embedding", "_get_text_embeddings"),
)

_IN_RUNS = [
    Hook(f"{_RUNTIME}:RunContext.__init__", steps.watch_workers),
    Hook(f"{steps.__name__}:run_step", steps.read_step, parent=steps.context_of),
    Hook(
        f"{_RUNTIME}:InternalRunAdapter.write_to_event_stream",
        runs.read_event,
        subclasses=True,
        when=runs.is_news,
    ),
    Hook("workflows.context.state_store:InMemoryStateStore.set", tools.mark_handoff, when=tools.is_handoff),
]

HOOKS = [
    Hook("workflows.workflow:Workflow.run", runs.Start, inner=_IN_RUNS),
    *(
        Hook(
            f"{_CORE}.agent.workflow:{kind}._generate_early_stopping_response",
            runs.mark_limit,
            needs="llama-index-core>=0.14.13",
        )
        for kind in ("BaseWorkflowAgent", "AgentWorkflow")
    ),
    Hook("workflows.context.context:Context.to_dict", runs.Saving),
    Hook("workflows.context.context:Context.__init__", runs.load),
    Hook(f"{_CORE}.base.llms.base:BaseLLM.{_REQUESTS}", models.Request, subclasses=True),
    Hook(
        f"{_CORE}.llms.llm:LLM.{_both('structured_predict', 'stream_structured_predict')}",
        models.mark_structured,
        subclasses=True,
    ),
    Hook(f"{_CORE}.tools.types:BaseTool.__call__|call|acall", tools.Run, subclasses=True),
    Hook(f"{_CORE}.tools.calling:{_both('call_tool_with_selection')}", tools.Selection),
    *(
        Hook(target, engines.Engine, subclasses=True, when=engines.is_outermost)
        for target in (
            f"{_CORE}.base.base_query_engine:BaseQueryEngine.{_both('query')}",
            f"{_CHAT}:BaseChatEngine.{_both('chat', 'stream_chat')}",
        )
    ),
    Hook(f"{_CHAT}:StreamingAgentChatResponse.__init__", engines.follow_chat),
    Hook(
        f"{_CORE}.base.embeddings.base:BaseEmbedding.{_EMBEDDINGS}",
        knowledge.Embedding,
        subclasses=True,
        when=knowledge.reaches_model,
    ),
    Hook(f"{_CORE}.base.base_retriever:BaseRetriever.{_both('retrieve')}", knowledge.Search, subclasses=True),
    Hook(f"{_CORE}.memory.memory:BaseMemoryBlock.aget", knowledge.Recall, subclasses=True),
    Hook(f"{_CORE}.memory.memory:BaseMemoryBlock.aput", knowledge.Addition, subclasses=True),
    Hook(f"{_CORE}.memory.vector_memory:VectorMemory.get", knowledge.Recall, subclasses=True),
    Hook(f"{_CORE}.memory.vector_memory:VectorMemory.put", knowledge.Addition, subclasses=True),
    *(
        Hook(f"{_OTEL}:OTelCompatible{method}", reader, needs=f"{_OTEL_PACKAGE}>={since}", always=True)
        for method, reader, since in (
            ("SpanHandler.span_enter", built_in.filter_span, "0.2"),
            ("SpanHandler.span_exit|span_drop", built_in.skip_unless_open, "0.2"),
            ("SpanHandler.restore_propagation_context", built_in.keep_context, "0.5"),
            ("EventHandler.handle", built_in.filter_event, "0.2"),
        )
    ),
]
