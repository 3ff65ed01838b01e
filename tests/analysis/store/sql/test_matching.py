import json
import random
from contextlib import closing

from samespan_analysis.model.source import Filter
from samespan_analysis.store.opening import open_source
from tests.analysis.builders import agent, chat, run, span, tool, write
from tests.analysis.store import searches


def test_a_search_finds_what_people_read(tmp_path):
    with closing(open_source([write(tmp_path / "t.jsonl", *searches.runs())])) as source:
        assert {text: searches.found(source, text) for text in searches.FOUND} == searches.FOUND


def test_any_part_of_any_message_is_found_however_it_was_encoded(tmp_path):
    chance = random.Random(15)
    texts = [f"<{n}" + "".join(chance.choices('aZ"\\/{}[]:, \n\té订😀u0', k=30)) + ">" for n in range(20)]
    steps = [
        tool("t", 0, 1, arguments={"a": [json.dumps({"b": text}, ensure_ascii=chance.random() < 0.5)]})
        if chance.random() < 0.5
        else chat(0, 1, input=text)
        for text in texts
    ]
    path = write(tmp_path / "t.jsonl", *(run(step, at=at) for at, step in enumerate(steps)))
    with closing(open_source([path])) as source:
        for text, one in zip(texts, source.all_runs(order="oldest"), strict=True):
            assert one in source.runs(Filter(text=text[chance.randrange(12) :].upper())).runs, text


def test_a_number_is_not_found_in_ids_that_hold_it_by_chance(tmp_path):
    runs = run(agent("lucky", 0, 1), trace_id="ab503cde" * 4), run(agent("down", 0, 1, input="got 503"))
    with closing(open_source([write(tmp_path / "t.jsonl", *runs)])) as source:
        found = [source.values("agent", Filter(text=text)) for text in ("503", "AB503CDE")]
    assert found == [["down"], ["lucky"]]


def test_a_text_that_runs_of_one_trace_repeat_finds_each_that_has_it(tmp_path):
    turns = [agent(f"a{at}", at, at + 1, input=said) for at, said in ((1, "yes"), (3, "no"), (5, "yes"))]
    with closing(open_source([write(tmp_path / "t.jsonl", run(span("/ws", 0, 9, *turns)))])) as source:
        assert source.values("agent", Filter(text="yes")) == ["a1", "a5"]


def test_an_attribute_is_on_any_span_or_the_resource_or_else_shared(tmp_path):
    own = agent("own", 1, 2, tool("t", 1, 2, attrs={"plan": "pro", "tries": 2}), attrs={"plan": "trial"})
    spans = run(span("/ws", 0, 9, own, agent("heir", 3, 4, input="Hi"), attrs={"plan": "free"}))
    with closing(open_source([write(tmp_path / "t.jsonl", spans)])) as source:

        def agents(*pairs):
            return source.values("agent", Filter(attributes=pairs))

        assert [agents(("plan", plan)) for plan in ("trial", "pro", "free")] == [["own"], ["own"], ["heir"]]
        assert agents(("service.name", "shop"), ("tries", "2")) == ["own"]
        assert agents(("plan", "free"), ("tries", "2")) == []
        (message,) = source.values("gen_ai.input.messages")
        assert agents(("gen_ai.input.messages", message)) == ["heir"]
        assert "gen_ai.input.messages" not in source.attribute_names()
        assert "plan" in source.attribute_names(Filter(agent="heir"))
        assert "tries" not in source.attribute_names(Filter(agent="heir"))


def test_a_search_follows_files_that_grow_and_go(tmp_path, cache_dir):
    first, where = write(tmp_path / "a.jsonl", run(chat(0, 1, input="refund quince"))), Filter(text="refund")
    with closing(open_source([tmp_path])) as source:
        assert source.runs(where).total == 1
        write(tmp_path / "b.jsonl", run(chat(0, 1, input="refund")))
        source.refresh()
        assert source.runs(where).total == 2
        first.unlink()
        source.refresh()
        assert source.runs(where).total == 1
    assert not any(b"quince" in file.read_bytes() for file in cache_dir.glob("*/*") if file.is_file())


def test_only_a_search_puts_messages_into_the_cache(tmp_path, cache_dir):
    def is_cached(text):
        return any(text in file.read_bytes() for file in cache_dir.glob("*/*") if file.is_file())

    copies = dict.fromkeys(("gcp.vertex.agent.llm_request", "llm.prompt_template.variables"), "quince")
    spans = run(chat(0, 1, input="quince", attrs=copies), attrs={"user.id": "u7", "tenant": "acme"})
    with closing(open_source([write(tmp_path / "t.jsonl", spans)])) as source:
        assert (source.runs(Filter(user="u7")).total, is_cached(b"acme")) == (1, False)
        assert (source.values("tenant"), is_cached(b"acme"), is_cached(b"quince")) == (["acme"], True, False)
        assert (source.runs(Filter(text="quince")).total, is_cached(b"quince")) == (1, True)
        assert source.values("tenant") == ["acme"]
