"""Puts a table of hooks in place as their modules are imported, and takes them off together."""

import inspect
import sys
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from types import FunctionType, ModuleType
from typing import Any

import wrapt

from samespan_core.base.framework import is_met
from samespan_core.base.guard import report, warn_moved
from samespan_core.hooks.call import AdapterState, Args, Kwargs, Site
from samespan_core.hooks.hook import ChunkHook, Hook
from samespan_core.hooks.proxy import FunctionProxy
from samespan_core.hooks.wrappers import chunk_wrapper, wrapper_for

_ABSENT = object()


class _HookedProperty(property):
    """A property whose getter is hooked."""

    __wrapped__: property


class Patches:
    """The hooks of one adapter, in place. It imports nothing. `remove()` is final."""

    def __init__(self, hooks: Iterable[Hook | ChunkHook], state: AdapterState) -> None:
        self.state, state.add_hooks = state, self.add
        # Emptied to switch off. wrapt tests a list without running any Python code.
        self._enabled = [True]
        self._lock = threading.RLock()
        self._added: set[int] = set()
        self._plain_wrappers: list[object] = []
        # Weak, so that classes which the program makes and drops can still be collected.
        self._patched: weakref.WeakKeyDictionary[Any, dict[str, bool]] = weakref.WeakKeyDictionary()
        self.add(hooks)

    def add(self, hooks: Iterable[Hook | ChunkHook]) -> None:
        with self._lock:
            for hook in hooks:
                if id(hook) not in self._added:
                    self._added.add(id(hook))
                    parts = hook.module.split(".")
                    for depth in range(1, len(parts)):
                        self._when_imported(".".join(parts[:depth]), Patches._check_submodule, hook)
                    self._when_imported(hook.module, Patches._install, hook)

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

    def _when_imported(self, module: str, action: Callable[..., None], hook: Hook | ChunkHook) -> None:
        # wrapt keeps a callback until the module is imported, which may be never.
        reference = weakref.ref(self)

        def guarded(imported: ModuleType) -> None:
            try:
                if (patches := reference()) is not None and patches._enabled:
                    action(patches, hook, imported, module)
            except Exception as failure:
                report(failure)

        wrapt.register_post_import_hook(guarded, module)

    def _check_submodule(self, hook: Hook | ChunkHook, package: ModuleType, name: str) -> None:
        """A module that has moved is never imported, so only its package can tell."""
        child = f"{name}.{hook.module.removeprefix(name).split('.')[1]}"
        # In a namespace package, it may belong to a distribution that is not installed.
        if child in sys.modules or (hook.needs and not getattr(package, "__file__", None)):
            return
        if not hasattr(package, "__path__") or find_spec(child) is None:
            _warn(hook, f"The module {child}")

    def _install(self, hook: Hook | ChunkHook, module: ModuleType, _: str) -> None:
        owner: Any = module
        for name in filter(None, hook.owner.split(".")):
            if (owner := getattr(owner, name, _ABSENT)) is _ABSENT:
                return _warn(hook, f"{hook.module}.{hook.owner}")
        has_subclasses = isinstance(hook, Hook) and hook.subclasses
        found = {}
        for name in hook.names:
            # A method that only some subclasses have is declared by the first of them.
            for member in _family(owner) if has_subclasses else [owner]:
                if (function := inspect.getattr_static(member, name, _ABSENT)) is not _ABSENT:
                    found[name] = function
                    break
            else:
                _warn(hook, _full_name(hook, name))
        if isinstance(hook, Hook) and has_subclasses:
            return self._hook_family(hook, owner, found)
        for name, function in found.items():
            self._hook(hook, owner, name, function)
        return None

    def _hook(
        self, hook: Hook | ChunkHook, owner: Any, name: str, function: Any, declared: object = None
    ) -> None:
        if isinstance(hook, Hook) and isinstance(function, property):
            return self._hook_property(hook, owner, name, function)
        is_method = isinstance(owner, type) and not isinstance(function, staticmethod)
        site = Site(_full_name(hook, name), function, self.state, is_method, declared)
        if isinstance(hook, Hook):
            wrapper = wrapper_for(hook, site, function, self._adding(hook.inner) if hook.inner else ())
        elif type(function) is FunctionType and is_method:
            self._plain_wrappers.append(plain := chunk_wrapper(hook, site, function, self._enabled))
            return self._put(owner, name, plain)
        else:
            wrapper = partial(_look_first, chunk_wrapper(hook, site, lambda *_, **__: None, self._enabled))
        proxy = FunctionProxy(function, wrapper, self._enabled)  # type: ignore[arg-type]
        proxy._self_target = hook.target
        return self._put(owner, name, proxy)

    def _hook_property(self, hook: Hook, owner: type, name: str, original: Any) -> None:
        site = Site(_full_name(hook, name), original.fget, self.state, is_method=True)
        getter = FunctionProxy(original.fget, wrapper_for(hook, site, original.fget), self._enabled)  # type: ignore[arg-type]
        hooked = _HookedProperty(lambda this: getter.__get__(this, owner)(), original.fset, original.fdel)
        hooked.__wrapped__, hooked.__doc__ = original, original.__doc__
        self._plain_wrappers.append(hooked)
        self._put(owner, name, hooked)

    def _adding(self, hooks: Iterable[Hook | ChunkHook]) -> list[Callable[[], None]]:
        """A list with one function, which adds the hooks and empties the list."""

        def add_once() -> None:
            self.add(hooks)
            waiting.clear()

        waiting = [add_once]
        return waiting

    def _put(self, owner: Any, name: str, replacement: object) -> None:
        self._patched.setdefault(owner, {}).setdefault(name, name not in vars(owner))
        setattr(owner, name, replacement)

    def _is_ours(self, attribute: object) -> bool:
        if type(attribute) is FunctionProxy:
            return getattr(attribute, "_self_enabled", None) is self._enabled
        return any(attribute is wrapper for wrapper in self._plain_wrappers)

    def _is_hooked(self, method: Any, hook: Hook) -> bool:
        """Whether this hook is among the wrappers round a method. Others may have come since."""
        while method is not None:
            if self._is_ours(method) and getattr(method, "_self_target", None) == hook.target:
                return True
            method = getattr(method, "__wrapped__", None)
        return False

    def _hook_family(self, hook: Hook, base: type, declared: dict[str, Any]) -> None:
        def hook_class(member: type) -> None:
            for name, base_method in declared.items():
                owner = next((parent for parent in member.__mro__ if name in vars(parent)), member)
                method = vars(owner).get(name)
                if self._is_hooked(method, hook):
                    # Also in a class that is a copy of another, as dataclass(slots=True) makes.
                    self._patched.setdefault(owner, {}).setdefault(name, False)
                elif inspect.isfunction(method) and not getattr(method, "__isabstractmethod__", False):
                    fitted = hook if base in owner.__mro__ else _only_for(base, hook)
                    self._hook(fitted, owner, name, method, base_method)

        def on_subclass(wrapped: Callable[..., Any], subclass: type, args: Args, kwargs: Kwargs) -> None:
            wrapped(*args, **kwargs)
            try:
                hook_class(subclass)
            except Exception as failure:
                report(failure)

        def pass_on(subclass: type, /, **keywords: Any) -> None:
            super(base, subclass).__init_subclass__(**keywords)  # type: ignore[arg-type]

        original = vars(base).get("__init_subclass__") or classmethod(pass_on)
        self._put(base, "__init_subclass__", FunctionProxy(original, on_subclass, self._enabled))  # type: ignore[arg-type]
        for member in _family(base):
            hook_class(member)


def _family(base: type) -> Iterator[type]:
    """A class and all that derive from it, the nearest and oldest first."""
    members = [base]
    for member in members:
        yield member
        members += type.__subclasses__(member)


def _only_for(base: type, hook: Hook) -> Hook:
    """A mixin that supplies a method may also serve classes that are none of our business."""
    when = hook.when
    return replace(
        hook, when=lambda call: base in type(call.instance).__mro__ and (when is None or when(call))
    )


def _look_first(look: Callable[..., None], wrapped: Any, instance: Any, args: Args, kwargs: Kwargs) -> Any:
    look(instance, *args, **kwargs)
    return wrapped(*args, **kwargs)


def _full_name(hook: Hook | ChunkHook, name: str) -> str:
    return ".".join(filter(None, (hook.module, hook.owner, name)))


def _warn(hook: Hook | ChunkHook, missing: str) -> None:
    if hook.needs is None or is_met(hook.needs):
        warn_moved(missing)
