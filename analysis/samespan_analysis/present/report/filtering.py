"""What a report's filters look at, beyond the entries of its run list."""

from samespan_analysis.ingest.conventions.readable import is_content
from samespan_analysis.model.source import Filter, Matchable, Source
from samespan_analysis.present.pages.data import to_json

_RUNS_AT_ONCE = 200
_LONGEST_CONTENT = 1000
"""Each call repeats the messages before it, so whole histories as attributes would fill the report."""


class FilterData:
    """The texts and attributes that the store itself matches, read for a batch of runs at a time."""

    def __init__(self, source: Source, where: Filter, max_runs: int) -> None:
        self._source, self._where = source, where
        self._ids = [run.run_id for run in source.runs(where, order="failures", limit=max_runs).runs]
        self._read: dict[str, Matchable] = {}

    def json_of(self, run_id: str) -> str:
        """Ask in the report's order of runs."""
        if run_id not in self._read:
            batch, self._ids = self._ids[:_RUNS_AT_ONCE], self._ids[_RUNS_AT_ONCE:]
            self._read |= self._source.matchable(self._where, {run_id, *batch})
        texts, attributes = self._read.pop(run_id, ([], []))
        kept = [pair for pair in attributes if len(pair[1]) <= _LONGEST_CONTENT or not is_content(pair[0])]
        return to_json({"texts": list(dict.fromkeys(texts)), "attributes": kept})
