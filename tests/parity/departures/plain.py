"""The scenarios that the loop of `custom` cannot play with nothing of samespan round its model calls."""

from . import custom

LACKS = custom.LACKS | {
    **dict.fromkeys(("dashscope_*", "deepseek_*"), "a way to name the provider behind a local address"),
    "beside_the_official_openai_instrumentation": "a span of its own there: the other one stands",
}
