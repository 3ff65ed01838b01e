"""`AgentExecutor` of langchain-classic, which runs an agent without LangGraph."""

from collections.abc import Iterator
from typing import Any

from samespan.langchain import chains, messages, tools
from samespan.langchain.objects import is_a
from samespan_core.base.messages import Message
from samespan_core.hooks.old import Args, Kwargs, Watch, argument

# The executor says only this when it reaches its limit.
_STOPPED = ("Agent stopped due to iteration limit or time limit.", "Agent stopped due to max iterations.")


class _Turn(chains.Run):
    is_workflow = False

    def on_start(self) -> None:
        self._given = messages.field(self._given, "input") or self._given
        super().on_start()

    def on_item(self, item: Any) -> None:
        if (answer := messages.field(item, "output")) is not None:
            self.answered = True
            if isinstance(answer, str) and answer in _STOPPED:
                self.operation.outcome = "limit"
            self.operation.record_output(self._output(answer))

    def on_result(self, result: Any) -> None:
        self.on_item(result)

    def _output(self, result: Any) -> Iterator[Message]:
        yield from messages.run_output(messages.bare_result(result))


class _Action(tools.Request):
    def serves(self, call_id: str | None) -> bool:
        """The executor does not tell a tool the id of its call."""
        return True

    def on_result(self, result: Any) -> None:
        if self.run is None:
            call = self.unrun()
            call.error_type = "tool_not_found"
            call.end()


def open_run(chain: Any, args: Args, kwargs: Kwargs) -> Watch | None:
    if not is_a(chain, "AgentExecutor"):
        return chains.open_run(chain, args, kwargs)
    return _Turn(chain, argument(args, kwargs, 0, "input"), argument(args, kwargs, 1, "config"))


def open_action(executor: Any, args: Args, kwargs: Kwargs) -> Watch:
    known, action = argument(args, kwargs, 0, "name_to_tool_map"), argument(args, kwargs, 2, "agent_action")
    call = {"name": action.tool, "args": action.tool_input, "id": getattr(action, "tool_call_id", None)}
    return _Action(call, known.get(action.tool))
