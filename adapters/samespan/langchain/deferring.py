"""Puts off the hooks that every run passes until a traced call needs them."""

import threading
from collections.abc import Callable
from typing import Any

from samespan_core.hooks.old import Args, Kwargs, Opener, Patches, Watch


def needing(patches: Patches, install: Callable[[Patches], None]) -> Callable[[Opener], Opener]:
    """Puts off `install` until one of the given openers is called, so that only its users pay for it."""
    lock, installed = threading.RLock(), False

    def prepare(opener: Opener) -> Opener:
        def open_prepared(instance: Any, args: Args, kwargs: Kwargs) -> Watch | None:
            nonlocal installed
            if not installed:
                with lock:
                    if not installed:
                        install(patches)
                        installed = True
            return opener(instance, args, kwargs)

        return open_prepared

    return prepare
