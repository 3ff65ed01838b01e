"""A tool call that runs. It passes up to three layers, which share one span.

`Agent._acting` is outside the agent's middlewares, `Toolkit.call_tool` is the real work, and
`ToolBase.__call__` is the last place where the tool's exception exists.
"""

import asyncio
import json
from functools import partial
from typing import Any

from samespan.agentscope import content, endings, selection, state, toolkits
from samespan.agentscope.framework import CLASSES, class_name
from samespan_core.base.messages import ToolRequest
from samespan_core.hooks import Call, Ending, Progress, StreamedText, ToolCallState, ToolReader

MAX_TOKENS_A_CHARACTER = 4


def take_request(block: Any) -> ToolRequest:
    """The request of a call that now gets its span, so that an interruption gives it no second one."""
    if (turn := selection.current_turn()) is not None:
        turn.seen_calls.add(block.id)
    return content.tool_request(block)


class _ToolStream(ToolReader):
    """A layer that yields a tool's chunks, and then a response with the whole result."""

    toolkit: Any
    is_direct = False
    """Whether the toolkit gets the call just as it is, with none of the program's code in between."""
    _had_chunk = False

    def on_item(self, item: Any) -> Progress | None:
        if class_name(item) != "ToolResponse":
            self._had_chunk = True
            return Progress.SKIP_CLASS
        self._on_response()
        if self.state.owner is not self:
            return None
        if not self.state.entered:
            self.operation.describe(toolkits.description(self.toolkit, self.state.request.name))
        reached_toolkit = self.is_direct or self.state.tool is not None
        if item.state == "error" and reached_toolkit and not self.state.entered:
            self.record(endings.of_complaint(content.text_of(item.content)))
        else:
            self.record(endings.of_result(item.state, item.content))
        # The toolkit also yields an empty response just before it raises.
        if self.operation.error is not None:
            self.finish()
        elif item.content or self._had_chunk:
            self._finish_with(item.content)
        return Progress.COMPLETE

    def _on_response(self) -> None:
        raise NotImplementedError

    def _finish_with(self, blocks: Any) -> None:
        self.finish()

    def result(self, value: Any) -> Ending | None:
        return None

    def error(self, error: BaseException) -> Ending | None:
        return Ending.failed(error) if self.state.owner is self else None


class AgentToolCall(_ToolStream):
    """The agent acts on the model's request."""

    layer = "requested"
    worker: "ToolkitCall | None" = None
    """The toolkit's run of the call, while there is one."""

    def start(self, call: Call) -> ToolRequest:
        agent = call.instance
        self.toolkit = agent.toolkit
        self.is_direct = (
            not agent._acting_middlewares
            and CLASSES.is_own(type(agent))
            and CLASSES.is_own(type(self.toolkit))
        )
        return take_request(call["tool_call"])

    def _on_response(self) -> None:
        worker = self.worker
        if worker is not None and not worker.finished and worker.task is not asyncio.current_task():
            # A middleware answered with a placeholder. The span stays with the real work.
            self.state.owner = worker

    def _finish_with(self, blocks: Any) -> None:
        if not (self.operation.wants_content and self._may_be_cut(blocks)):
            self.finish()
        elif (turn := selection.current_turn()) is not None:
            # The consumer may leave before this generator is asked for more.
            turn.when_stored[self.request.id] = partial(self.finish, "on_result", None)

    def _may_be_cut(self, blocks: Any) -> bool:
        """Whether the agent may yet shorten the result. Media count towards its length."""
        if not isinstance(blocks, str) and any(block.type != "text" for block in blocks):
            return True
        limit: int = self.call.instance.context_config.tool_result_limit
        return len(content.text_of(blocks)) * MAX_TOKENS_A_CHARACTER > limit

    def result(self, value: Any) -> Ending | None:
        """The result as the agent has stored it."""
        if self.state.owner is self and self.operation.wants_content:
            for block in reversed(state.reply_blocks(self.call.instance)):
                if block.type == "tool_result" and block.id == self.request.id:
                    return Ending.completed(block.output, content.text_of)
        return None


def needs_toolkit_layer(call: Call) -> bool:
    """Whether the toolkit's run can show anything that the agent's layer does not."""
    outer = AgentToolCall.running()
    return (outer is None or not outer.is_direct or outer.state.entered) and selection.is_traced(call)


class ToolkitCall(_ToolStream):
    """One run by the toolkit. A middleware may change the call, repeat it or move it to another task."""

    layer = "reached"
    task: object = None
    _outer: AgentToolCall | None = None

    def start(self, call: Call) -> ToolRequest:
        self.toolkit, self.conversation_id = call.instance, getattr(call["state"], "session_id", None)
        return take_request(call["tool_call"])

    def belongs_to(self, state: ToolCallState) -> bool:
        outer, asked = state.owner, state.request
        return isinstance(outer, AgentToolCall) and (
            self.request.id == asked.id or (self.request.name == asked.name and outer.worker is None)
        )

    def on_start(self) -> None:
        if isinstance(outer := self.state.owner, AgentToolCall):
            self._outer, outer.worker, self.task = outer, self, asyncio.current_task()
            if self.request.arguments != self.state.request.arguments:
                self.operation.record_arguments(self.request.arguments)
            self.state.request = self.request

    def _on_response(self) -> None:
        if self._outer is not None:
            self._outer.worker = self._outer = self.task = None

    on_end = _on_response


class ToolRun(ToolReader):
    """The tool's own code. A program that calls the tool object itself also adds up its chunks itself."""

    follows_result = True
    _result_state = "success"
    _text: StreamedText | None = None

    def start(self, call: Call) -> ToolRequest:
        tool, outer = call.instance, ToolReader.running()
        name = getattr(tool, "name", None) or type(tool).__name__
        # By `super()`, or from a tool that stands in front of this one.
        self._is_reentry = outer is not None and outer.state.entered and outer.state.request.name == name
        if not self._is_reentry:
            self.description = getattr(tool, "description", None)
        return ToolRequest(None, name, call.kwargs)

    def belongs_to(self, state: ToolCallState) -> bool:
        return self.request.name == state.request.name

    def read_input(self, call: Call) -> None:
        if self.opened_span:
            self._text = StreamedText()
        # The toolkit repairs arguments that are no JSON.
        if self.opened_span or not (self._is_reentry or _is_json(self.state.request.arguments)):
            self.operation.record_arguments({k: v for k, v in call.kwargs.items() if k != "_agent_state"})

    def on_item(self, item: Any) -> Progress | None:
        if not self.opened_span or class_name(item) != "ToolChunk":
            return Progress.SKIP_CLASS
        if item.state != "running" and self._result_state == "success":
            self._result_state = item.state
        if self._text is not None:
            for block in item.content:
                if block.type == "text":
                    self._text.add(block.text)
        return None

    def result(self, value: Any) -> Ending | None:
        # An override may have handled what `super()` raised.
        self.retry()
        self.state.entered = True
        if not self.opened_span:
            return None
        self.on_item(value)
        return endings.of_result(self._result_state, str(self._text or ""))

    def error(self, error: BaseException) -> Ending | None:
        # Of a cancellation, the toolkit's response tells.
        is_told = self.opened_span or isinstance(error, Exception)
        return endings.of_exception(self.call.instance, error) if is_told else None


def _is_json(text: Any) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True
