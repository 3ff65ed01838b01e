"""`samespan compare`."""

from typing import Annotated

import typer

from samespan_analysis.analyses import compare as comparing
from samespan_analysis.cli.options import AsJson, ReadOptions, Sources, reads_traces, require_text
from samespan_analysis.present.comparison import comparison_json
from samespan_analysis.present.terminal.compare import print_comparison
from samespan_analysis.present.terminal.output import print_json


@reads_traces
def compare(
    sources: Sources = None,
    *,
    by: Annotated[
        str, typer.Option(metavar="NAME", help="framework, model, service, agent, session, or any attribute.")
    ] = "framework",
    pair_by: Annotated[
        str | None,
        typer.Option(metavar="ATTRIBUTE", help="Compare only runs that share its value, such as a task id."),
    ] = None,
    reading: ReadOptions,
    as_json: AsJson = False,
) -> None:
    """The same figures side by side, with confidence intervals."""
    require_text(by, pair_by)
    with reading.open(sources, attributes=comparing.needs_attributes(by, pair_by)) as source:
        found = comparing.compare(source, by, reading.where, pair_by=pair_by)
    if as_json:
        print_json(comparison_json(found))
    else:
        print_comparison(found)
