"""A Pydantic AI program that knows nothing of tracing. Start it as zero_code.py is started."""

import scripted_model
from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider


def find_order(order_id: str) -> str:
    """Give the state of an order."""
    return f"Order {order_id} leaves tomorrow."


with scripted_model.serve() as url:
    model = OpenAIChatModel("scripted", provider=OpenAIProvider(base_url=url, api_key="unused"))
    print(Agent(model, name="support", tools=[find_order]).run_sync("Where is order A-1001?").output)
