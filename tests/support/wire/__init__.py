"""The providers' wire formats, one module each. OpenAI's Chat Completions comes with the server."""

from examples.scripted_model.openai_chat import OpenAIChat

from .anthropic import Anthropic
from .bedrock import Converse, InvokeAnthropic
from .dashscope import DashScopeEmbeddings
from .deepseek import DeepSeek
from .gemini import Gemini, GeminiEmbeddings
from .gemini_interactions import Interactions
from .ollama import Ollama, OllamaEmbeddings, OllamaModelInfo
from .openai_embeddings import OpenAIEmbeddings
from .openai_responses import OpenAIResponses
from .openai_text import OpenAIText

# The first match wins. Azure and DashScope's compatible mode speak OpenAI's formats under other prefixes.
PROTOCOLS = (
    DeepSeek(),
    OpenAIChat(),
    OpenAIText(),
    OpenAIResponses(),
    OpenAIEmbeddings(),
    Anthropic(),
    DashScopeEmbeddings(),
    Ollama(),
    OllamaEmbeddings(),
    OllamaModelInfo(),
    Gemini(),
    GeminiEmbeddings(),
    Interactions(),
    Converse(),
    InvokeAnthropic(),
)
