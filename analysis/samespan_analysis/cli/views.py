"""`samespan report` and `samespan serve`. What they need is imported late, so other commands start fast."""

from pathlib import Path
from typing import Annotated, Any

import typer

from samespan_analysis.base.errors import UserError
from samespan_analysis.base.text import plain
from samespan_analysis.cli.options import ReadOptions, Sources, reads_traces, require_text
from samespan_analysis.present.terminal.output import warn

_HTML_SUFFIXES = (".html", ".htm")
_MARKDOWN_SUFFIXES = (".md", ".markdown")

LogUrl = Annotated[
    str | None,
    typer.Option(metavar="URL", help="Link each run to its logs: an address with {trace_id} in it."),
]
NoContent = Annotated[
    bool, typer.Option("--no-content", help="Figures and names only: no messages, arguments or error text.")
]
AllowAttribute = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME", help="Show this attribute also where content is hidden. Repeatable."),
]


def register(app: typer.Typer) -> None:
    app.command()(report)
    app.command()(serve)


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
        typer.Option(metavar="NAME", help="Compare by this field or attribute. Default: framework"),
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
    from samespan_analysis.present.report.contents import Contents, ReportOptions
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
    max_runs = max_runs or (200 if html else 20)
    choices = ReportOptions(reading.where, by, pair_by, max_runs, LogLinks(log_url), content=not no_content)
    with reading.open(sources, attributes=needs_attributes(by or "framework", pair_by)) as source:
        contents = Contents(
            FiguresOnly(source, allow_attribute or ()) if no_content else source, choices, warn
        )
        if template:
            text = custom_report(contents, template, html=html)
        else:
            text = interactive_report(contents) if html else markdown_report(contents)
    save(output, text, private=not no_content)
    print(f"Wrote {plain(output.absolute())}")


def _network(text: str, *names: str, metavar: str | None = None, **more: Any) -> Any:
    return typer.Option(*names, help=text, metavar=metavar, rich_help_panel="Network", **more)


@reads_traces
def serve(
    sources: Sources = None,
    *,
    reading: ReadOptions,
    host: Annotated[str, _network("The address to listen on.", metavar="ADDRESS")] = "127.0.0.1",
    port: Annotated[int, _network("0 takes a free one.", metavar="N", min=0, max=65535)] = 7726,
    tls_cert: Annotated[Path | None, _network("A PEM certificate chain.", metavar="FILE")] = None,
    tls_key: Annotated[Path | None, _network("Its private key.", metavar="FILE")] = None,
    behind_tls_proxy: Annotated[bool, _network("A proxy provides TLS.", "--behind-tls-proxy")] = False,
    allow_host: Annotated[
        list[str] | None, _network("A name under which people open it. Repeatable.", metavar="NAME")
    ] = None,
    log_url: LogUrl = None,
    no_content: NoContent = False,
    allow_attribute: AllowAttribute = None,
) -> None:
    """Serve a dashboard that shows new runs as they arrive."""
    from samespan_analysis.present.log_links import LogLinks
    from samespan_analysis.server.access import Tokens
    from samespan_analysis.server.app import build_app, run_app
    from samespan_analysis.server.listener import Listener

    listener = Listener(host, port, tls_cert, tls_key, behind_tls_proxy, allow_host or ())
    tokens, logs = Tokens(content=not no_content), LogLinks(log_url)
    with (
        reading.open(sources, allow_empty=True, attributes=not no_content) as source,
        listener.open() as listening,
    ):
        app = build_app(
            source,
            tokens,
            listener.allowed_hosts,
            logs=logs,
            warn=warn,
            where=reading.where,
            also_allowed=allow_attribute or (),
        )
        port = listening.getsockname()[1]
        for role, token in tokens.by_role.items():
            label = "With content:" if role == "content" else "Figures only:"
            print(f"{label} {listener.url(port)}#token={token}")
        print(f"Listening on {host}, port {port}. Stop with Ctrl-C.", flush=True)
        run_app(app, listener, listening)
