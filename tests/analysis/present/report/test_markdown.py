import re

from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from samespan_analysis.analyses.graph import Graph, Node
from samespan_analysis.present.report.escaping import markdown, mermaid
from tests.analysis import runs
from tests.analysis.builders import chat, run, write

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
SYNTAX = [*"\\`*_[]()<>|~&#!{}$-+=:.@ a1é", "&amp;", "://", "www.", "**", "1. "]


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.lists(st.sampled_from(SYNTAX), min_size=1, max_size=8).map("".join).filter(str.strip))
def test_escaped_text_reads_as_itself(text):
    for frame in ("{}", "### {}", "- {}", "| {} |\n|---|"):
        (line,) = [token for token in PARSER.parse(frame.format(markdown(text))) if token.type == "inline"]
        assert {child.type for child in line.children} == {"text"}
        assert "".join(child.content for child in line.children).replace("\u2060", "") == " ".join(
            text.split()
        )


def test_the_report_has_the_comparison_findings_graph_and_log_links(samespan, shop, tmp_path):
    samespan("report", shop, "-o", tmp_path / "r.md", "--log-url", "https://logs.invalid/(a)?t={trace_id}")
    text = (tmp_path / "r.md").read_text("utf-8")
    html = PARSER.render(text)
    assert "<h2>Comparison by framework</h2>" in html
    assert ">autogen gpt-4o</th>" in html
    assert "<p>|" not in html, "a table is broken"
    assert "charge failed with ConnectionError" in html
    assert "20 of 33 runs" in html
    assert f'<a href="https://logs.invalid/%28a%29?t={runs.TEAM_ID}">Logs</a>' in html
    assert re.search(r'n\d ==>\|"handoff"\| n\d', text)


def test_the_report_has_the_findings_across_runs(samespan, tmp_path):
    samespan("report", write(tmp_path / "t.jsonl", *runs.guesses()), "-o", tmp_path / "r.md", "--max-runs", 1)
    html = PARSER.render((tmp_path / "r.md").read_text("utf-8"))
    assert "tool guess ran. invoke_agent quiz failed in 6 of 6 runs with this" in html
    assert "From the newest 12 runs." in html


def test_a_mean_of_only_some_runs_says_of_how_many(samespan, tmp_path):
    source = write(tmp_path / "t.jsonl", *(run(chat(0, 1, tokens=one)) for one in ((8, 1), (8, 1), None)))
    samespan("report", source, "-o", tmp_path / "r.md")
    assert ">8 n=2</td>" in PARSER.render((tmp_path / "r.md").read_text("utf-8"))


def test_hostile_text_adds_no_markup(samespan, tmp_path):
    source = write(tmp_path / "t.jsonl", runs.hostile(), service=runs.HOSTILE)
    samespan("report", source, "-o", tmp_path / "r.md")
    text = (tmp_path / "r.md").read_text("utf-8")
    tokens = PARSER.parse(text)
    assert {child.type for token in tokens for child in token.children or ()} == {"text"}
    assert not [token for token in tokens if token.type in ("html_block", "code_block")]
    assert "<script>window.hacked=1" in "".join(c.content for t in tokens for c in t.children or ())
    assert not re.search("://|\x1b|\u202e", text)

    (graph,) = [token for token in tokens if token.type == "fence"]
    label = r'"(?:[\w .·…×]|#\d+;|<br>)+"'
    statement = (
        rf'  (n\d+[\[(]+{label}[\])]+|n\d+ (-->|==>|-\.->)(\|"[\w ,×]+"\|)? n\d+|style n\d+ [\w:#,-]+)'
    )
    first, *lines = graph.content.splitlines()
    assert (graph.info, first) == ("mermaid", "flowchart TD")
    assert [line for line in lines if not re.fullmatch(statement, line)] == []


def test_a_name_cannot_turn_the_graph():
    assert "direction LR" not in mermaid(Graph([Node("agent", "direction LR")], [], None))
