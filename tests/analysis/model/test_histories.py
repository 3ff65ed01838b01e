"""Random chats, in the ways that programs keep and send a history. The transcript must be the chat."""

import itertools
import json
import random

import pytest

from samespan_analysis.analyses.sessions import Session
from samespan_core.base.messages import Message, Text, ToolRequest, ToolResponse
from samespan_core.content.encoder import Encoder
from samespan_core.content.redaction import Redactor
from tests.analysis.builders import agent, chat, run, step, tool, trace_of, workflow

# Few texts, so that users, models and tools all repeat themselves and each other.
TEXTS = ["yes", "no", "ok", "好的", "Tell me more about it, please. " * 30, "It is a long story. " * 80]
SHAPES = ("turns", "handed its history", "one loop", "graph", "plain calls")
MEMORIES = ("whole", "window", "summary", "none")


class RandomChat:
    def __init__(self, seed, shape, memory, limit):
        self.random, self.shape, self.memory = random.Random(seed), shape, memory
        self.encoder = Encoder(Redactor("none"), limit)
        self.clock = itertools.count()
        self.history, self.said, self.written = [], [("system", "Be brief.")], ""
        turns = [self.turn(number) for number in range(self.random.randint(2, 9))]
        if shape == "one loop":
            turns = [[agent("a", 0, next(self.clock), *itertools.chain(*turns))]]
        elif shape == "graph":
            nodes = [step("talk", steps[0].start, steps[-1].end, *steps) for steps in turns]
            turns = [[workflow("a", 0, next(self.clock), *nodes)]]
        # A summary may have been too old to record from the start.
        self.said = [one for one in self.said if not one[1].startswith("Summary") or one[1] in self.written]
        self.traces = [trace_of(run(*steps)) for steps in turns]

    def say(self, role, text, part=None):
        self.said.append((role, text))
        self.history.append(Message(role, (part or Text(text),)))
        return self.history[-1]

    def recorded(self, given, answer):
        (text, cut), (reply, reply_cut) = (
            self.encoder.input_messages(given),
            self.encoder.output_messages([answer], ["stop"]) if answer else (None, False),
        )
        self.written += text
        flag = {"samespan.content.truncated": cut or reply_cut or None}
        return {"input": json.loads(text), "output": reply and json.loads(reply), "attrs": flag}

    def call(self, *answer):
        given = [Message("system", "Be brief."), *self.history]
        if self.random.random() < 0.15:
            yield chat(next(self.clock), next(self.clock), error="429", **self.recorded(given, None))
        yield chat(next(self.clock), next(self.clock), **self.recorded(given, self.say("assistant", *answer)))

    def forget(self, number):
        if self.memory == "none":
            self.history = []
        elif self.memory == "window":
            self.history = self.history[-self.random.randint(1, 6) :]
        elif self.memory == "summary" and self.history[3:]:
            kept, self.history = self.history[-self.random.randint(1, 3) :], []
            self.say("user", f"Summary {number}")
            self.history += kept

    def turn(self, number):
        start, choose = next(self.clock), self.random.choice
        self.forget(number)
        question = self.say("user", choose(TEXTS))
        given = list(self.history) if self.shape == "handed its history" else [question]
        if self.shape == "turns" and self.said[-2][1] == f"Summary {number}":
            self.said[-2:] = self.said[:-3:-1]  # the agent is asked first, and then it summarises
        steps = []
        for attempt in range(choose([0, 0, 1, 2])):
            call_id, result = f"c{number}-{attempt}", choose(TEXTS)
            steps += self.call("{}", ToolRequest(call_id, "look", {}))
            text, cut = self.encoder.text(result)
            known = {
                "call_id": call_id,
                "arguments": {},
                "attrs": {"samespan.content.truncated": cut or None},
            }
            steps.append(tool("look", next(self.clock), next(self.clock), result=text, **known))
            self.say("tool", result, ToolResponse(call_id, result))
        steps += self.call(choose(TEXTS))
        if self.shape not in ("turns", "handed its history"):
            return steps
        return [agent("a", start, next(self.clock), *steps, **self.recorded(given, self.history[-1]))]


def read(traces):
    session = Session("s", traces)
    messages = [block.message for turn in traces for block in session.blocks(turn)]
    return [(one.role or "tool", part) for one in messages if one.kind != "error" for part in one.parts]


@pytest.mark.parametrize("limit", [65536, 1500])
@pytest.mark.parametrize("memory", MEMORIES)
@pytest.mark.parametrize("shape", SHAPES)
def test_every_message_is_there_once_and_in_order(shape, memory, limit):
    for seed in range(10):
        played = RandomChat(seed, shape, memory, limit)
        found = read(played.traces)
        assert [(role, part.text[:30]) for role, part in found] == [
            (role, text[:30]) for role, text in played.said
        ], seed
        for (_, part), (_, text) in zip(found, played.said, strict=True):
            assert (len(part.cut.start) + part.cut.missing if part.cut else len(part.text)) == len(text)


@pytest.mark.parametrize("shape", ["turns", "handed its history", "plain calls"])
def test_the_last_turn_alone_has_the_history_before_it(shape):
    for seed in range(12):
        played = RandomChat(seed, shape, "whole", 65536)
        assert [(role, part.text) for role, part in read(played.traces[-1:])] == played.said, seed
