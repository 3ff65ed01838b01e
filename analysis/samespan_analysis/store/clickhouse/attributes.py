"""SQL that reads attributes from the Collector's tables, whether it keeps them as maps or as JSON."""

from collections.abc import Iterable, Mapping

from samespan_analysis.ingest.conventions import names
from samespan_analysis.ingest.conventions.values import attribute_of
from samespan_analysis.ingest.conventions.vocabularies import LIFETIME_PREFIX, STANDARD, Buckets, Inside, Key
from samespan_analysis.store.sql.expressions import sql_list


def _flattened(pairs: str, levels: str) -> str:
    """(name, JSON) pairs, with each object replaced by its members under dotted names."""
    return f"""arrayFold((done, level) -> arrayFlatten(arrayMap(one -> if(startsWith(one.2, '{{'),
        arrayMap(member -> (one.1 || '.' || member.1, member.2), JSONExtractKeysAndValuesRaw(one.2)), [one]),
        done)), range({levels}), {pairs})"""


def _as_map(column: str) -> str:
    """A JSON value as the map of texts that the Collector writes without `json: true`."""
    pairs = _flattened(
        f"JSONExtractKeysAndValuesRaw(toJSONString({column}))",
        f"arrayMax(arrayMap(path -> countSubstrings(path, '.'), JSONAllPaths({column})))",
    )
    return f"""CAST(arrayMap(pair -> (pair.1, if(startsWith(pair.2, '"'), JSONExtractString(pair.2), pair.2)),
        {pairs}), 'Map(String, String)')"""


def _named_as_map(column: str) -> str:
    """The attributes that fields are made of. Each is stored apart, so this reads no content."""
    keys = [
        *(attribute_of(key) for keys in STANDARD.keys.values() for key in keys),
        *_OTHER_NAMES,
        *names.FLAGS,
    ]
    values = ", ".join(f"{column}.`{key}`::String" for key in keys)
    lifetimes = f"JSONAllPaths({column}.^`{LIFETIME_PREFIX[:-1]}`)"
    return f"""mapConcat(mapFilter((key, text) -> text != '', mapFromArrays([{sql_list(keys)}], [{values}])),
        CAST(arrayMap(path -> ('{LIFETIME_PREFIX}' || path, ''), {lifetimes}), 'Map(String, String)'))"""


def with_maps(table: str, types: Mapping[str, str], *, named_only: bool = False) -> str:
    """The table, or a subquery that shows its JSON columns as maps. `types` has each column's type."""
    maps = {}
    for name in ("SpanAttributes", "ResourceAttributes", "LogAttributes"):
        if types.get(name, "").startswith("JSON"):
            maps[name] = (_named_as_map if named_only and name == "SpanAttributes" else _as_map)(
                f"raw.{name}"
            )
    for name in ("Events.Attributes", "Links.Attributes"):
        if types.get(name, "").startswith("Array(JSON"):
            maps[name] = f"arrayMap(item -> {_as_map('item')}, raw.`{name}`)"
    if not maps:
        return table
    replaced = ", ".join(f"{value} AS `{name}`" for name, value in maps.items())
    return f"(SELECT * EXCEPT ({', '.join(f'`{name}`' for name in maps)}), {replaced} FROM {table} AS raw)"


def attribute(name: str) -> str:
    return f"SpanAttributes['{name}']"


def first_of(texts: Iterable[str]) -> str:
    """The first text that is not empty, or null."""
    return "coalesce({})".format(", ".join(f"nullIf({text}, '')" for text in texts))


def text_of(field: str) -> str:
    """A field's text or null, in a query over `with_other_names`."""
    standard = [attribute(attribute_of(key)) for key in STANDARD.keys.get(field, ())]
    return first_of([*standard, f"others['{field}']"] if field in _OTHER_FIELDS else standard)


def _name_of(key: Key) -> str:
    return key if isinstance(key, str) else f"{key.attribute}.{key[1]}"


_OTHER_KEYS = {
    key: field
    for field, keys in names.KEYS.items()
    for key in keys
    if key not in STANDARD.keys.get(field, ())
}
_OTHER_FIELDS = set(_OTHER_KEYS.values())
_OTHER_NAMES = dict.fromkeys(
    # A JSON column stores the members of an object under dotted names.
    (*map(attribute_of, _OTHER_KEYS), *(_name_of(key) for key in _OTHER_KEYS if isinstance(key, Inside)))
)
_OBJECTS = dict.fromkeys(key.attribute for key in _OTHER_KEYS if not isinstance(key, str))
_DEPTH = max(key.path.count(".") + 1 for key in _OTHER_KEYS if isinstance(key, Inside))
_MEMBERS = _flattened(
    f"arrayFilter(pair -> pair.1 IN ({sql_list(_OBJECTS)}), written)", f"{_DEPTH} * notEmpty(written)"
)
_BUCKETS = ", ".join(
    f"('{_name_of(key)}', '{key.attribute}.', '{key.pattern}', '{key.unless or '.'}')"
    for key in _OTHER_KEYS
    if isinstance(key, Buckets)
)
_SUMS = f"""arrayMap(bucket -> (bucket.1, ifNull(toString(arrayReduce('sumOrNull', arrayMap(
    number -> toInt64OrNull(extract(number.2, $count_pattern)),
    arrayFilter(number -> startsWith(number.1, bucket.2)
        AND match(substring(number.1, length(bucket.2) + 1) AS member, bucket.3)
        AND position(member, '.') = 0 AND position(member, bucket.4) = 0, numbers)))), '')),
    arrayFilter(bucket -> notEmpty(numbers), [{_BUCKETS}]))"""

HAS_OTHER_NAMES = f"arrayExists(key -> key IN ({sql_list(_OTHER_NAMES)}), mapKeys(SpanAttributes))"


def without_other_names(condition: str) -> str:
    """Like `with_other_names`, for rows known to have none. The server folds all uses of the constant map."""
    return f"SELECT *, CAST(map(), 'Map(String, String)') AS others FROM $named_table WHERE {condition}"


def with_other_names(condition: str) -> str:
    """The rows that meet `condition`, with a map `others` of the fields that other tools' names give.

    It goes through constant arrays, not an expression for each name: the server plans this anew for each use.
    """
    written = f"""
        SELECT *, CAST(mapFilter((key, text) -> key IN ({sql_list(_OTHER_NAMES)}), SpanAttributes),
            'Array(Tuple(String, String))') AS written
        FROM $named_table WHERE {condition}"""
    numbers = f"SELECT *, arrayFilter(pair -> match(pair.2, '^[-0-9]'), {_MEMBERS}) AS numbers"
    ranked = f"""arraySort(arrayFilter(pair -> pair.1 > 0 AND pair.2 != '', arrayMap(
        pair -> (indexOf([{sql_list(map(_name_of, _OTHER_KEYS))}], pair.1), pair.2),
        arrayConcat(written, numbers, {_SUMS}))))"""
    # Of a map's equal keys, the first is found.
    return f"""
        SELECT *, CAST(arrayMap(pair -> ([{sql_list(_OTHER_KEYS.values())}][pair.1], pair.2), {ranked}),
            'Map(String, String)') AS others
        FROM ({numbers} FROM ({written}))"""
