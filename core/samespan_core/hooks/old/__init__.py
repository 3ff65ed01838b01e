"""Puts an adapter's eyes on a framework's calls, without changing what those calls do."""

from samespan_core.hooks.old.patches import Patches
from samespan_core.hooks.old.watch import Args, Kwargs, Opener, OperationWatch, Watch, argument
from samespan_core.hooks.old.wrappers import is_active, told_first, watched

__all__ = [
    "Args",
    "Kwargs",
    "Opener",
    "OperationWatch",
    "Patches",
    "Watch",
    "argument",
    "is_active",
    "told_first",
    "watched",
]
