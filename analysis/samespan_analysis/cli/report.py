"""`samespan report`. What it needs is imported late, so that other commands start fast."""

from pathlib import Path
from typing import Annotated

import typer

from samespan_analysis.base.errors import UserError
from samespan_analysis.base.text import plain
from samespan_analysis.cli.options import (
    AllowAttribute,
    LogUrl,
    NoContent,
    ReadOptions,
    Sources,
    reads_traces,
    require_text,
)
from samespan_analysis.present.terminal.output import warn

_HTML_SUFFIXES = (".html", ".htm")
_MARKDOWN_SUFFIXES = (".md", ".markdown")


@reads_traces
def report(
    sources: Sources = None,
    *,
    reading: ReadOptions,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="Ends in .html or .md.")
    ] = Path("report.html"),
    by: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Compare by this field or attribute. Default: as compare"),
    ] = None,
    pair_by: Annotated[
        str | None, typer.Option(metavar="NAME", help="Compare only runs that share this attribute's value.")
    ] = None,
    max_runs: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="The most runs to include. Default: 200, or 20 in Markdown"),
    ] = None,
    template: Annotated[Path | None, typer.Option(metavar="FILE", help="Your own Jinja2 template.")] = None,
    log_url: LogUrl = None,
    no_content: NoContent = False,
    allow_attribute: AllowAttribute = None,
) -> None:
    """Write a report: one HTML file that opens offline, or Markdown."""
    from samespan_analysis.analyses.compare import needs_attributes
    from samespan_analysis.present.log_links import LogLinks
    from samespan_analysis.present.report.contents import ReportContents, ReportOptions
    from samespan_analysis.present.report.interactive import interactive_report
    from samespan_analysis.present.report.saving import save
    from samespan_analysis.present.report.templated import custom_report, markdown_report
    from samespan_analysis.store.figures_only import FiguresOnly

    require_text(by, pair_by, log_url)
    html = output.suffix.lower() in _HTML_SUFFIXES
    if not html and output.suffix.lower() not in _MARKDOWN_SUFFIXES:
        raise UserError(f"the report's name must end in .html or .md, which {output} does not")
    if template and template.resolve() == output.resolve():
        raise UserError(f"the report would overwrite its own template, {template}")
    max_runs, logs = max_runs or (200 if html else 20), LogLinks(log_url)
    with reading.open(sources, attributes=needs_attributes(by or "framework", pair_by)) as source:
        shown, where = source, reading.where
        if no_content:
            shown = figures = FiguresOnly(source, allow_attribute or ())
            where = figures.mask_filter(where)
        contents = ReportContents(
            shown, ReportOptions(where, by, pair_by, max_runs, logs, content=not no_content), warn
        )
        if template:
            text = custom_report(contents, template, html=html)
        else:
            text = interactive_report(contents) if html else markdown_report(contents)
    save(output, text, private=not no_content)
    print(f"Wrote {plain(output.absolute())}")
