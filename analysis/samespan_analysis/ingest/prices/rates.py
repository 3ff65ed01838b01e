"""What tokens cost, as plain numbers that Python and SQL can both apply."""

from typing import NamedTuple


class Rate(NamedTuple):
    """US dollars for each call and each token."""

    from_input_tokens: int
    """It applies to all tokens of a call that has at least this many input tokens."""
    call: float
    input: float
    cache_read: float
    cache_write: float
    output: float


Rates = tuple[Rate, ...]
"""From 0 input tokens upwards. Empty if the price is unknown."""
