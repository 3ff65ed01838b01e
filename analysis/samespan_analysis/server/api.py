"""The data that the page asks for. Each route gets its source from `Viewer`, so none can forget the role."""

from dataclasses import dataclass, field, replace
from datetime import tzinfo
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response
from starlette.exceptions import HTTPException

from samespan_analysis.analyses.compare import compare
from samespan_analysis.analyses.diagnose.diagnoser import Diagnoser
from samespan_analysis.analyses.lookup import find_runs
from samespan_analysis.analyses.periods import over_time
from samespan_analysis.analyses.summary import summarize
from samespan_analysis.base.errors import TraceNotFoundError
from samespan_analysis.model.source import Filter, Order, Source, Warn
from samespan_analysis.model.traces import Trace
from samespan_analysis.model.transcript import Transcript
from samespan_analysis.present.log_links import LogLinks
from samespan_analysis.present.pages.across_runs import across_runs_view
from samespan_analysis.present.pages.charts import charts_view
from samespan_analysis.present.pages.comparison import comparison_view
from samespan_analysis.present.pages.data import to_json
from samespan_analysis.present.pages.overview import PAGE_SIZE, overview_view, run_list_entry
from samespan_analysis.present.pages.run import run_view
from samespan_analysis.present.pages.span_details import ValuePool, span_details
from samespan_analysis.present.summary import damage_note
from samespan_analysis.server.access import Role, Tokens, bearer_token
from samespan_analysis.server.changes import Changes
from samespan_analysis.server.page_filters import clock_tick, fixed_filters, narrowed, reader_zone
from samespan_analysis.server.run_list import SNAPSHOT, run_list
from samespan_analysis.server.suggestions import suggest

router = APIRouter(prefix="/api")


@dataclass(frozen=True)
class Dashboard:
    tokens: Tokens
    sources: dict[Role, Source]
    filters: dict[Role, Filter]
    """The command line's filters, with names as each role sees them."""
    logs: LogLinks
    changes: Changes
    warn: Warn
    _diagnosers: dict[Role, tuple[str, Diagnoser]] = field(default_factory=dict)

    def diagnoser(self, role: Role) -> Diagnoser:
        """The role's diagnoser. It is kept until spans come or go, because making one reads many runs."""
        kept, version = self._diagnosers.get(role), self.changes.version
        if kept is None or kept[0] != version:
            diagnoser = Diagnoser(self.sources[role], self.filters[role], self.warn)
            kept = self._diagnosers[role] = version, diagnoser
        return kept[1]


class Viewer:
    """Who is asking, and what they may read."""

    def __init__(self, request: Request) -> None:
        role = request.app.state.tokens.role_of(bearer_token(request.headers))
        if role is None:
            message = "Open an address that samespan serve printed: it ends in a token."
            raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})
        # A receiver listens before its folder has been read.
        if (dashboard := request.app.state.dashboard.result()) is None:
            raise HTTPException(503, "The traces cannot be read yet: see the server's output.")
        self.dashboard: Dashboard = dashboard
        self.role: Role = role
        self.content = role == "content"
        self.where: Filter = self.dashboard.filters[role]
        self.source: Source = self.dashboard.sources[role]

    def find(self, name: str) -> list[Trace]:
        """What an id names, of the runs that the command line's filters let through."""
        return find_runs(self.source, name, self.where)


CurrentViewer = Annotated[Viewer, Depends()]


def _where(viewer: CurrentViewer, request: Request) -> Filter:
    return narrowed(viewer.where, request.query_params)


def _zone(request: Request) -> tzinfo:
    return reader_zone(request.query_params)


Where = Annotated[Filter, Depends(_where)]
Zone = Annotated[tzinfo, Depends(_zone)]


def json_response(value: object, status: int = 200) -> Response:
    return Response(to_json(value), status, media_type="application/json")


@router.get("/about")
def about(viewer: CurrentViewer) -> Response:
    changes = viewer.dashboard.changes
    changes.look()
    # The reason may quote a file.
    reason = changes.problem if viewer.content else "see the server's output"
    return json_response(
        {
            "version": changes.version,
            "clock": clock_tick(),
            "problem": changes.problem and f"New runs cannot be read: {reason}",
            "delay": changes.delay,
            "damaged": damage_note(viewer.source.damaged()),
            "content": viewer.content,
            # With it, opening the content address also unlocks the browser's tabs for figures only.
            "figures_token": viewer.dashboard.tokens.by_role["figures"],
            "home": "runs",
            "page_size": PAGE_SIZE,
            "fixed": fixed_filters(viewer.where),
            "note": None,
        }
    )


@router.get("/overview")
def overview(viewer: CurrentViewer, where: Where) -> Response:
    return json_response(overview_view(summarize(viewer.source, where)))


@router.get("/across-runs")
def across_runs(viewer: CurrentViewer, where: Where) -> Response:
    return json_response(across_runs_view(viewer.dashboard.diagnoser(viewer.role).survey(where)))


@router.get("/periods")
def periods(viewer: CurrentViewer, where: Where, zone: Zone) -> Response:
    return json_response(charts_view(over_time(viewer.source, where, zone)))


@router.get("/runs")
def runs(
    viewer: CurrentViewer,
    where: Where,
    order: Order = "session",
    page: Annotated[int, Query(ge=1, le=10**9)] = 1,
    snapshot: Annotated[str | None, Query(pattern=SNAPSHOT)] = None,
) -> Response:
    logs = viewer.dashboard.logs
    return json_response(
        run_list(viewer.source, where, viewer.where, logs, order=order, page=page, snapshot=snapshot)
    )


@router.get("/suggestions")
def suggestions(viewer: CurrentViewer, where: Where, field: str = "attribute", typed: str = "") -> Response:
    return json_response(suggest(viewer.source, where, field, typed))


@router.get("/comparison")
def comparison(
    viewer: CurrentViewer, where: Where, by: str | None = None, pair_by: str | None = None
) -> Response:
    return json_response(comparison_view(compare(viewer.source, by, where, pair_by=pair_by)))


@router.get("/runs/{name}")
def run(viewer: CurrentViewer, name: str) -> Response:
    """One run, or the list of a trace's runs."""
    found, dashboard = viewer.find(name), viewer.dashboard
    if found[1:]:
        entries = [run_list_entry(trace.run, dashboard.logs) for trace in found if trace.run.is_run]
        return json_response({"trace_id": found[0].trace_id, "runs": entries})
    return json_response(run_view(dashboard.diagnoser(viewer.role).diagnose_run(found[0]), dashboard.logs))


@router.get("/runs/{name}/size")
def size(viewer: CurrentViewer, name: str) -> Response:
    """The number of a run's spans and scores, by which the page sees that it has changed."""
    where = replace(viewer.where, run_id=name)
    for found in viewer.source.runs(where).runs:
        return json_response(found.spans + sum(1 for _ in viewer.source.scores(where)))
    raise TraceNotFoundError(f"no run has the id {name}")


@router.get("/runs/{name}/spans/{span_id}")
def span(viewer: CurrentViewer, name: str, span_id: str) -> Response:
    pool = ValuePool()
    for trace in viewer.find(name):
        if found := trace.get(span_id):
            return json_response(
                {"details": span_details(Transcript(trace), found, pool), "pool": pool.values}
            )
    raise HTTPException(404, "This run has no such span.")
