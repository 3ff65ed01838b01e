"""Where a framework really is different. It plays every scenario as written, unless its module says not.

A module imports no framework, and has up to three tables. A key is a scenario's name or a pattern.

- `LACKS`: the feature that the framework does not have, so that it cannot play the scenario.
- `INSTEAD`: (what it does differently, *its trees). It is then compared with no other column.
- `DIFFERS`: {why some values differ: their keys}, as in a scenario's `differs`.
"""

import importlib
from fnmatch import fnmatchcase


def of(column, table, scenario):
    """What one of a column's tables says of a scenario."""
    rows = getattr(importlib.import_module(f"{__name__}.{column}"), table, {})
    return [row for pattern, row in rows.items() if fnmatchcase(scenario, pattern)]
