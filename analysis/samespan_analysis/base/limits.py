"""How large and how deep input may be. docs/input.md states the same."""

MAX_DOCUMENT_BYTES = 256 * 2**20
"""One line, one record or one file that is read whole, once unpacked."""
MAX_REQUEST_BYTES = 64 * 2**20
"""The body of one OTLP request, as sent and once unpacked. docs/receiving.md states it."""
MAX_NESTING = 100
"""Lists and objects within one attribute value."""
MAX_PRICE_FILE_BYTES = 8 * 2**20
MAX_SPANS_COPIED = 1_000_000
"""What `samespan sql` fetches from ClickHouse."""


def too_deep(value: object) -> bool:
    level = [value]
    for _ in range(MAX_NESTING + 1):
        containers = [item for item in level if isinstance(item, list | dict)]
        if not containers:
            return False
        level = [item for c in containers for item in (c.values() if isinstance(c, dict) else c)]
    return True
