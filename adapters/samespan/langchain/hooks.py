"""Where LangChain and LangGraph are hooked.

The packages of langchain-core export their classes lazily, so a hook names the module that defines one.
"""

from samespan.langchain import batches, chains, classic, graphs, knowledge, models, steps, tools
from samespan.langchain.parents import by_config, by_run_manager, by_search
from samespan_core.hooks import ChunkHook, Hook

_CHAT = "langchain_core.language_models.chat_models:BaseChatModel"
_TEXT = "langchain_core.language_models.llms:BaseLLM"
_CALLBACKS = "langchain_core.callbacks.manager"
_MODEL_CALLBACKS = (f"{_CALLBACKS}:CallbackManagerForLLMRun", f"{_CALLBACKS}:AsyncCallbackManagerForLLMRun")
_TOOLS = "langchain_core.tools.base"
_RUNNABLES = "langchain_core.runnables"
_LOOP = "langgraph.pregel._loop"
_EXECUTOR = "langchain_classic.agents.agent:AgentExecutor"
_STORE = "langgraph.store.base:BaseStore"
_INVOKE, _STREAM = "invoke|ainvoke", "stream|astream"
_CHAINS = (
    f"base:RunnableSequence.{_INVOKE}|{_STREAM}",
    f"base:RunnableParallel.{_INVOKE}|{_STREAM}",
    f"base:RunnableLambda.{_INVOKE}|{_STREAM}",
    f"base:RunnableEachBase.{_INVOKE}",
    f"branch:RunnableBranch.{_INVOKE}|{_STREAM}",
    f"passthrough:RunnableAssign.{_INVOKE}|{_STREAM}",
    f"fallbacks:RunnableWithFallbacks.{_INVOKE}|{_STREAM}",
    f"retry:RunnableRetry.{_INVOKE}",
)
_VECTOR_SEARCHES = (
    "similarity_search|asimilarity_search|similarity_search_with_score|asimilarity_search_with_score"
    "|similarity_search_with_relevance_scores|asimilarity_search_with_relevance_scores"
    "|max_marginal_relevance_search|amax_marginal_relevance_search"
)

_IN_STREAMS = [
    *(ChunkHook(f"{manager}.on_llm_end", models.keep_reply, "response") for manager in _MODEL_CALLBACKS),
    *(ChunkHook(f"{manager}.on_llm_error", models.keep_partial_reply) for manager in _MODEL_CALLBACKS),
]
_IN_TOOLS = [Hook(f"{_TOOLS}:_handle_tool_error|_handle_validation_error", tools.note_handled_error)]
_IN_GRAPHS = [
    Hook(f"{_LOOP}:PregelLoop._first", graphs.enter_loop),
    Hook(f"{_LOOP}:PregelLoop.after_tick", graphs.finish_step),
    Hook(f"{_LOOP}:SyncPregelLoop.__exit__", graphs.leave_loop),
    Hook(f"{_LOOP}:AsyncPregelLoop.__aexit__", graphs.leave_loop),
    Hook("langgraph.pregel._runner:run_with_retry|arun_with_retry", steps.Node, when=graphs.is_in_workflow),
]
_IN_BATCHES = [
    Hook(f"{_CALLBACKS}:CallbackManager.on_chain_start", batches.StepStart, when=batches.is_running),
    Hook(f"{_CALLBACKS}:AsyncCallbackManager.on_chain_start", batches.StepStart, when=batches.is_running),
    # Its function runs with no config in the context.
    Hook(f"{_RUNNABLES}.passthrough:RunnablePassthrough.{_INVOKE}", lambda _: None, parent=by_config),
]

HOOKS: list[Hook | ChunkHook] = [
    Hook(f"{_CHAT}.{_INVOKE}", models.note_invocation, when=models.is_unusual, parent=by_config),
    Hook(f"{_CHAT}._generate_with_cache|_agenerate_with_cache", models.Chat.open, parent=by_run_manager),
    Hook(f"{_CHAT}.{_STREAM}", models.ChatStream.open, parent=by_config, inner=_IN_STREAMS),
    Hook(f"{_CHAT}._iter_v2_events|_aiter_v2_events", models.EventStream.open, needs="langchain-core>=1.4"),
    Hook(f"{_CHAT}._convert_cached_generations", models.note_cache_hit),
    Hook(f"{_TEXT}.{_INVOKE}", models.note_invocation, when=models.is_unusual, parent=by_config),
    Hook(f"{_TEXT}.generate|agenerate", models.Completion.open),
    Hook(f"{_TEXT}.{_STREAM}", models.TextStream.open, parent=by_config, inner=_IN_STREAMS),
    *(ChunkHook(f"{manager}.on_llm_new_token", models.note_token) for manager in _MODEL_CALLBACKS),
    Hook(f"{_TOOLS}:BaseTool.run|arun", tools.ToolRun, parent=by_config, inner=_IN_TOOLS),
    Hook("langgraph.prebuilt:ToolNode._run_one|_arun_one", tools.RequestedTool),
    Hook(f"langgraph.pregel:Pregel.{_STREAM}", graphs.GraphRun, parent=by_config, inner=_IN_GRAPHS),
    *(Hook(f"{_RUNNABLES}.{chain}", chains.open_run, parent=by_config) for chain in _CHAINS),
    *(
        Hook(f"{_RUNNABLES}.{chain}.batch|abatch", batches.open_batch, inner=_IN_BATCHES)
        for chain in ("base:RunnableSequence", "fallbacks:RunnableWithFallbacks", "retry:RunnableRetry")
    ),
    Hook(f"langchain_classic.chains.base:Chain.{_INVOKE}", classic.open_run, parent=by_config),
    Hook(f"{_EXECUTOR}.{_STREAM}", classic.open_run, parent=by_config),
    Hook(f"{_EXECUTOR}._perform_agent_action|_aperform_agent_action", classic.AgentAction),
    Hook(
        "langchain_core.embeddings.embeddings:Embeddings.embed_query|aembed_query|embed_documents|aembed_documents",
        knowledge.Embedding,
        subclasses=True,
        parent=by_search,
    ),
    Hook(
        f"langchain_core.retrievers:BaseRetriever.{_INVOKE}",
        knowledge.RetrieverSearch,
        subclasses=True,
        parent=by_config,
    ),
    Hook(
        f"langchain_core.vectorstores.base:VectorStore.{_VECTOR_SEARCHES}",
        knowledge.VectorSearch,
        subclasses=True,
    ),
    Hook(f"{_STORE}.search|asearch|get|aget|put|aput", knowledge.StoreCall, subclasses=True),
]
