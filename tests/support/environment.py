"""The environment that tests, and the processes that they start, run in."""

import os
import sys

_CLEARED = ("OTEL_", "SAMESPAN_", "OPENAI_", "ANTHROPIC_", "AZURE_OPENAI_", "LANGSMITH_", "LANGCHAIN_")
_CLEARED += ("AWS_", "GOOGLE_", "GEMINI_")
_SWITCHES = {
    "ANONYMIZED_TELEMETRY": "False",
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    "DO_NOT_TRACK": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "LANGSMITH_TRACING": "false",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "MEM0_TELEMETRY": "False",
    "PYDANTIC_AI_NO_BANNER": "1",
    "PYDANTIC_AI_NO_VERSION_CHECK": "1",
}


def isolate():
    """Drop the developer's own settings and keys, and switch off other packages' telemetry."""
    for name in [name for name in os.environ if name.startswith(_CLEARED) and "_TEST_" not in name]:
        del os.environ[name]
    os.environ.update(_SWITCHES)
    for name in ("NO_PROXY", "no_proxy"):
        os.environ[name] = ",".join(filter(None, [os.environ.get(name), "127.0.0.1", "localhost"]))


def reset_samespan():
    """Take samespan's hooks off and forget its settings, if it is loaded."""
    if uninstrument := getattr(sys.modules.get("samespan"), "uninstrument", None):
        uninstrument()
    if reset := getattr(sys.modules.get("samespan_core.config.settings"), "reset", None):
        reset()
