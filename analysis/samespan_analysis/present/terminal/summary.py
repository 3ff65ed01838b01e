"""What `summary` prints."""

from rich.table import Table as RichTable
from rich.text import Text

from samespan_analysis.analyses.summary import Summary
from samespan_analysis.base import formatting
from samespan_analysis.base.text import plain
from samespan_analysis.present.summary import summary_headlines, summary_tables
from samespan_analysis.present.terminal.output import console
from samespan_analysis.present.terminal.tables import draw_table


def print_summary(summary: Summary) -> None:
    screen, totals = console(), summary.overall.totals
    if not summary.overall.runs:
        screen.print("No runs found.")
        return
    head = RichTable.grid(padding=(0, 2))
    for headline in summary_headlines(summary):
        head.add_row(Text(headline.label, "bold"), headline.value, Text(headline.note, "dim"))
    screen.print(head)
    for table in summary_tables(summary):
        screen.print()
        screen.print(draw_table(table))
        if table.note:
            screen.print(f"{table.note} --top shows more.", style="dim")

    if totals.calls_without_cost:
        screen.print()
    if totals.calls_without_tokens:
        screen.print(
            f"Token counts are missing for {formatting.plural(totals.calls_without_tokens, 'call')}."
        )
    for streams in summary.streams_without_usage:
        under = f" ({plain(streams.framework, 60)})" if streams.framework else ""
        screen.print(Text(f"{formatting.plural(streams.calls, 'stream')}{under} did not ask for usage. Set:"))
        for client, setting in streams.settings.items():
            screen.print(Text(f"  {client}: {setting}"))
    if unpriced := totals.calls_without_cost - totals.calls_without_tokens:
        screen.print(
            f"No price is known for {formatting.plural(unpriced, 'call')}; give yours with --prices FILE."
        )
