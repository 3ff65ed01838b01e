"""What `prune` removed."""

from typing import TYPE_CHECKING

from rich.filesize import decimal

from samespan_analysis.base import formatting
from samespan_analysis.present.terminal.output import console, safe

if TYPE_CHECKING:
    from samespan_analysis.store.files.prune import Pruned


def print_pruned(pruned: "Pruned", *, dry_run: bool) -> None:
    screen = console()
    for path in [*pruned.files, *(f"{path} (in part)" for path in pruned.trimmed)]:
        screen.print(safe(path), soft_wrap=True)
    delete, trim = ("Would delete", "trim") if dry_run else ("Deleted", "trimmed")
    files = formatting.plural(len(pruned.files), "file")
    if pruned.trimmed:
        files += f" and {trim} {len(pruned.trimmed):,}"
    scores = f"{formatting.plural(pruned.scores, 'score')}, " if pruned.scores else ""
    runs = formatting.plural(pruned.runs, "run")
    screen.print(f"{delete} {files} ({runs}, {scores}{decimal(pruned.bytes)}).")
