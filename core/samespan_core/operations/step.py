"""A graph's node or a workflow's step."""

from opentelemetry.context import Context, create_key

from samespan_core.base.labels import label
from samespan_core.context.current import OPERATION
from samespan_core.operations import errors
from samespan_core.operations.base import MAX_NAME_BYTES, Operation

_STEP = create_key("samespan.step")


class Step(Operation):
    """The span of one step, with `step_spans` on. `outer` is a context whose operation is the workflow.

    The workflow stays the current operation, so what runs in a step counts and ends as it does with no step.
    """

    _exception_event = "gen_ai.invoke_agent.exception"
    _is_standard = False

    def __init__(self, workflow: Operation, name: str, outer: Context) -> None:
        name = label(name, MAX_NAME_BYTES)
        super().__init__(
            workflow.framework,
            "step",
            name,
            {"samespan.step.name": name},
            parent_context=outer,
            context_values={OPERATION: workflow, _STEP: self},
        )

    @staticmethod
    def is_open(workflow: Operation, context: Context) -> bool:
        """Whether the context is in a step of this workflow."""
        step = context.get(_STEP)
        return isinstance(step, Step) and step.parent is workflow and not step.ended

    def _child_failure_among(self, layers: list[BaseException]) -> errors.Failure | None:
        self._child_failures = () if self.parent is None else self.parent._child_failures
        return super()._child_failure_among(layers)
