"""Messages in full, with a note where one was cut."""

from samespan_analysis.model.messages import Message
from samespan_analysis.present.cuts import cut_note, omitted_note
from samespan_analysis.present.terminal.lines import Lines


def write_message(lines: Lines, message: Message, speaker: str | None, after: str = "") -> None:
    """`after` stands behind the speaker."""
    if note := omitted_note(message):
        lines.paragraph((note, "yellow"), indent=2)
    for part in message.parts:
        if speaker:
            kind = "" if part.type == "text" or message.role is None else f", {part.type}"
            lines.line((f"  {speaker}{kind}{after}", "dim"))
        for line in (part.media or str(part)).split("\n"):
            lines.paragraph(line.removesuffix("\r").expandtabs(4), indent=4)
        if note := cut_note(part):
            lines.paragraph((note, "yellow"), indent=4)
