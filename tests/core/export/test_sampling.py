"""Whole traces are kept or left out by their outcome, their agent and their id."""

import json
import logging
import os
import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import SpanLimits, SpanProcessor, TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.sdk.trace.id_generator import RandomIdGenerator
from opentelemetry.sdk.trace.sampling import ParentBased, TraceIdRatioBased

import samespan
from samespan_core.export import sampling
from samespan_core.export.chance import CHANCE, RATE
from samespan_core.export.sampling import SamplingProcessor


class SeededIds(RandomIdGenerator):
    def __init__(self):
        self._chance = random.Random(0)

    def generate_trace_id(self):
        return self._chance.getrandbits(128)


class Sampled:
    def __init__(self, head=None, **options):
        self.exporter = InMemorySpanExporter()
        self.processor = SamplingProcessor(SimpleSpanProcessor(self.exporter), **options)
        self.provider = TracerProvider(head, id_generator=SeededIds(), shutdown_on_exit=False)
        self.provider.add_span_processor(self.processor)

    def start(self, name, parent=None):
        """A name that starts with "@" is an agent's."""
        agent = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": name[1:]}
        return self.provider.get_tracer("test").start_span(
            name, parent and trace.set_span_in_context(parent), attributes=agent if name[0] == "@" else None
        )

    def run(self, *names, parent=None):
        """Each span inside the one before. A name that ends with "!" fails."""
        span = self.start(names[0], parent)
        if names[1:]:
            self.run(*names[1:], parent=span)
        if names[0].endswith("!"):
            span.set_status(trace.StatusCode.ERROR)
        span.end()
        return span

    @property
    def names(self):
        return [span.name for span in self.exporter.get_finished_spans()]

    @property
    def chances(self):
        return {(span.name, span.attributes[CHANCE]) for span in self.exporter.get_finished_spans()}


def test_spans_wait_for_their_root():
    sampled = Sampled(rate=1.0)
    root = sampled.start("@a")
    sampled.run("chat", parent=root)
    assert sampled.names == []
    root.end()
    assert sampled.names == ["chat", "@a"]


def test_a_handled_error_keeps_the_whole_run_and_no_other():
    sampled = Sampled(rate=0)
    fine, failing = sampled.start("@fine"), sampled.start("@failing")
    for name, parent in [("first", failing), ("chat", fine), ("tool!", failing), ("last", failing)]:
        sampled.run(name, parent=parent)
    fine.end()
    failing.end()
    assert sampled.names == ["first", "tool!", "last", "@failing"]
    assert (sampled.processor.sampled_out_spans, sampled.processor.dropped_spans) == (2, 0)


def test_it_chooses_the_same_ids_as_the_sdks_ratio_sampler():
    sampled, ratio = Sampled(rate=0.1), TraceIdRatioBased(0.1)
    ids = [sampled.run("@a", "chat").context.trace_id for _ in range(1000)]
    chosen = [one for one in ids if ratio.should_sample(None, one, "a").decision.is_sampled()]
    assert 70 < len(chosen) < 130
    kept = Counter(span.context.trace_id for span in sampled.exporter.get_finished_spans())
    assert kept == dict.fromkeys(chosen, 2)


@pytest.mark.parametrize(
    ("rate", "names", "kept"),
    [
        (0, ["@boss", "tool", "@noisy"], True),
        (0, ["GET /", "workflow", "@boss"], True),
        (0, ["@other", "tool", "@boss"], False),
        (0, ["chat"], False),
        (1, ["GET /", "@noisy", "@boss"], False),
        (1, ["@noisy", "tool!"], True),
        (1, ["@other", "@noisy"], True),
    ],
)
def test_the_outermost_agent_sets_the_rate(rate, names, kept):
    sampled = Sampled(rate=rate, agents={"boss": 1.0, "noisy": 0})
    sampled.run(*names)
    assert sampled.names == (names[::-1] if kept else [])


@pytest.mark.parametrize("members", [["@boss", "@other"], ["@other", "@boss"]])
def test_of_agents_side_by_side_the_highest_rate_counts(members):
    sampled = Sampled(rate=0, agents={"boss": 1.0})
    team = sampled.start("team")
    for member in members:
        sampled.run(member, parent=team)
    team.end()
    assert sampled.names == [*members, "team"]


def test_a_span_with_a_remote_parent_is_a_local_root():
    sampled = Sampled(rate=1)
    caller = trace.NonRecordingSpan(trace.SpanContext(7, 7, True, trace.TraceFlags(1)))
    slow = sampled.start("slow", caller)
    sampled.run("quick", "chat", parent=caller)
    assert sampled.names == ["chat", "quick"]
    slow.end()
    assert sampled.names == ["chat", "quick", "slow"]


def test_a_late_span_follows_its_traces_verdict():
    sampled = Sampled(rate=0, agents={"boss": 1})
    for root in [sampled.run("@boss"), sampled.run("@other"), sampled.run("failed!")]:
        sampled.run(f"after {root.name}.", parent=root)
    assert sampled.names == ["@boss", "failed!", "after @boss.", "after failed!."]


def test_a_span_that_outlives_its_root_and_fails_keeps_the_whole_run():
    sampled = Sampled(rate=0)
    root = sampled.start("root")
    background = sampled.start("background", root)
    root.end()
    background.set_status(trace.StatusCode.ERROR)
    background.end()
    assert sampled.names == ["root", "background"]


def test_an_error_after_its_trace_was_left_out_is_still_exported():
    sampled = Sampled(rate=0)
    sampled.run("late!", parent=sampled.run("root"))
    assert sampled.names == ["late!"]


def test_a_full_buffer_loses_the_oldest_spans_counts_them_and_warns_once(caplog):
    sampled = Sampled(rate=0, max_spans=3)
    root = sampled.start("root")
    with caplog.at_level(logging.WARNING):
        for name in ["1", "2", "3", "4", "5", "6!"]:
            sampled.run(name, parent=root)
    root.end()
    assert sampled.names == ["3", "4", "5", "6!", "root"]
    assert sampled.processor.dropped_spans == 2
    assert caplog.text.count("max_spans=3") == 1


def test_a_full_buffer_loses_nothing_of_a_run_that_will_be_kept():
    sampled = Sampled(rate=0, max_spans=2)
    root = sampled.start("root")
    for name in ["1!", "2", "3", "4"]:
        sampled.run(name, parent=root)
    root.end()
    assert sampled.names == ["1!", "2", "3", "4", "root"]
    assert sampled.processor.dropped_spans == 0


def test_roots_that_never_end_do_not_pile_up(monkeypatch):
    monkeypatch.setattr(sampling, "MAX_TRACES", 10)
    sampled = Sampled(rate=0)
    for number in range(100):
        sampled.run("first!" if number == 0 else "chat", parent=sampled.start("leaked"))
    processor = sampled.processor
    assert (len(processor._running), len(processor._finished), len(processor._held)) == (10, 10, 10)
    assert (sampled.names, processor.dropped_spans) == (["first!"], 89)


def test_a_flush_releases_only_what_is_sure_and_shutdown_decides_the_rest():
    sampled = Sampled(rate=1, agents={"noisy": 0})
    for root, child in [("request", "open question"), ("request", "tool!"), ("@noisy", "unwanted")]:
        sampled.run(child, parent=sampled.start(root))
    assert sampled.provider.force_flush()
    assert sampled.names == ["tool!"]
    sampled.provider.shutdown()
    sampled.run("too late")
    assert sampled.names == ["tool!", "open question"]
    assert sampled.processor.sampled_out_spans == 1


def test_every_span_of_many_threads_is_accounted_for():
    sampled = Sampled(rate=0.3)

    def run(number):
        root = sampled.start("@a")
        names = ["tool!" if number % 10 == 0 else "tool", "chat", "chat"]
        list(steps.map(lambda name: sampled.run(name, parent=root), names))
        root.end()

    with ThreadPoolExecutor(8) as steps, ThreadPoolExecutor(8) as runs:
        list(runs.map(run, range(400)))
    assert set(Counter(span.context.trace_id for span in sampled.exporter.get_finished_spans()).values()) == {
        4
    }
    assert sampled.names.count("tool!") == 40
    assert len(sampled.names) + sampled.processor.sampled_out_spans == 1600


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_keeps_the_rate_but_not_the_parents_spans():
    sampled = Sampled(rate=0, agents={"boss": 1})
    root = sampled.start("@boss")
    sampled.run("before", parent=root)
    with sampled.processor._lock:
        child = os.fork()
    if child == 0:
        try:
            sampled.run("in child", parent=root)
        finally:
            os._exit(0 if sampled.names == ["in child"] else 1)
    assert os.waitpid(child, 0)[1] == 0
    root.end()
    assert sampled.names == ["before", "@boss"]


def test_a_failing_inner_processor_gets_every_span_and_reaches_no_caller():
    calls = []

    class Failing(SpanProcessor):
        def on_start(self, span, parent_context=None):
            calls.append(f"start {span.name}")

        def on_end(self, span):
            calls.append(f"end {span.name}")
            raise RuntimeError

    sampled = Sampled(rate=0)
    sampled.provider.add_span_processor(SamplingProcessor(Failing()))
    sampled.run("a", "b")
    assert calls == ["start a", "start b", "end b", "end a"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        *(({"rate": rate}, "rate must be a number from 0 to 1") for rate in (10, "0.1", float("nan"), True)),
        ({"agents": {"boss": -1}}, r"agents\['boss'\] must be a number from 0 to 1"),
        ({"agents": ["boss"]}, "agents must map"),
        ({"max_spans": 0}, "max_spans must be"),
        ({"inner": InMemorySpanExporter()}, "inner must be a span processor"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        SamplingProcessor(**{"inner": SpanProcessor(), **options})


@pytest.mark.parametrize(
    ("rate", "agents", "kept"),
    [(0, {"team": 1}, 2), (1, {"team": 0, "boss": 1}, 0), (0, {"boss": 1}, 2), (1, {"boss": 0}, 0)],
)
def test_a_workflow_has_its_own_rate_or_else_that_of_its_agents(rate, agents, kept):
    sampled = Sampled(rate=rate, agents=agents)
    samespan.configure(tracer_provider=sampled.provider)
    samespan.workflow("team")(samespan.agent("boss")(lambda: None))()
    assert len(sampled.names) == kept


@pytest.mark.parametrize(
    ("head", "chances"),
    [
        (None, {"@a": 0.1, "@boss": 0.8, "@a!": 1.0}),
        (TraceIdRatioBased(0.5), {"@a": 0.1, "@boss": 0.5, "@a!": 0.5}),
        (ParentBased(TraceIdRatioBased(0.5)), {"@a": 0.1, "@boss": 0.5, "@a!": 0.5}),
    ],
)
def test_kept_runs_weighted_by_their_chance_add_up_to_all_runs(head, chances):
    sampled = Sampled(head, rate=0.1, agents={"boss": 0.8})
    for name in list(chances) * 2000:
        sampled.run("GET", name)
    assert {name: chance for name, chance in sampled.chances if name != "GET"} == chances
    for name, chance in chances.items():
        assert sampled.names.count(name) / chance == pytest.approx(2000, rel=0.15)


@pytest.mark.parametrize(("rate", "written"), [(0, 0.0), (0.999, 0.999), (1, None)])
def test_a_trace_kept_for_an_error_has_the_rate_of_the_others(rate, written):
    sampled = Sampled(rate=rate, agents={"boss": 1})
    sampled.run("@a", "tool!")
    sampled.run("@boss")
    assert [span.attributes.get(RATE) for span in sampled.exporter.get_finished_spans()] == [
        written,
        written,
        None,
    ]


def test_the_head_rate_does_not_hold_where_the_caller_decided():
    sampled = Sampled(ParentBased(TraceIdRatioBased(0.5)))
    caller = trace.SpanContext(1, 1, is_remote=True, trace_flags=trace.TraceFlags(1))
    sampled.run("@a", parent=trace.NonRecordingSpan(caller))
    assert sampled.chances == {("@a", 1.0)}


def test_an_error_after_a_flush_gives_the_later_spans_a_chance_of_one():
    sampled = Sampled(rate=0.999)
    root = sampled.start("@a")
    sampled.run("early", parent=root)
    sampled.processor.force_flush()
    sampled.run("late!", parent=root)
    root.end()
    sampled.run("feedback", parent=root)
    assert sampled.chances == {("early", 0.999), ("late!", 1.0), ("@a", 1.0), ("feedback", 1.0)}


def test_a_trace_kept_early_keeps_that_chance_though_its_agent_has_less():
    sampled = Sampled(rate=0.999, agents={"a": 0.001}, max_spans=1)
    root = sampled.start("GET")
    for name in ("one", "two", "@a"):
        sampled.run(name, parent=root)
    root.end()
    assert sampled.chances == {(name, 0.999) for name in ("GET", "one", "two", "@a")}


def test_the_chance_is_all_that_changes_and_only_behind_the_sampler():
    sampled, beside = InMemorySpanExporter(), InMemorySpanExporter()
    provider = TracerProvider(span_limits=SpanLimits(max_events=1), shutdown_on_exit=False)
    provider.add_span_processor(SamplingProcessor(SimpleSpanProcessor(sampled)))
    provider.add_span_processor(SimpleSpanProcessor(beside))
    with provider.get_tracer("test").start_as_current_span("a", attributes={"y": 2}) as span:
        span.add_event("one")
        span.add_event("two")
    (copy,), (original,) = sampled.get_finished_spans(), beside.get_finished_spans()
    assert (copy.dropped_events, dict(original.attributes)) == (1, {"y": 2})
    written = json.loads(original.to_json())
    assert json.loads(copy.to_json()) == written | {"attributes": {"y": 2, CHANCE: 1.0}}
