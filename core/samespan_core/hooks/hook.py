"""A row of an adapter's table: which function to hook, and what reads its calls."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from opentelemetry.context import Context

from samespan_core.hooks.call import Call
from samespan_core.hooks.readers import Instead, Observer


@dataclass(frozen=True)
class _Target:
    target: str

    def __post_init__(self) -> None:
        module, _, path = self.target.partition(":")
        if not all(name.isidentifier() for name in f"{module}.{path}".replace("|", ".").split(".")):
            raise ValueError(f'a hook\'s target must read "module:Class.method", not {self.target!r}')

    @property
    def module(self) -> str:
        return self.target.partition(":")[0]

    @property
    def owner(self) -> str:
        """The path of the class inside the module; empty for a function."""
        return self.target.partition(":")[2].rpartition(".")[0]

    @property
    def names(self) -> list[str]:
        return self.target.partition(":")[2].rpartition(".")[2].split("|")


@dataclass(frozen=True)
class Hook(_Target):
    """A function to hook, as `"module:Class.method"` or `"module:function"`, and the reader of its calls.

    Several methods of one class are joined with `|`. Nothing is imported: the hook goes in when the program
    imports the module. A target that has moved gives one warning that names it.
    """

    reader: Callable[[Call], Observer | Instead | None]
    """A reader class, or a function that looks at the call and may return a reader for it."""
    _: KW_ONLY
    subclasses: bool = False
    """Hook the overrides too, also those of classes that are defined later."""
    needs: str | None = None
    """A requirement such as `"toy>=2"`. Where it is not met, a missing target gives no warning."""
    when: Callable[[Call], object] | None = None
    """Asked as the function is called. If it says no, a coroutine or generator is not even relayed."""
    parent: Callable[[Call], Context | None] | None = None
    """Gives the context that the call belongs in, where the framework has lost it."""
    always: bool = False
    """Tell the reader even while nothing is being recorded."""
    block: bool = False
    """The function gives an async context manager. The reader is told from its entry to its exit."""
    inner: "Sequence[Hook | ChunkHook]" = ()
    """Hooks that go in only at this one's first traced call, so that no other program pays for them."""


@dataclass(frozen=True)
class ChunkHook(_Target):
    """A hook on a function that runs for every chunk of a stream, at the least cost that a hook can have.

    Inside an open model or embedding call, `read` gets that operation and one argument before the function
    runs. With no `argument` named, it gets all the keyword arguments.
    """

    read: Callable[[Any, Any], None]
    argument: str | None = None
    _: KW_ONLY
    needs: str | None = None
