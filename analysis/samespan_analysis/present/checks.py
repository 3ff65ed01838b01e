"""The result of `check` as tables, sentences and JSON."""

from typing import Any

from samespan_analysis.analyses.check import MIN_SCORE, Check, CheckReport
from samespan_analysis.analyses.comparing.cautions import counted
from samespan_analysis.analyses.regressions import Change, Regressions
from samespan_analysis.base import formatting
from samespan_analysis.present.tables import Cell, Column, Emphasis, Table

_EMPHASES: dict[str, Emphasis] = {"passed": "good", "failed": "bad", "unknown": "warning", "skipped": "muted"}
_DAMAGE_LISTED = 5


def check_tables(report: CheckReport) -> list[Table]:
    thresholds = _table(["Threshold", "Limit", "Found", "Result"], [_check_row(one) for one in report.checks])
    return [thresholds, *([_changes_table(report.regressions)] if report.regressions else [])]


def check_notes(report: CheckReport) -> list[str]:
    """They hold names from traces, which are untrusted text."""
    notes = [f"{_option(one)} is unknown: {one.reason}." for one in report.checks if one.reason]
    results = [one.result for one in report.checks]
    if report.regressions:
        results += [one.result for one in report.regressions.changes if one.result == "unknown"]
    if "unknown" in results:
        notes.append("An unknown value does not pass.")
    if damaged := report.damaged:
        more = [f"{len(damaged) - _DAMAGE_LISTED:,} more"] if damaged[_DAMAGE_LISTED:] else []
        notes.append(f"Damaged input does not pass: {'; '.join(damaged[:_DAMAGE_LISTED] + more)}")
    return notes + report.notes + (report.regressions.warnings if report.regressions else [])


def checks_json(report: CheckReport) -> dict[str, Any]:
    baseline = None
    if regressions := report.regressions:
        changes = [vars(change) | {"metric": change.metric.key} for change in regressions.changes]
        baseline = vars(regressions) | {"changes": changes}
    return {
        "passed": report.passed,
        "checks": report.checks,
        "baseline": baseline,
        "damaged": report.damaged,
        "notes": report.notes,
    }


def _table(headings: list[str], rows: list[list[Cell]], title: str = "", note: str = "") -> Table:
    """A name on the left, figures, and a result."""
    ends = (headings[0], headings[-1])
    columns = [Column(Cell(heading), "left" if heading in ends else "right") for heading in headings]
    return Table(columns, rows, title, note)


def _option(check: Check) -> str:
    if check.name.startswith(MIN_SCORE):
        return f"--min-score {check.name.removeprefix(MIN_SCORE)}"
    return f"--{check.name.replace('_', '-')}"


def _check_row(check: Check) -> list[Cell]:
    marks = "" if check.value is None else "≥" * check.at_least + "≈" * check.estimated
    return [
        Cell(_option(check)),
        Cell(_written(check.name, check.limit)),
        Cell(marks + _written(check.name, check.value)),
        Cell(check.result, emphasis=_EMPHASES[check.result]),
    ]


def _written(name: str, value: float | None) -> str:
    if name.startswith(MIN_SCORE):
        return formatting.UNKNOWN if value is None else f"{value:.4g}"
    if "cost" in name:
        return formatting.dollars(value)
    if name.endswith("_rate"):
        return formatting.percent(value)
    return formatting.duration(value) if name.endswith(("_p50", "_p95", "_p99")) else formatting.count(value)


def _changes_table(regressions: Regressions) -> Table:
    paired = regressions.pair_by is not None
    now, before = counted(regressions.tries, paired), regressions.baseline_tries
    note = f"Means of {now}, and of {before:,} in the baseline"
    if paired:
        note += f", paired over {formatting.plural(regressions.pairs or 0, 'value')} of {regressions.pair_by}"
    rows = [_change_row(change, regressions.estimated) for change in regressions.changes]
    return _table(["Metric", "Baseline", "Now", "Change", "Result"], rows, "Against the baseline", note + ".")


def _change_row(change: Change, estimated: bool) -> list[Cell]:
    metric = change.metric
    return [
        Cell(metric.label if change.candidate is None else f"{change.candidate}: {metric.label}"),
        Cell(metric.format(change.baseline, estimate=estimated)),
        Cell(metric.format(change.value, estimate=estimated)),
        Cell(_difference(change)),
        Cell(change.result, f"({change.reason})" if change.reason else "", _EMPHASES[change.result]),
    ]


def _difference(change: Change) -> str:
    before, now = change.baseline, change.value
    if before is None or now is None or before == now:
        return ""
    if change.metric.unit == "rate":
        return f"{(now - before) * 100:+.1f} points"
    return f"{now / before - 1:+,.1%}" if change.metric.is_amount and before else f"{now - before:+.3g}"
