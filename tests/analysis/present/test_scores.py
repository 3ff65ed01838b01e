from tests.analysis.builders import agent, chat, run, write


def test_a_try_names_its_task_unless_content_is_hidden(tmp_path, samespan):
    path = write(tmp_path / "t.jsonl", run(agent("a", 0, 9), attrs={"candidate": "new", "task": "refund"}))
    assert "Task refund" in samespan("show", "last", path).out
    for flags, is_shown in ([], True), (["--no-content"], False):
        assert samespan("report", path, "-o", tmp_path / "r.md", *flags).code == 0
        assert ("· task refund" in (tmp_path / "r.md").read_text("utf-8")) is is_shown


def test_a_report_counts_the_runs_that_it_holds_among_those_recorded(tmp_path, samespan):
    spans = [one | {"traceState": "ot=th:c"} for one in run(agent("a", 0, 9, chat(0, 9)))]
    assert samespan("report", write(tmp_path / "t.jsonl", spans), "-o", tmp_path / "r.md").code == 0
    text = (tmp_path / "r.md").read_text("utf-8")
    assert "estimates from 1 recorded run" in text and "This report holds" not in text
