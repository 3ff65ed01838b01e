"""What `summary` prints."""

from rich.table import Table as RichTable
from rich.text import Text

from samespan_analysis.analyses.summary import Summary
from samespan_analysis.base import formatting
from samespan_analysis.base.text import plain
from samespan_analysis.present.summary import damage_note, summary_headlines, summary_notes, summary_tables
from samespan_analysis.present.terminal.output import console
from samespan_analysis.present.terminal.tables import draw_table


def print_summary(summary: Summary) -> None:
    screen = console()
    if summary.overall.runs:
        head = RichTable.grid(padding=(0, 2))
        for headline in summary_headlines(summary):
            head.add_row(Text(headline.label, "bold"), headline.value, Text(headline.note, "dim"))
        screen.print(head)
    else:
        screen.print("No runs found.")
    for table in summary_tables(summary, how_to_see_more="--top shows more."):
        screen.print()
        screen.print(draw_table(table))
        if table.note:
            screen.print(table.note, style="dim")

    if notes := [*filter(None, [damage_note(summary.damaged)]), *summary_notes(summary)]:
        screen.print()
    for note in notes:
        screen.print(note)
    for streams in summary.streams_without_usage:
        under = f" ({plain(streams.framework, 60)})" if streams.framework else ""
        screen.print(Text(f"{formatting.plural(streams.calls, 'stream')}{under} did not ask for usage. Set:"))
        for client, setting in streams.settings.items():
            screen.print(Text(f"  {client}: {setting}"))
