"""Names, ids and descriptions: exported as they are, if OTLP can carry them."""

MAX_BYTES = 64 * 1024


def label(value: object, max_bytes: int = MAX_BYTES) -> str:
    """`value` as text of bounded size, without lone surrogates."""
    if type(value) is str and len(value) <= max_bytes and value.isascii():
        return value
    text = str.__str__(value) if isinstance(value, str) else str(value)
    return text[:max_bytes].encode(errors="replace")[:max_bytes].decode(errors="ignore")
