"""Stands in for the helpers that autogen-core's tests import and its source distribution leaves out.

Each class does only what those tests assert of it.
"""

from dataclasses import dataclass

from autogen_core import (
    BaseAgent,
    Component,
    ComponentBase,
    ComponentModel,
    DefaultTopicId,
    MessageContext,
    RoutedAgent,
    default_subscription,
    message_handler,
)
from pydantic import BaseModel


@dataclass
class MessageType:
    pass


@dataclass
class CascadingMessageType:
    round: int


class NoopAgent(BaseAgent):
    def __init__(self):
        super().__init__("Ignores messages.")

    async def on_message_impl(self, message, ctx):
        return None


class LoopbackAgent(RoutedAgent):
    def __init__(self):
        super().__init__("Counts messages and returns them.")
        self.num_calls = 0

    @message_handler
    async def echo(self, message: MessageType, ctx: MessageContext) -> MessageType:
        self.num_calls += 1
        return message


@default_subscription
class LoopbackAgentWithDefaultSubscription(LoopbackAgent):
    pass


@default_subscription
class CascadingAgent(RoutedAgent):
    def __init__(self, last_round):
        super().__init__("Publishes the next round.")
        self.num_calls, self._last_round = 0, last_round

    @message_handler
    async def pass_on(self, message: CascadingMessageType, ctx: MessageContext) -> None:
        self.num_calls += 1
        if message.round < self._last_round:
            await self.publish_message(CascadingMessageType(message.round + 1), DefaultTopicId())


class Config(BaseModel):
    text: str
    inner: ComponentModel | None = None


class MyInnerComponent(ComponentBase[Config], Component[Config]):
    component_config_schema, component_type = Config, "custom"

    def __init__(self, text):
        self.inner_message = text

    def _to_config(self):
        return Config(text=self.inner_message)

    @classmethod
    def _from_config(cls, config):
        return cls(config.text)


class MyOuterComponent(ComponentBase[Config], Component[Config]):
    component_config_schema, component_type = Config, "custom"

    def __init__(self, text, inner):
        self.outer_message, self.inner_class = text, inner

    def _to_config(self):
        return Config(text=self.outer_message, inner=self.inner_class.dump_component())

    @classmethod
    def _from_config(cls, config):
        return cls(config.text, MyInnerComponent.load_component(config.inner))
