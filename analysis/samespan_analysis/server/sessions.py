"""The data of the session page, and of a run's links to other runs."""

from dataclasses import replace

from fastapi import APIRouter, Response

from samespan_analysis.analyses.dataflow.origins import Origins
from samespan_analysis.analyses.lookup import choose_trace
from samespan_analysis.analyses.sessions import neighbours, read_session, session_runs, turns_up_to
from samespan_analysis.model.transcript import Transcript
from samespan_analysis.present.pages.session import neighbours_view, origins_view, session_view
from samespan_analysis.server.api import CurrentViewer, json_response

router = APIRouter(prefix="/api")


# A session's id is any text, so it is no part of the path.
@router.get("/session")
def session(viewer: CurrentViewer, id: str = "") -> Response:
    return json_response(session_view(read_session(viewer.source, id, viewer.where), viewer.dashboard.logs))


@router.get("/session/size")
def size(viewer: CurrentViewer, id: str = "") -> Response:
    """The number of a session's spans and scores, by which the page sees that it has changed."""
    if viewer.where.session not in (None, id):
        return json_response(0)
    scores = sum(1 for _ in viewer.source.scores(replace(viewer.where, session=id)))
    return json_response(scores + sum(run.spans for run in session_runs(viewer.source, id, viewer.where)))


@router.get("/runs/{name}/neighbours")
def run_neighbours(viewer: CurrentViewer, name: str) -> Response:
    trace = choose_trace(viewer.source, name, viewer.where)
    return json_response(neighbours_view(neighbours(viewer.source, trace, viewer.where)))


@router.get("/runs/{name}/origins")
def run_origins(viewer: CurrentViewer, name: str) -> Response:
    trace = choose_trace(viewer.source, name, viewer.where)
    transcript = Transcript(*turns_up_to(viewer.source, trace, viewer.where))
    return json_response(origins_view(Origins(transcript), trace))
