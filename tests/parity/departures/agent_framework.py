"""How Microsoft Agent Framework departs from the scenarios."""

LACKS = {
    "uninstrumented_between_turns": "silence when untraced: it then makes spans of its own again",
    "cache_hit": "a cache of replies",
    "memory": "an interface for memories",
    "edited": "edits of a call that waits for approval",
    **dict.fromkeys(("dashscope_*", "deepseek_*"), "a client for this API"),
}
INSTEAD = {}
DIFFERS = {}
