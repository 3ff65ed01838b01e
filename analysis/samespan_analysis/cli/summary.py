"""`samespan summary`."""

from typing import Annotated

import typer

from samespan_analysis.analyses.summary import summarize
from samespan_analysis.cli.options import AsJson, ReadOptions, Sources, reads_traces
from samespan_analysis.present.summary import summary_json
from samespan_analysis.present.terminal.output import print_json
from samespan_analysis.present.terminal.summary import print_summary


@reads_traces
def summary(
    sources: Sources = None,
    *,
    top: Annotated[int, typer.Option(min=1, metavar="N", help="Rows in each list.")] = 20,
    reading: ReadOptions,
    as_json: AsJson = False,
) -> None:
    """Success, latency, tokens and cost, by agent, model, session and tool."""
    with reading.open(sources) as source:
        found = summarize(source, reading.where, top=top)
    if as_json:
        print_json(summary_json(found))
    else:
        print_summary(found)
