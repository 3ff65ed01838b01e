"""Where AgentScope is hooked. Each hook is named by the module that defines it."""

import threading
from collections.abc import Callable
from functools import partial
from typing import Any

from samespan import providers
from samespan.agentscope import bus, knowledge, models, selection, tools, turns, unrun_tools, workflows
from samespan_core.hooks.old import Args, Kwargs, Opener, Patches

_lock = threading.RLock()
patches: Patches | None = None


def switch_on(*, everything: bool) -> None:
    global patches
    with _lock:
        selection.everything |= everything
        if patches is None:
            patches = Patches()
            for install in (_agents, _models, _tools, _knowledge, _service):
                install(patches)
            providers.TAP.hold("agentscope")


def switch_off() -> None:
    global patches
    with _lock:
        selection.everything = False
        if patches is not None:
            patches.remove()
            patches = None
            providers.TAP.release("agentscope")


def _agents(patches: Patches) -> None:
    for module, name, kind in (
        ("agentscope.agent._agent", "Agent", turns.LocalTurn),
        ("agentscope.agent._a2a_agent", "A2AAgent", turns.RemoteTurn),
    ):
        opener = partial(turns.open_turn, kind)
        patches.watch_subclasses(module, name, {"reply": opener, "reply_stream": opener})
        patches.watch(module, f"{name}._reply", partial(turns.open_events, kind))
    for module, name, workflow in (
        ("agentscope.pipeline._team_pipeline", "TeamPipeline", workflows.Team),
        ("agentscope.pipeline._goal_pipeline", "GoalPipeline", workflows.Goal),
        ("agentscope.sop._engine", "SOPEngine", workflows.Procedure),
    ):
        patches.watch_subclasses(module, name, {"reply_stream": partial(workflows.open_workflow, workflow)})
    patches.wrap("agentscope.middleware._tracing._trace", "_check_tracing_enabled", _silence_built_in)


def _models(patches: Patches) -> None:
    patches.watch_subclasses(
        "agentscope.model._base",
        "ChatModelBase",
        {
            "__call__": models.open_chat,
            "generate_structured_output": models.open_structured,
            "_call_api": models.open_attempt,
        },
    )


def _tools(patches: Patches) -> None:
    agent = "agentscope.agent._agent"
    patches.watch(agent, "Agent._acting", tools.open_acting)
    patches.watch("agentscope.tool._toolkit", "Toolkit.call_tool", tools.open_toolkit_call)
    patches.watch_subclasses("agentscope.tool._base", "ToolBase", {"__call__": tools.open_tool})
    patches.watch(agent, "Agent._handle_error_tool_call", unrun_tools.see_refusal)
    patches.watch(agent, "Agent._handle_incoming_event", unrun_tools.open_external_results)
    patches.watch(agent, "Agent._close_unfinished_tool_calls", unrun_tools.see_interruption)


def _knowledge(patches: Patches) -> None:
    embedding = {"__call__": _selected(knowledge.open_embedding)}
    patches.watch_subclasses("agentscope.embedding._embedding_base", "EmbeddingModelBase", embedding)
    search = {"search": _selected(knowledge.open_retrieval)}
    patches.watch_subclasses("agentscope.rag._knowledge", "KnowledgeBase", search)
    for package, method, opener in (
        ("_mem0", "Mem0Middleware._async_search", knowledge.open_memory_search),
        ("_mem0", "Mem0Middleware._async_add", knowledge.open_mem0_write),
        ("_reme", "ReMeMiddleware._search", knowledge.open_memory_search),
        ("_reme", "ReMeMiddleware._run_job", knowledge.open_reme_write),
        ("_agentic_memory", "AgenticMemoryMiddleware._retrieve_relevant_files", knowledge.open_file_search),
    ):
        module = f"agentscope.middleware._longterm_memory.{package}._middleware"
        patches.watch(module, method, _selected(opener))


def _service(patches: Patches) -> None:
    for module, name in (
        ("_redis_message_bus", "RedisMessageBus"),
        ("_in_memory_message_bus", "InMemoryMessageBus"),
    ):
        patches.wrap(f"agentscope.app.message_bus.{module}", f"{name}.queue_push", bus.push_with_context)
        patches.watch(f"agentscope.app.message_bus.{module}", f"{name}.queue_drain", bus.open_drain)
    dispatcher = "agentscope.app._manager._wakeup_dispatcher"
    patches.watch(dispatcher, "WakeupDispatcher._dispatch_one", bus.open_dispatch)


def _selected(opener: Opener) -> Opener:
    return lambda instance, args, kwargs: opener(instance, args, kwargs) if selection.covers_here() else None


def _silence_built_in(wrapped: Callable[..., Any], instance: Any, args: Args, kwargs: Kwargs) -> Any:
    """AgentScope's own middleware asks this before each span. Its spans would double ours, with content."""
    return wrapped(*args, **kwargs) and not selection.covers_here()
