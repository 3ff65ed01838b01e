"""`samespan runs`."""

from itertools import islice
from typing import Annotated, cast, get_args

import typer

from samespan_analysis.analyses.records import run_record
from samespan_analysis.base.errors import UserError
from samespan_analysis.cli.formats import AsCsv, require_one_format
from samespan_analysis.cli.options import AsJson, ReadOptions, Sources, reads_traces
from samespan_analysis.model.source import Order
from samespan_analysis.present.csv import runs_csv
from samespan_analysis.present.terminal.output import print_csv, print_json_list
from samespan_analysis.present.terminal.runs import print_run_list

_ROWS_IN_A_TABLE = 50
_ORDERS = ", ".join(get_args(Order))


@reads_traces
def runs(
    sources: Sources = None,
    *,
    order: Annotated[str, typer.Option(metavar="NAME", help=f"One of {_ORDERS}.")] = "newest",
    limit: Annotated[
        int | None,
        typer.Option(
            min=1, max=2**62, metavar="N", help=f"Default: {_ROWS_IN_A_TABLE}, and all for JSON or CSV."
        ),
    ] = None,
    reading: ReadOptions,
    as_json: AsJson = False,
    as_csv: AsCsv = False,
) -> None:
    """List runs, such as those of one user, one afternoon or with some text in them."""
    require_one_format(as_json, as_csv)
    if order not in get_args(Order):
        raise UserError(f"an order is one of {_ORDERS}, not {order!r}")
    where, chosen = reading.where, cast(Order, order)
    with reading.open(sources) as source:
        if as_csv:
            print_csv(runs_csv(source, where, order=chosen, limit=limit))
        elif as_json:
            print_json_list(map(run_record, islice(source.all_runs(where, order=chosen), limit)))
        else:
            print_run_list(source.runs(where, order=chosen, limit=limit or _ROWS_IN_A_TABLE))
