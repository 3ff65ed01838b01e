"""`show`, `diff`, `why` and `diagnose`. Each imports late what it needs, so that others start fast."""

import os
import sys
from contextlib import redirect_stdout
from typing import Annotated

import typer

from samespan_analysis.analyses.lookup import LAST, choose_span, choose_trace, find_runs, is_run_name
from samespan_analysis.base.errors import UserError
from samespan_analysis.cli.options import AsJson, ReadOptions, Sources, reads_traces
from samespan_analysis.model.source import EVERYTHING
from samespan_analysis.present.terminal.output import print_json, warn

_BASELINE_RUNS = 500
_NAMING = "A run or trace id, its first characters, or 'last' for the newest run that passes the filters."

TraceName = Annotated[str, typer.Argument(metavar="RUN", help=_NAMING, show_default=False)]


@reads_traces
def show(
    name: Annotated[
        str | None,
        typer.Argument(metavar="[RUN]", help=f"{_NAMING} Leave it out with --session.", show_default=False),
    ] = None,
    sources: Sources = None,
    *,
    span: Annotated[
        str | None,
        typer.Option(metavar="ID", help="Only this span and those below, with its content in full."),
    ] = None,
    content: Annotated[
        bool, typer.Option("--content", help="Add a line of input and output to each span.")
    ] = False,
    every_span: Annotated[bool, typer.Option("--all", help="Hide no minor span of a long tree.")] = False,
    reading: ReadOptions,
    as_json: AsJson = False,
) -> None:
    """A run as a tree with a timeline and the critical path, or with --session alone a whole conversation."""
    from samespan_analysis.analyses.sessions import neighbours
    from samespan_analysis.present.explain_json import show_json
    from samespan_analysis.present.terminal.show import print_runs

    session = reading.where.session
    if session is not None and (name is None or not _is_run(name)):
        if span is not None:
            raise UserError("--span needs a run")
        _show_session(session, [name, *(sources or ())] if name else None, reading, as_json=as_json)
        return
    if name is None:
        raise UserError("name a run, such as 'last', or a session with --session")
    with reading.open(sources) as source:
        traces, top = find_runs(source, name, reading.where), None
        if span is not None:
            trace, top = choose_span(traces, span)
            traces = [trace]
        around = None if traces[1:] else neighbours(source, traces[0], EVERYTHING)
    if as_json:
        print_json(show_json(traces, top, around))
    else:
        print_runs(traces, top, around, with_content=content, every_span=every_span)


def _is_run(argument: str) -> bool:
    """Whether the first argument names a run. With --session, it may be the first source."""
    return argument == LAST or (is_run_name(argument) and not os.path.exists(argument))


def _show_session(name: str, sources: list[str] | None, reading: ReadOptions, *, as_json: bool) -> None:
    from samespan_analysis.analyses.sessions import read_session
    from samespan_analysis.present.explain_json import session_json
    from samespan_analysis.present.terminal.session import print_session

    with reading.open(sources) as source:
        session = read_session(source, name, reading.where)
    if as_json:
        print_json(session_json(session))
    else:
        print_session(session)


@reads_traces
def diff(
    name_a: Annotated[str, typer.Argument(metavar="A", help=_NAMING, show_default=False)],
    name_b: Annotated[str, typer.Argument(metavar="B", help="The other run.", show_default=False)],
    sources: Sources = None,
    *,
    reading: ReadOptions,
    as_json: AsJson = False,
) -> None:
    """Where two runs part."""
    from samespan_analysis.analyses.diff import difference
    from samespan_analysis.present.explain_json import diff_json
    from samespan_analysis.present.terminal.diff import print_difference

    with reading.open(sources) as source:
        a, b = (choose_trace(source, name, reading.where) for name in (name_a, name_b))
    found = difference(a, b)
    if as_json:
        print_json(diff_json(a, b, found))
    else:
        print_difference(a, b, found)


@reads_traces
def why(
    name: TraceName,
    sources: Sources = None,
    *,
    span: Annotated[
        str | None, typer.Option(metavar="ID", help="Start here instead of at the answer or the failure.")
    ] = None,
    limit: Annotated[int, typer.Option(min=1, metavar="N", help="Print this many steps. JSON has all.")] = 30,
    reading: ReadOptions,
    as_json: AsJson = False,
) -> None:
    """Walk back from a run's answer or failure to the steps that fed it."""
    from samespan_analysis.analyses.dataflow.provenance import starting_point
    from samespan_analysis.analyses.sessions import turns_up_to
    from samespan_analysis.analyses.why import explain
    from samespan_analysis.present.explain_json import why_json
    from samespan_analysis.present.terminal.why import print_explanation

    # What a user's rule prints must not end up in the JSON.
    with reading.open(sources) as source, redirect_stdout(sys.stderr):
        if span is None:
            trace = choose_trace(source, name, reading.where)
            start = starting_point(trace)
        else:
            trace, start = choose_span(find_runs(source, name, reading.where), span)
        found = explain(turns_up_to(source, trace, EVERYTHING), start, source.find, warn)
    if as_json:
        print_json(why_json(found))
    else:
        print_explanation(found, limit)


@reads_traces
def diagnose(
    sources: Sources = None,
    *,
    name: Annotated[
        str | None, typer.Option("--trace", metavar="TRACE", help=f"Only this run. {_NAMING}")
    ] = None,
    examples: Annotated[int, typer.Option(min=1, metavar="N", help="Findings to list for each problem.")] = 3,
    reading: ReadOptions,
    as_json: AsJson = False,
) -> None:
    """Find root causes, wasted calls, outliers and the steps that go with failure or low scores."""
    from samespan_analysis.analyses.diagnose.baseline import Baseline
    from samespan_analysis.analyses.diagnose.survey import survey
    from samespan_analysis.present.terminal.diagnose import print_survey

    with reading.open(sources) as source, redirect_stdout(sys.stderr):
        chosen = None if name is None else [choose_trace(source, name, reading.where)]
        baseline = Baseline(source.traces(reading.where, order="newest", limit=_BASELINE_RUNS))
        traces = chosen or source.traces(reading.where, order="newest")
        found = survey(traces, baseline=baseline, examples=examples, warn=warn)
    if as_json:
        print_json(found)
    else:
        print_survey(found)
