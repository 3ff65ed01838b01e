"""Messages as the page draws them. Everything becomes plain text: media and addresses are only named."""

import json

from samespan_analysis.model.messages import MEDIA_TYPES, Message, Part, readable
from samespan_analysis.present.cuts import cut_note, omitted_note
from samespan_analysis.present.pages.data import Data

MAX_CHARACTERS = 70_000  # above the default size of a whole attribute

# The style and the label of a part: by its message's kind or, in a chat message, by its own type.
_LOOK_OF_KIND = {
    "arguments": ("tool_call", "Ran with"),
    "query": ("tool_call", "Query"),
    "result": ("tool_result", "Result"),
    "document": ("tool_result", "Document"),
    "error": ("error", "Error"),
}
_LOOK_OF_TYPE = {
    "text": ("text", ""),
    "reasoning": ("reasoning", "Reasoning"),
    **dict.fromkeys(("tool_call", "server_tool_call"), ("tool_call", "Calls")),
    **dict.fromkeys(("tool_call_response", "server_tool_call_response"), ("tool_result", "Tool result")),
    **dict.fromkeys(MEDIA_TYPES, ("media", "Attachment, not loaded")),
}


def message_view(message: Message, speaker: str | None = None) -> Data:
    """A `speaker` stands in place of the role and the name, or of the label of what is no chat message."""
    own = " · ".join(filter(None, [message.role, message.name]))
    parts = [_part_view(message, part) for part in message.parts]
    if speaker and message.role is None:
        parts = [part | {"label": page_text(speaker)} for part in parts]
    return {
        "role": message.role and page_text(message.role),
        "speaker": message.role and page_text(speaker or own),
        "omitted": omitted_note(message),
        "parts": parts,
    }


def page_text(value: object) -> str:
    """A value as text of bounded length. Long JSON is indented."""
    if isinstance(value, str):
        text = value
    else:
        text = json.dumps(value, ensure_ascii=False, default=str)
        if 80 < len(text) <= MAX_CHARACTERS:
            text = json.dumps(value, ensure_ascii=False, default=str, indent=2)
    text = readable(text)
    if len(text) <= MAX_CHARACTERS:
        return text
    return f"{text[:MAX_CHARACTERS]}… ({len(text) - MAX_CHARACTERS:,} more characters)"


def _part_view(message: Message, part: Part) -> Data:
    style, label = _LOOK_OF_KIND.get(message.kind) or _LOOK_OF_TYPE.get(part.type, ("media", "Other"))
    if label == "Calls":
        label += f" {page_text(part.tool or 'a tool')}"
    has_count = part.cut and part.cut.missing is not None and isinstance(part.value, str)
    value = f"{part.cut.start}…" if part.cut and has_count else part.value
    return {"kind": style, "label": label, "text": page_text(value), "cut": cut_note(part)}
