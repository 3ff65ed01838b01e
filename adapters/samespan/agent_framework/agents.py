"""Agents' turns, and their pauses for an approval or for a tool that runs elsewhere."""

from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Any

from samespan.agent_framework import messages
from samespan.agent_framework.classes import is_a, name_of
from samespan.agent_framework.streams import ResponseReader
from samespan_core.base.guard import attribute
from samespan_core.context.current import restored
from samespan_core.hooks import Call, Ending, Observer, Progress, ToolCalls
from samespan_core.hooks.saved_pauses import PAUSE_KEY, PauseSaver
from samespan_core.operations import AgentRun, current_operation

_ANSWERS = ("function_approval_response", "function_result")


class Turn(ResponseReader[AgentRun]):
    """Reads the `run` of any agent."""

    response_class = "AgentResponse"
    unsettled: Sequence[Any] = ()
    """The refusals and the results from outside that this turn was given, until they have their spans."""
    _calls_tools = False

    def start(self, call: Call) -> AgentRun:
        agent, session = call.instance, call.get("session")
        self._session = session if is_a(session, "AgentSession") else None
        conversation = self._session and not _has_made_session() and session.session_id
        description = attribute(agent, "description")
        return AgentRun(
            call.framework, name_of(agent), description=description, conversation_id=conversation or None
        )

    def on_start(self) -> None:
        if answers := list(_answers(self.call.get("messages"))):
            self._pause = self.call.pauses.take(*self._keys(answers))
            self.operation.resumes(self._pause)
            # Any other agent passes them on to one that has the tools.
            if is_a(self.call.instance, "RawAgent"):
                self.unsettled = [answer for answer in answers if not answer.approved]

    def read_input(self, call: Call) -> None:
        given = messages.read(messages.listed(call.get("messages")), self.operation.name)
        # A result from outside is on its tool's span.
        self.operation.record_input(item for item in given if not (self.unsettled and item.role == "tool"))

    def on_item(self, item: Any) -> Progress | None:
        if not is_a(item, "AgentResponseUpdate"):
            return None
        for content in item.contents:
            if content.type != "text":
                if self._waits(content):
                    return Progress.COMPLETE
                if content.type in ("function_call", "function_result"):
                    self._calls_tools = content.type == "function_call"
        # In a workflow, the end of one member's answer says nothing about the rest.
        is_last = item.finish_reason and not self._calls_tools and is_a(self.call.instance, "RawAgent")
        return Progress.COMPLETE if is_last else Progress.RUNNING if item.text else None

    def on_response(self, response: Any) -> None:
        waiting = [item for message in response.messages for item in message.contents if self._waits(item)]
        if not waiting:
            if self.operation.wants_content:
                self.operation.record_output(messages.answer(response.messages))
            return
        requests = [messages.request(content) for content in waiting]
        pause = self.operation.pause(filter(None, (request.name for request in requests)))
        for key in self._keys(waiting):
            self.call.pauses.keep(key, pause)
        if self._session is not None and any(content.type == "function_call" for content in waiting):
            self.call.state[self._session] = requests

    def on_end(self) -> None:
        if self.unsettled and self.operation.error is None:
            self.settle((), ())

    def settle(self, history: Any, tools: Any) -> None:
        """Make the spans of the calls that did not run here. Only the model call has history and tools."""
        answers, self.unsettled = self.unsettled, ()
        contents = (item for message in messages.listed(history) for item in message.contents)
        known = [messages.request(item) for item in contents if item.type == "function_call"]
        known += self.call.state.pop(self._session, ()) if self._session is not None else ()
        requests = {request.id: request for request in known}
        about = {tool.name: tool.description for tool in messages.listed(tools) if is_a(tool, "FunctionTool")}
        for answer in answers:
            if answer.type == "function_approval_response":
                request, ending, start = messages.request(answer), Ending.denied(), None
            elif answer.call_id in requests:
                request, start = requests[answer.call_id], self._pause and self._pause.time_ns
                ending = Ending.completed(answer.result) if answer.exception is None else Ending.failed()
            else:
                continue
            with restored(self.operation.context):
                description = about.get(request.name)
                ToolCalls.settle(
                    self.call.framework, request, ending, description=description, start_time=start
                )

    def _waits(self, content: Any) -> bool:
        if content.user_input_request:
            return True
        return content.name == "request_info" and is_a(self.call.instance, "WorkflowAgent")

    def _keys(self, contents: Sequence[Any]) -> list[object]:
        if self._session is not None:
            return [_key(self._session)]
        return [(id(self.call.instance), messages.request(content).id) for content in contents]


def _key(session: Any) -> tuple[str, str]:
    return "session", session.session_id


def _has_made_session() -> bool:
    """Whether the caller is a graph or an agent's tool. They make a session, which is no conversation."""
    outer = getattr(current_operation(), "reader", None)
    if outer is None:
        return False
    return is_a(outer.call.instance, "Workflow") or getattr(outer, "delegates", False)


def _answers(given: Any) -> Iterator[Any]:
    """The decisions and results at the end of the input. Earlier ones are history."""
    latest = list(takewhile(_is_no_reply, reversed(items := messages.listed(given))))
    asker = items[-len(latest) - 1].author_name if len(latest) < len(items) else None
    for item in latest:
        # An agent signs the results of the tools that it ran itself, which have their spans.
        if is_a(item, "Message") and not (item.role == "tool" and asker and item.author_name == asker):
            yield from (content for content in item.contents if content.type in _ANSWERS)
        elif is_a(item, "Content") and item.type in _ANSWERS:
            yield item


def _is_no_reply(item: Any) -> bool:
    return not (is_a(item, "Message") and item.role == "assistant")


def mark_limit(call: Call) -> None:
    if turn := Turn.running():
        turn.operation.outcome = "limit"


class SessionSaver(PauseSaver):
    def key(self) -> object:
        return _key(self.call.instance)


class SessionLoader(Observer):
    """Takes over the pause that a session was saved with."""

    def on_result(self, result: Any) -> None:
        if saved := self.call["data"].get(PAUSE_KEY):
            self.call.pauses.restore(_key(result), saved)
