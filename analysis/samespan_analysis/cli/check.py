"""`samespan check`."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from samespan_analysis.analyses import check as checking
from samespan_analysis.analyses.compare import UNPAIRED
from samespan_analysis.analyses.comparing.tries import CANDIDATE, TASK
from samespan_analysis.analyses.regressions import find_regressions
from samespan_analysis.base.errors import UserError
from samespan_analysis.base.times import parse_length
from samespan_analysis.cli.options import AsJson, ReadOptions, Sources, reads_traces, require_text
from samespan_analysis.present.checks import checks_json
from samespan_analysis.present.terminal.check import print_checks
from samespan_analysis.present.terminal.output import print_json


def _limit(text: str, metavar: str, **more: Any) -> Any:
    return typer.Option(help=text, metavar=metavar, rich_help_panel="Thresholds", **more)


def _against(text: str, metavar: str) -> Any:
    return typer.Option(help=text, metavar=metavar, rich_help_panel="Regressions")


@reads_traces
def check(
    sources: Sources = None,
    *,
    max_error_rate: Annotated[
        str | None, _limit("Share of runs that failed or were cancelled: 5% or 0.05.", "RATE")
    ] = None,
    max_cancelled_rate: Annotated[
        str | None, _limit("Share of runs that were cancelled, which are then no errors.", "RATE")
    ] = None,
    max_tool_error_rate: Annotated[str | None, _limit("Share of tool calls that failed.", "RATE")] = None,
    max_p50: Annotated[str | None, _limit("Median time of a run: 800ms or 5s.", "TIME")] = None,
    max_p95: Annotated[str | None, _limit("95th percentile of a run's time.", "TIME")] = None,
    max_p99: Annotated[str | None, _limit("99th percentile of a run's time.", "TIME")] = None,
    max_first_token_p95: Annotated[
        str | None, _limit("95th percentile of the time to a run's first token.", "TIME")
    ] = None,
    max_tokens: Annotated[int | None, _limit("Input and output tokens of all runs.", "N", min=0)] = None,
    max_tokens_per_run: Annotated[int | None, _limit("The same, on average.", "N", min=0)] = None,
    max_cost: Annotated[float | None, _limit("Cost of all runs.", "USD", min=0)] = None,
    max_cost_per_run: Annotated[float | None, _limit("The same, on average.", "USD", min=0)] = None,
    min_score: Annotated[
        list[str] | None, _limit("Lowest mean of a score: correct=0.9. Repeatable.", "NAME=VALUE")
    ] = None,
    min_runs: Annotated[
        int | None, _limit("Fewest runs. Default: 1, so that no data fails.", "N", min=0)
    ] = None,
    baseline: Annotated[
        list[str] | None,
        _against("Earlier traces: fail on what got worse beyond noise. Repeatable.", "SOURCE"),
    ] = None,
    pair_by: Annotated[
        str | None,
        _against("Pair the runs by this, or none. Default: task, where runs have it.", "ATTRIBUTE"),
    ] = None,
    markdown: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Also write the result for a pull request; - prints only that."),
    ] = None,
    reading: ReadOptions,
    as_json: AsJson = False,
) -> None:
    """Exit with 1 unless the runs keep within the thresholds, and are no worse than a baseline. For CI."""
    require_text(pair_by, *min_score or ())
    rates = {
        "max_error_rate": max_error_rate,
        "max_cancelled_rate": max_cancelled_rate,
        "max_tool_error_rate": max_tool_error_rate,
    }
    times = {
        "max_p50": max_p50,
        "max_p95": max_p95,
        "max_p99": max_p99,
        "max_first_token_p95": max_first_token_p95,
    }
    given = {
        "min_runs": min_runs,
        **{name: _rate(name, text) for name, text in rates.items() if text is not None},
        **{name: parse_length(text) / 1e6 for name, text in times.items() if text is not None},
        "max_tokens": max_tokens,
        "max_tokens_per_run": max_tokens_per_run,
        "max_cost": max_cost,
        "max_cost_per_run": max_cost_per_run,
        **dict(sorted(map(_score_limit, min_score or ()))),  # of two limits on one score, the stricter
    }
    limits = {name: limit for name, limit in given.items() if limit is not None}
    if not limits and not baseline:
        raise UserError("give at least one threshold, such as --max-error-rate 5%, or a --baseline")
    if not all(abs(limit) < 1e18 for limit in limits.values()):
        raise UserError("a threshold must be a finite number")
    if pair_by and not baseline:
        raise UserError("--pair-by needs a --baseline to pair the runs with")
    only_markdown = markdown == Path("-")
    if only_markdown and as_json:
        raise UserError("--json and --markdown - cannot both be printed: give --markdown a file")

    report = _run_checks(reading, sources, baseline, {"min_runs": 1} | limits, pair_by)
    if markdown is not None:
        _write_markdown(report, None if only_markdown else markdown)
    if as_json:
        print_json(checks_json(report))
    elif not only_markdown:
        print_checks(report)
    raise typer.Exit(0 if report.passed else 1)


def _run_checks(
    reading: ReadOptions,
    sources: list[str] | None,
    baseline: list[str] | None,
    limits: dict[str, float],
    pair_by: str | None,
) -> checking.CheckReport:
    wanted = [sources, baseline] if baseline else [sources]
    with reading.open_each(wanted, allow_empty=True, attributes=bool(baseline)) as opened:
        checks, notes = checking.check(opened[0], reading.where, limits)
        regressions = None
        if baseline:
            pairing = None if pair_by == UNPAIRED else pair_by or TASK
            # The times choose among the new runs; an older baseline would have none left.
            earlier = replace(reading.where, since_ns=None, until_ns=None)
            old = opened[1].samples(CANDIDATE, earlier, pair_by=pairing)
            new = opened[0].samples(CANDIDATE, reading.where, pair_by=pairing)
            if earlier != reading.where:  # one source may be both sides, and the new runs are no baseline
                ids = {run.run_id for run in new}
                old = [run for run in old if run.run_id not in ids]
            regressions = find_regressions(old, new, pairing, must_pair=bool(pair_by and pairing))
        damaged = [message for source in opened for message in source.damaged()]
    return checking.CheckReport(checks, regressions, damaged, notes)


def _write_markdown(report: checking.CheckReport, path: Path | None) -> None:
    # Imported late, so that other commands start fast.
    from samespan_analysis.present.report.checks import checks_markdown
    from samespan_analysis.present.report.saving import save

    if path is None:
        print(checks_markdown(report), end="")
    else:
        save(path, checks_markdown(report), private=False)


def _number(text: str) -> float:
    """Such as 5% or 0.05; NaN if it is neither."""
    try:
        return float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        return math.nan


def _rate(name: str, text: str) -> float:
    if not 0 <= (rate := _number(text)) <= 1:
        raise UserError(f"--{name.replace('_', '-')} is a share such as 5% or 0.05, not {text!r}")
    return rate


def _score_limit(text: str) -> tuple[str, float]:
    name, _, value = text.rpartition("=")
    if not name.strip() or not math.isfinite(limit := _number(value.strip())):
        raise UserError(f"--min-score is a score's name and a number, such as correct=0.9, not {text!r}")
    return checking.MIN_SCORE + name.strip(), limit
