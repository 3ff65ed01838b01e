"""How Pydantic AI departs from the scenarios."""

LACKS = {}
INSTEAD = {}
DIFFERS = {}
