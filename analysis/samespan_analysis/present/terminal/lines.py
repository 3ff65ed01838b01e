"""Lines for the terminal. Every string is made harmless here, so callers pass trace text as it is."""

from collections.abc import Iterable

from rich.text import Text

from samespan_analysis.base import formatting
from samespan_analysis.base.text import distinct_width
from samespan_analysis.model.runs import Run
from samespan_analysis.model.spans import Span
from samespan_analysis.model.traces import Trace
from samespan_analysis.present.scores import run_scores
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

    def uncut(self, *fragments: Fragment) -> None:
        """One line that may pass the edge, for an id that a reader will copy."""
        self._screen.print(join(*fragments), soft_wrap=True)

    def paragraph(self, *fragments: Fragment, indent: int = 0) -> None:
        for line in join(*fragments).wrap(self._screen, self.width - indent):
            line.rstrip()
            self.line(" " * indent, line)

    def run_heading(self, trace: Trace, title: str = "Run") -> None:
        run, totals = trace.run, trace.totals
        if run.is_run:
            name, ending = f"{title} {run.run_id}", run_status(run)
        else:
            name, ending = f"Trace {run.trace_id}", ("spans that are part of no run", "yellow")
        if join(name, "  ", ending).cell_len <= self.width:
            self.line((name, "bold"), "  ", ending)
        else:
            self.uncut((name, "bold"))
            self.line(ending)
        about = [
            run.name,
            run.framework,
            formatting.moment(run.start_ns),
            run.session and f"session {run.session}",
        ]
        self.paragraph((" · ".join(fact[:80] for fact in about if fact), "dim"))
        facts = ["duration unknown" if run.duration_ms is None else formatting.duration(run.duration_ms)]
        if run.first_token_ms is not None:
            facts.append(f"first token after {formatting.duration(run.first_token_ms)}")
        if totals.model_calls or totals.tool_calls:
            failed = f" ({totals.failed_tool_calls:,} failed)" if totals.failed_tool_calls else ""
            facts += [
                formatting.plural(totals.model_calls, "model call"),
                formatting.plural(totals.tool_calls, "tool call") + failed,
            ]
        if totals.model_calls or totals.input_tokens:
            tokens = f"{input_tokens(totals)} → {output_tokens(totals)} tokens"
            facts.append("tokens unknown" if totals.tokens is None else tokens)
            facts.append(f"cost {cost(totals)}" if totals.cost is None else cost(totals))
        if run.weight != 1:
            facts.append(f"sampled, stands for {formatting.count(run.weight)} runs")
        self.paragraph(" · ".join(facts))
        if run.scores:
            self.paragraph(("Scores ", "bold"), run_scores(run.scores)[:400])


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
    return distinct_width((span.span_id for span in spans), 6)


def run_status(run: Run) -> tuple[str, str]:
    status = f"{run.status} ({run.error_type[:40]})" if run.error_type else run.status
    return status, STATUS_STYLES.get(run.status, "yellow")


def status_mark(span: Span) -> tuple[str, str]:
    """How a span ended, unless it went well."""
    if span.status == "ok":
        return "", ""
    said = f"✗ {span.error_type or 'error'}" if span.status == "error" else f"({span.status})"
    where = f" in step {span.failed_step[:60]}" if span.failed_step else ""
    return f" {said[:60]}{where}", STATUS_STYLES.get(span.status, "yellow")
