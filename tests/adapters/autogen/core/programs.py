"""Small agents and a model client written on autogen-core alone."""

import asyncio
from dataclasses import dataclass

from autogen_core import (
    AgentId,
    DefaultTopicId,
    MessageContext,
    RoutedAgent,
    SingleThreadedAgentRuntime,
    TypeSubscription,
    message_handler,
)
from autogen_core.models import ChatCompletionClient, CreateResult, RequestUsage, UserMessage

CLERK = AgentId("clerk", "default")


@dataclass
class Note:
    content: str


@dataclass
class Baton:
    laps_left: int


class Echo(ChatCompletionClient):
    """Says what it is told, and uses one input token for each character."""

    model = "echo"
    capabilities = model_info = None
    close = actual_usage = total_usage = count_tokens = remaining_tokens = None

    async def create(self, messages, **options):
        await asyncio.sleep(0)
        text = messages[-1].content
        usage = RequestUsage(prompt_tokens=len(text), completion_tokens=1)
        return CreateResult(content=text, finish_reason="stop", usage=usage, cached=False)

    async def create_stream(self, messages, **options):
        result = await self.create(messages)
        yield result.content
        yield result


class Clerk(RoutedAgent):
    def __init__(self):
        super().__init__("Answers notes.")

    @message_handler
    async def answer(self, message: Note, ctx: MessageContext) -> Note:
        if not message.content:
            raise LookupError("an empty note")
        result = await Echo().create([UserMessage(content=message.content, source="user")])
        return Note(result.content)


class Runner(RoutedAgent):
    """Passes the baton to the other runners on the default topic."""

    def __init__(self, finished=None):
        super().__init__("")
        self.finished = finished

    @message_handler
    async def run_lap(self, message: Baton, ctx: MessageContext) -> None:
        if message.laps_left:
            await self.publish_message(Baton(message.laps_left - 1), DefaultTopicId())
        elif self.finished:
            self.finished.set()


async def enrol(runtime, kind, name, *arguments, topic="default"):
    await kind.register(runtime, name, lambda: kind(*arguments))
    await runtime.add_subscription(TypeSubscription(topic, name))


async def started(*handlers):
    runtime = SingleThreadedAgentRuntime(intervention_handlers=list(handlers))
    await enrol(runtime, Clerk, "clerk", topic="notes")
    runtime.start()
    return runtime


def text_of(messages):
    return [part["content"] for message in messages for part in message["parts"]]
