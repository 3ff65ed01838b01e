"""Seeded runs with all that makes counting hard: nesting, repeats, gaps, cycles and older names."""

import random

from tests.analysis.builders import agent, chat, request, run, span, tool, workflow

HOUR_MS = 3_600_000
_MODELS = [
    ("openai", "gpt-4o"),
    ("anthropic", "claude-sonnet-4-5"),
    ("deepseek", "deepseek-chat"),
    ("dashscope", "qwen-plus"),
    (None, "mystery"),
]


def random_requests(seed, count):
    chance = random.Random(seed)
    return [_request(chance, index) for index in range(count)]


def _request(chance, index):
    wild = chance.random() < 0.5
    roots = [_node(chance, 0, chance.randint(50, 900), 0, wild) for _ in range(chance.choice([1, 1, 1, 2]))]
    spans = run(
        *roots,
        at=index * HOUR_MS / 3,
        framework=chance.choice(["agentscope", "langchain", "autogen", "custom", None]),
        session=chance.choice([None, "s1", "s2", "it's \\ 会话 {x:String} $table %s"]),
        attrs={"task": chance.choice([None, "t1", "t2", 3])},
    )
    if wild and chance.random() < 0.2:
        spans.append(chance.choice(spans))
    if chance.random() < 0.1:
        spans[0]["parentSpanId"] = chance.choice(["f" * 16, spans[-1]["spanId"]])
    chance.shuffle(spans)
    scope = chance.choice(["samespan", "openinference.instrumentation.crewai"])
    return request(spans, service=chance.choice(["shop", "mail"]), scope=scope)


def _node(chance, start, end, depth, wild, owner=None):
    kind = chance.choice(
        ["agent", "agent", "workflow", "other", "chat"]
        if depth == 0
        else ["chat", "chat", "tool", "tool", "other", "agent", "embedding"]
    )
    if kind in ("agent", "workflow"):
        owner = chance.choice(["planner", "Écrivain"])
    children = []
    if depth < 3 and (wild or kind in ("agent", "workflow", "other")):
        for _ in range(chance.randint(0, 4 - depth)):
            begin = chance.randint(start, end)
            children.append(_node(chance, begin, chance.randint(begin, end), depth + 1, wild, owner))
    attrs = {"gen_ai.agent.name": None if wild else owner}
    more = {"attrs": attrs, "error": chance.choice([None] * 8 + ["429", "ValueError"])}
    if kind == "other":
        return span("GET /", start, end, *children, **more)
    more["outcome"] = chance.choice([None] * 12 + ["limit", "cancelled", "made up"])
    if kind == "tool":
        result = chance.choice(["Sunny in ZÜRICH", None])
        return tool(chance.choice(["search", "mail"]), start, end, *children, result=result, **more)
    if kind in ("agent", "workflow"):
        attrs["gen_ai.agent.name"] = owner
        attrs["gen_ai.usage.input_tokens"] = chance.choice([None, 77]) if wild else None
        return (agent if kind == "agent" else workflow)(owner, start, end, *children, **more)

    provider, model = chance.choice(_MODELS)
    tokens_in, tokens_out = (
        chance.choice([900, 5000, 250_000, "12", "many", -1, None]),
        chance.choice([40, 40, 40, None]),
    )
    attrs["gen_ai.operation.name"] = "embeddings" if kind == "embedding" else chance.choice(["chat", None])
    attrs["gen_ai.provider.name"] = provider
    attrs[chance.choice(["gen_ai.usage.input_tokens", "llm.token_count.prompt"])] = tokens_in
    attrs[chance.choice(["gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens"])] = tokens_out
    attrs["gen_ai.usage.cache_read.input_tokens"] = chance.choice([None, 800])
    attrs["gen_ai.usage.cache_creation.input_tokens"] = chance.choice([None, 50])
    attrs["samespan.cache.hit"] = chance.choice([None] * 9 + [True])
    return chat(start, end, *children, model=model, tokens=None, **more)
