"""`samespan serve`. What it needs is imported late, so that other commands start fast."""

import os
from pathlib import Path
from typing import Annotated, Any

import typer

from samespan_analysis.cli.options import (
    DEFAULT_SOURCE,
    AllowAttribute,
    LogUrl,
    NoContent,
    ReadOptions,
    Sources,
    reads_traces,
)
from samespan_analysis.present.terminal.output import warn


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
        reading.open(sources, allow_missing=True, attributes=not no_content, search=not no_content) as source,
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
        for location in sources or [DEFAULT_SOURCE]:
            if "://" not in location and location != "-" and not os.path.exists(location):
                warn(f"{location} does not exist yet; waiting for it")
        print(f"Listening on {host}, port {port}. Stop with Ctrl-C.", flush=True)
        run_app(app, listener, listening)
