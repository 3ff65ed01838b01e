"""The loop of `custom`, with nothing of samespan round its calls to the OpenAI SDK."""

import contextlib
from types import SimpleNamespace

from . import custom


def __getattr__(name):
    return getattr(custom, name)


def model(*args, **kwargs):
    chat_model = custom.model(*args, **kwargs)
    chat_model.model_call = lambda *_, **__: contextlib.nullcontext(SimpleNamespace(record=dict))
    return chat_model
