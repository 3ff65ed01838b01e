"""The conversation that every framework plays: a question, a tool call, its result, an answer."""

import random
from typing import NamedTuple

from examples.scripted_model import NAME
from examples.scripted_model.script import Call, Reply, Usage

SYSTEM = "You are the support agent of a small shop. Answer briefly."
USAGE = Usage(input=120, output=24)

_WORDS = ("order", "parcel", "delivery", "refund", "address", "tomorrow", "customer", "the", "for", "when")
_random = random.Random(0)
_numbers = iter(range(10**12))


def sentence(words=50):
    """About 350 characters that were never seen before, with a number in them."""
    return f"{' '.join(_random.choices(_WORDS, k=words))} no. {next(_numbers)}."


def history(messages):
    """The earlier turns of a call that sends so many messages, with the system message and the question."""
    return [(("user", "assistant")[place % 2], sentence()) for place in range(messages - 2)]


def reply(to_question):
    """What the model says, in process or as a server: a tool call for the question, and then the answer."""
    if to_question:
        return Reply(calls=[Call("find_order", {"query": sentence(5)}, "call-1")], usage=USAGE, model=NAME)
    return Reply(sentence(), usage=USAGE, model=NAME)


def reply_to_request(body):
    return reply(to_question=body["messages"][-1]["role"] == "user")


class Load(NamedTuple):
    """A kind of run: how many messages a call sends, and which model gets them."""

    messages: int
    unseen: bool = False
    """The whole history is new in each run."""
    served: bool = False
    """The framework's OpenAI model calls a scripted server, in place of the in-process model."""
    streamed: bool = False
    """Only for the plain client."""


LOADS = {
    "2 messages": Load(2),
    "100 messages": Load(100),
    "100 unseen": Load(100, unseen=True),
    "OpenAI client": Load(2, served=True),
    "streamed": Load(2, streamed=True),
}


class Stream:
    """What the in-process models stream: an answer in `chunks` pieces."""

    def __init__(self):
        self.chunks = 0
        self.on_request = self.on_chunk = lambda: None

    def pieces(self):
        self.on_request()
        for _ in range(self.chunks):
            self.on_chunk()
            yield "word "

    def pass_through_openai_sdk(self):
        """Hands each chunk to the place where the real SDK parses it, which is where samespan's tap sits.

        The parsing itself is skipped: it costs far more than what is measured, and would only add noise.
        """
        from openai import OpenAI
        from openai._models import FinalRequestOptions

        client = OpenAI(base_url="http://127.0.0.1:1/v1", api_key="never sent")
        options = FinalRequestOptions(method="post", url="/chat/completions", json_data={"stream": True})
        choice = {"index": 0, "delta": {"content": "word "}, "finish_reason": None}
        chunk = {"id": "r", "object": "chat.completion.chunk", "model": "m", "choices": [choice]}

        def on_request():
            client._build_request(options)
            parse = client._process_response_data
            self.on_chunk = lambda: parse(data=chunk, cast_to=object, response=client)

        self.on_request = on_request


stream = Stream()


async def find_order(query: str) -> str:
    """Give the state of an order."""
    return f"Found: {query}"
