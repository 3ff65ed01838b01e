"""`samespan summary`."""

from typing import Annotated

import typer

from samespan_analysis.analyses.summary import TOP, is_attribute, parse_grouping, summarize
from samespan_analysis.base.errors import UserError
from samespan_analysis.cli.formats import AsCsv, require_one_format
from samespan_analysis.cli.options import AsJson, ReadOptions, Sources, reads_traces, require_text
from samespan_analysis.present.csv import summary_csv
from samespan_analysis.present.summary import summary_json, summary_notes
from samespan_analysis.present.terminal.output import print_csv, print_json, warn
from samespan_analysis.present.terminal.summary import print_summary


@reads_traces
def summary(
    sources: Sources = None,
    *,
    by: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="Group whole runs by day, user, framework, model, status and the like, or by any attribute. "
            "Repeat it, or join names with commas.",
        ),
    ] = None,
    top: Annotated[
        int | None,
        typer.Option(
            min=1, max=2**62, metavar="N", help=f"Rows in each list. Default: {TOP}, and all for CSV."
        ),
    ] = None,
    reading: ReadOptions,
    as_json: AsJson = False,
    as_csv: AsCsv = False,
) -> None:
    """Success, latency, tokens and cost, by agent, model, session and tool, or in groups of your choice."""
    require_text(*by or ())
    require_one_format(as_json, as_csv)
    names = parse_grouping(by or ())
    if names and top:
        raise UserError("--by gives every group, so it takes no --top")
    with reading.open(sources, attributes=any(map(is_attribute, names))) as source:
        found = summarize(source, reading.where, top=top or (None if as_csv else TOP), by=names)
    for message in found.unknown_attributes:
        warn(message)
    if as_json:
        print_json(summary_json(found))
    elif as_csv:
        print_csv(summary_csv(found), summary_notes(found))
    else:
        print_summary(found)
