"""A toy agent framework, which knows nothing of samespan. Its model follows a rule."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field


@dataclass
class Note:
    """One entry of a conversation. A model's note has either text or a tool to call."""

    role: str
    text: str = ""
    call_id: str | None = None
    tool: str | None = None
    arguments: dict[str, str] = field(default_factory=dict)
    tokens: tuple[int, int] | None = None


class Model:
    name = "toy-1"

    def complete(self, history: list[Note]) -> Note:
        last, read = history[-1], sum(len(note.text.split()) for note in history)
        if last.role == "tool":
            return Note("assistant", last.text, tokens=(read, len(last.text.split())))
        tool, city = last.text.split(" in ")
        return Note("assistant", call_id="call-1", tool=tool, arguments={"city": city}, tokens=(read, 2))


class Tool:
    def __init__(self, function: Callable[..., str]) -> None:
        self.function, self.name, self.description = function, function.__name__, function.__doc__

    def run(self, arguments: dict[str, str]) -> str:
        return self.function(**arguments)


class Agent:
    def __init__(self, name: str, model: Model, tools: list[Tool]) -> None:
        self.name, self.model, self.tools = name, model, {tool.name: tool for tool in tools}

    def stream(self, question: str, chat_id: str | None = None) -> Iterator[Note]:
        """Yields each note. The last is the answer."""
        history = [Note("user", question)]
        while True:
            history.append(reply := self.model.complete(history))
            yield reply
            if reply.tool is None:
                return
            history.append(result := Note("tool", self.act(reply), reply.call_id))
            yield result

    def act(self, request: Note) -> str:
        """Gives the text for the model, whatever goes wrong."""
        if request.tool not in self.tools:
            return "There is no such tool."
        try:
            return self.tools[request.tool].run(request.arguments)
        except Exception:
            return "The tool failed."
