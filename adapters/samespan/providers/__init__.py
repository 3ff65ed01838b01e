"""The providers' SDKs. The tap reads what frameworks drop, and `ADAPTER` gives plain calls their own spans.

`formats` knows what each API's JSON means, and `clients` where each SDK sends and parses it.
"""

from samespan.providers.clients import bedrock, gemini, litellm, ollama, stainless
from samespan_core.hooks.adapter import Adapter, SharedHooks
from samespan_core.hooks.threads import THREAD_POOLS

_CLIENTS = (stainless, ollama, gemini, bedrock, litellm)

TAP = SharedHooks("providers", [hook for client in _CLIENTS for hook in client.TAP_HOOKS])
"""Makes no span, changes nothing, and is active only inside one of our model or embedding calls."""

ADAPTER = Adapter(
    "model_clients",
    requires=["samespan"],
    hooks=[TAP, THREAD_POOLS, *(hook for client in _CLIENTS for hook in client.PLAIN_HOOKS)],
)
