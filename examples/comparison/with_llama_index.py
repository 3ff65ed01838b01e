"""The support agent in LlamaIndex."""

import warnings

from llama_index.core.agent.workflow import FunctionAgent
from llama_index.core.tools import FunctionTool
from llama_index.llms.openai_like import OpenAILike

from . import shop

# LlamaIndex looks through all of an agent's attributes for steps, the deprecated ones too.
warnings.filterwarnings("ignore", category=DeprecationWarning, module="inspect")


def build(endpoint, prompt):
    model = OpenAILike(
        model=endpoint.model,
        api_base=endpoint.url,
        api_key=endpoint.key,
        is_chat_model=True,
        is_function_calling_model=True,
        # With the default of 3,900 tokens, its memory would cut a long conversation.
        context_window=128_000,
        temperature=shop.SETTINGS["temperature"],
        # The other frameworks send the limit under this name, and some servers obey only one of the two.
        additional_kwargs={"max_completion_tokens": shop.SETTINGS["max_tokens"]},
    )
    # By default a tool's description would start with its signature.
    tools = [FunctionTool.from_defaults(tool, description=tool.__doc__) for tool in shop.TOOLS]
    agent = FunctionAgent(name="support", llm=model, tools=tools, system_prompt=prompt, streaming=False)

    async def answer(question):
        # It counts the call that finds the limit reached as one more.
        return str(await agent.run(question, max_iterations=shop.MOST_STEPS + 1))

    return answer
