"""`samespan prune`."""

import time
from typing import Annotated

import typer

from samespan_analysis.base.errors import UserError
from samespan_analysis.base.times import parse_length
from samespan_analysis.cli.options import DEFAULT_SOURCE, AsJson
from samespan_analysis.present.terminal.output import print_json, warn
from samespan_analysis.present.terminal.prune import print_pruned


def prune(
    folders: Annotated[
        list[str] | None, typer.Argument(metavar="[FOLDER]...", help="Default: traces/", show_default=False)
    ] = None,
    *,
    older_than: Annotated[str, typer.Option(metavar="TIME", help="Since the end of a run: 12h or 30d.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List the files and change nothing.")] = False,
    as_json: AsJson = False,
) -> None:
    """Remove old runs from the trace files that samespan wrote, and from the cache."""
    from samespan_analysis.store.files import prune as pruning  # DuckDB is slow to import

    before_ns = time.time_ns() - parse_length(older_than)
    pruned = pruning.prune(folders or [DEFAULT_SOURCE], before_ns, warn, dry_run=dry_run)
    if as_json:
        print_json({"dry_run": dry_run} | vars(pruned))
    else:
        print_pruned(pruned, dry_run=dry_run)
    if pruned.errors:
        raise UserError("; ".join(pruned.errors))
