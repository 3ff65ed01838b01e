"""How the OpenAI Agents SDK departs from the scenarios."""

LACKS = {}
INSTEAD = {}
DIFFERS = {}
