"""What a report's filters look at, beyond the entries of its run list."""

from samespan_analysis.model.source import Filter, Source
from samespan_analysis.present.pages.data import to_json


def filter_data(source: Source, where: Filter, max_runs: int) -> dict[str, str]:
    """By run id, the JSON of the texts and attributes that the store itself matches."""
    from samespan_analysis.ingest.conventions.readable import readable_texts, searchable
    return {t.run.run_id: to_json({"texts": [searchable(x) for s in t.spans for x in readable_texts(s)], "attributes": list({(k, str(v)) for s in t.spans for k, v in (s.attributes | s.resource).items()})}) for t in source.traces(where, order="failures", limit=max_runs)}
