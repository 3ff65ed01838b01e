"""Runs the comparison's agent in three frameworks, with no word of tracing but the session's id."""

import asyncio

import scripted_model
from comparison import shop, with_agentscope, with_autogen, with_langchain

import samespan

with scripted_model.serve() as url:
    for name, agent in {
        "agentscope": with_agentscope,
        "langchain": with_langchain,
        "autogen": with_autogen,
    }.items():
        with samespan.session(f"with-{name}"):
            asyncio.run(
                agent.build(shop.Endpoint(url, scripted_model.NAME, "unused"), shop.PROMPTS["thorough"])(
                    "Where is order A-1001?"
                )
            )
