"""What `Matching` looks at in a run, worked out in Python for a page that filters by itself."""

from collections.abc import Collection, Iterator

from samespan_analysis.ingest.conventions.readable import readable_texts, searchable
from samespan_analysis.ingest.conventions.values import as_text
from samespan_analysis.model.source import Matchable
from samespan_analysis.model.spans import Span
from samespan_analysis.model.traces import split_into_runs


def matchable_runs(spans: list[Span], run_ids: Collection[str]) -> Iterator[tuple[str, Matchable]]:
    """For those of one whole trace's runs that have these ids."""
    by_id = {span.span_id: span for span in reversed(spans)}
    for trace in split_into_runs(spans) if spans else ():
        if trace.run.run_id in run_ids:
            texts = {searchable(text) for span in trace.spans for text in readable_texts(span)}
            own = {pair for span in trace.spans for pair in _attributes(span).items()}
            shared: dict[str, str] = {}
            for span_id in trace.run.shared_span_ids:
                shared = _attributes(by_id[span_id]) | shared
            own |= {(name, shared[name]) for name in shared.keys() - dict(own).keys()}
            yield trace.run.run_id, Matchable(sorted(texts), sorted(own))


def _attributes(span: Span) -> dict[str, str]:
    held = (*span.resource.items(), *span.attributes.items())
    return {name: text for name, value in held if (text := as_text(value))}
