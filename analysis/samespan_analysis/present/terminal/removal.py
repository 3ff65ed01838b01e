"""What `prune` or `erase` removed."""

from typing import TYPE_CHECKING

from rich.filesize import decimal

from samespan_analysis.base import formatting
from samespan_analysis.present.terminal.output import console, safe

if TYPE_CHECKING:
    from samespan_analysis.store.clickhouse.erase import Deletion
    from samespan_analysis.store.removal.remover import Removed


def print_removed(removed: "Removed", *, dry_run: bool) -> None:
    screen = console()
    for path in [*removed.files, *(f"{path} (in part)" for path in removed.trimmed)]:
        screen.print(safe(path), soft_wrap=True)
    delete, trim = ("Would delete", "trim") if dry_run else ("Deleted", "trimmed")
    files = formatting.plural(len(removed.files), "file")
    if removed.trimmed:
        files += f" and {trim} {len(removed.trimmed):,}"
    scores = f"{formatting.plural(removed.scores, 'score')}, " if removed.scores else ""
    runs = formatting.plural(removed.runs, "run")
    screen.print(f"{delete} {files} ({runs}, {scores}{decimal(removed.bytes)}).")


def print_deletion(deletion: "Deletion") -> None:
    """Only the statements go to standard output, which can so be piped into a client."""
    for statement in deletion.statements:
        print(statement)
    found = f"{formatting.plural(deletion.runs, 'run')} and {formatting.plural(deletion.scores, 'score')}"
    advice = " Nothing is deleted until you run these statements." if deletion.statements else ""
    console(stderr=True).print(f"Found {found}.{advice}", soft_wrap=True)
