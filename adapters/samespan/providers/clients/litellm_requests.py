"""What a call to one of LiteLLM's functions asks for, and of whom."""

import re
import sys
from collections.abc import Mapping
from typing import Any, NamedTuple

from samespan.providers.formats import anthropic, openai, openai_responses
from samespan.providers.formats.reply import Format, Json
from samespan.providers.plain import CHAT, EMBEDDINGS, TEXT_COMPLETION
from samespan_core.hooks import Call


class Api(NamedTuple):
    """One of the shapes in which LiteLLM takes a request and gives the reply, whoever answers."""

    operation: str
    format: Format
    positional: tuple[str, ...]


COMPLETION = Api(CHAT, openai.FORMAT, ("model", "messages"))
MESSAGES = Api(CHAT, anthropic.FORMAT, ("max_tokens", "messages", "model"))
# By the name of a function, or of a dispatcher's route.
_APIS = {
    name: api
    for api, names in (
        (COMPLETION, "completion acompletion chat_completions"),
        (MESSAGES, "create acreate messages"),
        (Api(TEXT_COMPLETION, openai.FORMAT, ("prompt", "model")), "text_completion"),
        (Api(TEXT_COMPLETION, openai.FORMAT, ("model",)), "atext_completion"),
        (Api(CHAT, openai_responses.FORMAT, ("input", "model")), "responses aresponses"),
        (Api(EMBEDDINGS, openai.FORMAT, ("model", "input")), "embedding aembedding embeddings"),
    )
    for name in names.split()
}
# LiteLLM has a name for each API of a provider, and lets a model's name choose among them.
_API_IN_PROVIDER = re.compile(r"^(text-completion-|custom_|aiohttp_)|_(chat|text|beta|like)$")
_API_IN_MODEL = re.compile(r"^(responses|chat_completions|converse|converse_like|invoke)/")


class Request(NamedTuple):
    api: Api
    arguments: Json

    @classmethod
    def of(cls, call: Call) -> "Request | None":
        """None for a dispatcher that serves no model call."""
        if call.instance is None:
            name, args, kwargs = call.site.method, call.args, call.kwargs
        else:
            name, args, kwargs = call.instance.route.value, call["args"], call["kwargs"]
        api = _APIS.get(name)
        return None if api is None else cls(api, dict(zip(api.positional, args, strict=False), **kwargs))

    @property
    def tries_several_models(self) -> bool:
        """Then LiteLLM calls itself again for each."""
        given = self.arguments.get
        return self.api is COMPLETION and bool(given("fallbacks") or given("model_list"))

    @property
    def url(self) -> Any:
        return self.arguments.get("api_base") or self.arguments.get("base_url")

    def target(self) -> tuple[str | None, str | None]:
        """The model and the provider, by the arguments. LiteLLM's own look-up may print or log in."""
        model, provider = self.arguments.get("model"), self.arguments.get("custom_llm_provider")
        if not isinstance(model, str):
            return None, None
        prefix, _, rest = model.partition("/")
        known = getattr(sys.modules["litellm"], "provider_list", ()) if not provider else (provider,)
        if rest and prefix in known:
            model, provider = rest, prefix
        return plain_names(model, provider) if isinstance(provider, str) and provider else (model, None)


def plain_names(model: str, provider: str) -> tuple[str, str]:
    """The model and the provider, without LiteLLM's words for the API between them."""
    return _API_IN_MODEL.sub("", model), _API_IN_PROVIDER.sub("", provider)


def as_json(value: Any) -> Json:
    """One of LiteLLM's replies or chunks, which are mappings or pydantic models."""
    if isinstance(value, Mapping):
        return dict(value)
    return value.model_dump(warnings=False) if hasattr(value, "model_dump") else {}
