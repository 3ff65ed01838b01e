r"""A LangChain program that knows nothing of tracing. With the extra `auto` installed, this traces it:

    OTEL_TRACES_EXPORTER=samespan_file SAMESPAN_TRACE_DIR=traces \
    OTEL_METRICS_EXPORTER=none OTEL_LOGS_EXPORTER=none \
    opentelemetry-instrument python examples/zero_code.py

The same command traces a program in any other of the frameworks.
"""

import scripted_model
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI


def find_order(order_id: str) -> str:
    """Give the state of an order."""
    return f"Order {order_id} leaves tomorrow."


with scripted_model.serve() as url:
    agent = create_agent(
        ChatOpenAI(model="scripted", base_url=url, api_key="unused"), [find_order], name="support"
    )
    # LangGraph's thread id becomes the conversation id.
    thread = {"configurable": {"thread_id": "conversation-1"}}
    print(agent.invoke({"messages": [("user", "Where is order A-1001?")]}, thread)["messages"][-1].text)
