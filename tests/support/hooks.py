"""Puts a table of hooks in place for a test, or checks an adapter's table against its framework."""

import contextlib
import importlib

from samespan_core.base.framework import Framework
from samespan_core.hooks.call import AdapterState
from samespan_core.hooks.patches import Patches


@contextlib.contextmanager
def hooked(*hooks):
    patches = Patches(hooks, AdapterState(Framework("test")))
    try:
        yield
    finally:
        patches.remove()


def install_every_hook(adapter):
    """Import each hooked module that is installed, and put in the inner hooks too.

    A target that has moved then logs its warning, which fails the test. Gives the modules that were imported.
    """
    waiting, hooks, imported = list(adapter.hooks), [], set()
    while waiting:
        hooks.append(hook := waiting.pop())
        waiting += getattr(hook, "inner", ())
    with hooked(*hooks):
        for hook in hooks:
            # A package or an extra may be absent. A module that is gone is found by its package.
            with contextlib.suppress(ImportError):
                imported.add(importlib.import_module(hook.module).__name__)
    return imported
