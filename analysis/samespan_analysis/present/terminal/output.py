"""Writing to the terminal. Text from a trace passes through `safe` or `plain` first."""

import io
import json
import os
import sys
from collections.abc import Iterable
from itertools import islice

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
    sys.stdout.write(_json(value) + "\n")


def print_json_list(items: Iterable[object]) -> None:
    """What `print_json` prints for a list, with only a few items in memory at a time."""
    remaining, before = iter(items), "["
    while some := list(islice(remaining, 64)):
        sys.stdout.write(before + _json(some).removeprefix("[").removesuffix("\n]"))
        before = ","
    sys.stdout.write("[]\n" if before == "[" else "\n]\n")
    sys.stdout.flush()


def print_csv(lines: Iterable[str], notes: Iterable[str] = ()) -> None:
    """In UTF-8, whatever the locale. What a reader must know of the figures goes to standard error."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    sys.stdout.writelines(lines)
    sys.stdout.flush()
    for note in notes:
        warn(note)


def _json(value: object) -> str:
    builtins = msgspec.json.decode(msgspec.json.encode(value, enc_hook=str))  # NaN becomes null
    return json.dumps(builtins, indent=2)
