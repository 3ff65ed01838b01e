"""Measures the default redactor: recall and false alarms on model-labelled lines, and CPU time.

python benchmarks/redaction_quality.py [--set tuning] [--mistakes] [--speed]
"""

import argparse
import random
import re
import string
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from samespan_core.content.redaction import Redactor

DATA = Path(__file__).with_name("redaction_data")
KINDS = ("email", "phone", "card", "iban", "ssn", "cn_id", "secret")
LANGUAGES = ("en", "zh")
_LABEL = re.compile(r"⟦(\w+) (.+?)⟧", re.DOTALL)
_FILLER = re.compile(r"‹([UH]?)(\d+)›")
_WORDS = {"‹KEY›": "KEY", "‹NL›": "\n", "‹ESC›": "\x1b"}
_MARKER = re.compile(r"\[REDACTED:\w+\]")


@dataclass
class Line:
    language: str
    text: str = ""
    labels: list[tuple[str, range]] = field(default_factory=list)


def read_lines(name: str) -> Iterator[Line]:
    chance = random.Random(0)

    def fill(found: re.Match[str]) -> str:
        if found[1] == "H":
            return "".join(chance.choices("0123456789abcdef", k=int(found[2])))
        alphabet = string.digits + (string.ascii_uppercase if found[1] else string.ascii_letters)
        return "FAKE" + "".join(chance.choices(alphabet, k=int(found[2]) - 4))

    language = ""
    for source in (DATA / f"{name}.txt").read_text(encoding="utf-8").splitlines():
        if source.startswith("## "):
            language = source[3:]
            continue
        for notation, meaning in _WORDS.items():
            source = source.replace(notation, meaning)
        pieces = _LABEL.split(_FILLER.sub(fill, source))
        line = Line(language, pieces[0])
        for kind, value, after in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True):
            line.labels.append((kind, range(len(line.text), len(line.text) + len(value))))
            line.text += value + after
        yield line


def replaced_stretches(text: str, redacted: str) -> list[range]:
    aligned = re.fullmatch("(.+?)".join(map(re.escape, _MARKER.split(redacted))), text, re.DOTALL)
    if aligned is None:
        raise ValueError(f"more than the matches changed: {redacted!r}")
    return [range(*span) for span in aligned.regs[1:]]


def score(name: str) -> tuple[Counter[tuple[str, str]], list[str]]:
    """Counts by language, and the mistakes. A value is found if none of its letters or digits is left."""
    redactor = Redactor()
    counts: Counter[tuple[str, str]] = Counter()
    mistakes = []
    for line in read_lines(name):
        redacted = redactor.redact(line.text)
        stretches = replaced_stretches(line.text, redacted)
        hidden = {index for stretch in stretches for index in stretch}
        for kind, place in line.labels:
            found = all(index in hidden for index in place if line.text[index].isalnum())
            counts[line.language, kind] += 1
            counts[line.language, f"{kind} found"] += found
            if not found:
                mistakes.append(f"missed {kind}: {redacted}")
        labelled = {index for _, place in line.labels for index in place}
        false_alarms = sum(labelled.isdisjoint(stretch) for stretch in stretches)
        counts[line.language, "replacements"] += len(stretches)
        counts[line.language, "false alarms"] += false_alarms
        if not line.labels:
            counts[line.language, "look-alikes"] += 1
            counts[line.language, "look-alikes changed"] += bool(stretches)
        if false_alarms:
            mistakes.append(f"false alarm: {line.text} -> {redacted}")
    return counts, mistakes


def print_quality(counts: Counter[tuple[str, str]]) -> None:
    rows = {f"`{kind}` found": ([f"{kind} found"], [kind]) for kind in KINDS}
    rows["All values found"] = ([f"{kind} found" for kind in KINDS], list(KINDS))
    rows["Look-alike lines changed"] = (["look-alikes changed"], ["look-alikes"])
    rows["Replacements that were false alarms"] = (["false alarms"], ["replacements"])
    print("| | English | Chinese | Both |\n|---|---|---|---|")
    for title, sides in rows.items():
        cells = []
        for languages in (["en"], ["zh"], LANGUAGES):
            part, whole = (sum(counts[one, key] for one in languages for key in keys) for keys in sides)
            cells.append(f"{part} of {whole}" if whole else "")
        print(f"| {title} | {' | '.join(cells)} ({part / whole:.0%}) |")


def print_speed() -> None:
    lines = "\n".join(line.text for line in read_lines("tuning"))
    texts = {
        "A clean English sentence": "What is the weather like in Paris today, and do I need a coat?",
        "A clean Chinese sentence": "今天杭州的天气怎么样，出门需要带伞吗？",
        "A sentence with an address and a number": "Write to dana@example.com or call 212-555-0187.",
        "50,000 characters of clean prose": ("The quick brown fox jumps over 2 lazy dogs. " * 1200)[:50_000],
        "50,000 characters of the tuning lines": (lines * 10)[:50_000],
    }
    redact = Redactor().redact
    print("\n| Text | CPU, µs |\n|---|---|")
    for title, text in texts.items():
        repeats = max(1, 200_000 // len(text))
        rounds = []
        for _ in range(7):
            start = time.process_time()
            for _ in range(repeats):
                redact(text)
            rounds.append((time.process_time() - start) / repeats)
        print(f"| {title} | {min(rounds) * 1e6:,.1f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--set", choices=["held_out", "tuning"], default="held_out")
    parser.add_argument("--mistakes", action="store_true", help="list each miss and false alarm")
    parser.add_argument("--speed", action="store_true", help="also measure CPU time")
    options = parser.parse_args()
    counts, mistakes = score(options.set)
    print_quality(counts)
    if options.mistakes:
        print("", *mistakes, sep="\n")
    if options.speed:
        print_speed()


if __name__ == "__main__":
    main()
