"""Works through the tries of a plan, and keeps those that have finished."""

import asyncio
import uuid
from typing import Any, Self

from samespan.evaluation.calls import Call, Caller, LoopCaller, Stopped
from samespan.evaluation.plan import Plan, Turn
from samespan.evaluation.progress import ProgressBar
from samespan.evaluation.results import Evaluation, Try
from samespan.evaluation.scores import export
from samespan.evaluation.tries import FAILURES, CandidateCall, ScorerCall
from samespan_core.base.guard import report, warn_once
from samespan_core.base.stacks import frames
from samespan_core.context.counts import Usage
from samespan_core.hooks.threads import THREAD_POOLS
from samespan_core.operations import Operation
from samespan_core.operations.score import InvalidScore, checked_value, make_event


class Evaluator:
    """One evaluation. Its tries run inside its `with` block, which ends those that are still running."""

    def __init__(self, plan: Plan) -> None:
        self._plan, self._turns = plan, plan.turns()
        self._finished: dict[int, Try] = {}
        self._running: set[Call] = set()
        self._scorer_usage = Usage()
        self._zeros = {name: _Zeros(name) for name in plan.scorers}
        self._progress = ProgressBar(plan.size)
        self._holder = uuid.uuid4().hex
        self._stopped_by: BaseException | None = None

    def __enter__(self) -> Self:
        THREAD_POOLS.hold(self._holder)
        self._progress.show(0)
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop(Stopped())
        for zeros in self._zeros.values():
            zeros.close()
        self._progress.close()
        THREAD_POOLS.release(self._holder)

    def stop(self, reason: BaseException) -> None:
        """Start nothing more, and end the running tries as cancelled. Any thread may call it."""
        self._stopped_by = self._stopped_by or reason
        for call in list(self._running):
            call.end(error=Stopped())

    def result(self) -> Evaluation:
        """The tries that have finished. Raises what a candidate or scorer stopped them with, bar Ctrl-C."""
        if not isinstance(self._stopped_by, KeyboardInterrupt | Stopped | None):
            raise self._stopped_by
        plan, tries = self._plan, [one for _, one in sorted(self._finished.copy().items())]
        return Evaluation(tries, list(plan.candidates), list(plan.scorers), plan.size, self._scorer_usage)

    async def work_concurrently(self) -> None:
        callers = [LoopCaller() for _ in range(min(self._plan.concurrency, self._plan.size))]
        workers = [asyncio.create_task(self.work(caller)) for caller in callers]
        try:
            for worker in asyncio.as_completed(workers):
                await worker
                if self._stopped_by is not None:
                    break
        finally:
            self.stop(Stopped())
            for task in workers:
                task.cancel()
            for caller in callers:
                caller.close()
            await asyncio.wait(workers)

    async def work(self, caller: Caller) -> None:
        """Take turns, one at a time, until none is left."""
        try:
            while self._stopped_by is None and (turn := next(self._turns, None)) is not None:
                self._finished[turn.number] = await self._try(turn, caller)
                self._progress.show(len(self._finished))
        except Stopped:
            pass

    async def _try(self, turn: Turn, caller: Caller) -> Try:
        plan, call = self._plan, CandidateCall(self._plan, turn)
        await self._run(call, caller, plan.timeout)
        done, judged = call.as_try(), call.run.span.get_span_context()
        for name, scorer in plan.scorers.items():
            if done.error is not None:
                self._zeros[name].add(done, call.run)
                continue
            scoring = ScorerCall(scorer, plan.tasks[turn.task_id], done.output, judged, self._scorer_usage)
            await self._run(scoring, caller, None)
            if scoring.error is not None:
                _keep_error(done, name, scoring.error)
            elif scoring.output is not None:
                _keep_score(done, call.run, name, scoring.output)
                self._zeros[name].saw(done.scores.get(name))
        return done

    async def _run(self, call: Call, caller: Caller, timeout: float | None) -> None:
        self._running.add(call)
        if self._stopped_by is None:
            await caller.run(call, timeout)
        else:
            call.end(error=Stopped())
        self._running.discard(call)
        if not isinstance(call.error, (*FAILURES, type(None))):
            self.stop(call.error)
            raise Stopped


class _Zeros:
    """Gives failed tries a scorer's 0, unless it gives only labels: their mean would then be 0.

    A failed try waits until the scorer has given a number, or the evaluation ends.
    """

    def __init__(self, name: str) -> None:
        self._name = name
        self._gave_number = self._gave_label = False
        self._waiting: list[tuple[Try, Operation]] = []

    def add(self, failed: Try, run: Operation) -> None:
        self._waiting.append((failed, run))
        self.saw(None)

    def saw(self, value: float | str | None) -> None:
        self._gave_label |= isinstance(value, str)
        self._gave_number |= isinstance(value, float)
        if self._gave_number:
            self._give()

    def close(self) -> None:
        if not self._gave_label:
            self._give()

    def _give(self) -> None:
        waiting, self._waiting = self._waiting, []
        for failed, run in waiting:
            _keep_score(failed, run, self._name, 0)


def _keep_score(done: Try, run: Operation, name: str, given: Any) -> None:
    value, explanation = given if isinstance(given, tuple) and len(given) == 2 else (given, None)
    try:
        checked = checked_value(value)
        if (span := run.span.get_span_context()).is_valid:
            export(make_event(name, checked, span, explanation, run))
    except InvalidScore as problem:
        return _keep_error(done, name, problem)
    except Exception as failure:
        report(failure)
    done.scores[name] = checked
    return None


def _keep_error(done: Try, name: str, error: BaseException) -> None:
    done.scorer_errors[name] = error
    # Another exception's message may quote the output.
    why = str(error) if isinstance(error, InvalidScore) else f"it raised {type(error).__name__}"
    stack = "" if isinstance(error, InvalidScore) else f"\n{frames(error)}"
    warn_once((name, why), "The scorer %r gave no score: %s.%s", name, why, stack)
