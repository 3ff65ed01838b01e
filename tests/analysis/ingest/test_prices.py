import re
from datetime import UTC, datetime

import pytest
from genai_prices import Usage, calc_price
from genai_prices.data_snapshot import get_snapshot

from samespan_analysis.base.errors import UserError
from samespan_analysis.ingest.prices.pricing import Prices
from samespan_analysis.ingest.prices.rates import PriceKey
from samespan_analysis.model.spans import Span
from samespan_core.base.hosts import provider_at
from tests.analysis import priced_calls
from tests.analysis.builders import chat, run, write

OWN = """
["qwen-*"]
input = 1
output = 2

[[qwen-plus]]
input = 10
output = 20
cache_read = 2

[[qwen-plus]]
above = 1000
input = 30
output = 60

[[qwen-plus]]
since = 2026-07-01
input = 5
output = 5

[gpt-4o]
provider = "azure.ai.openai"
input = 0
output = 0
"""


def cost(prices, provider, model, tokens, when="2026-06-01T12:00", **more):
    start = int(datetime.fromisoformat(when).replace(tzinfo=UTC).timestamp()) * 10**9
    counts = dict(
        zip(
            ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens"), tokens, strict=False
        )
    )
    return prices.cost(
        Span("t", "s", None, "chat", start, start, provider=provider, model=model, **counts, **more)
    )


def test_every_published_model_costs_what_genai_prices_says():
    prices, checked = Prices(None), 0
    for provider in get_snapshot().providers:
        for model in provider.models:
            for tokens, when in (
                ((1000, 100, 600, 50), "2025-03-01T16:29"),
                ((300_000, 9, 0, 0), "2026-12-01T03:59"),
            ):
                ours = cost(prices, provider.id, model.id, tokens, when)
                if ours is not None:
                    usage = Usage(
                        input_tokens=tokens[0],
                        output_tokens=tokens[1],
                        cache_read_tokens=tokens[2],
                        cache_write_tokens=tokens[3],
                    )
                    moment = datetime.fromisoformat(when).replace(tzinfo=UTC)
                    theirs = calc_price(
                        usage, model.id, provider_id=provider.id, genai_request_timestamp=moment
                    )
                    assert ours == pytest.approx(float(theirs.total_price)), (provider.id, model.id)
                    checked += 1
    assert checked > 2000


def test_hosts_tiers_and_lifetimes_set_the_price(tmp_path, samespan):
    traces = write(tmp_path / "t.jsonl", *priced_calls.runs())
    (tmp_path / "p.toml").write_text(priced_calls.PRICES)
    for _ in ("looked up", "saved"):
        found = samespan("summary", traces, "--prices", tmp_path / "p.toml", "--top", 99, "--json").json
        assert {row["name"]: row["cost"] for row in found["sessions"]} == pytest.approx(priced_calls.COSTS)


# For the providers whose pattern is no plain URL.
URLS = {
    "anthropic": "api.anthropic.com/",
    "aws": "bedrock-runtime.eu-west-1.amazonaws.com/",
    "azure": "mine.cognitiveservices.azure.com/",
    "cloudflare": "api.cloudflare.com/client/v4/accounts/1/ai/",
    "cohere": "api.cohere.com/",
    "databricks": "mine.cloud.databricks.com/serving-endpoints/",
    "elevenlabs": "api.elevenlabs.io/",
    "google": "us-east5-aiplatform.googleapis.com/",
    "minimax": "api.minimax.io/",
    "moonshotai": "api.moonshot.cn/",
    "openrouter": "openrouter.ai/",
}


def test_spans_know_the_host_of_every_provider_in_genai_prices():
    prices, moment = Prices(None), "2026-12-01T12:00"
    for provider in get_snapshot().providers:
        # Modal's hosts are also its customers' own servers. The others share a host, and differ by path.
        if provider.id.startswith(("modal", "huggingface_", "openai-")):
            continue
        plain = provider.api_pattern.removeprefix("https://").removesuffix("(?:/|$)").replace("\\", "")
        url = URLS.get(provider.id, plain)
        host = url.partition("/")[0]
        assert re.match(provider.api_pattern, f"https://{url}"), provider.id
        assert provider_at(host), provider.id
        for model in provider.models:
            listed = cost(prices, provider.id, model.id, (1000, 100), moment)
            assert cost(prices, "openai", model.id, (1000, 100), moment, host=host) == listed, provider.id


def test_published_prices_change_only_on_the_half_hour():
    models = [model for provider in get_snapshot().providers for model in provider.models]
    rules = [price.constraint for model in models if isinstance(model.prices, list) for price in model.prices]
    times = [getattr(rule, end) for rule in rules for end in ("start_time", "end_time") if hasattr(rule, end)]
    assert times
    assert all(time.minute % 30 == time.second == 0 for time in times)


def test_the_price_is_that_of_the_day_and_of_the_model_that_answered():
    prices = Prices(None)
    assert [
        cost(prices, "openai", "o3", (10**5, 0), day) for day in ("2025-05-01", "2025-07-01")
    ] == pytest.approx([1, 0.2])
    assert cost(
        prices, "azure.ai.openai", "my-deployment", (1000, 0), response_model="gpt-4o"
    ) == pytest.approx(0.0025)


def test_cached_tokens_count_whether_or_not_the_input_includes_them():
    for given in (1000, 200):
        assert cost(Prices(None), "anthropic", "claude-sonnet-4-5", (given, 100, 800)) == pytest.approx(
            0.00234
        )


@pytest.mark.parametrize(
    ("provider", "model"),
    [("dashscope", "qwen-plus"), ("ollama", "gpt-4o"), (None, None), ("openai", "whisper-1")],
)
def test_an_unknown_price_is_not_zero(provider, model):
    assert cost(Prices(None), provider, model, (10, 10)) is None


def test_own_prices(tmp_path):
    (tmp_path / "p.toml").write_bytes(b"\xef\xbb\xbf" + OWN.replace("\n", "\r\n").encode())
    prices = Prices(tmp_path / "p.toml")
    found = [
        cost(prices, "dashscope", "Qwen-Max", (1000, 100)),
        cost(prices, "dashscope", "qwen-plus", (1000, 100, 500)),
        cost(prices, "dashscope", "qwen-plus", (1001, 0)),
        cost(prices, "dashscope", "qwen-plus", (1000, 100), "2026-07-01"),
        cost(prices, "azure.ai.openai", "gpt-4o", (1000, 0)),
        cost(prices, "openai", "gpt-4o", (1000, 0)),
    ]
    assert [dollars * 1e6 for dollars in found] == pytest.approx([1200, 8000, 30_030, 5500, 0, 2500])


def test_a_changed_price_file_changes_cached_costs(tmp_path, samespan):
    traces, file = (
        write(tmp_path / "t.jsonl", run(chat(0, 1, model="own", tokens=(10**6, 0)))),
        tmp_path / "p.json",
    )
    assert samespan("summary", traces, "--json").json["cost"] is None
    for price in (3, 4):
        file.write_text(f'{{"own": {{"input": {price}, "output": 1}}}}')
        assert samespan("summary", traces, "--prices", file, "--json").json["cost"] == pytest.approx(price)


BAD = {
    "missing required field `output`": "[m]\ninput = 1",
    "unknown field `inptu`": "[m]\ninptu = 1",
    "needs quotes": "[qwen2.5-max]\ninput = 1\noutput = 1",
    ">= 0": "[m]\ninput = nan\noutput = 1",
    "got `str`": '{"m": {"input": "1,5", "output": 1}}',
    "appears twice": '{"m": {"input": 1, "input": 2, "output": 1}}',
    "two prices": "[m]\ninput = 1\noutput = 1\n[M]\ninput = 2\noutput = 2",
    "without `above`": "[m]\nabove = 5\ninput = 1\noutput = 1",
    "also needs prices": '{"m": [{"input": 1, "output": 1}, {"service_tier": "flex", "above": 5, "input": 1,'
    ' "output": 1}]}',
    "not valid TOML.*line 1": "model,input,output",
    "nested too deeply": "m = " + "[" * 100_000,
}


@pytest.mark.parametrize("cause", BAD)
def test_a_bad_price_file_names_the_cause(cause, tmp_path):
    (tmp_path / "prices").write_text(BAD[cause])
    with pytest.raises(UserError, match=cause):
        Prices(tmp_path / "prices")


@pytest.mark.parametrize(
    ("written", "model", "seller"),
    [
        ("strands-agents", "gpt-4o-mini", "openai"),
        ("strands-agents", "us.anthropic.claude-sonnet-4-20250514-v1:0", "aws.bedrock"),
        ("Langchain", "claude-sonnet-4-5", "anthropic"),
        ("gcp.vertex.agent", "gpt-4.1-mini", "openai"),
        ("gateway", "openai/gpt-4o", "openai"),
        ("groq.chat", "llama-3.3-70b-versatile", "groq"),
        ("strands-agents", "deepseek-r1", None),
        (None, "openai/gpt-4o", "openai"),
        (None, "groq/llama-3.3-70b-versatile", None),
        ("crewai", "openai/gpt-oss-120b", None),
    ],
)
def test_a_frameworks_name_in_the_providers_place(written, model, seller):
    prices = Prices(None)
    found = cost(prices, written, model, (1000, 100))
    assert found == (seller and cost(prices, seller, model.removeprefix("openai/"), (1000, 100)))
    assert (found is None) == (seller is None)


@pytest.mark.parametrize(
    ("entry", "written", "model", "applies"),
    [
        ("openai", "strands-agents", "gpt-4o", True),
        ("openai", None, "gpt-4o", True),
        ("openai", "openai.responses", "my-model", True),
        ("aws.bedrock", "strands-agents", "us.anthropic.claude-sonnet-4-20250514-v1:0", True),
        ("azure.ai.openai", "strands-agents", "gpt-4o", False),
        ("gcp.vertex_ai", "gcp.gemini", "gemini-2.5-pro", False),
        ("openai", "strands-agents", "my-model", False),
    ],
)
def test_an_entry_for_one_provider_under_its_other_names(entry, written, model, applies, tmp_path):
    (tmp_path / "prices.toml").write_text(f'["*"]\nprovider = "{entry}"\ninput = 7000\noutput = 0')
    prices = Prices(tmp_path / "prices.toml")
    assert (cost(prices, written, model, (1000, 0)) == pytest.approx(7)) is applies
    assert bool(prices.unused([PriceKey(written, None, model, None, None, 0)])) is not applies


def test_entries_that_match_no_call_are_named(tmp_path):
    more = '[o3]\nprovider = " OpenAI "\ninput = 1\noutput = 1\n[gtp-5]\ninput = 1\noutput = 1\n'
    (tmp_path / "p.toml").write_text(OWN + more)
    keys = [PriceKey("openai", None, model, None, None, 0) for model in ("qwen-plus", "gpt-4o", "o3")]
    assert Prices(tmp_path / "p.toml").unused(keys) == [
        "the price of 'gpt-4o' with provider 'azure.ai.openai' matches no call",
        "the price of 'gtp-5' matches no call",
    ]
    assert Prices(None).unused(keys) == []
