"""Remembers the attributes that the program gave to `session()`, which a recording writes as they are."""

from collections import OrderedDict
from collections.abc import Mapping
from contextlib import suppress

# One that is forgotten is scrubbed like any other attribute.
_MAX_REMEMBERED = 16_384
_hashes: OrderedDict[int, None] = OrderedDict()


def remember_session_attributes(attributes: Mapping[str, object]) -> None:
    for pair in attributes.items():
        # Another thread may take the same entry out first.
        with suppress(KeyError):
            _hashes[digest := hash(pair)] = None
            _hashes.move_to_end(digest)
            if len(_hashes) > _MAX_REMEMBERED:
                _hashes.popitem(last=False)


def is_session_attribute(key: str, value: object) -> bool:
    try:
        return bool(_hashes) and hash((key, value)) in _hashes
    except TypeError:
        return False
