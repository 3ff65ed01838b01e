"""The hosts of model providers. Most speak OpenAI's protocol, so the host knows better than a client does."""

import re

# Gateways, and platforms where customers run servers of their own, are left out: their hosts tell nothing.
_DOMAINS = {
    domain: name
    for name, domains in {
        "anthropic": "anthropic.com claude.googleapis.com",
        "arcee": "api.arcee.ai",
        "avian": "api.avian.io",
        "azure.ai.inference": "services.ai.azure.com",
        "azure.ai.openai": "cognitiveservices.azure.com openai.azure.com",
        "baseten": "inference.baseten.co",
        "cerebras": "api.cerebras.ai",
        "cloudflare": "api.cloudflare.com",
        "cohere": "cohere.ai cohere.com",
        "cursor": "api.cursor.com",
        "dashscope": "dashscope-intl.aliyuncs.com dashscope-us.aliyuncs.com dashscope.aliyuncs.com",
        "databricks": "azuredatabricks.net cloud.databricks.com gcp.databricks.com",
        "deepseek": "deepseek.com",
        "doubleword": "api.doubleword.ai",
        "elevenlabs": "elevenlabs.io",
        "fireworks": "api.fireworks.ai",
        "gcp.gemini": "generativelanguage.googleapis.com",
        "gcp.vertex_ai": "aiplatform.googleapis.com",
        "github-copilot": "githubcopilot.com",
        "groq": "groq.com",
        "huggingface": "router.huggingface.co",
        "meta": "api.meta.ai",
        "minimax": "minimax.io minimaxi.com",
        "mistral": "mistral.ai",
        "moonshot_ai": "moonshot.ai moonshot.cn",
        "novita": "api.novita.ai",
        "openai": "openai.com",
        "openrouter": "openrouter.ai",
        "ovhcloud": "endpoints.kepler.ai.cloud.ovh.net",
        "perplexity": "perplexity.ai",
        "quicksilverpro": "api.quicksilverpro.io",
        "together": "api.together.ai api.together.xyz",
        "typesafe": "api.typesafe.ai",
        "volcengine": "volces.com",
        "voyageai": "api.voyageai.com",
        "x_ai": "x.ai",
        "zai": "api.z.ai",
        "zhipuai": "open.bigmodel.cn",
    }.items()
    for domain in domains.split()
}
_BEDROCK = re.compile(r"\.bedrock-runtime(-fips)?\.[a-z0-9-]+(\.vpce)?\.amazonaws\.com$")


def provider_at(host: str, named: str | None = None) -> str | None:
    """The provider that owns `host`, if it is known. `named` is the client's name for the provider."""
    # Vertex joins a region to its name with a hyphen.
    host = f".{host.lower()}".replace("-aiplatform.", ".aiplatform.")
    if _BEDROCK.search(host):
        return "aws.bedrock"
    owner = next((name for domain, name in _DOMAINS.items() if host.endswith(f".{domain}")), None)
    # A Foundry resource serves both of Azure's APIs.
    is_foundry = host.endswith((".services.ai.azure.com", ".cognitiveservices.azure.com"))
    return named if is_foundry and named and named.startswith("azure.ai.") else owner
