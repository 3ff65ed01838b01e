"""AgentScope as the core sees it."""

from samespan_core.base.framework import Framework, installed_version

_BATCH_FAILED = "One or more tool calls raised an exception"


def _unwrap(error: BaseException) -> BaseException | None:
    if isinstance(error, ExceptionGroup) and error.message == _BATCH_FAILED:
        first: BaseException = error.exceptions[0]
        return first
    return None


AGENTSCOPE = Framework("agentscope", installed_version("agentscope"), _unwrap)
