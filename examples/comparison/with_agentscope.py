"""The support agent in AgentScope."""

from agentscope.agent import Agent, InjectionConfig, ReActConfig
from agentscope.credential import OpenAICredential
from agentscope.message import UserMsg
from agentscope.model import OpenAIChatModel
from agentscope.permission import PermissionBehavior, PermissionDecision
from agentscope.tool import FunctionTool, Toolkit

from . import shop


def build(endpoint, prompt):
    login = OpenAICredential(api_key=endpoint.key, base_url=endpoint.url)
    model = OpenAIChatModel(login, endpoint.model, OpenAIChatModel.Parameters(**shop.SETTINGS), stream=False)
    allowed = PermissionDecision(behavior=PermissionBehavior.ALLOW, message="It only reads.")
    tools = [FunctionTool(tool, permission=allowed) for tool in shop.TOOLS]

    async def answer(question):
        # An agent holds its conversation, so each question gets a new one.
        agent = Agent(
            "support",
            prompt,
            model,
            Toolkit(tools),
            react_config=ReActConfig(max_iters=shop.MOST_STEPS),
            # By default the prompt also gets the time of day, and the spans would show it.
            injection_config=InjectionConfig(inject_runtime_state=False),
        )
        reply = await agent.reply(UserMsg("user", question))
        return reply.get_text_content()

    return answer
