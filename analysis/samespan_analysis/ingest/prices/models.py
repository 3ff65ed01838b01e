"""What a model's name tells of who can serve it. genai-prices does not record this."""

import re

_OPEN_WEIGHTS = re.compile(
    r"gpt-oss|llama|qwen|qwq|gemma|deepseek-(?!chat|reasoner)|kimi|glm|phi-?\d|mixtral|nemotron|granite|olmo"
    r"|\.gguf|(?<![a-z0-9])\d+b(?![a-z0-9])"
)
_PROPRIETARY = re.compile(
    r"claude|gemini|grok|gpt-(?!oss)|^o\d|codex|computer-use|davinci|babbage|text-embedding|amazon\."
    r"|^sonar|^voyage|^embed-|^moonshot-v1|^deepseek-(chat|reasoner)$|^mistral-(medium|embed)|^codestral-embed"
)


def is_proprietary(model: str) -> bool:
    """Whether only its vendor serves it, so that any server in between must be passing the call on."""
    return bool(_PROPRIETARY.search(model.lower()))


def has_open_weights(model: str) -> bool:
    """Whether anyone can serve it. For many names, such as a deployment's, neither this nor that is known."""
    return bool(_OPEN_WEIGHTS.search(model.lower())) and "gemini" not in model.lower()
