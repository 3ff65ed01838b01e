"""`evaluate()` and `aevaluate()`."""

import asyncio
import signal
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from types import FrameType

from samespan.evaluation.calls import CLEANUP_SECONDS, BlockingCaller, running_loop, submit
from samespan.evaluation.evaluator import Evaluator
from samespan.evaluation.plan import Candidate, Scorer, Task, make_plan
from samespan.evaluation.results import Evaluation


def evaluate(
    tasks: Iterable[Task],
    candidates: Mapping[str, Candidate],
    scorers: Mapping[str, Scorer] | None = None,
    *,
    repeats: int = 1,
    concurrency: int = 1,
    timeout: float | None = None,
) -> Evaluation:
    """Run each task through each candidate, and score the outputs. The result prints as a table.

    Each try is a run in a session of its own, with the attributes `candidate` and `task`. A candidate that
    raises or times out scores 0, and the rest go on. After Ctrl-C, the result has the tries that finished.

    Args:
        tasks: Mappings with `id`, `input` and whatever the scorers need, such as `expected`.
        candidates: By name, functions that take a task's input. They may be async.
        scorers: By name, functions that take a task and an output. They may be async. Each gives what
            `score()` takes, or a pair of that and an explanation, or None for no score.
        repeats: How often each candidate tries each task.
        concurrency: How many tries run at once.
        timeout: The seconds that a candidate has for one try.

    Raises:
        ValueError: An argument is not one of its allowed values. Nothing has run.
    """
    plan = make_plan(tasks, candidates, scorers, repeats, concurrency, timeout)
    with Evaluator(plan) as evaluator, suppress(KeyboardInterrupt):
        if concurrency == 1 and timeout is None and running_loop() is None:
            with suppress(StopIteration):
                evaluator.work(BlockingCaller()).send(None)
        else:
            _work_in_background(evaluator)
    return evaluator.result()


async def aevaluate(
    tasks: Iterable[Task],
    candidates: Mapping[str, Candidate],
    scorers: Mapping[str, Scorer] | None = None,
    *,
    repeats: int = 1,
    concurrency: int = 1,
    timeout: float | None = None,
) -> Evaluation:
    """`evaluate()` on the running event loop. Sync candidates and scorers run in threads."""
    plan = make_plan(tasks, candidates, scorers, repeats, concurrency, timeout)
    with Evaluator(plan) as evaluator, _watching_ctrl_c() as pressed:
        try:
            await evaluator.work_concurrently()
        except asyncio.CancelledError:
            # `asyncio.run()` and notebooks turn Ctrl-C into a cancellation. Any other is the caller's.
            if not pressed.is_set() or (task := asyncio.current_task()) is None:
                raise
            task.uncancel()
    return evaluator.result()


def _work_in_background(evaluator: Evaluator) -> None:
    has_ended = threading.Event()

    async def work() -> None:
        try:
            await evaluator.work_concurrently()
        finally:
            has_ended.set()

    future = submit(work())
    try:
        # On Windows, Ctrl-C does not interrupt a wait.
        while not has_ended.wait(0.1):
            pass
        future.result()
    except BaseException as error:
        evaluator.stop(error)
        future.cancel()
        has_ended.wait(CLEANUP_SECONDS)
        raise


@contextmanager
def _watching_ctrl_c() -> Iterator[threading.Event]:
    """Gives an event that Ctrl-C sets. The program's handler still runs."""
    pressed, handler = threading.Event(), signal.getsignal(signal.SIGINT)

    def note(number: int, frame: FrameType | None) -> None:
        pressed.set()
        handler(number, frame)  # type: ignore[misc, operator]

    # Where one evaluation is watching, a second could end later and put the first one's handler back.
    is_watched = getattr(handler, "__code__", None) is note.__code__
    if callable(handler) and not is_watched and threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGINT, note)
    try:
        yield pressed
    finally:
        if signal.getsignal(signal.SIGINT) is note:
            signal.signal(signal.SIGINT, handler)
