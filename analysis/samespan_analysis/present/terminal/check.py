"""What `check` prints."""

from samespan_analysis.analyses.check import CheckReport
from samespan_analysis.present.checks import check_notes, check_tables
from samespan_analysis.present.terminal.output import console, safe
from samespan_analysis.present.terminal.tables import draw_table


def print_checks(report: CheckReport) -> None:
    screen = console()
    for table in check_tables(report):
        if table.title:
            screen.print()
            screen.print(safe(table.title, style="bold"))
            screen.print(safe(table.note, style="dim"))
            screen.print()
        screen.print(draw_table(table))
    if notes := check_notes(report):
        screen.print()
    for note in notes:
        screen.print(safe(note, 2000))
