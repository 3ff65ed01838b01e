"""Users' own rules, from the entry-point group `samespan.rules`. docs/explain.md states the contract."""

from collections.abc import Mapping
from functools import cache
from importlib.metadata import EntryPoint, entry_points

import msgspec

from samespan_analysis.analyses.diagnose.finding import Finding
from samespan_analysis.analyses.records import full_record
from samespan_analysis.base.text import excerpt
from samespan_analysis.model.source import Warn
from samespan_analysis.model.traces import Trace

_KEYS = ("span_id", "evidence", "suggestion")


@cache
def _entry_points() -> list[EntryPoint]:
    return sorted(entry_points(group="samespan.rules"), key=lambda entry: entry.name)


class InstalledRules:
    """A rule that fails is reported once. If it could be loaded, it is still tried on the next run."""

    def __init__(self, warn: Warn) -> None:
        self.errors: dict[str, str] = {}
        """The first error of each rule that failed."""
        self._warn = warn
        self._rules = []
        for entry in _entry_points():
            try:
                self._rules.append((entry.name, entry.load()))
            except (Exception, SystemExit) as error:
                self._report(entry.name, "could not be loaded", error)

    def apply(self, trace: Trace) -> list[Finding]:
        if not self._rules:
            return []
        spans = [full_record(trace, span) for span in trace.spans]
        found: list[Finding] = []
        for name, rule in self._rules:
            try:
                # Each rule gets a deep copy, so that none can change what another sees.
                found += [_finding(name, trace, item) for item in rule(msgspec.to_builtins(spans)) or ()]
            except (Exception, SystemExit) as error:
                self._report(name, f"failed on run {trace.run.run_id}", error)
        return found

    def _report(self, name: str, what: str, error: BaseException) -> None:
        if name not in self.errors:
            self.errors[name] = f"{what}: {type(error).__name__}: {excerpt(str(error), 300)}"
            self._warn(f"rule {name} {self.errors[name]}")


def _finding(rule: str, trace: Trace, item: object) -> Finding:
    if not isinstance(item, Mapping) or not all(isinstance(item.get(key), str) for key in _KEYS):
        raise TypeError("a finding is a dict with the strings span_id, evidence and suggestion")
    span = trace.get(item["span_id"])
    if span is None:
        raise LookupError(f"the run has no span {item['span_id']}")
    return Finding(rule, "warning", span, rule, item["evidence"], item["suggestion"])
