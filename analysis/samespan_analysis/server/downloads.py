"""The dashboard's CSV files, which are those that the commands write."""

from collections.abc import Iterator
from itertools import islice
from typing import Annotated

from fastapi import APIRouter, Query, Response
from fastapi.responses import StreamingResponse

from samespan_analysis.analyses.compare import compare
from samespan_analysis.analyses.summary import parse_grouping, summarize
from samespan_analysis.base.errors import UserError
from samespan_analysis.model.source import Order
from samespan_analysis.present.csv import comparison_csv, runs_csv, summary_csv
from samespan_analysis.server.api import CurrentViewer, Where, Zone

_LINES_AT_ONCE = 1000

router = APIRouter(prefix="/api")


@router.get("/runs.csv")
def runs(viewer: CurrentViewer, where: Where, zone: Zone, order: Order = "newest") -> Response:
    return _csv_response(runs_csv(viewer.source, where, order=order, zone=zone))


@router.get("/summary.csv")
def summary(
    viewer: CurrentViewer, where: Where, zone: Zone, by: Annotated[list[str] | None, Query()] = None
) -> Response:
    found = summarize(viewer.source, where, top=None, by=parse_grouping(by or ()), zone=zone)
    if found.unknown_attributes:  # a download has no other way to warn
        raise UserError(found.unknown_attributes[0])
    return _csv_response(summary_csv(found))


@router.get("/comparison.csv")
def comparison(
    viewer: CurrentViewer, where: Where, by: str | None = None, pair_by: str | None = None
) -> Response:
    return _csv_response(comparison_csv(compare(viewer.source, by, where, pair_by=pair_by)))


def _csv_response(lines: Iterator[str]) -> Response:
    def pieces() -> Iterator[str]:
        yield "\ufeff"  # without it, Excel does not read UTF-8
        # Each piece costs a change of thread.
        yield from iter(lambda: "".join(islice(lines, _LINES_AT_ONCE)), "")

    return StreamingResponse(pieces(), media_type="text/csv")
