"""What people read, as SQL over the Collector's table. `readable_texts` says the same in Python."""

from samespan_analysis.ingest.conventions import readable
from samespan_analysis.store.clickhouse.fields import IS_ERROR

PATTERNS = {
    "read_key": readable.READ_KEY,
    "frame_key": readable.FRAME_KEY,
    "json_token": readable.TOKEN,
    "json_string": readable.STRING,
    "binary": readable.BINARY,
    "prose": readable.PROSE,
    "spaces": readable.SPACES,
    **{f"json_level_{level}": pattern for level, pattern in enumerate(readable.JSON_LEVELS)},
}

SPAN_TEXTS = f"""
    toString(TraceId) AS trace_id, toString(SpanId) AS span_id, if({IS_ERROR}, StatusMessage, '') AS failure,
    arrayFlatten(arrayMap(
        held -> mapValues(mapFilter(
            (key, text) -> match(key, $read_key) AND NOT match(key, $frame_key), held)),
        arrayPushFront(`Events.Attributes`, SpanAttributes))) AS written"""
"""The columns of `span_texts`."""

_LOWER = "replaceAll(lowerUTF8({}), 'ς', 'σ')"
# Taking JSON apart is slow, so it is done only where the needle's longest word is there as written.
# JSON writers escape no letter or digit of ASCII, but some write all others with a backslash and a u.
_WORD = "arraySort(word -> -length(word), extractAll($needle, '{}'))[1]"
_MAY_MATCH = f"""positionCaseInsensitive(text, {_WORD.format("[a-z0-9]+")}) > 0 AND (
    position(text, char(92, 117)) > 0 OR {_WORD.format("[[:^ascii:]]+")} = ''
    OR position({_LOWER.format("text")}, {_WORD.format("[[:^ascii:]]+")}) > 0)"""
# Nor is it done where the needle plainly stands in a message, as a common word does in most.
_IS_PLAIN = """arrayExists(text -> match(text, $prose || '(?i)' || regexpQuoteMeta($needle)), candidates)
    AND position($needle, '"') + position($needle, char(92)) = 0"""
_UNESCAPED = """if(startsWith(token, '"'), arrayMap(
    quoted -> multiIf(position(quoted, char(92)) = 0, substring(quoted, 2, length(quoted) - 2),
        isValidJSON(quoted), JSONExtractString(quoted), token),
    [extract(token, $json_string) || '"'])[1], token)"""


def _taken_apart(texts: str, is_json: str) -> str:
    """The list `texts`, with the values of each text that is JSON in its place."""
    tokens = f"extractAll(if(match(text, {is_json}), text, ''), $json_token)"
    return f"""arrayFilter(text -> text != '', arrayFlatten(arrayMap(text -> arrayPushBack(
        arrayMap(token -> {_UNESCAPED}, {tokens}), if(match(text, {is_json}), '', text)), {texts})))"""


def _spans_with_text() -> str:
    texts = "arrayFilter(text -> NOT is_plain, candidates)"
    for level in range(len(readable.JSON_LEVELS)):
        texts = _taken_apart(texts, f"$json_level_{level}")
    searchable = _LOWER.format("replaceRegexpAll(text, $spaces, ' ')")
    return f"""
        SELECT trace_id, span_id FROM (
            SELECT *, arrayFilter(text -> {_MAY_MATCH}, written) AS candidates, {_IS_PLAIN} AS is_plain
            FROM span_texts)
        WHERE is_plain OR arrayExists(text -> position({searchable}, $needle) > 0,
            arrayPushBack(arrayFilter(text -> NOT match(text, $binary), {texts}), failure))"""


SPANS_WITH_TEXT = _spans_with_text()
