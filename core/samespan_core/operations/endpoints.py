"""Who answers a call: one name for each provider, whatever a framework calls it."""

import re
from collections.abc import Mapping
from functools import lru_cache
from urllib.parse import urlsplit

from samespan_core.base.hosts import provider_at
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
_DEFAULT_PORTS = {"http": 80, "https": 443}


def endpoint_attributes(provider: str | None, url: object) -> Mapping[str, str | int]:
    """`provider` is the framework's word for it, in any spelling."""
    return _endpoint(provider, str(url) if url else "")


def server_attributes(url: object) -> Mapping[str, str | int]:
    return _server(str(url))


@lru_cache(maxsize=256)
def _endpoint(provider: str | None, url: str) -> Mapping[str, str | int]:
    server = _server(url)
    named = provider and _ALIASES.get(re.sub(r"[^a-z]", "", provider.lower()), provider.lower())
    name = provider_at(str(server.get("server.address", "")), named) or named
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
