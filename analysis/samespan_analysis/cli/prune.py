"""`samespan prune`."""

import time
from typing import Annotated

import typer
from rich.filesize import decimal

from samespan_analysis.base import formatting
from samespan_analysis.base.times import parse_length
from samespan_analysis.cli.options import DEFAULT_SOURCE, AsJson
from samespan_analysis.present.terminal.output import console, print_json, safe, warn


def register(app: typer.Typer) -> None:
    app.command()(prune)


def prune(
    folders: Annotated[
        list[str] | None, typer.Argument(metavar="[FOLDER]...", help="Default: traces/", show_default=False)
    ] = None,
    *,
    older_than: Annotated[
        str, typer.Option(metavar="TIME", help="Since the last write to a file: 12h or 30d.")
    ],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List the files and delete nothing.")] = False,
    as_json: AsJson = False,
) -> None:
    """Delete old trace files that samespan wrote, and their cached rows."""
    from samespan_analysis.store.prune import delete, old_files

    files = old_files(folders or [DEFAULT_SOURCE], time.time_ns() - parse_length(older_than))
    if not dry_run:
        files = delete(files, warn)
    size = sum(file.bytes for file in files)
    if as_json:
        print_json({"dry_run": dry_run, "files": [file.path for file in files], "bytes": size})
        return
    screen = console()
    for file in files:
        screen.print(safe(file.path), soft_wrap=True)
    verb = "Would delete" if dry_run else "Deleted"
    screen.print(f"{verb} {formatting.plural(len(files), 'file')} ({decimal(size)}).")
