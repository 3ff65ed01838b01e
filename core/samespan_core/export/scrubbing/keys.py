"""Classifies an attribute by its key."""

import re
from enum import Enum, auto
from functools import lru_cache


class KeyKind(Enum):
    NAME = auto()
    """A name or id of the sort that samespan's own spans carry as it is."""
    LIKELY_NAME = auto()
    """A name by the key's last word, such as `role` in `crew_agent.role`."""
    USAGE = auto()
    """Token counts or costs, which some instrumentors write as JSON text."""
    URL = auto()
    KNOWN_CONTENT = auto()
    """Content by a convention or instrumentor that we know."""
    LIKELY_CONTENT = auto()
    """Content by the key's last word, such as `question` in `app.user_question`."""
    OTHER = auto()


_KNOWN_CONTENT = re.compile(
    r"""
    (?: gen_ai\.(?: (?:in|out)put(?!\.type) | prompt(?!\.name) | completion | content | system_instructions
                  | tool\.(?:call\.arguments|call\.result|definitions|args|json_schema) | task\.(?:in|out)put
                  | retrieval\.(?:query|documents) | memory\.(?:query|records) | evaluation\.explanation
                  | request\.(?:extra_body|extra_query|structured_output_schema) | serialized\.doc )
      # OpenInference
      | (?:in|out)put\.(?:value|documents|images) | retrieval\.documents | embedding\.embeddings
      | llm\.(?: (?:in|out)put_messages | prompts | prompt_template | choices | function_call | tools
               | invocation_parameters | request\.functions )
      | reranker\.(?:query|(?:in|out)put_documents) | tool\.(?:parameters|json_schema|result)
      # OpenLLMetry
      | traceloop\.(?:entity\.(?:in|out)put|prompt\.template(?:_variables)?) | (?:llm|gen_ai)\.headers
      | mcp\.(?:request\.argument|response\.value) | db\.(?:query|search)\.(?:result|embeddings)
      # Langfuse, MLflow, Logfire and Pydantic AI, LangSmith, Google ADK
      | langfuse\.(?:observation|trace)\.(?:(?:in|out)put|status_message|model\.parameters)
      | mlflow\.(?:(?:span|trace)(?:In|Out)puts|chat\.(?:messages|tools)|chunk)
      | logfire\.msg | pydantic_ai\.all_messages | langsmith\.request\.headers
      | gcp\.vertex\.agent\.(?:llm_request|llm_response|tool_call_args|tool_response|data)
      # OpenTelemetry's other conventions
      | url\.(?:query|fragment) | http\.(?:request|response)\.header | rpc\.(?:\w+\.)?re\w+\.metadata
      | db\.(?:statement|query\.text|(?:query|operation)\.parameter|elasticsearch\.path_parts)
      | graphql\.document | (?:exception|error)\.(?:message|stacktrace) | process\.command_(?:args|line)
    ) (?:\.|$)
    """,
    re.VERBOSE,
)
_NAME = re.compile(
    r"""
      samespan\..+ | code\.(?:function|file|namespace).* | (?:error|exception)\.type
    | (?:gen_ai|llm|embedding|agent|tool|tool_call)\.(?:.+[._])?(?:id|name|model|finish_reasons?)
    | (?:gen_ai\.)?(?:agent|tool)\.description | gen_ai\.request\.stop_sequences
    | (?:.+\.)?(?:session|user|enduser|thread)[._]id
    | http\.route | url\.template | user_agent\.original | http\.user_agent | db\.query\.summary
    | (?:server|client|network\.peer)\.address
    """,
    re.VERBOSE,
)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+")
_LIST_INDEX = re.compile(r"\.[0-9]+(?:\.|$)")
_USAGE_WORDS = frozenset(("usage", "cost", "tokens"))
_NAME_WORDS = frozenset(
    ("name", "type", "kind", "role", "node", "system", "provider", "model", "version", "tenant")
)
_URL_WORDS = frozenset(("url", "uri", "href", "link", "target", "path", "endpoint", "referer", "referrer"))
_CONTENT_WORD = re.compile(
    "answer|arg|argument|backstory|body|chunk|command|comment|completion|content|context|cookie|data"
    "|description|doc|document|embedding|error|event|exception|explanation|feedback|filter|goal|header|history"
    "|input|instruction|kwarg|memory|message|metadata|msg|output|param|parameter|payload|preview|prompt"
    "|query|queries|question|reasoning|reply|request|response|result|return|sql|stacktrace|statement"
    "|summary|text|thinking|thought|traceback|transcript|value|variable|vector|where"
)


@lru_cache(maxsize=4096)
def kind_of(key: str) -> KeyKind:
    if _KNOWN_CONTENT.match(key):
        return KeyKind.KNOWN_CONTENT
    if _NAME.fullmatch(key):
        return KeyKind.NAME
    words = [word.lower() for word in _WORD.findall(key)] or [""]
    if "token_count" in key or not _USAGE_WORDS.isdisjoint(words):
        return KeyKind.USAGE
    if words[-1] in _URL_WORDS or words[0] == "url":
        return KeyKind.URL
    if _CONTENT_WORD.fullmatch(words[-1].removesuffix("s")) or _CONTENT_WORD.fullmatch(words[-1]):
        return KeyKind.LIKELY_CONTENT
    # Instrumentors flatten lists of messages and documents into numbered keys.
    if _LIST_INDEX.search(key):
        return KeyKind.LIKELY_CONTENT
    return KeyKind.LIKELY_NAME if words[-1] in _NAME_WORDS else KeyKind.OTHER
