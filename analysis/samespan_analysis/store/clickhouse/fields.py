"""A span's fields, as SQL over the Collector's table. `fill_fields` says the same in Python."""

from samespan_analysis.ingest.conventions import names
from samespan_analysis.ingest.prices.rates import PERIOD_NS, PriceKey
from samespan_analysis.model.spans import MODEL_KINDS
from samespan_analysis.store.sql.expressions import INPUT_TOKENS, kind_in, sql_list

PATTERNS = {"count_pattern": names.COUNT_PATTERN, "name_prefix": names.NAME_PREFIX_PATTERN}
IS_ERROR = "StatusCode IN ('Error', 'STATUS_CODE_ERROR')"


def _text(field: str) -> str:
    lifetimes = {name: (key,) for name, key in names.LIFETIME_COUNTS.items()}
    keys = (names.TEXTS | names.COUNTS | names.BILLING_TEXTS | lifetimes)[field]
    return "coalesce({})".format(", ".join(f"nullIf(SpanAttributes['{key}'], '')" for key in keys))


def _count(field: str) -> str:
    return f"toInt64OrNull(extract(ifNull({_text(field)}, ''), $count_pattern))"


_MODEL = kind_in(MODEL_KINDS)
SESSION = _text("session")
_OF_SCOPE = ", ".join(
    f"position(ScopeName, '{part}') > 0, '{name}'" for part, name in names.FRAMEWORK_OF_SCOPE.items()
)
FRAMEWORK = f"coalesce({_text('framework')}, multiIf({_OF_SCOPE}, NULL))"
START = "toUnixTimestamp64Nano(Timestamp)"
_BILLING = ", ".join(
    [f"{_text(name)} AS {name}" for name in names.BILLING_TEXTS]
    + [f"if(cache_write_tokens > 0, {_count(name)}, NULL) AS {name}" for name in names.LIFETIME_COUNTS]
)
_HAS_OTHER_LIFETIME = f"""ifNull(cache_write_tokens, 0) > 0 AND arrayExists(
    key -> startsWith(key, '{names.LIFETIME_PREFIX}')
        AND NOT has([{sql_list(names.LIFETIME_COUNTS.values())}], key),
    mapKeys(SpanAttributes))"""
_KEY_TEXTS = ", ".join(f"ifNull({name}, '')" for name in PriceKey._fields[:-1])

FIELDS = f"""
    toString(TraceId) AS trace_id, toString(SpanId) AS span_id,
    if(match(ParentSpanId, '[^0]'), toString(ParentSpanId), NULL) AS parent_id,
    CAST(SpanName, 'String') AS name, {START} AS start_ns, start_ns + toInt64(Duration) AS end_ns,
    {_text("operation")} AS operation, {_text("request_model")} AS request_model,
    if(operation IS NULL, if(request_model IS NULL, 'other', 'model'), transform(ifNull(operation, ''),
        [{sql_list(names.KINDS)}], [{sql_list(names.KINDS.values())}], 'other')
    ) AS kind,
    toBool({IS_ERROR}) AS error,
    arrayFirst(type -> type != '', arrayMap(event -> event['exception.type'], `Events.Attributes`)) AS raised,
    coalesce({_text("error_type")}, if(error, nullIf(raised, ''), NULL)) AS error_type,
    if({_text("outcome")} IN ({sql_list(names.OUTCOMES)}), {_text("outcome")}, NULL) AS outcome,
    nullIf(CAST(ServiceName, 'String'), '') AS service, {FRAMEWORK} AS framework,
    {SESSION} AS session,
    nullIf(replaceRegexpOne(name, $name_prefix, ''), '') AS subject,
    if(kind = 'other', NULL, coalesce({_text("agent")}, if(kind = 'agent', subject, NULL))) AS agent,
    {_text("provider")} AS provider, {_text("response_model")} AS response_model,
    coalesce(request_model, response_model) AS model,
    if(kind = 'tool', coalesce({_text("tool")}, subject), NULL) AS tool,
    if(kind = 'tool', {_text("tool_call_id")}, NULL) AS tool_call_id,
    {_MODEL} AND SpanAttributes['{names.CACHE_HIT}'] = 'true' AS from_cache,
    if(from_cache, 0, {_count("input_tokens")}) AS input_tokens,
    if(from_cache, 0, {_count("output_tokens")}) AS output_tokens,
    {_count("cache_read_tokens")} AS cache_read_tokens, {_count("cache_write_tokens")} AS cache_write_tokens,
    {_BILLING},
    toBool(SpanAttributes['{names.MIXED_MODELS}'] = 'true' OR ({_HAS_OTHER_LIFETIME})) AS unpriceable,
    toBool({_MODEL} AND SpanAttributes['{names.USAGE_REQUESTED}'] = 'false') AS usage_not_requested,
    toBool(position(SpanAttributes['{names.FINISH_REASONS}'], 'error') > 0) AS failed_in_reply,
    toBool(true) AS timed, toBool(false) AS is_request, toBool(false) AS remote_parent,
    toBool(false) AS nested, CAST(NULL, 'Nullable(Float64)') AS chance,
    CAST(NULL, 'Nullable(Int64)') AS first_chunk_ns, CAST(ScopeName, 'String') AS scope,
    toBool(true) AS counts_call,
    toBool(input_tokens IS NOT NULL OR output_tokens IS NOT NULL) AS counts_tokens,
    toBool({_MODEL} AND if(counts_tokens, input_tokens IS NULL OR (output_tokens IS NULL AND kind = 'model'),
        error_type IS NULL OR failed_in_reply OR match(ifNull(error_type, ''), '[^0-9]'))) AS lacks_tokens,
    {INPUT_TOKENS} AS tokens_in,
    intDiv(start_ns, {PERIOD_NS}) AS period,
    sipHash64({_KEY_TEXTS}, period) AS price_key"""
