"""Puts the commands together and turns failures into one line."""

import sys
from collections.abc import Sequence
from contextlib import suppress

import typer

from samespan_analysis.base.errors import UserError
from samespan_analysis.base.text import plain
from samespan_analysis.cli.check import check
from samespan_analysis.cli.compare import compare
from samespan_analysis.cli.explain import diagnose, diff, show, why
from samespan_analysis.cli.remove import erase, prune
from samespan_analysis.cli.report import report
from samespan_analysis.cli.runs import runs
from samespan_analysis.cli.serve import serve
from samespan_analysis.cli.sql import sql
from samespan_analysis.cli.standard_output import whole_output
from samespan_analysis.cli.summary import summary


def build_app() -> typer.Typer:
    app = typer.Typer(
        name="samespan",
        help="Compare agent frameworks and explain runs, from their OpenTelemetry traces.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    app.callback()(lambda: None)
    readers = (summary, runs, compare, show, diff, why, diagnose, report, serve, check, sql)
    for command in (*readers, prune, erase):
        app.command()(command)
    return app


def run(arguments: Sequence[str]) -> int:
    """Run one command and return its exit status."""
    try:
        with whole_output():
            build_app()(list(arguments), prog_name="samespan")
    except SystemExit as stop:
        return int(stop.code or 0)
    except (UserError, OSError) as error:
        return _fail(plain(error, 1000))
    except MemoryError:
        return _fail("out of memory")
    return 0


def _fail(message: str) -> int:
    try:
        print(f"samespan: {message}", file=sys.stderr)
    except OSError:  # it goes to the same full disk, and Python would try again while it exits
        with suppress(OSError):
            sys.stderr.close()
    return 2
