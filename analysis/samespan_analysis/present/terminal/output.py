"""Writing to the terminal. Text from a trace passes through `safe` or `plain` first."""

import json
import os
import sys

import msgspec
from rich.console import Console
from rich.text import Text

from samespan_analysis.base.text import plain


def safe(value: object, limit: int | None = None, style: str = "") -> Text:
    """`plain`, as a Rich object in which markup means nothing."""
    return Text(plain(value, limit), style=style)


def console(*, stderr: bool = False) -> Console:
    """Markup, emoji codes and highlighting are off: style with `Text`. A pipe gets 120 columns."""
    screen = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not screen.is_terminal and "COLUMNS" not in os.environ:
        screen.width = 120
    return screen


def warn(message: str) -> None:
    console(stderr=True).print(Text.assemble(("warning: ", "yellow"), safe(message)), soft_wrap=True)


def print_json(value: object) -> None:
    """Dataclasses, dicts and lists as ASCII JSON, which cannot carry a terminal escape."""
    builtins = msgspec.json.decode(msgspec.json.encode(value, enc_hook=str))  # NaN becomes null
    sys.stdout.write(json.dumps(builtins, indent=2) + "\n")
