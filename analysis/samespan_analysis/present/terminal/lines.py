"""Lines for the terminal. Every string is made harmless here, so callers pass trace text as it is."""

from collections.abc import Iterable
from itertools import pairwise

from rich.text import Text

from samespan_analysis.base import formatting
from samespan_analysis.base.text import shared_start
from samespan_analysis.model.spans import Span
from samespan_analysis.model.traces import Trace
from samespan_analysis.present.terminal.output import console, safe
from samespan_analysis.present.totals import cost, input_tokens, output_tokens

CONTENT_HINT = "To record content: samespan.configure(capture_content=True)."
STATUS_STYLES = {"ok": "green", "error": "red", "limit": "red"}
SEVERITY_STYLES = {"error": "bold red", "warning": "yellow"}

Fragment = str | tuple[str, str] | Text
"""Text, or text and its style."""


class Lines:
    """Rich's tables take seconds over thousands of rows, so rows are laid out by hand."""

    def __init__(self) -> None:
        self._screen = console()
        self.width = max(self._screen.width, 40)

    def line(self, *fragments: Fragment) -> None:
        """One line, cut at the edge."""
        text = join(*fragments)
        text.truncate(self.width, overflow="ellipsis")
        text.rstrip()
        self._screen.print(text, soft_wrap=True)

    def paragraph(self, *fragments: Fragment, indent: int = 0) -> None:
        for line in join(*fragments).wrap(self._screen, self.width - indent):
            line.rstrip()
            self.line(" " * indent, line)

    def run_heading(self, trace: Trace, title: str = "Run") -> None:
        run, totals = trace.run, trace.totals
        status = f"{run.status} ({run.error_type[:40]})" if run.error_type else run.status
        self.line(
            (f"{title} {run.trace_id}", "bold"), "  ", (status, STATUS_STYLES.get(run.status, "yellow"))
        )
        about = [
            run.name,
            run.framework,
            formatting.moment(run.start_ns),
            run.session and f"session {run.session}",
        ]
        self.paragraph((" · ".join(fact[:80] for fact in about if fact), "dim"))
        facts = [formatting.duration(run.duration_ms)]
        if totals.model_calls or totals.tool_calls:
            facts += [
                formatting.plural(totals.model_calls, "model call"),
                formatting.plural(totals.tool_calls, "tool call"),
            ]
        if totals.model_calls or totals.input_tokens:
            tokens = f"{input_tokens(totals)} → {output_tokens(totals)} tokens"
            facts.append("tokens unknown" if totals.tokens is None else tokens)
            facts.append(f"cost {cost(totals)}" if totals.cost is None else cost(totals))
        self.paragraph(" · ".join(facts))


def join(*fragments: Fragment) -> Text:
    text = Text()
    for fragment in fragments:
        if isinstance(fragment, tuple):
            fragment = safe(fragment[0], style=fragment[1])
        text.append_text(fragment if isinstance(fragment, Text) else safe(fragment))
    return text


def fixed_width(width: int, *fragments: Fragment) -> Text:
    """Exactly `width` columns, also with wide characters."""
    text = join(*fragments)
    text.truncate(width, overflow="ellipsis", pad=True)
    return text


def id_width(spans: Iterable[Span]) -> int:
    """How many characters tell these spans' ids apart."""
    ids = sorted({span.span_id for span in spans})
    return max([6, *(shared_start(*two) + 1 for two in pairwise(ids))])


def status_mark(span: Span) -> tuple[str, str]:
    """How a span ended, unless it went well."""
    if span.status == "ok":
        return "", ""
    said = f"✗ {span.error_type or 'error'}" if span.status == "error" else f"({span.status})"
    return f" {said[:60]}", STATUS_STYLES.get(span.status, "yellow")
