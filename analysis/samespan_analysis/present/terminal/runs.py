"""What `runs` prints."""

from samespan_analysis.base import formatting
from samespan_analysis.model.source import RunPage
from samespan_analysis.present.run_list import run_table
from samespan_analysis.present.terminal.output import console
from samespan_analysis.present.terminal.tables import print_unfolded


def print_run_list(page: RunPage) -> None:
    if not page.runs:
        console().print("No runs found.")
        return
    print_unfolded(run_table(page.runs))
    if len(page.runs) < page.total:
        console().print(f"{len(page.runs):,} of {formatting.plural(page.total, 'run')}; --limit shows more.")
