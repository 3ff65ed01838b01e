"""Identical OpenTelemetry GenAI spans from seven agent frameworks and from plain model clients.

The names in `__all__`, those of `samespan.kit` and `samespan.testing`, the instrumentors and
`samespan.agentscope.TracingMiddleware` are public. All else is internal, `samespan_core` included.
"""

from typing import TYPE_CHECKING

from samespan import testing
from samespan._switches import (
    instrument,
    instrument_agent_framework,
    instrument_agentscope,
    instrument_autogen,
    instrument_langchain,
    instrument_llama_index,
    instrument_model_clients,
    instrument_openai_agents,
    instrument_pydantic_ai,
    uninstrument,
)
from samespan.custom.decorators import agent, tool, workflow
from samespan.custom.links import link
from samespan.custom.model_calls import model_call
from samespan.evaluation.results import Evaluation, Try
from samespan.evaluation.running import aevaluate, evaluate
from samespan.evaluation.scores import score
from samespan_core.config.settings import configure
from samespan_core.content.redaction import Redactor
from samespan_core.context.counts import Usage
from samespan_core.context.middleware import SessionMiddleware
from samespan_core.context.session import session
from samespan_core.context.usage import usage
from samespan_core.export import record
from samespan_core.export.sampling import SamplingProcessor

if TYPE_CHECKING:
    from samespan_analysis.library.load import load
else:

    def __getattr__(name: str) -> object:
        """`load` is imported on first use: a traced program needs none of the analysis package."""
        if name != "load":
            raise AttributeError(f"module 'samespan' has no attribute {name!r}")
        from samespan_analysis.library.load import load

        return load

    def __dir__() -> list[str]:
        return [*globals(), "load"]


__all__ = [
    "Evaluation",
    "Redactor",
    "SamplingProcessor",
    "SessionMiddleware",
    "Try",
    "Usage",
    "aevaluate",
    "agent",
    "configure",
    "evaluate",
    "instrument",
    "instrument_agent_framework",
    "instrument_agentscope",
    "instrument_autogen",
    "instrument_langchain",
    "instrument_llama_index",
    "instrument_model_clients",
    "instrument_openai_agents",
    "instrument_pydantic_ai",
    "link",
    "load",
    "model_call",
    "record",
    "score",
    "session",
    "testing",
    "tool",
    "uninstrument",
    "usage",
    "workflow",
]
