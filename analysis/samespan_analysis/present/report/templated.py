"""Reports from a Jinja2 template: the user's, or the built-in one for Markdown."""

import traceback
from pathlib import Path
from typing import Any

import jinja2
from jinja2.sandbox import SandboxedEnvironment
from markupsafe import Markup

from samespan_analysis.analyses.comparing.evaluations import task_of_try
from samespan_analysis.analyses.diagnose.diagnoser import Diagnosis
from samespan_analysis.analyses.graph import collaboration
from samespan_analysis.analyses.records import latest_scores
from samespan_analysis.base import formatting
from samespan_analysis.base.errors import UserError
from samespan_analysis.present.pages.across_runs import across_runs_view
from samespan_analysis.present.pages.comparison import comparison_view
from samespan_analysis.present.pages.overview import overview_view
from samespan_analysis.present.report.contents import ReportContents
from samespan_analysis.present.report.escaping import markdown, mermaid
from samespan_analysis.present.report.markdown_tables import markdown_headlines, markdown_table
from samespan_analysis.present.scores import judged_step, verdict
from samespan_analysis.present.summary import damage_note, summary_notes
from samespan_analysis.present.tables import Table, figure_table
from samespan_analysis.present.totals import cost, input_tokens, output_tokens


def markdown_report(contents: ReportContents) -> str:
    views = {
        "overview": overview_view(contents.summary),
        "across_runs": across_runs_view(contents.survey()),
        "sides": [comparison_view(comparison) for comparison in contents.comparisons[:1]],
    }
    environment = _environment(Path(__file__).parent, html=False)
    environment.filters |= {"table": markdown_table, "headlines": markdown_headlines, "run_table": _run_table}
    return environment.get_template("report.md").render(_variables(contents, html=False) | views)


def custom_report(contents: ReportContents, path: Path, *, html: bool) -> str:
    if not path.is_file():
        raise UserError(f"the template {path} is not a file")
    variables = _variables(contents, html=html)
    try:
        return _environment(path.parent, html=html).get_template(path.name).render(variables)
    except jinja2.TemplateSyntaxError as error:
        raise UserError(f"{error.filename}, line {error.lineno}: {error.message}") from None
    except UnicodeDecodeError:
        raise UserError(f"the template {path} is not UTF-8 text") from None
    except Exception as error:  # a template can raise whatever its expressions do
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f", line {frame.lineno}" for frame in frames if Path(frame.filename) == path]
        raise UserError(f"{path}{''.join(lines[-1:])}: {type(error).__name__}: {error}") from None


def _environment(folder: Path, *, html: bool) -> jinja2.Environment:
    environment = SandboxedEnvironment(
        loader=jinja2.FileSystemLoader(folder, encoding="utf-8-sig"),
        autoescape=html,
        finalize=None if html else _in_markdown,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    for write in (
        formatting.count,
        formatting.dollars,
        formatting.duration,
        formatting.moment,
        formatting.percent,
        formatting.score,
    ):
        environment.filters[write.__name__] = write
    return environment


@jinja2.pass_context  # which keeps Jinja from applying it to the template's own text
def _in_markdown(_: jinja2.runtime.Context, value: object) -> str:
    return markdown(value)


def _variables(contents: ReportContents, *, html: bool) -> dict[str, Any]:
    """These are documented, and so a promise to users' templates."""
    runs = [_run(contents, diagnosis, html=html) for diagnosis in contents.runs()]
    return {
        "made": contents.made,
        "content": contents.options.content,
        "totals": contents.summary.overall,
        "comparison": next(iter(contents.comparisons), None),
        "runs": runs,
        "note": contents.note(len(runs)),
        "scores": contents.summary.scores,
        "damaged": damage_note(contents.summary.damaged),
        "caveats": summary_notes(contents.summary),
    }


def _run(contents: ReportContents, diagnosis: Diagnosis, *, html: bool) -> dict[str, Any]:
    trace = diagnosis.context.trace
    run = trace.run
    log_url = contents.options.logs.to(run)
    graph = collaboration(diagnosis.context)
    ready = str if html else Markup  # these two are made to stand in Markdown as they are
    return {
        **{
            key: getattr(run, key)
            for key in ("run_id", "trace_id", "name", "start_ns", "duration_ms", "totals")
        },
        **{key: getattr(run, key) for key in ("status", "error_type", "framework", "service", "session")},
        "task": task_of_try(trace),
        "scores": dict(run.scores),
        "judgements": [
            {key: getattr(score, key) for key in ("name", "value", "label", "explanation")}
            | {
                "text": verdict(score),
                "span_id": step.span_id if (step := judged_step(trace, score)) else None,
            }
            for score in latest_scores(trace)
        ],
        "log_url": log_url and ready(log_url),
        "mermaid": ready(mermaid(graph)) if graph.nodes else None,
        "graph_note": graph.note,
        "findings": [
            {
                **{
                    key: getattr(finding, key)
                    for key in ("rule", "severity", "title", "evidence", "suggestion")
                },
                "span_id": finding.span.span_id,
            }
            for finding in diagnosis.findings
        ],
    }


def _run_table(run: dict[str, Any]) -> Table:
    """The figures of a run that `_run` has made."""
    cells = {
        "Status": f"{run['status']} ({run['error_type']})" if run["error_type"] else run["status"],
        "Framework": run["framework"] or "",
        "Started": formatting.moment(run["start_ns"]),
        "Time": formatting.duration(run["duration_ms"]),
        "Input tokens": input_tokens(run["totals"]),
        "Output tokens": output_tokens(run["totals"]),
        "Cost": cost(run["totals"]),
    }
    return figure_table(list(cells), [list(cells.values())])
