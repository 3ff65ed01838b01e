"""The `litellm` package. Its functions are hooked, since its callbacks run later and elsewhere."""

from collections.abc import Callable
from typing import Any

from opentelemetry.context import Context, create_key

from samespan.providers import tap
from samespan.providers.clients import litellm_replies
from samespan.providers.clients.litellm_requests import Request
from samespan.providers.clients.litellm_streams import FollowsStream
from samespan.providers.plain import PlainCall, needs_span
from samespan_core.context.current import CURRENT, capture
from samespan_core.hooks import Call, Hook, Observer
from samespan_core.hooks.readers import with_context
from samespan_core.hooks.threads import carried_into_threads
from samespan_core.operations import ModelCall
from samespan_core.operations.client import ClientCall

_ATTEMPTS = create_key("samespan.litellm_attempts")
_FUNCTIONS = "completion|acompletion|text_completion|atext_completion|embedding|aembedding|aresponses"
# The versions from which a missing target is worth a warning.
_ENTRIES = {
    f"litellm:{_FUNCTIONS}|responses": "litellm>=1.100",
    "litellm.anthropic_interface.messages:create|acreate": "litellm>=1.100",
    # Also reached through names that were bound before instrumenting, as the router's are.
    "litellm.rust_bridge.dispatch:PublicDispatch.run|arun": "litellm>=1.115",
}


class _Attempts(Observer):
    """A call to a router. The span of a failed attempt stays open, for a retry to go on with."""

    failed: "tuple[_PlainCall, BaseException] | None" = None

    def on_start(self) -> None:
        self.context = Context({**CURRENT.get(), _ATTEMPTS: self})

    def retried(self, target: object) -> ClientCall | None:
        """The failed attempt's call, if the next one has the same target. Otherwise that call ends."""
        if self.failed is not None and self.failed[0].target == target:
            (attempt, _), self.failed = self.failed, None
            return None if attempt.operation.ended else attempt.operation
        self.on_end()
        return None

    def on_end(self) -> None:
        failed, self.failed = self.failed, None
        if failed is not None:
            failed[0].finish("on_error", failed[1])


class _PlainCall(FollowsStream, PlainCall):
    """A call for one model at one address."""

    _attempts: _Attempts | None = None

    def start(self, call: Call) -> ClientCall | None:
        request: Any = Request.of(call)
        attempts: Any = CURRENT.get().get(_ATTEMPTS)
        (model, provider), url = request.target(), request.url
        self.target = request.api, model, provider, url
        if attempts is not None and not attempts.finished:
            self._attempts = attempts
            if (retried := attempts.retried(self.target)) is not None:
                return retried  # type: ignore[no-any-return]
        return self.open(request.api.operation, model, provider, url, request.arguments.get("stream") is True)

    def on_start(self) -> None:
        """The request as the program made it. If the one that is sent can be read, that replaces it."""
        if isinstance(self.operation, ModelCall) and (request := Request.of(self.call)):
            self.operation.request_sent(request.arguments)
            tap.record_input(self.operation, request.api.format, request.arguments)

    def finish(self, ending: str | None = None, *values: Any) -> None:
        attempts, self._attempts = self._attempts, None
        may_be_retried = ending == "on_error" and isinstance(values[0], Exception)
        if may_be_retried and attempts is not None and not attempts.finished and attempts.failed is None:
            attempts.failed = self, values[0]
        else:
            super().finish(ending, *values)


def _needs_span(call: Call) -> bool:
    request = Request.of(call)
    return request is not None and needs_span(request.api.operation) and not request.tries_several_models


def _on_entry(reader: Callable[[Call], Observer | None], **options: Any) -> list[Hook]:
    return [Hook(target, reader, needs=needs, **options) for target, needs in _ENTRIES.items()]


TAP_HOOKS = _on_entry(
    litellm_replies.read_call, when=litellm_replies.needs_reading, inner=litellm_replies.HOOKS
)
PLAIN_HOOKS = [
    *_on_entry(_PlainCall, when=_needs_span),
    Hook(
        f"litellm.router_rust.core:RustCore.{_FUNCTIONS}|aanthropic_messages|anthropic_messages",
        _Attempts,
        needs="litellm>=1.115",
    ),
    # These hand their calls to a thread pool, where they would have no parent, session or `usage()`.
    Hook(
        "litellm:batch_completion|batch_completion_models|batch_completion_models_all_responses",
        lambda call: with_context(call, carried_into_threads(capture())),
        needs="litellm>=1.100",
    ),
]
