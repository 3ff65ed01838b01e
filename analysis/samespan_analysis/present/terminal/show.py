"""Runs as trees with a timeline."""

from collections import Counter
from collections.abc import Iterator

from rich.text import Text

from samespan_analysis.analyses.comparing.evaluations import task_of_try
from samespan_analysis.analyses.critical_path import Segment, critical_path
from samespan_analysis.analyses.failures import error_text
from samespan_analysis.analyses.records import latest_scores
from samespan_analysis.analyses.sessions import Neighbours
from samespan_analysis.base import formatting
from samespan_analysis.base.text import shortened
from samespan_analysis.model.messages import gist, input_messages, is_truncated, output_messages, parts_of
from samespan_analysis.model.spans import MODEL_KINDS, TOOL_KINDS, Span
from samespan_analysis.model.steps import label
from samespan_analysis.model.traces import Trace
from samespan_analysis.present.cuts import CUT_SPAN
from samespan_analysis.present.scores import judged_step, verdict
from samespan_analysis.present.terminal.lines import (
    CONTENT_HINT,
    Lines,
    fixed_width,
    id_width,
    join,
    status_mark,
)
from samespan_analysis.present.terminal.messages import write_message

_MAX_INDENT = 8
_MAX_UNFOLDED = 25
_KIND_STYLES = {
    "workflow": "magenta",
    "agent": "magenta",
    "model": "cyan",
    "embedding": "cyan",
    "other": "white",
}


def print_runs(
    traces: list[Trace], top: Span | None, around: Neighbours | None, *, with_content: bool, every_span: bool
) -> None:
    """`traces` are all of one trace."""
    lines = Lines()
    if traces[1:]:
        runs = formatting.plural(sum(trace.run.is_run for trace in traces), "run")
        lines.uncut((f"{runs} in trace {traces[0].trace_id}", "bold"))
    for trace in traces:
        if traces[1:]:
            lines.line()
        _write_run(lines, trace, top, with_content=with_content, every_span=every_span)
    if around:
        _write_neighbours(lines, around)
    if (top or with_content) and not any(_gists(span) for trace in traces for span in trace.spans):
        lines.line()
        lines.paragraph((f"This {'trace' if traces[1:] else 'run'} has no content. {CONTENT_HINT}", "dim"))


def _write_run(lines: Lines, trace: Trace, top: Span | None, *, with_content: bool, every_span: bool) -> None:
    lines.run_heading(trace)
    if task := task_of_try(trace):
        lines.paragraph(f"Task {task[:200]}")
    lines.line()
    path: dict[Span, list[Segment]] = {span: [] for span, _ in trace.walk(top)}
    for segment in critical_path(trace):
        if segment.span in path:
            path[segment.span].append(segment)

    shown = set(path) if every_span else _worth_showing(trace, path)
    rows = list(_branches(trace, top, shown))
    _write_tree(lines, trace, rows, _moved_up(trace, path, shown), with_content=with_content)
    if hidden := len(path) - len(shown):
        lines.line((f"… and {formatting.plural(hidden, 'minor span')}, which --all shows.", "dim"))
    lines.line(("█ on the critical path   ─ open, while the time counts for another span", "dim"))
    if trace.run.is_run or trace.run.run_id == trace.trace_id:
        _write_critical_path(lines, trace, path)
    _write_scores(lines, trace, with_content=with_content or top is not None)
    if top:
        _write_in_full(lines, top)
    # In a trace of several runs, the parent is usually there, among the spans that they share.
    if trace.run.run_id == trace.trace_id and (
        orphans := sum(root.parent_id is not None and not root.remote_parent for root in trace.roots)
    ):
        lines.line()
        lines.paragraph(
            (f"{formatting.plural(orphans, 'span')} at the top had a missing or circular parent.", "dim")
        )


def _write_neighbours(lines: Lines, around: Neighbours) -> None:
    links = [
        *([("Turn before", around.previous.run_id)] if around.previous else []),
        *([("Turn after", around.next.run_id)] if around.next else []),
        *(("Resumes", f"{link.trace_id}-{link.span_id}") for link in around.resumes),
        *(("Resumed by", f"{run.run_id}  {run.status}") for run in around.resumed_by),
    ]
    if links:
        lines.line()
    if around.turn and around.turns > 1:
        heading = f"Turn {around.turn:,} of {around.turns:,}"
        lines.line((heading, "bold"), ("  samespan show --session ID prints them all.", "dim"))
    for how, run_id in links:
        lines.uncut(f"{how:12}{run_id}")


def _moved_up(trace: Trace, path: dict[Span, list[Segment]], shown: set[Span]) -> dict[Span, list[Segment]]:
    """The path with the time of each hidden span given to the nearest one above it that is shown."""
    moved = {span: list(stretches) for span, stretches in path.items()}
    for span in reversed(path):
        if span not in shown and (parent := trace.parent(span)) and parent in moved:
            moved[parent] += moved[span]
    return moved


def _worth_showing(trace: Trace, path: dict[Span, list[Segment]]) -> set[Span]:
    """In a long tree: the steps, the errors, what holds the run up, and all above those."""
    if len(path) <= _MAX_UNFOLDED or all(span.kind == "other" for span in path):
        return set(path)
    least = sum(map(_length, path.values())) / 100
    shown: set[Span] = set()
    for span in reversed(path):
        if span in shown or not span.is_plumbing or span.error or _length(path[span]) > least:
            shown.add(span)
            if (parent := trace.parent(span)) and parent in path:
                shown.add(parent)
    return shown


def _length(stretches: list[Segment]) -> int:
    return sum(segment.end_ns - segment.start_ns for segment in stretches)


def _branches(trace: Trace, top: Span | None, shown: set[Span]) -> Iterator[tuple[Span, str, str]]:
    """Each span, the lines of the tree before its name, and those before any text under it."""
    guides: list[str] = []
    rows = [(span, depth) for span, depth in trace.walk(top) if span in shown]
    last_child = {trace.parent(span): span for span, _ in rows}
    for span, depth in rows:
        parent = trace.parent(span)
        if depth == 0 or parent is None:
            yield span, "", ""
            continue
        last = last_child[parent] is span
        del guides[depth - 1 :]
        lead = "".join(guides) if depth <= _MAX_INDENT else f"{depth} deep ".rjust(2 * _MAX_INDENT - 2)
        guides.append("  " if last else "│ ")
        yield span, lead + ("└ " if last else "├ "), lead + guides[-1]


def _write_tree(
    lines: Lines,
    trace: Trace,
    rows: list[tuple[Span, str, str]],
    path: dict[Span, list[Segment]],
    *,
    with_content: bool,
) -> None:
    ids = id_width(trace.spans)
    tokens = {span: _tokens(span) for span in path} if lines.width >= 70 else {}
    tokens_width = max([0, *(max(len(text), 6) + 2 for text in tokens.values() if text)])
    room = lines.width - ids - tokens_width - 12
    names = {span: join((lead, "dim"), _name(span), status_mark(span)) for span, lead, _ in rows}
    name_width = max(4, min(max(name.cell_len for name in names.values()), room * 7 // 10))
    timeline = _Timeline(trace, list(path), max(4, room - name_width))

    heading = (
        f"{'span':{ids}} {'':{name_width}} {'time':>8}{'tokens' if tokens_width else '':>{tokens_width}}"
    )
    lines.line((f"{heading}  {timeline.axis()}", "bold"))
    for span, lead, below in rows:
        name = names[span]
        if name.cell_len > name_width:
            # How it ended matters more than the end of its name.
            ending = join(status_mark(span))
            ending.truncate(name_width // 2, overflow="ellipsis")
            space = name_width - ending.cell_len
            name = join(fixed_width(space, (lead, "dim"), _name(span, space - len(lead))), ending)
        lines.line(
            (f"{span.span_id[:ids]:{ids}} ", "dim"),
            fixed_width(name_width, name),
            f" {formatting.duration(span.duration_ms):>8}{tokens.get(span, ''):>{tokens_width}}  ",
            timeline.bar(span, path[span]),
        )
        if with_content:
            stem = "│" if trace.children(span) else " "
            for what, text in _gists(span, lines.width):
                lines.line((f"{'':{ids}} {below}{stem} {what}: ", "dim"), text)


class _Timeline:
    """The time of the spans shown, within the run's own: a wrapper or a late span does not stretch it."""

    def __init__(self, trace: Trace, spans: list[Span], width: int) -> None:
        during = [span for span in spans if span.start_ns <= trace.end_ns and span.end_ns >= trace.start_ns]
        start, end = min(s.start_ns for s in during or spans), max(s.end_ns for s in during or spans)
        if during:
            start, end = max(start, trace.start_ns), min(end, trace.end_ns)
        self._start, self._length, self._width = start, max(end - start, 0), width
        self._known = trace.run.duration_ms is not None

    def axis(self) -> str:
        ms = self._length / 1e6
        length = formatting.duration(ms if self._known else ms or None, at_least=not self._known)
        return "0" + length.rjust(self._width - 1) if self._width > 9 else ""

    def bar(self, span: Span, stretches: list[Segment]) -> Text:
        if not span.timed:
            return Text()
        if (late := span.start_ns - self._start - self._length) > 0:
            return Text(f"{formatting.duration(late / 1e6)} later".rjust(self._width), style="dim")
        if (early := self._start - span.end_ns) > 0:
            return Text(f"{formatting.duration(early / 1e6)} earlier", style="dim")
        cells = [" "] * self._width
        for place in self._places(span.start_ns, span.end_ns) or [self._place(span.start_ns)]:
            cells[place] = "─"
        critical = [place for one in stretches for place in self._places(one.start_ns, one.end_ns)]
        # A brief span on the path still shows as such, but the slivers between a parent's steps do not.
        if not critical and _length(stretches) > max(span.duration_ns / 2, self._length / 200):
            critical = [cells.index("─")]
        for place in critical:
            cells[place] = "█"
        return Text("".join(cells), style="red" if span.error else _KIND_STYLES.get(span.kind, "green"))

    def _place(self, time_ns: int) -> int:
        return min(self._width - 1, max(0, (time_ns - self._start) * self._width // max(self._length, 1)))

    def _places(self, start_ns: int, end_ns: int) -> range:
        """The cells whose middle lies between two times."""
        first, last = (
            round((at - self._start) * self._width / max(self._length, 1)) for at in (start_ns, end_ns)
        )
        return range(max(first, 0), min(last, self._width))


def _name(span: Span, limit: int = 200) -> tuple[str, str]:
    return shortened(span.name, max(limit, 3)), "dim" if span.is_plumbing or not span.counts_call else ""


def _tokens(span: Span) -> str:
    if not span.counts_tokens:
        return formatting.UNKNOWN if span.lacks_tokens else ""
    if span.kind == "embedding":
        return formatting.count(span.input_tokens)
    return f"{formatting.count(span.input_tokens)}→{formatting.count(span.output_tokens)}"


def _gists(span: Span, limit: int = 80) -> list[tuple[str, str]]:
    given, made = parts_of(input_messages(span.attributes)), parts_of(output_messages(span.attributes))
    if given and span.kind == "model":
        given = given[-1:]
    texts = {"in": gist(given, limit), "out": gist(made, limit), "error": error_text(span)}
    if is_truncated(span.attributes):
        texts["cut"] = "too long to record whole; --span says where"
    return [(what, text or "(empty)") for what, text in texts.items() if text is not None]


def _write_critical_path(lines: Lines, trace: Trace, path: dict[Span, list[Segment]]) -> None:
    # Plumbing inside a call, such as its HTTP request, counts for the call.
    call_of: dict[Span | None, Span] = {}
    spent = Counter[str]()
    members: dict[str, set[Span]] = {}
    for span, stretches in path.items():
        if span.kind in MODEL_KINDS or span.kind in TOOL_KINDS:
            call_of[span] = span
        elif span.kind == "other" and trace.parent(span) in call_of:
            call_of[span] = call_of[trace.parent(span)]
        if stretches:
            owner = call_of.get(span, span)
            name = label(owner) + (", its own time" if span not in call_of and trace.children(span) else "")
            spent[name] += _length(stretches)
            members.setdefault(name, set()).add(owner)
    calls = {name: sum(span.counts_call for span in spans) for name, spans in members.items()}
    if not spent:
        return
    lines.line()
    lines.line(
        ("Critical path" + (", of the time that is known" if trace.run.duration_ms is None else ""), "bold")
    )
    shares = [
        (name + (f" ×{calls[name]:,}" if calls[name] > 1 else ""), ns) for name, ns in spent.most_common()
    ]
    if shares[6:]:
        shares[5:] = [("the rest", sum(ns for _, ns in shares[5:]))]
    for name, ns in shares:
        lines.line(f"{formatting.duration(ns / 1e6):>10} {formatting.percent(ns / spent.total()):>6}  {name}")


def _write_scores(lines: Lines, trace: Trace, *, with_content: bool) -> None:
    """Each score that counts, unless the heading has said all that there is."""
    scores = [(score, judged_step(trace, score)) for score in latest_scores(trace)]
    if not any(step or score.label or score.explanation for score, step in scores):
        return
    lines.line()
    lines.line(("Scores", "bold"))
    for score, step in scores:
        about = f"  for {label(step)}, span {step.span_id}" if step else ""
        lines.paragraph(f"{score.name}: {verdict(score)}", (about, "dim"), indent=2)
        for line in score.explanation.splitlines() if with_content and score.explanation else ():
            lines.paragraph((line.expandtabs(4), "italic"), indent=4)
    if not with_content and any(score.explanation for score, _ in scores):
        lines.line(("  --content adds their explanations.", "dim"))


def _write_in_full(lines: Lines, span: Span) -> None:
    for title, read in (("Input", input_messages), ("Output", output_messages)):
        messages = read(span.attributes)
        if messages is not None:
            lines.line()
            lines.line((title, "bold"))
        for one in messages or ():
            write_message(lines, one, one.role)
    if is_truncated(span.attributes):
        lines.line()
        lines.paragraph((CUT_SPAN, "yellow"))
    if message := error_text(span):
        lines.line()
        lines.paragraph(("Error ", "bold"), message)
