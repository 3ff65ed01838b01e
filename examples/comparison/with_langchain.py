"""The support agent in LangChain."""

from langchain.agents import create_agent
from langchain.agents.middleware import ModelCallLimitMiddleware, wrap_tool_call
from langchain.messages import ToolMessage
from langchain_openai import ChatOpenAI

from . import shop


@wrap_tool_call
async def tell_model_of_failures(request, handler):
    """The other frameworks do this by default."""
    try:
        return await handler(request)
    except LookupError as failure:
        return ToolMessage(str(failure), tool_call_id=request.tool_call["id"], status="error")


def build(endpoint, prompt):
    model = ChatOpenAI(model=endpoint.model, base_url=endpoint.url, api_key=endpoint.key, **shop.SETTINGS)
    agent = create_agent(
        model,
        shop.TOOLS,
        name="support",
        system_prompt=prompt,
        middleware=[tell_model_of_failures, ModelCallLimitMiddleware(run_limit=shop.MOST_STEPS)],
    )

    async def answer(question):
        state = await agent.ainvoke({"messages": [("user", question)]})
        return state["messages"][-1].text

    return answer
