"""Query and chat engines. The outermost is a workflow, which lasts as long as its answer streams."""

from typing import Any

from samespan.llama_index import messages
from samespan.llama_index.objects import class_name, conversation_of, fields_of, is_a
from samespan_core.hooks import Call, Observer, Progress, StreamedText, relays
from samespan_core.operations import AgentRun, ToolCall, current_operation


def is_outermost(call: Call) -> bool:
    operation = current_operation()
    while operation is not None:
        is_workflow = isinstance(operation, AgentRun) and operation.is_workflow
        is_others_workflow = is_workflow and operation.framework is not call.framework
        if not (operation.ended or is_others_workflow or isinstance(operation, ToolCall)):
            return False
        operation = operation.parent
    return True


class Engine(Observer):
    """Reads an engine's call."""

    _stream: "_Stream | None" = None

    def on_start(self) -> None:
        call, engine = self.call, self.call.instance
        conversation = conversation_of(fields_of(engine).get("_memory"))
        self._run = run = AgentRun(
            call.framework, class_name(engine), workflow=True, conversation_id=conversation
        )
        self.context, run.reader = run.context, self
        asked = call.get("message" if call.site.method.endswith("chat") else "str_or_query_bundle")
        run.record_input(messages.question({"user_msg": fields_of(asked).get("query_str", asked)}))

    def follow(self, stream: Any) -> Any:
        self._stream = _Stream(self._run)
        return relays.follow(self._stream, stream)

    def on_result(self, result: Any) -> None:
        if is_unread(result):
            result.response_gen = self.follow(result.response_gen)
        elif not is_a(result, "StreamingAgentChatResponse"):
            self._stream = None
            self._run.record_output(messages.answer(result))

    def on_error(self, error: BaseException) -> None:
        self._stream, self._run.error = None, error

    def on_end(self) -> None:
        self._run.reader = None
        if self._stream is None:
            self._run.end()
        else:
            self._stream.end_run_too()


class _Stream(Observer):
    """Reads an answer's stream. A thread may have read all of it before the engine's call returns."""

    _ends_run = _is_read = False
    _error: BaseException | None = None

    def __init__(self, run: AgentRun) -> None:
        self.context, self._run, self._text = run.context, run, StreamedText()

    def on_item(self, item: Any) -> Progress | None:
        if not self._run.wants_content:
            return Progress.SKIP_CLASS
        if isinstance(piece := fields_of(item).get("delta", item), str):
            self._text.add(piece)
        return None

    def on_error(self, error: BaseException) -> None:
        self._error = error

    def on_end(self) -> None:
        self._is_read = True
        self._end_run()

    def end_run_too(self) -> None:
        self._ends_run = True
        self._end_run()

    def _end_run(self) -> None:
        if self._is_read and self._ends_run and not (run := self._run).ended:
            run.record_output(messages.answer(str(self._text) or None))
            run.error, run.was_left = self._error, type(self._error) is GeneratorExit
            self._error = None
            run.end()


def is_unread(result: Any) -> bool:
    """Whether this is a streamed answer whose generator, which may yet call the model, has more to give."""
    if not (is_a(result, "StreamingResponse") or is_a(result, "AsyncStreamingResponse")):
        return False
    stream = result.response_gen
    has_frame = getattr(stream, "gi_frame", None) or getattr(stream, "ag_frame", None)
    return result.response_txt is None and has_frame is not None


def end_when_read(run: AgentRun, response: Any) -> None:
    stream = _Stream(run)
    response.response_gen = relays.follow(stream, response.response_gen)
    stream.end_run_too()


def follow_chat(call: Call) -> None:
    """A chat engine starts to read its stream, in a thread or a task, before it returns the response."""
    if engine := Engine.running():
        for name in ("chat_stream", "achat_stream"):
            if call[name] is not None:
                call.replace(name, engine.follow(call[name]))
