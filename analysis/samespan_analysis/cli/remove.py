"""`samespan prune` and `samespan erase`. What they need is imported late, as it is slow to import."""

import time
from collections.abc import Callable
from contextlib import closing
from typing import TYPE_CHECKING, Annotated

import typer

from samespan_analysis.base.errors import UserError
from samespan_analysis.base.formatting import plural
from samespan_analysis.base.times import parse_length
from samespan_analysis.cli.options import DEFAULT_SOURCE, AsJson, Identity, require_text
from samespan_analysis.ingest.formats.decryption import Identities
from samespan_analysis.model.erasure import Subject
from samespan_analysis.present.terminal.output import print_json, warn
from samespan_analysis.present.terminal.removal import print_deletion, print_removed
from samespan_analysis.store.opening import clickhouse_address

if TYPE_CHECKING:
    from samespan_analysis.store.removal.remover import Removed

Folders = Annotated[
    list[str] | None, typer.Argument(metavar="[FOLDER]...", help="Default: traces/", show_default=False)
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="List the files and change nothing.")]


def prune(
    folders: Folders = None,
    *,
    older_than: Annotated[str, typer.Option(metavar="TIME", help="Since the end of a run: 12h or 30d.")],
    identity: Identity = None,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Remove old runs from the trace files that samespan wrote, and from the cache."""
    from samespan_analysis.store.removal import prune as pruning

    before_ns, keys = time.time_ns() - parse_length(older_than), Identities(identity or ())
    _remove(
        lambda: pruning.prune(folders or [DEFAULT_SOURCE], before_ns, keys, warn, dry_run=dry_run),
        dry_run=dry_run,
        as_json=as_json,
    )


def erase(
    folders: Folders = None,
    *,
    user: Annotated[str | None, typer.Option(metavar="ID", help="The runs with this user.id.")] = None,
    session: Annotated[str | None, typer.Option(metavar="ID", help="The runs of this session.")] = None,
    identity: Identity = None,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Remove one user's or session's runs from the trace files that samespan wrote, and from the cache.

    For a clickhouse:// address, print the statements that would.
    """
    from samespan_analysis.store.removal import erase as erasing

    if (user is None) == (session is None) or not (user or session):
        raise UserError("say whose runs to erase, with either --user ID or --session ID")
    require_text(user, session)
    subject = Subject("user", user) if user else Subject("session", session or "")
    keys, locations = Identities(identity or ()), folders or [DEFAULT_SOURCE]
    if address := clickhouse_address(locations):
        _print_statements(address, subject, as_json=as_json)
        return
    removed = _remove(
        lambda: erasing.erase(locations, subject, keys, warn, dry_run=dry_run),
        dry_run=dry_run,
        as_json=as_json,
    )
    if not (removed.files or removed.trimmed):
        warn(f"no span has the {subject.field} {subject.id!r}")


def _remove(remove: Callable[[], "Removed"], *, dry_run: bool, as_json: bool) -> "Removed":
    from samespan_analysis.store.files.stale_copies import remove_stale_copies

    errors: list[str] = []
    try:
        removed = remove()
    finally:
        if not dry_run:
            remove_stale_copies(warn, on_error=errors.append)
    removed.errors += errors
    if as_json:
        print_json({"dry_run": dry_run} | vars(removed))
    else:
        print_removed(removed, dry_run=dry_run)
    for message in removed.errors:
        warn(message)
    if removed.errors:
        raise UserError(f"{plural(len(removed.errors), 'file')}, named above, could not be cleaned")
    return removed


def _print_statements(address: str, subject: Subject, *, as_json: bool) -> None:
    from samespan_analysis.store.clickhouse.connection import connect
    from samespan_analysis.store.clickhouse.erase import plan_deletion

    with closing(connect(address)) as connection:
        deletion = plan_deletion(connection, subject)
    if as_json:
        print_json(deletion)
    else:
        print_deletion(deletion)
