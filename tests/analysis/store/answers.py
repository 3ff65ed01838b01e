"""Compares the answers of sources, whose sums of floats may differ in the last digits."""

import json
from dataclasses import asdict, is_dataclass

import pytest


def exact(value):
    """`value` as plain JSON data."""
    return json.loads(
        json.dumps(value, default=lambda item: asdict(item) if is_dataclass(item) else str(item))
    )


def approx(value):
    """What `exact` of the same answer equals."""

    def loosened(item):
        if isinstance(item, dict):
            return {key: loosened(inner) for key, inner in item.items()}
        if isinstance(item, list):
            return list(map(loosened, item))
        return pytest.approx(item, rel=1e-9) if isinstance(item, float) else item

    return loosened(exact(value))
