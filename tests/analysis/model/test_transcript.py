from samespan_analysis.model.messages import parts_of
from samespan_analysis.model.transcript import Transcript
from tests.analysis import runs
from tests.analysis.builders import agent, chat, run, step, tool, trace_of, workflow
from tests.analysis.runs import call, message


def told(spans):
    """Each part of the transcript, with the span that shows it, span by span."""
    transcript = Transcript(trace_of(spans))
    return [
        (span.name.split()[-1], str(part))
        for span, _ in transcript.trace.walk()
        for entry in [transcript.entry(span)]
        for part in parts_of([*entry.before, *entry.after])
    ]


def test_a_teams_conversation_has_each_text_once():
    assert told(runs.team()) == [
        ("researcher", "Plan a day in Hangzhou."),
        ("gpt-4o", "I need the weather first."),
        ("gpt-4o", 'weather({"city": "杭州"})'),
        ("gpt-4o", "hours({})"),
        ("weather", runs.FORECAST),
        ("hours", "9 to 17"),
        ("gpt-4o", runs.NOTES),
        ("gpt-4o", "Go to the lake early, then to the museum."),
    ]


def test_a_history_that_is_sent_again_adds_only_its_new_messages():
    first = [message("system", "Be brief."), message("user", "Hi")]
    second = [*first, message("assistant", "Hello"), message("user", "Bye")]
    calls = chat(0, 1, input=first, output="Hello"), chat(1, 2, input=second, output="Bye now")
    assert [text for _, text in told(run(workflow("w", 0, 2, *calls)))] == [
        "Be brief.",
        "Hi",
        "Hello",
        "Bye",
        "Bye now",
    ]


def test_a_tool_shows_its_arguments_unless_a_model_asked_for_it():
    asks = chat(0, 1, output=[message("assistant", call("a", "c1", {"n": 1}))])
    tools = tool("a", 1, 2, call_id="c1", arguments={"n": 1}), tool("b", 2, 3, arguments={"n": 2})
    assert told(run(agent("x", 0, 3, asks, *tools))) == [("gpt-4o", 'a({"n": 1})'), ("b", '{"n": 2}')]


def test_step_spans_change_nothing():
    def conversation(around):
        first = [message("user", "Hi")]
        second = [*first, message("assistant", "Hello"), message("user", "Bye")]
        calls = chat(0, 1, input=first, output="Hello"), chat(1, 2, input=second, output="Bye now")
        return told(run(workflow("w", 0, 2, *map(around, calls), output="Bye now")))

    plain = conversation(lambda call: call)
    assert [text for _, text in plain] == ["Hi", "Hello", "Bye", "Bye now"]
    assert conversation(lambda call: step("speak", call.start, call.end, call)) == plain
