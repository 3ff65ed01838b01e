"""The provider tap: reads from a vendor's SDK what the frameworks drop.

It makes no span, changes nothing, and is active only inside one of our model or embedding calls.
"""

from samespan.providers.hooks import HOOKS
from samespan_core.hooks.adapter import SharedHooks

TAP = SharedHooks("providers", HOOKS)
