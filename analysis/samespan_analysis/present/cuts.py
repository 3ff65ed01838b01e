"""What the reader is told of content that was too long to record."""

from samespan_analysis.base import formatting
from samespan_analysis.model.messages import Message, Part

CUT_SPAN = "Some of this span's content was too long to record. max_content_bytes sets the limit."


def cut_note(part: Part) -> str | None:
    if part.cut is None:
        return None
    if part.cut.missing is None:
        return "Cut when it was recorded. The trace does not say by how much."
    return f"Cut when it was recorded: about {formatting.plural(part.cut.missing, 'more character')}."


def omitted_note(message: Message) -> str | None:
    if message.omitted_before is None:
        return "This history was too long to record whole, so older messages may be missing."
    if message.omitted_before:
        return f"Left out when it was recorded: {formatting.plural(message.omitted_before, 'older message')}."
    return None
