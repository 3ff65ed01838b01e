"""One try: a candidate's call as a run of its own, and the calls of its scorers."""

import asyncio
import random
import time
import uuid
from dataclasses import replace
from typing import Any

from opentelemetry.context import Context
from opentelemetry.trace import INVALID_SPAN, NonRecordingSpan, SpanContext, set_span_in_context

from samespan.evaluation.calls import Call, Function, timeout_error
from samespan.evaluation.plan import Plan, Task, Turn
from samespan.evaluation.results import Try
from samespan.providers.formats import chat_messages
from samespan_core.context.counts import Usage
from samespan_core.context.current import CURRENT, OPERATION, SCOPE, scope_of
from samespan_core.context.session import session
from samespan_core.hooks.threads import carried_into_threads
from samespan_core.operations.tries import TryRun

FAILURES = (Exception, SystemExit, asyncio.CancelledError)
"""What fails only the call that raised it. Anything else, such as Ctrl-C, stops the evaluation."""

# Not the module's generator, which the program may have seeded.
_ids = random.Random()


class CandidateCall(Call):
    """Making it starts the run."""

    def __init__(self, plan: Plan, turn: Turn) -> None:
        given = _copy(plan.tasks[turn.task_id]["input"], {})
        super().__init__(plan.candidates[turn.candidate], (given,))
        self._turn, self._timeout = turn, plan.timeout
        self.run = self.context.run(self._open_run)
        self.run.record_input(chat_messages.read(given, "user"))
        self._started = time.perf_counter()

    def _open_run(self) -> TryRun:
        """Nothing is closed again, as this context is the call's alone."""
        CURRENT.set(_outside_any_run())
        turn = self._turn
        attributes = TryRun.session_attributes(turn.candidate, turn.task_id)
        session(uuid.uuid4().hex, attributes=attributes).__enter__()
        run = TryRun(turn.candidate)
        scope = replace(scope_of(run.context), in_try=True)
        CURRENT.set(carried_into_threads(Context({**run.context, SCOPE: scope})))
        return run

    def _on_end(self) -> None:
        self._seconds, run = time.perf_counter() - self._started, self.run
        # A coroutine that blocks its loop keeps the timer from firing.
        if self.error is None and self._timeout is not None and self._seconds > self._timeout:
            self.output, self.error = None, timeout_error(self._timeout)
        if self.error is None:
            run.record_output(chat_messages.read(self.output, "assistant"))
            run.end()
        elif isinstance(self.error, FAILURES):
            # Elsewhere an exit or a cancellation is no failure.
            run.error_type = None if isinstance(self.error, Exception) else type(self.error).__name__
            run.fail(self.error)
        else:
            run.cancel()
        self._calls, self._tokens = run.calls(), run.tokens()

    def as_try(self) -> Try:
        turn, span = self._turn, self.run.span.get_span_context()
        return Try(
            candidate=turn.candidate,
            task=turn.task_id,
            repeat=turn.repeat,
            output=self.output,
            error=self.error,
            seconds=self._seconds,
            model_calls=self._calls[0],
            tool_calls=self._calls[1],
            input_tokens=self._tokens[0],
            output_tokens=self._tokens[1],
            run_id=f"{span.trace_id:032x}" if span.is_valid else None,
        )


class ScorerCall(Call):
    """Its model and tool calls add to `used`, and give no spans, which would be taken for runs."""

    def __init__(self, scorer: Function, task: Task, output: Any, judged: SpanContext, used: Usage) -> None:
        super().__init__(scorer, (_copy(task, {}), output))
        self.context.run(self._enter, judged, used)

    def _enter(self, judged: SpanContext, used: Usage) -> None:
        context = _outside_any_run()
        scope = scope_of(context)
        scope = replace(scope, judged=judged, usages=(*scope.usages, lambda: used))
        # Under an unsampled parent, the default sampler leaves out other libraries' spans too.
        unsampled = NonRecordingSpan(SpanContext(_ids.getrandbits(128), _ids.getrandbits(64), False))
        CURRENT.set(carried_into_threads(set_span_in_context(unsampled, Context({**context, SCOPE: scope}))))


def _outside_any_run() -> Context:
    """The current context less its span and operation. Sessions, `usage()` blocks and baggage stay."""
    kept = {key: value for key, value in CURRENT.get().items() if key != OPERATION}
    return set_span_in_context(INVALID_SPAN, Context(kept))


def _copy(value: Any, copies: dict[int, Any]) -> Any:
    """Copies plain lists and dicts. Agents append to their list of messages, and the next must not see it.

    `copies` has those made so far, by the original's id, since a value may contain itself.
    """
    if type(value) not in (list, dict):
        return value
    if id(value) not in copies:
        copy = copies[id(value)] = value.copy()
        for key, member in value.items() if type(value) is dict else enumerate(value):
            copy[key] = _copy(member, copies)
    return copies[id(value)]
