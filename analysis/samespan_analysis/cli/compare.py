"""`samespan compare`."""

from typing import Annotated

import typer

from samespan_analysis.analyses import compare as comparing
from samespan_analysis.base.errors import UserError
from samespan_analysis.base.text import plain
from samespan_analysis.cli.formats import AsCsv, require_one_format
from samespan_analysis.cli.options import AsJson, ReadOptions, Sources, reads_traces, require_text
from samespan_analysis.present.comparison import comparison_json
from samespan_analysis.present.csv import comparison_csv
from samespan_analysis.present.terminal.compare import print_comparison
from samespan_analysis.present.terminal.output import print_csv, print_json


@reads_traces
def compare(
    sources: Sources = None,
    *,
    by: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="framework, model, service, agent, session, source, or any attribute. "
            "Default: candidate for traces of evaluate(), else framework.",
        ),
    ] = None,
    pair_by: Annotated[
        str | None,
        typer.Option(
            metavar="ATTRIBUTE",
            help="Compare tries that share its value, such as a task id. "
            "Default: task for traces of evaluate(), else none.",
        ),
    ] = None,
    reading: ReadOptions,
    as_json: AsJson = False,
    as_csv: AsCsv = False,
) -> None:
    """The same figures side by side, with confidence intervals."""
    require_text(by, pair_by)
    require_one_format(as_json, as_csv)
    if by == comparing.BY_SOURCE and sources and sources[1:]:
        names = [_source_name(source) for source in sources]
        if len(set(names)) < len(names):
            raise UserError("--by source needs each source once")
        attributes = comparing.needs_attributes(None, pair_by)
        with reading.open_each([[source] for source in sources], attributes=attributes) as opened:
            named = dict(zip(names, opened, strict=True))
            found = comparing.compare_sources(named, reading.where, pair_by=pair_by)
    else:
        with reading.open(sources, attributes=comparing.needs_attributes(by, pair_by)) as source:
            found = comparing.compare(source, by, reading.where, pair_by=pair_by)
    if as_json:
        print_json(comparison_json(found))
    elif as_csv:
        print_csv(comparison_csv(found), found.warnings)
    else:
        print_comparison(found)


def _source_name(source: str) -> str:
    """As it was given, but an address loses its user and password."""
    scheme, separator, rest = source.partition("://")
    return plain(scheme + separator + rest.rpartition("@")[2])
