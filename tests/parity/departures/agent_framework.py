"""How Microsoft Agent Framework departs from the scenarios."""

LACKS = {}
INSTEAD = {}
DIFFERS = {}
