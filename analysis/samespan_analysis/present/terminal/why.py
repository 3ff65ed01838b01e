"""A span, and the steps that fed it."""

from samespan_analysis.analyses.failures import error_text
from samespan_analysis.analyses.why import Explanation
from samespan_analysis.base import formatting
from samespan_analysis.model.messages import gist
from samespan_analysis.model.spans import Span
from samespan_analysis.model.steps import label
from samespan_analysis.present.sessions import turns_earlier
from samespan_analysis.present.terminal.lines import (
    CONTENT_HINT,
    SEVERITY_STYLES,
    Lines,
    fixed_width,
    id_width,
    status_mark,
)


def print_explanation(explanation: Explanation, limit: int) -> None:
    lines, start = Lines(), explanation.start
    home = explanation.contexts[start]
    ids = max(id_width(context.trace.spans) for context in set(explanation.contexts.values()))
    lines.run_heading(home.trace)
    lines.line()
    lines.line((f"{start.span_id[:ids]} ", "dim"), (label(start), "bold"), status_mark(start))
    _write_output(lines, explanation, start, ids)
    lines.line()

    lines.line(
        ("Fed by, nearest first" if explanation.feeds else "No other step is known to have fed it.", "bold")
    )
    shown_run = home
    for feed in explanation.feeds[:limit]:
        source = feed.link.source
        if explanation.contexts[source] is not shown_run:
            shown_run = explanation.contexts[source]
            back = explanation.turns_earlier.get(shown_run.trace)
            when = f", {turns_earlier(back)}" if back else ""
            lines.uncut((f"In run {shown_run.trace.run.run_id}{when}", "bold"))
        given = feed.origin.line.message if feed.origin and not feed.origin.line.is_output else None
        of_agent = (
            f" of {source.agent}"
            if source.agent not in (None, feed.into.agent) and source.kind != "agent"
            else ""
        )
        lines.line(
            (f"{source.span_id[:ids]} ", "dim"),
            fixed_width(
                max(10, min(lines.width, 100) - 2 * ids - 25),
                f"{given.role} message to {label(source)}" if given else label(source),
                status_mark(source),
                (of_agent, "dim"),
            ),
            (f" → {feed.into.span_id[:ids]} ", "dim"),
            (feed.link.reason, "yellow" if feed.link.inferred else "green"),
        )
        if given:
            lines.line(" " * (ids + 3), (gist(list(given.parts), lines.width) or "", "italic"))
        else:
            _write_output(lines, explanation, source, ids)
        if feed.origin:
            lines.line(" " * (ids + 3), (f"Both have: {feed.origin.shared}", "dim"))
    if hidden := len(explanation.feeds[limit:]):
        lines.line((f"… and {hidden:,} more. Raise --limit to see them.", "dim"))
    for link in explanation.unfollowed[:limit]:
        lines.uncut((f"Link not followed: {link.trace_id}-{link.span_id}", "dim"))

    if explanation.findings:
        lines.line()
        lines.line(("Findings on the way", "bold"))
    for finding in explanation.findings[:limit]:
        lines.line(
            (f"{finding.span.span_id[:ids]} ", "dim"), (finding.title, SEVERITY_STYLES[finding.severity])
        )
        lines.paragraph(finding.evidence, indent=ids + 1)
        lines.paragraph(("Try: ", "bold"), finding.suggestion, indent=ids + 1)
    if hidden := len(explanation.findings[limit:]):
        lines.line((f"… and {formatting.plural(hidden, 'more finding')}.", "dim"))
    if not home.steps.has_content():
        lines.line()
        lines.paragraph(
            (
                f"This run has no content, so only span links and order tell what fed what. {CONTENT_HINT}",
                "dim",
            )
        )


def _write_output(lines: Lines, explanation: Explanation, span: Span, ids: int) -> None:
    output = gist(explanation.contexts[span].steps.outputs(span), lines.width)
    if (text := error_text(span) or output) is not None:
        lines.line(" " * (ids + 3), (text or "(empty)", "italic"))
