"""The HTML report: the dashboard's page with its data inside."""

from samespan_analysis.analyses.periods import over_time
from samespan_analysis.present.pages.across_runs import across_runs_view
from samespan_analysis.present.pages.charts import charts_view
from samespan_analysis.present.pages.comparison import comparison_view
from samespan_analysis.present.pages.data import Data, to_json
from samespan_analysis.present.pages.document import build_page
from samespan_analysis.present.pages.overview import PAGE_SIZE, overview_view
from samespan_analysis.present.pages.run import run_view
from samespan_analysis.present.report.contents import ReportContents
from samespan_analysis.present.report.filtering import FilterData
from samespan_analysis.present.report.sessions import ReportSessions

MAX_BYTES = 25_000_000


def interactive_report(contents: ReportContents) -> str:
    rows: list[Data] = []
    embedded, size = {}, 0
    sessions = ReportSessions(contents.source, contents.options)
    filtered = FilterData(contents.source, contents.options.where, contents.options.max_runs)
    for diagnosis in contents.runs():
        view = run_view(diagnosis, contents.options.logs)
        encoded = to_json(view)
        matched = filtered.json_of(view["run"]["id"])
        size += len(encoded.encode()) + len(matched.encode())
        if rows and size > MAX_BYTES:
            break
        embedded[f"run-{view['run']['id']}"] = encoded
        embedded[f"match-{view['run']['id']}"] = matched
        rows.append(view["run"])
        around = sessions.embed(diagnosis.context.trace, room=(MAX_BYTES - size) // 2)
        size += sum(len(text.encode()) for text in around.values())
        embedded |= around
    embedded["sessions"] = to_json(sessions.ids)

    comparisons = contents.comparisons
    if comparisons and len(comparisons[0].groups) > 1:
        home = "compare"
    else:
        home = f"run/{rows[0]['id']}" if contents.summary.overall.runs == len(rows) == 1 else "runs"
    report = {
        "about": {
            "made": f"Report of {contents.made}",
            "content": contents.options.content,
            "home": home,
            "page_size": PAGE_SIZE,
            "compare_by": [comparison.by for comparison in comparisons],
            "note": contents.note(len(rows)),
        },
        "overview": overview_view(contents.summary),
        "charts": charts_view(over_time(contents.source, contents.options.where)),
        "across_runs": across_runs_view(contents.survey(), {row["id"] for row in rows}),
        "comparisons": [comparison_view(comparison) for comparison in comparisons],
        "runs": rows,
    }
    return build_page({"report": to_json(report), **embedded}).html
