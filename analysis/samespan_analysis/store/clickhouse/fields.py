"""A span's fields, as SQL over the Collector's table. `fill_fields` says the same in Python."""

from samespan_analysis.ingest.conventions import names
from samespan_analysis.ingest.conventions.values import attribute_of
from samespan_analysis.ingest.conventions.vocabularies import LIFETIME_PREFIX, MLFLOW, MLFLOW_TYPE
from samespan_analysis.ingest.prices.rates import PERIOD_NS, PriceKey
from samespan_analysis.model.spans import AGENT_KINDS, MODEL_KINDS
from samespan_analysis.store.clickhouse.attributes import (
    attribute,
    first_of,
    text_of,
    with_other_names,
    without_other_names,
)
from samespan_analysis.store.sql.expressions import INPUT_TOKENS, kind_in, sql_list

PATTERNS = {
    "count_pattern": names.COUNT_PATTERN,
    "number_pattern": names.NUMBER_PATTERN,
    "time_pattern": names.TIME_PATTERN,
    "threshold_pattern": names.THRESHOLD_PATTERN,
    "name_prefix": names.NAME_PREFIX_PATTERN,
}
IS_ERROR = "StatusCode IN ('Error', 'STATUS_CODE_ERROR')"
IS_REQUEST = "SpanKind IN ('Server', 'Consumer', 'SPAN_KIND_SERVER', 'SPAN_KIND_CONSUMER')"


def _unquoted(text: str, is_mlflow: str) -> str:
    is_quoted = f"""{is_mlflow} AND match(ifNull({text}, ''), '^(".*"|null)$')"""
    return f"if({is_quoted}, nullIf(JSONExtractString(ifNull({text}, '')), ''), {text})"


def _value(field: str) -> str:
    text = text_of(field)
    if field in names.COUNTS:
        return f"toInt64OrNull(extract(ifNull({text}, ''), $count_pattern))"
    if field in names.NUMBERS:
        read = "toFloat64OrNull" if field == "sampling_rate" else "toFloat64OrZero"  # a rate of 0 is a value
        return f"{read}(extract(ifNull({text}, ''), $number_pattern))"
    return text


def _is(name: str, text: str) -> str:
    return f"{attribute(name)} = '{text}'"


_MODEL = kind_in(MODEL_KINDS)
_IS_MLFLOW = f"{attribute(MLFLOW_TYPE)} != ''"
SESSION = _unquoted(first_of(attribute(attribute_of(key)) for key in names.KEYS["session"]), _IS_MLFLOW)
_OF_SCOPE = ", ".join(
    f"position(ScopeName, '{part}') > 0, '{name}'" for part, name in names.FRAMEWORK_OF_SCOPE.items()
)
FRAMEWORK = f"coalesce({text_of('framework')}, multiIf({_OF_SCOPE}, NULL))"
_STAMP = "toUnixTimestamp64Nano(Timestamp)"
# The Collector subtracts without a sign, so with an unset end the duration wraps round to minus the start.
_END = f"({_STAMP} + toInt64(Duration))"
START = f"if({_STAMP} = 0, {_END}, {_STAMP})"

_IS_NODE = " OR ".join(
    f"({attribute(key)} != '' AND position({attribute(key)}, '{part}') > 0)"
    for key, part in names.NODE_MARKS.items()
)
_QUOTED = [field for field in MLFLOW.keys if field not in names.COUNTS]
_WRITTEN = f"""
    toString(TraceId) AS trace_id, toString(SpanId) AS span_id,
    if(match(ParentSpanId, '[^0]'), toString(ParentSpanId), NULL) AS parent_id,
    CAST(SpanName, 'String') AS name, CAST(ScopeName, 'String') AS scope,
    nullIf(CAST(ServiceName, 'String'), '') AS service, {FRAMEWORK} AS framework,
    {START} AS start_ns, greatest(start_ns, {_END}) AS end_ns, toBool({_STAMP} > 0 AND {_END} > 0) AS timed,
    toBool({IS_REQUEST}) AS is_request, {IS_ERROR} AS says_error,
    {", ".join(f"{_value(field)} AS its_{field}" for field in names.KEYS if field != "framework")},
    {_is(names.NESTED, "true")} OR {_IS_NODE} AS says_nested,
    {_is(names.CACHE_HIT, "true")} AS says_cached, {_is(names.STREAM, "false")} AS says_unstreamed,
    {_is(names.USAGE_REQUESTED, "false")} AS says_unrequested,
    {_is(names.MIXED_MODELS, "true")} AS says_mixed,
    position({attribute(names.FINISH_REASONS)}, 'error') > 0 AS says_failed,
    arrayExists(key -> startsWith(key, '{LIFETIME_PREFIX}')
        AND key NOT IN ({sql_list(names.LIFETIME_COUNTS.values())}), mapKeys(SpanAttributes)) AS odd_lifetime,
    arrayFirst(type -> type != '', arrayMap(event -> event['exception.type'], `Events.Attributes`)) AS raised,
    toUnixTimestamp64Nano(`Events.Timestamp`[arrayFirstIndex(
        event -> event IN ({sql_list(names.FIRST_CHUNK_EVENTS)}), `Events.Name`)]) AS chunk_event,
    extract(TraceState, $threshold_pattern) AS threshold"""

_MEANT = f"""
    {", ".join(f"{_unquoted(f'its_{field}', 'is_mlflow')} AS {field}" for field in _QUOTED)},
    if(operation IS NULL, if(request_model IS NULL, 'other', 'model'), transform(ifNull(operation, ''),
        [{sql_list(names.KINDS)}], [{sql_list(names.KINDS.values())}], 'other')
    ) AS kind,
    coalesce(its_error_type, if(says_error, nullIf(raised, ''), NULL)) AS error_type,
    its_input_tokens IS NOT NULL OR its_output_tokens IS NOT NULL AS has_usage,
    if(has_usage, its_cache_read_tokens, NULL) AS cache_read_tokens,
    if(has_usage, its_cache_write_tokens, NULL) AS cache_write_tokens,
    ifNull(its_cache_read_tokens, 0) + ifNull(its_cache_write_tokens, 0) AS cached,
    its_input_tokens + if(cached > its_input_tokens OR its_uncached_tokens = its_input_tokens
        OR its_total_tokens = its_input_tokens + cached + ifNull(its_output_tokens, 0)
        OR scope IN ({sql_list(names.SCOPES_WITHOUT_CACHED_INPUT)}), cached, 0) AS whole_input,
    extract(ifNull(its_first_chunk_time, ''), $time_pattern) AS chunk_time,
    if(chunk_time = '', chunk_event,
        toUnixTimestamp64Nano(parseDateTime64BestEffortOrZero(chunk_time, 6, 'UTC'))) AS chunk_at,
    toInt64(round(its_first_chunk_s * if(framework = '{names.FIRST_CHUNK_IN_MS}', 1e6, 1e9))) AS chunk_ns,
    if(its_chance >= {names.LOWEST_CHANCE} AND its_chance <= 1, its_chance, NULL) AS own_chance"""

_USAGE = f"""
    {_MODEL} AS is_call, is_call AND says_cached AS from_cache,
    ifNull(whole_input, 0) = 0 AND scope != '{names.OWN_SCOPE}'
        AND NOT (says_error AND is_call) AS zero_is_unknown,
    multiIf(from_cache, 0, zero_is_unknown, NULL, whole_input) AS input_tokens,
    multiIf(from_cache, 0, zero_is_unknown, nullIf(its_output_tokens, 0), its_output_tokens) AS output_tokens,
    if(has_usage, its_host, NULL) AS host, if(has_usage, its_service_tier, NULL) AS service_tier,
    coalesce(request_model, its_response_model) AS model, its_response_model AS response_model,
    multiIf(its_first_chunk_s > 0, chunk_ns, its_first_chunk_ms > 0, toInt64(round(its_first_chunk_ms * 1e6)),
        timed AND chunk_at <= end_ns, chunk_at - start_ns, 0) AS waited_ns"""

_KEY_TEXTS = ", ".join(f"ifNull({name}, '')" for name in PriceKey._fields[:-1])
_FIELDS = f"""
    trace_id, span_id, parent_id, name, scope, service, framework, start_ns, end_ns, timed, is_request,
    toBool(says_error OR ifNull(its_finish_reason, '') = 'error') AS error,
    kind, error_type, session, user, provider, host, service_tier, model, response_model,
    input_tokens, output_tokens, cache_read_tokens, cache_write_tokens,
    {", ".join(f"if(cache_write_tokens > 0, its_{name}, NULL) AS {name}" for name in names.LIFETIME_COUNTS)},
    toBool(false) AS remote_parent, toBool(ifNull(operation, '') IN ({sql_list(names.CHAINS)})) AS chain,
    toBool(({kind_in(AGENT_KINDS)} OR chain) AND says_nested) AS nested,
    multiIf(its_outcome IN ({sql_list(names.OUTCOMES)}), its_outcome,
        operation = '{names.STREAMED_TURN}' AND NOT says_error AND NOT has_usage
            AND ifNull(its_finish_reason, '') IN ({sql_list(names.NO_FINISH)}), 'cancelled', NULL) AS outcome,
    nullIf(replaceRegexpOne(name, $name_prefix, ''), '') AS subject,
    if(kind = 'other', NULL, coalesce(its_agent, if(kind = 'agent', subject, NULL))) AS agent,
    if(kind = 'tool', coalesce(its_tool, subject), NULL) AS tool,
    if(kind = 'tool', its_tool_call_id, NULL) AS tool_call_id,
    if(is_call, its_response_id, NULL) AS response_id,
    if(is_call AND waited_ns > 0 AND NOT says_unstreamed, waited_ns, NULL) AS first_chunk_ns,
    if(threshold = '', own_chance, ifNull(own_chance, 1) * (
        ({2**56} - reinterpretAsInt64(reverse(unhex(rightPad(threshold, 14, '0'))))) / {2**56})) AS chance,
    if(chance IS NULL, NULL, its_sampling_rate) AS sampling_rate,
    toBool(has_usage AND (says_mixed OR (ifNull(cache_write_tokens, 0) > 0 AND odd_lifetime))) AS unpriceable,
    toBool(is_call AND says_unrequested) AS usage_not_requested,
    toBool(is_call AND error_type IS NOT NULL AND says_failed) AS failed_in_reply,
    toBool(true) AS counts_call,
    toBool(input_tokens IS NOT NULL OR output_tokens IS NOT NULL) AS counts_tokens,
    toBool(is_call AND if(counts_tokens, input_tokens IS NULL OR (output_tokens IS NULL AND kind = 'model'),
        error_type IS NULL OR failed_in_reply OR match(ifNull(error_type, ''), '[^0-9]'))) AS lacks_tokens,
    {INPUT_TOKENS} AS tokens_in,
    intDiv(start_ns, {PERIOD_NS}) AS period,
    sipHash64({_KEY_TEXTS}, period) AS price_key"""


def select(condition: str, *, other_names: bool = True) -> str:
    """A query for the fields of the rows that meet `condition`.

    Where no row `HAS_OTHER_NAMES`, `other_names=False` gives the same answer sooner.
    It has layers because the server copies an alias's expression into each use within one SELECT.
    """
    rows = with_other_names(condition) if other_names else without_other_names(condition)
    written = f"SELECT {_WRITTEN}, {_IS_MLFLOW if other_names else 'false'} AS is_mlflow FROM ({rows})"
    return f"SELECT {_FIELDS} FROM (SELECT *, {_USAGE} FROM (SELECT *, {_MEANT} FROM ({written})))"
