"""Where LangChain and LangGraph are hooked."""

from collections.abc import Callable
from typing import Any

from samespan.langchain import batches, chains, classic, graphs, knowledge, models, tools
from samespan.langchain.deferring import needing
from samespan.langchain.placing import placed, placed_by_metadata
from samespan_core.context.current import CURRENT, OPERATION
from samespan_core.hooks.old import Args, Kwargs, Opener, Patches, is_active, told_first
from samespan_core.hooks.old.wrappers import wrapper_for

_CHAT = "langchain_core.language_models.chat_models"
_TEXT = "langchain_core.language_models.llms"
_CALLBACKS = "langchain_core.callbacks.manager"
_TOOLS = "langchain_core.tools.base"
_RUNNABLES = "langchain_core.runnables"
_LOOP = "langgraph.pregel._loop"
_MODEL_MANAGERS = ("CallbackManagerForLLMRun", "AsyncCallbackManagerForLLMRun")
_CHAINS = (
    ("base", "RunnableSequence", "invoke stream batch"),
    ("base", "RunnableParallel", "invoke stream"),
    ("base", "RunnableLambda", "invoke stream"),
    ("base", "RunnableEachBase", "invoke"),
    ("branch", "RunnableBranch", "invoke stream"),
    ("passthrough", "RunnableAssign", "invoke stream"),
    ("fallbacks", "RunnableWithFallbacks", "invoke stream batch"),
    ("retry", "RunnableRetry", "invoke batch"),
)
_VECTOR_SEARCHES = (
    "similarity_search",
    "similarity_search_with_score",
    "similarity_search_with_relevance_scores",
    "max_marginal_relevance_search",
)

_open_invocation = placed(models.note_invocation)


def install(patches: Patches) -> None:
    _hook_models(patches)
    _hook_tools(patches)
    _hook_graphs(patches)
    _hook_chains(patches)
    _hook_classic(patches)
    _hook_knowledge(patches)


def _with_async_twins(**openers: Opener) -> dict[str, Opener]:
    return openers | {
        f"_a{name[1:]}" if name.startswith("_") else f"a{name}": opener for name, opener in openers.items()
    }


def _watch_twins(patches: Patches, module: str, owner: str, **openers: Opener) -> None:
    for name, opener in _with_async_twins(**openers).items():
        patches.watch(module, f"{owner}.{name}", opener)


def _hook_models(patches: Patches) -> None:
    streaming = needing(patches, _hook_stream_ends)
    for name in ("invoke", "ainvoke"):
        patches.wrap(_CHAT, f"BaseChatModel.{name}", _chat_invocation)
    _watch_twins(
        patches,
        _CHAT,
        "BaseChatModel",
        _generate_with_cache=placed_by_metadata(models.open_chat),
        stream=streaming(placed(models.open_chat_stream)),
    )
    _watch_twins(
        patches,
        _TEXT,
        "BaseLLM",
        invoke=_open_invocation,
        generate=models.open_completion,
        stream=streaming(placed(models.open_text_stream)),
    )
    patches.watch(_CHAT, "BaseChatModel._convert_cached_generations", models.note_cache_hit)
    for name in ("_iter_v2_events", "_aiter_v2_events"):
        # Older versions have no such events.
        patches.watch(_CHAT, f"BaseChatModel.{name}", models.open_events, optional=True)
    for manager in _MODEL_MANAGERS:
        patches.wrap(_CALLBACKS, f"{manager}.on_llm_new_token", models.note_token)


def _chat_invocation(wrapped: Callable[..., Any], model: Any, args: Args, kwargs: Kwargs) -> Any:
    """Inside a run, the usual call has nothing to tell that `_generate_with_cache` is not told."""
    context = CURRENT.get()
    is_usual = OPERATION in context and not context.get(batches.BATCH) and models.STRUCTURED not in kwargs
    if is_usual or not is_active():
        return wrapped(*args, **kwargs)
    return wrapper_for(wrapped, _open_invocation)(wrapped, model, args, kwargs)


def _hook_stream_ends(patches: Patches) -> None:
    for manager in _MODEL_MANAGERS:
        patches.wrap(_CALLBACKS, f"{manager}.on_llm_end", told_first(models.read_stream_end))
        patches.wrap(_CALLBACKS, f"{manager}.on_llm_error", told_first(models.read_closed_stream))


def _hook_tools(patches: Patches) -> None:
    run = needing(patches, _hook_tool_failures)(placed(tools.open_run, keyword_only=True))
    _watch_twins(patches, _TOOLS, "BaseTool", run=run)
    _watch_twins(patches, "langgraph.prebuilt.tool_node", "ToolNode", _run_one=tools.open_request)


def _hook_tool_failures(patches: Patches) -> None:
    patches.wrap(_TOOLS, "BaseTool._parse_input", tools.note_invalid_arguments)
    patches.watch(_TOOLS, "_handle_tool_error", tools.note_handled_error)
    patches.watch(_TOOLS, "_handle_validation_error", tools.note_handled_error)


def _hook_graphs(patches: Patches) -> None:
    run = needing(patches, _hook_loops)(placed(graphs.open_run))
    _watch_twins(patches, "langgraph.pregel.main", "Pregel", stream=run)


def _hook_loops(patches: Patches) -> None:
    patches.watch(_LOOP, "PregelLoop._first", graphs.enter_loop)
    patches.wrap(_LOOP, "PregelLoop.after_tick", told_first(graphs.finish_step))
    patches.wrap(_LOOP, "SyncPregelLoop.__exit__", told_first(graphs.leave_loop))
    patches.wrap(_LOOP, "AsyncPregelLoop.__aexit__", told_first(graphs.leave_loop))


def _hook_chains(patches: Patches) -> None:
    known = {
        "invoke": placed(chains.open_run),
        "stream": placed(chains.open_stream),
        "batch": needing(patches, _hook_batch_steps)(batches.open_batch),
    }
    for module, owner, names in _CHAINS:
        openers = {name: known[name] for name in names.split()}
        _watch_twins(patches, f"{_RUNNABLES}.{module}", owner, **openers)


def _hook_batch_steps(patches: Patches) -> None:
    patches.wrap(_CALLBACKS, "CallbackManager.on_chain_start", batches.note_run_id)
    patches.wrap(_CALLBACKS, "AsyncCallbackManager.on_chain_start", batches.note_async_run_id)
    # Its function runs with no config in the context.
    only_placed = placed(lambda *_: None)
    _watch_twins(patches, f"{_RUNNABLES}.passthrough", "RunnablePassthrough", invoke=only_placed)


def _hook_classic(patches: Patches) -> None:
    run = placed(classic.open_run)
    _watch_twins(patches, "langchain_classic.chains.base", "Chain", invoke=run)
    _watch_twins(
        patches,
        "langchain_classic.agents.agent",
        "AgentExecutor",
        stream=run,
        _perform_agent_action=classic.open_action,
    )


def _hook_knowledge(patches: Patches) -> None:
    embed, recall = knowledge.open_embedding, knowledge.open_recall
    for module, base, openers in (
        (
            "langchain_core.embeddings.embeddings",
            "Embeddings",
            {"embed_query": embed, "embed_documents": embed},
        ),
        ("langchain_core.retrievers", "BaseRetriever", {"invoke": placed(knowledge.open_retriever)}),
        (
            "langchain_core.vectorstores.base",
            "VectorStore",
            dict.fromkeys(_VECTOR_SEARCHES, knowledge.open_vector_search),
        ),
        (
            "langgraph.store.base",
            "BaseStore",
            {"search": recall, "get": recall, "put": knowledge.open_remembering},
        ),
    ):
        patches.watch_subclasses(module, base, _with_async_twins(**openers))
