"""Names, ids and descriptions: exported as they are, if OTLP can carry them."""

_MOST_BYTES = 64 * 1024


def label(value: object, most_bytes: int = _MOST_BYTES) -> str:
    """`value` as text of bounded size, without lone surrogates."""
    if type(value) is str and len(value) <= most_bytes and value.isascii():
        return value
    text = str.__str__(value) if isinstance(value, str) else str(value)
    return text[:most_bytes].encode(errors="replace")[:most_bytes].decode(errors="ignore")
