"""The data that the page is given."""

import json
from typing import Any

Data = dict[str, Any]
"""A JSON object. Dataclasses may stand in it."""


def to_json(value: object) -> str:
    """JSON that is safe inside a script element: with no `<`, nothing can close it or open a comment."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"), allow_nan=False, default=vars)
    # Half a surrogate pair has no UTF-8 form, but it does have a JSON escape.
    return text.replace("<", "\\u003c").encode(errors="backslashreplace").decode()
