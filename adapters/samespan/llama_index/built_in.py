"""Switches off the two handlers of llama-index-observability-otel. The dispatcher's others go on working."""

from samespan.llama_index.runs import Run
from samespan_core.hooks import Call, Instead


def skip(call: Call) -> Instead:
    return Instead(None)


def skip_unless_open(call: Call) -> Instead | None:
    """A span that began before the adapter was on must still end."""
    return None if call["id_"] in call.instance.open_spans else Instead(None)


def keep_context(call: Call) -> Instead | None:
    """At the start of a run the handler puts in a bare context, without the run and the session."""
    return Instead(None) if Run.current() else None
