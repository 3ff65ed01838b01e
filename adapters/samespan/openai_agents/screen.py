"""Keeps what a run's guardrails reject off the spans of its calls, which end before the verdict."""

from samespan_core.operations import ModelCall, Operation


class Screen:
    """The calls of one run that wait for a verdict. With content off, none does."""

    input_checks = 0
    """How many input guardrails are at work."""
    failure: BaseException | None = None
    """What an input guardrail raised."""

    def __init__(self) -> None:
        self._held: list[Operation] = []
        self._answers: list[Operation] = []

    def check(self, call: Operation, *, is_answer: bool = False) -> None:
        """A call is about to end. `is_answer` says that an output guardrail may get its result."""
        if call.wants_content and (self.input_checks or is_answer):
            call.hold()
            (self._answers if is_answer else self._held).append(call)

    def input_checked(self) -> None:
        self.input_checks -= 1
        while self._held and not self.input_checks:
            self._held.pop(0).release()

    def reject_answer(self) -> None:
        for call in self._answers:
            if isinstance(call, ModelCall):
                call.record_output(())
            else:
                call.withhold_content()

    def end_turn(self, turn: Operation) -> None:
        """The next agent starts. In a streamed run of an older release, it does not wait for the verdict."""
        self._held, self._answers = self._held + self._answers, []
        if not self.input_checks:
            self.release()
        self.check(turn)
        turn.end()

    def release(self) -> None:
        """No verdict is to come."""
        calls, self._held, self._answers = (*self._held, *self._answers), [], []
        for call in calls:
            call.release()
