"""The result of `check` as Markdown, for a pull request."""

from samespan_analysis.analyses.check import CheckReport
from samespan_analysis.present.checks import check_notes, check_tables
from samespan_analysis.present.report.escaping import markdown
from samespan_analysis.present.report.markdown_tables import markdown_table


def checks_markdown(report: CheckReport) -> str:
    blocks = [f"## samespan check: {'passed' if report.passed else 'failed'}"]
    for table in check_tables(report):
        if table.title:
            blocks += [f"### {markdown(table.title)}", markdown(table.note)]
        blocks.append(markdown_table(table))
    if notes := check_notes(report):
        blocks.append("\n".join(f"- {markdown(note)}" for note in notes))
    return "\n\n".join(blocks) + "\n"
