"""`samespan serve`. What it needs is imported late, so that other commands start fast."""

import os
import sys
import time
from contextlib import ExitStack, closing, redirect_stderr, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TextIO, cast

import typer

from samespan_analysis.base.errors import UserError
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

if TYPE_CHECKING:
    from samespan_analysis.server.access import Tokens
    from samespan_analysis.server.changes import Changes
    from samespan_analysis.server.listener import Listener


def _option(panel: str, text: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=text, rich_help_panel=panel, **more)


_network, _receiving = partial(_option, "Network"), partial(_option, "Receiving")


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
    receive: Annotated[
        bool, _receiving("Take OTLP over HTTP, and write it to the folder.", "--receive")
    ] = False,
    keep: Annotated[
        str | None, _receiving("Remove runs once they are this old: 30d.", metavar="TIME")
    ] = None,
    encrypt_to: Annotated[
        list[str] | None,
        _receiving("An age public key. Repeatable. Default: $SAMESPAN_ENCRYPT_TO", metavar="KEY"),
    ] = None,
    log_url: LogUrl = None,
    no_content: NoContent = False,
    allow_attribute: AllowAttribute = None,
) -> None:
    """Serve a dashboard that shows new runs as they arrive, and with --receive take them in too."""
    from samespan_analysis.present.log_links import LogLinks
    from samespan_analysis.server.access import Tokens
    from samespan_analysis.server.app import add_source, build_app, running, withhold_source
    from samespan_analysis.server.listener import Listener

    listener = Listener(host, port, tls_cert, tls_key, behind_tls_proxy, allow_host or ())
    logs, locations, backend = LogLinks(log_url), sources or [DEFAULT_SOURCE], None
    if receive:
        from samespan_analysis.ingest.prices.pricing import Prices
        from samespan_analysis.server.backend import Backend

        Prices(reading.prices)  # a faulty file stops the command now, since a failed read does not
        backend = Backend(locations, keep, encrypt_to, reading.identities, warn)
    elif keep is not None or encrypt_to:
        raise UserError("--keep and --encrypt-to need --receive")
    readers = backend is None or backend.can_read
    tokens = Tokens(content=readers and not no_content, figures=readers, ingest=receive)
    app = build_app(tokens, listener.allowed_hosts, warn)

    log = sys.stderr and cast(TextIO, _Log(sys.stderr))  # it is `None` if it was closed
    with redirect_stderr(log), ExitStack() as stack, ExitStack() as receiving:

        def open_dashboard() -> "Changes":
            opening = reading.open(
                sources, allow_missing=True, attributes=not no_content, search=not no_content
            )
            source, allowed = stack.enter_context(opening), allow_attribute or ()
            return add_source(
                app, source, logs, warn, where=reading.where, also_allowed=allowed, followed=receive
            )

        if backend is None:
            open_dashboard()
            _warn_of_missing(locations)
        with listener.open() as listening:
            if backend is not None:
                app.include_router(receiving.enter_context(closing(backend.start(tokens))).router)
            _print_addresses(listener, listening.getsockname()[1], tokens)
            with running(app, listener, listening) as is_running:
                while is_running():
                    if backend is not None:
                        backend.keep_up(open_dashboard, lambda: withhold_source(app))
                    time.sleep(0.1 if backend else 1)


class _Log:
    """Standard error, whose failure stops nothing: it may go to the disk that is full."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        with suppress(OSError):
            self._stream.write(text)
        return len(text)

    def flush(self) -> None:
        with suppress(OSError):
            self._stream.flush()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def _warn_of_missing(locations: list[str]) -> None:
    for location in locations:
        if "://" not in location and location != "-" and not os.path.exists(location):
            warn(f"{location} does not exist yet; waiting for it")


def _print_addresses(listener: "Listener", port: int, tokens: "Tokens") -> None:
    url = listener.url(port)
    for role, token in tokens.by_role.items():
        print(f"{'With content:' if role == 'content' else 'Figures only:'} {url}#token={token}")
    if not tokens.by_role:
        print("There is no dashboard, since the files are encrypted and --identity is not given.")
    if tokens.ingest:
        token = "$SAMESPAN_INGEST_TOKEN" if os.environ.get("SAMESPAN_INGEST_TOKEN") else tokens.ingest
        print("To send traces, set:")
        print(f"  export OTEL_EXPORTER_OTLP_ENDPOINT={url.rstrip('/')}")
        print("  export OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf")
        print(f"  export OTEL_EXPORTER_OTLP_HEADERS=Authorization=Bearer%20{token}")
    print(f"Listening on {listener.host}, port {port}. Stop with Ctrl-C.", flush=True)
