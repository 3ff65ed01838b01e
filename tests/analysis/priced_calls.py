"""Calls of 100,000 input tokens whose host, tier or cache lifetime sets the price, and what each costs."""

from tests.analysis.builders import chat, run

PRICES = """
[[own]]
input = 10
output = 0
cache_write = 20
cache_write_12h = 50

[[own]]
service_tier = "Reserved"
input = 1
output = 0

[gpt-oss-safeguard-20b]
input = 7
output = 0

[hosted]
provider = "together"
input = 4
output = 0
"""
_LATE_OCTOBER_MS = 150 * 86_400_000
_CLAUDE = "claude-sonnet-4-5"


def _call(model, provider="openai", host=None, tier=None, writes=None, attrs=None, **more):
    key = "openai.response.service_tier" if provider == "openai" else "samespan.service_tier"
    own = {"gen_ai.provider.name": provider, "server.address": host, key: tier, **(attrs or {})}
    for lifetime, tokens in (writes or {}).items():
        own["gen_ai.usage.cache_write.input_tokens"] = 100_000
        own[f"samespan.usage.cache_write.{lifetime}.input_tokens"] = tokens
    return chat(0, 1, model=model, attrs=own, **{"tokens": (100_000, 0), **more})


_CALLS = {
    "an hour": (_call(_CLAUDE, "anthropic", writes={"1h": 100_000}), 0.6),
    "two lifetimes and none": (_call(_CLAUDE, "anthropic", writes={"1h": 50_000, "5m": 20_000}), 0.4875),
    "an hour at Vertex": (_call("claude-opus-4-6", "gcp.vertex_ai", writes={"1h": 100_000}), 1.0),
    "an hour at Bedrock": (
        _call("global.anthropic.claude-sonnet-4-20250514-v1:0", "aws.bedrock", writes={"1h": 100_000}),
        0.6,
    ),
    "an hour in a batch": (_call(_CLAUDE, "anthropic", tier="batch", writes={"1h": 100_000}), 0.3),
    "OpenAI's default lifetime": (_call("gpt-5.6-sol", writes={"30m": 100_000}), 0.5),
    "an unlisted lifetime": (_call("gpt-5.6-sol", writes={"12h": 100_000}), None),
    "a new lifetime": (_call(_CLAUDE, "anthropic", writes={"7d": 100_000}), None),
    "Cerebras": (_call("gpt-oss-120b", host="api.cerebras.ai"), 0.035),
    "open weights at home": (_call("gpt-oss-20b", host="127.0.0.1"), None),
    "open weights by another client": (_call("mistral-nemo", "mistral", host="gpu.example"), None),
    "open weights under an alias": (
        _call("gpt-4o", host="localhost", attrs={"gen_ai.response.model": "Qwen3-8B"}),
        None,
    ),
    "a gateway": (_call("gpt-4o", host="gateway.example"), 0.25),
    "another vendor through a gateway": (_call(_CLAUDE, host="gateway.example"), 0.3),
    "standard": (_call("gpt-5", tier="default"), 0.125),
    "flex": (_call("gpt-5", tier="flex"), 0.0625),
    "priority": (_call("gpt-5", tier="priority"), 0.25),
    "an unlisted tier": (_call("gpt-5", tier="scale"), None),
    "a tier at a reseller": (_call("gpt-5", host="mine.openai.azure.com", tier="priority"), None),
    "mixed models": (_call("own", attrs={"samespan.usage.mixed_models": True}), None),
    "own tier": (_call("own", "aws.bedrock", tier="reserved"), 0.1),
    "own, without the tier": (_call("own", tier="flex"), None),
    "own lifetimes": (_call("own", writes={"12h": 50_000, "5m": 50_000}), 3.5),
    "own, without the lifetime": (_call("own", writes={"1h": 100_000}), None),
    "own open weights": (_call("gpt-oss-safeguard-20b", host="127.0.0.1"), 0.7),
    "own, by host": (_call("hosted", host="api.together.xyz"), 0.4),
    "no usage": (_call("gpt-5", tokens=None, attrs={"samespan.usage.requested": False}), None),
    "refused": (_call("gpt-5", tokens=None, error="502"), 0),
    "failed inside a 200": (
        _call("gpt-5", tokens=None, error="502", attrs={"gen_ai.response.finish_reasons": ["error"]}),
        None,
    ),
}
COSTS = {name: cost for name, (_, cost) in _CALLS.items()} | {"before the tier's prices": None}
"""By session."""


def runs():
    early = run(_call("gpt-5", tier="flex"), session="before the tier's prices")
    return [early, *(run(call, session=name, at=_LATE_OCTOBER_MS) for name, (call, _) in _CALLS.items())]
