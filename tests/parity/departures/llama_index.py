"""How LlamaIndex departs from the scenarios."""

LACKS = {}
INSTEAD = {}
DIFFERS = {}
