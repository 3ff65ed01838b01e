"""The sessions of a report's runs, and those runs' links to others."""

from collections.abc import Sequence
from dataclasses import dataclass

from samespan_analysis.analyses.dataflow.origins import Origins
from samespan_analysis.analyses.sessions import Session, neighbours, read_session, session_runs
from samespan_analysis.model.runs import Run
from samespan_analysis.model.source import Source
from samespan_analysis.model.traces import Trace
from samespan_analysis.present.pages.data import Data, to_json
from samespan_analysis.present.pages.session import neighbours_view, origins_view, session_view
from samespan_analysis.present.report.contents import ReportOptions

_MAX_TURNS = 1000
"""A session is read whole, and a program may give all its runs the same one."""


@dataclass(frozen=True)
class _Known:
    """What is kept of a session once it has been read."""

    runs: Sequence[Run]
    origins: dict[str, list[Data]]


class ReportSessions:
    """Reads each session once, when the first of its runs comes up."""

    def __init__(self, source: Source, options: ReportOptions) -> None:
        self._source, self._options = source, options
        self._lengths = {one.name: one.recorded_runs for one in source.totals_by("session", options.where)}
        self._known: dict[str, _Known] = {}
        self.ids: list[str] = []
        """Of the sessions that were embedded. The element of each is named by its place here."""

    def embed(self, trace: Trace, room: int) -> dict[str, str]:
        """By element id: the run's links and, if it is new and no larger than `room`, its session."""
        run, embedded = trace.run, {}
        if run.session and run.session not in self._known and self._lengths.get(run.session, 0) > _MAX_TURNS:
            self._known[run.session] = _Known(
                session_runs(self._source, run.session, self._options.where), {}
            )
        if run.session and run.session not in self._known:
            encoded = self._read(run.session, trace)
            if len(encoded.encode()) <= room:
                embedded[f"session-{len(self.ids)}"] = encoded
                self.ids.append(run.session)
        known = self._known.get(run.session or "", _Known([], {}))
        found = neighbours(self._source, trace, self._options.where, known.runs)
        embedded[f"neighbours-{run.run_id}"] = to_json(neighbours_view(found))
        embedded[f"origins-{run.run_id}"] = to_json(known.origins.get(run.run_id, []))
        return embedded

    def _read(self, name: str, trace: Trace) -> str:
        is_alone = self._lengths.get(name) == 1
        session = (
            Session(name, [trace]) if is_alone else read_session(self._source, name, self._options.where)
        )
        origins = Origins(session.transcript)
        self._known[name] = _Known(
            [turn.run for turn in session.turns],
            {turn.run.run_id: origins_view(origins, turn) for turn in session.turns},
        )
        return to_json(session_view(session, self._options.logs))
