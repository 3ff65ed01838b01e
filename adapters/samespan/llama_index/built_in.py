"""Keeps LlamaIndex's own spans and events from the two handlers of llama-index-observability-otel.

Those of the program get through, and the dispatcher's other handlers go on working.
"""

import sys
from traceback import walk_stack
from typing import Any

from samespan.llama_index.objects import CLASSES
from samespan.llama_index.runs import Run
from samespan_core.hooks import Call, Instead

_MODULES = ("llama_index.", "llama_index_instrumentation.", "llama_agents.", "workflows.")


def filter_span(call: Call) -> Instead | None:
    if _is_frameworks_method(call["instance"], call["id_"]) or _is_frameworks_dispatcher():
        return Instead(None)
    if call["parent_id"] not in call.instance.open_spans:
        # Older versions look the parent up, and fail if it has no span.
        call.replace("parent_id", None)
    call.replace("tags", _programs_tags(call["tags"] or {}))
    return None


def filter_event(call: Call) -> Instead | None:
    event = call["event"]
    if type(event).__module__.startswith(_MODULES):
        return Instead(None)
    call.replace("event", event.model_copy(update={"tags": _programs_tags(event.tags)}))
    return None


def skip_unless_open(call: Call) -> Instead | None:
    """The program's spans must end, as must one that began before the adapter was on."""
    return None if call["id_"] in call.instance.open_spans else Instead(None)


def keep_context(call: Call) -> Instead | None:
    """At the start of a run the handler puts in a bare context, without the run and the session."""
    return Instead(None) if Run.current() else None


def _programs_tags(tags: dict[str, Any]) -> dict[str, Any]:
    """A step's tags quote its event, and all spans and events inside it inherit them."""
    return {key: tag for key, tag in tags.items() if not key.startswith("llamaindex.")}


def _is_frameworks_method(instance: object, span_id: str) -> bool:
    """LlamaIndex also puts a span on each override of its methods, with the dispatcher of that module."""
    method = span_id.partition("-")[0].rpartition(".")[2]
    return any(CLASSES.is_own(base) and method in vars(base) for base in type(instance).__mro__)


def _is_frameworks_dispatcher() -> bool:
    """A handler is not told which dispatcher calls it. Each is named after its module."""
    for frame, _ in walk_stack(sys._getframe()):
        if frame.f_globals.get("__name__") == "llama_index_instrumentation.dispatcher":
            return str(frame.f_locals["self"].name).startswith(_MODULES)
    return False
