"""A set of hooks on other packages: put in place as their modules are imported, and taken off together."""

import inspect
import weakref
from collections.abc import Callable, Mapping
from types import ModuleType
from typing import Any

import wrapt

from samespan_core.base.guard import report, warn_once
from samespan_core.hooks.old.watch import Args, Kwargs, Opener
from samespan_core.hooks.old.wrappers import wrapper_for
from samespan_core.hooks.proxy import FunctionProxy, Wrapper

_ABSENT = object()


class Patches:
    """Imports nothing. A hook that is not there costs one warning, or none if it is `optional`.

    `remove()` is final: make a new object to instrument again.
    """

    def __init__(self) -> None:
        # Emptied to switch off. wrapt tests a list without running any Python code.
        self._enabled = [True]
        self.missing: list[str] = []
        # Weak, so that classes which the program makes and drops can still be collected.
        self._patched: weakref.WeakKeyDictionary[Any, dict[str, bool]] = weakref.WeakKeyDictionary()

    def when_imported(self, module: str, action: Callable[[ModuleType], object]) -> None:
        """Call `action` now, or right after the program has imported the module."""

        def guarded(imported: ModuleType) -> None:
            try:
                if self._enabled:
                    action(imported)
            except Exception as failure:
                report(failure)

        wrapt.register_post_import_hook(guarded, module)

    def watch(self, module: str, path: str, opener: Opener, *, optional: bool = False) -> None:
        """Tell `opener` of the calls to `path`, such as `"Agent.reply"`, while `is_active()`."""
        self._at(module, path, optional, lambda owner, name: self._watch(owner, name, opener))

    def wrap(self, module: str, path: str, wrapper: Wrapper, *, optional: bool = False) -> None:
        """A plain wrapt wrapper, for what a watch cannot do. It always runs, and must guard itself."""
        self._at(module, path, optional, lambda owner, name: self._put(owner, name, lambda _: wrapper))

    def watch_subclasses(
        self, module: str, path: str, openers: Mapping[str, Opener], *, optional: bool = False
    ) -> None:
        """Watch these methods on a class and on all its subclasses, also those that are defined later.

        An override that calls `super()` passes two hooks, so the opener must notice with `running()`.
        """
        self._at(
            module, path, optional, lambda owner, name: self._watch_family(getattr(owner, name), openers)
        )

    def remove(self) -> None:
        """A hook that someone else has wrapped since stays in place, and passes calls straight through."""
        self._enabled.clear()
        for owner, names in list(self._patched.items()):
            for name, inherited in names.items():
                while self._is_ours(current := vars(owner).get(name, _ABSENT)):
                    if inherited:
                        delattr(owner, name)
                    else:
                        setattr(owner, name, current.__wrapped__)
        self._patched.clear()

    def _at(self, module: str, path: str, optional: bool, action: Callable[[Any, str], None]) -> None:
        *parents, name = path.split(".")

        def find(owner: Any) -> None:
            for parent in parents:
                owner = getattr(owner, parent, _ABSENT)
            if owner is not _ABSENT and inspect.getattr_static(owner, name, _ABSENT) is not _ABSENT:
                action(owner, name)
            elif not optional:
                self.missing.append(place := f"{module}.{path}")
                warn_once(place, "%s is not in this version, so what it shows is missing from traces.", place)

        self.when_imported(module, find)

    def _watch(self, owner: Any, name: str, opener: Opener) -> None:
        self._put(owner, name, lambda original: wrapper_for(original, opener))

    def _put(self, owner: Any, name: str, make: Callable[[Any], Wrapper], default: Any = None) -> None:
        names = self._patched.setdefault(owner, {})
        inherited = name not in vars(owner)
        original = default if inherited and default is not None else inspect.getattr_static(owner, name)
        setattr(owner, name, FunctionProxy(original, make(original), self._enabled))  # type: ignore[arg-type]
        names.setdefault(name, inherited)

    def _is_ours(self, attribute: object) -> bool:
        return type(attribute) is FunctionProxy and getattr(attribute, "_self_enabled", None) is self._enabled

    def _watch_family(self, base: type, openers: Mapping[str, Opener]) -> None:
        def on_subclass(wrapped: Callable[..., Any], subclass: type, args: Args, kwargs: Kwargs) -> None:
            wrapped(*args, **kwargs)
            try:
                self._watch_class(subclass, base, openers)
            except Exception as failure:
                report(failure)

        def pass_on(subclass: type, /, **keywords: Any) -> None:
            super(base, subclass).__init_subclass__(**keywords)  # type: ignore[arg-type]

        self._put(base, "__init_subclass__", lambda _: on_subclass, default=classmethod(pass_on))
        waiting = [base]
        while waiting:
            member = waiting.pop()
            self._watch_class(member, base, openers)
            waiting += type.__subclasses__(member)

    def _watch_class(self, member: type, base: type, openers: Mapping[str, Opener]) -> None:
        for name, opener in openers.items():
            owner = next((parent for parent in member.__mro__ if name in vars(parent)), None)
            if owner is None or name in self._patched.get(owner, ()):
                continue
            method = vars(owner)[name]
            if self._is_ours(method):
                # The class is a copy of another, as dataclass(slots=True) makes.
                self._patched.setdefault(owner, {})[name] = False
            elif inspect.isfunction(method) and not getattr(method, "__isabstractmethod__", False):
                self._watch(owner, name, opener if base in owner.__mro__ else _only_for(base, opener))


def _only_for(base: type, opener: Opener) -> Opener:
    """A mixin that supplies a method may also serve classes that are none of our business."""
    return lambda instance, args, kwargs: (
        opener(instance, args, kwargs) if isinstance(instance, base) else None
    )
