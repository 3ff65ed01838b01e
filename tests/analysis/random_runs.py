"""Seeded runs with all that makes counting hard: nesting, repeats, gaps, cycles and older names."""

import random

from tests.analysis.builders import T0, agent, chat, request, run, score, span, tool, workflow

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


def random_scores(seed, requests):
    """Log records on spans, on whole traces and on neither, some of them given twice or changed later."""
    chance, records = random.Random(seed), []
    for one in requests:
        spans = one["resourceSpans"][0]["scopeSpans"][0]["spans"]
        at = (max(int(own["endTimeUnixNano"]) for own in spans) - T0) // 10**6
        for _ in range(chance.choice([0, 1, 2, 5])):
            value = chance.choice([0.0, 1.0, 0.25, 3, "good", "bad"])
            of = chance.choice([None, 0, chance.randrange(len(spans))])
            when = at + chance.choice([-2000, -100, 0, 5000])
            record = score(
                spans, chance.choice(["correct", "tone"]), value, at=when, of=of, explanation="Why"
            )
            record |= chance.choice([{}] * 8 + [{"spanId": "e" * 16}, {"traceId": "d" * 32}])
            records += [record] * chance.choice([1, 1, 2])
    return records


def _request(chance, index):
    wild = chance.random() < 0.5
    roots = [_node(chance, 0, chance.randint(50, 900), 0, wild) for _ in range(chance.choice([1, 1, 1, 2]))]
    spans = run(
        *roots,
        at=index * HOUR_MS / 3,
        framework=chance.choice(["agentscope", "langchain", "autogen", "custom", None]),
        session=chance.choice([None, "s1", "s2", "it's \\ 会话 {x:String} $table %s"]),
        attrs={
            "user.id": [None, "ann", "bo"][index % 3],
            "task": chance.choice([None, "t1", "t2", 3]),
            "samespan.sampling.chance": chance.choice([None] * 4 + [0.1, 0.3]),
            "samespan.sampling.rate": chance.choice([None] * 4 + [0.0, 0.1]),
        },
    )
    if wild and chance.random() < 0.2:
        spans.append(chance.choice(spans))
    if chance.random() < 0.1:
        spans[0]["parentSpanId"] = chance.choice(["f" * 16, spans[-1]["spanId"]])
    elif len(spans) > 1 and chance.random() < 0.1:
        del spans[0]  # not ended yet
    if chance.random() < 0.05:
        chance.choice(spans)["startTimeUnixNano"] = "0"
    for one in spans:
        one["kind"] = 2 if chance.random() < (0.4 if one["name"] == "GET /" else 0.02) else 1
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
            latest = end + 40 * (chance.random() < 0.1)
            begin = chance.randint(start, latest)
            children.append(_node(chance, begin, chance.randint(begin, latest), depth + 1, wild, owner))
    attrs = {"gen_ai.agent.name": None if wild else owner}
    more = {"attrs": attrs, "error": chance.choice([None] * 8 + ["429", "ValueError"])}
    if kind == "other":
        attrs["route"] = chance.choice([None, "/a", "/b"])
        return span("GET /", start, end, *children, **more)
    more["outcome"] = chance.choice([None] * 12 + ["limit", "cancelled", "made up"])
    if kind == "tool":
        result = chance.choice(["Sunny in ZÜRICH", None])
        return tool(chance.choice(["search", "mail"]), start, end, *children, result=result, **more)
    if kind in ("agent", "workflow"):
        attrs["gen_ai.agent.name"] = owner
        attrs["samespan.nested"] = chance.choice([True, None]) if depth else None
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
    attrs["gen_ai.response.time_to_first_chunk"] = chance.choice([None, 0.002, 0.03])
    attrs["samespan.cache.hit"] = chance.choice([None] * 9 + [True])
    return chat(start, end, *children, model=model, tokens=None, **more)
