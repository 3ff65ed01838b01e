"""Plays a scenario, once, and keeps all that it exported in a form that can be compared."""

import asyncio
import contextlib
import contextvars
import functools
import itertools
import os
from dataclasses import dataclass, field
from unittest import mock

import pytest
from opentelemetry import trace

import samespan
from tests.support import ModelServer, Telemetry, environment
from tests.support.complaints import Complaints
from tests.support.telemetry import label, parsed

from . import drivers
from .scenario import SCENARIOS, Scenario
from .stage import Stage

FAILED_REPLY = "insufficient_system_resource"
"""The scenarios' finish reason for a failure that no exception tells of."""
CONVERSATION = "talk-1"
AGENTS = ("invoke_agent", "invoke_workflow")
PORT, SECONDS = "<the server's port>", "<seconds>"
# The MCP libraries trace their own requests. Those are a neighbour's spans, and no part of the contract.
_IGNORED_SCOPES = ("mcp-python-sdk", "fastmcp")


@dataclass(eq=False)
class Node:
    span: object
    attributes: dict
    at_start: dict
    logs: list
    parent: "Node | None"
    children: list = field(default_factory=list)

    def __str__(self):
        if not self.parent:
            return self.span.name
        return f"{self.parent} > [{self.parent.children.index(self)}] {self.span.name}"

    @property
    def outcome(self):
        return self.attributes.get("samespan.outcome")

    @property
    def completed(self):
        return self.label == self.span.name

    @property
    def has_reply(self):
        return self.completed or self.attributes.get("error.type") == FAILED_REPLY

    @property
    def label(self):
        return label(self.span)

    @property
    def ours(self):
        return self.span.instrumentation_scope.name == "samespan"

    @property
    def operation(self):
        return self.span.name.partition(" ")[0] if self.ours else None

    def get(self, key):
        return self.attributes.get(f"gen_ai.{key}")

    def lineage(self):
        """This node, then its ancestors."""
        yield self
        if self.parent:
            yield from self.parent.lineage()


@dataclass
class Recording:
    scenario: Scenario
    column: str
    mode: str
    server: ModelServer
    telemetry: Telemetry
    problems: list

    @functools.cached_property
    def roots(self):
        roots = [self._node(span, None) for span in self.telemetry.roots if _counts(span)]
        if self.scenario.concurrent:
            roots.sort(key=lambda node: node.get("conversation.id") or "")
        return roots

    @property
    def nodes(self):
        return list(walk(self.roots))

    @property
    def our_nodes(self):
        return [node for node in self.nodes if node.ours]

    @functools.cached_property
    def points(self):
        return [point for point in self.telemetry.points() if point.name.startswith(("gen_ai.", "samespan."))]

    @property
    def settings(self):
        return _settings(self.scenario, self.mode)

    @property
    def content_on_spans(self):
        return self._captures(True, "SPAN_ONLY", "SPAN_AND_EVENT")

    @property
    def content_in_events(self):
        return self._captures("EVENT_ONLY", "SPAN_AND_EVENT")

    def _captures(self, *modes):
        return self.settings["capture_content"] in modes and not self.scenario.drops_content

    def steady(self, attributes):
        """Attributes with JSON parsed, and with a placeholder for what changes from run to run."""
        values = parsed(attributes)
        if self.server.port == values.get("server.port"):
            values["server.port"] = PORT
        wait = values.get("gen_ai.response.time_to_first_chunk")
        if isinstance(wait, float) and 0 < wait < 60:
            values["gen_ai.response.time_to_first_chunk"] = SECONDS
        return values

    def _node(self, span, parent):
        logs = [log for log in self.telemetry.logs if log.span_id == span.context.span_id]
        node = Node(
            span, self.steady(span.attributes), self.telemetry.attributes_at_start(span), logs, parent
        )
        children = [self._node(child, node) for child in self.telemetry.children(span) if _counts(child)]
        for operation, run in itertools.groupby(children, key=lambda child: child.operation):
            if operation == "execute_tool":
                run = sorted(run, key=lambda child: child.get("tool.call.id") or "")
            elif operation == "invoke_agent" and self.scenario.concurrent:
                run = sorted(run, key=lambda child: child.span.name)
            node.children += run
        return node


def walk(nodes):
    for node in nodes:
        yield node
        yield from walk(node.children)


def draw(nodes, depth=0):
    return "".join(f"{'  ' * depth}{node.label}\n{draw(node.children, depth + 1)}" for node in nodes)


def record(name, column, mode):
    """The recording, or the skip or error that playing it ended with."""
    outcome = _attempt(name, column, mode)
    if isinstance(outcome, BaseException):
        raise outcome
    return outcome


@functools.cache
def _attempt(name, column, mode):
    try:
        return contextvars.Context().run(_play, SCENARIOS[name], column, mode)
    except (Exception, pytest.skip.Exception, pytest.fail.Exception) as failure:
        return failure


def _play(scenario, column, mode):
    driver, telemetry, problems = drivers.load(column), Telemetry(**scenario.tracer), []
    traced = mode != "untraced"
    with ModelServer() as server, Complaints() as complaints, contextlib.ExitStack() as undo:
        undo.enter_context(mock.patch.dict(os.environ, scenario.environment))
        _trust_no_certificates()
        if traced:
            environment.reset_samespan()
            undo.callback(environment.reset_samespan)
            if scenario.has_providers:
                undo.enter_context(telemetry.installed())
            samespan.configure(**_settings(scenario, mode))
        stage = Stage(column, driver, server, telemetry, traced)
        if scenario.instrumented:
            stage.instrument()
        asyncio.run(_perform(scenario, stage, problems))
    return Recording(
        scenario, column, mode, server, telemetry, problems + complaints.problems() + server.faults
    )


def _trust_no_certificates():
    """Loading them for each new client would double the suite's time, and no client here uses TLS."""
    os.environ.pop("SSL_CERT_FILE", None)
    os.environ["SSL_CERT_DIR"] = os.path.dirname(__file__)


async def _perform(scenario, stage, problems):
    async with asyncio.timeout(45):
        with stage.session(CONVERSATION) if scenario.in_session else contextlib.nullcontext():
            await scenario.play(stage)
    if trace.get_current_span() is not trace.INVALID_SPAN:
        problems.append("a span stayed current in the caller")
    problems += [f"still open when the program was done: {span.name}" for span in stage.telemetry.open_spans]


def _settings(scenario, mode):
    return (
        {"capture_content": "SPAN_AND_EVENT", **scenario.settings}
        if mode == "on"
        else {"capture_content": False}
    )


def _counts(span):
    return span.instrumentation_scope.name not in _IGNORED_SCOPES
