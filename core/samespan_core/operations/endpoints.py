"""Who answers a call: one name for each provider, whatever a framework calls it."""

import re
from collections.abc import Mapping
from functools import lru_cache
from urllib.parse import urlsplit

from samespan_core.base.labels import label

_ALIASES = {
    alias: name
    for name, aliases in {
        "anthropic": "anthropicchat claude",
        "aws.bedrock": "amazonbedrock anthropicbedrock bedrock bedrockconverse",
        "azure.ai.inference": "azureai azureaiinference",
        "azure.ai.openai": "azure azureopenai",
        "dashscope": "qwen tongyi",
        "gcp.gemini": "gemini google googlegenai googlegenerativeai",
        "gcp.vertex_ai": "googlevertexai vertex vertexai",
        "ibm.watsonx.ai": "ibm watsonx",
        "mistral": "mistralai",
        "moonshot_ai": "kimi moonshot moonshotai",
        "x_ai": "grok xai",
    }.items()
    for alias in aliases.split()
}
# Most vendors speak OpenAI's protocol, so the host knows better than the client's class.
_DOMAINS = {
    "aiplatform.googleapis.com": "gcp.vertex_ai",
    "anthropic.com": "anthropic",
    "cohere.ai": "cohere",
    "cohere.com": "cohere",
    "dashscope-intl.aliyuncs.com": "dashscope",
    "dashscope-us.aliyuncs.com": "dashscope",
    "dashscope.aliyuncs.com": "dashscope",
    "deepseek.com": "deepseek",
    "generativelanguage.googleapis.com": "gcp.gemini",
    "groq.com": "groq",
    "minimax.io": "minimax",
    "minimaxi.com": "minimax",
    "mistral.ai": "mistral",
    "moonshot.ai": "moonshot_ai",
    "moonshot.cn": "moonshot_ai",
    "openai.azure.com": "azure.ai.openai",
    "openai.com": "openai",
    "openrouter.ai": "openrouter",
    "perplexity.ai": "perplexity",
    "volces.com": "volcengine",
    "x.ai": "x_ai",
}
_DEFAULT_PORTS = {"http": 80, "https": 443}


def endpoint_attributes(provider: str | None, url: object) -> Mapping[str, str | int]:
    """`provider` is the framework's word for it, in any spelling."""
    return _endpoint(provider, str(url) if url else "")


def server_attributes(url: object) -> Mapping[str, str | int]:
    return _server(str(url))


@lru_cache(maxsize=256)
def _endpoint(provider: str | None, url: str) -> Mapping[str, str | int]:
    server = _server(url)
    # Vertex joins a region to its name with a hyphen.
    host = f".{server.get('server.address', '')}".replace("-aiplatform.", ".aiplatform.")
    name = next((name for domain, name in _DOMAINS.items() if host.endswith(f".{domain}")), None)
    if name is None and provider:
        name = _ALIASES.get(re.sub(r"[^a-z]", "", provider.lower()), provider.lower())
    return {"gen_ai.provider.name": label(name), **server} if name else server


@lru_cache(maxsize=256)
def _server(url: str) -> Mapping[str, str | int]:
    try:
        parts = urlsplit(url if "//" in url else f"//{url}")
        host, port = parts.hostname, parts.port or _DEFAULT_PORTS.get(parts.scheme)
    except ValueError:
        return {}
    if not host:
        return {}
    return {"server.address": label(host), **({"server.port": port} if port else {})}
