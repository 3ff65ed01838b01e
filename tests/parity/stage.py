"""What a scenario plays with: one column's driver, the model server and the application's own tracer."""

import contextlib

import samespan

from .drivers import FRAMEWORKS
from .expected import said

SYSTEM = said("answer briefly")
_BASE_URLS = {
    "openai": "url",
    "responses": "url",
    "deepseek": "deepseek_url",
    "dashscope": "dashscope_url",
}


class Stage:
    """Has every function of the driver, and builds scripted models and agents."""

    def __init__(self, column, driver, server, telemetry, traced):
        self.column, self.driver, self.server, self.telemetry = column, driver, server, telemetry
        self.traced = traced
        self.span = telemetry.tracer.start_as_current_span

    def __getattr__(self, name):
        return getattr(self.driver, name)

    def instrument(self):
        if self.traced and self.column in FRAMEWORKS:
            getattr(samespan, f"instrument_{self.column}")()
        if self.traced and self.column != "custom":
            samespan.instrument_model_clients()

    def uninstrument(self):
        if self.traced:
            samespan.uninstrument()

    def session(self, *args, **kwargs):
        return samespan.session(*args, **kwargs) if self.traced else contextlib.nullcontext()

    def model(self, *replies, name="m", provider="openai", url=None, by_turn=False, **options):
        self.server.script(name, *replies, by_turn=by_turn)
        url = url or getattr(self.server, _BASE_URLS.get(provider, "origin"))
        return self.driver.model(url, name, provider=provider, **options)

    def agent(self, *replies, name="guide", model=None, stream=False, **options):
        """An agent on the given model, or on the model `m` scripted with these replies."""
        model = model or self.model(*replies, stream=stream)
        return self.driver.agent(name, model, **{"system": SYSTEM, **options})

    async def words(self, agent, text):
        """The text chunks of a streamed turn."""
        return [word async for item in self.stream(agent, text) if (word := self.text_of(item))]

    async def leave_at_first_word(self, agent, text):
        async with contextlib.aclosing(self.stream(agent, text)) as items:
            async for item in items:
                if self.text_of(item):
                    break
