"""Keeps text as text in Markdown and in Mermaid."""

import re

from markupsafe import Markup

from samespan_analysis.analyses.graph import Graph
from samespan_analysis.base.text import plain

_MARKDOWN_SYNTAX = re.compile(
    r"""[\\`*\[\]<>|~&#!{}] | \$(?![\d,.]+$)     # a price alone opens no formula
    | (?<![^\W_])_ | _(?![^\W_])                 # inside a word, an underscore means nothing
    | ^[-+=:] | (?<=\d)[.)](?=\s|$)              # lists and underlined headings
    """,
    re.VERBOSE,
)
# GitHub links a bare address or @name even when it is escaped, but not across an invisible word joiner.
_AUTOLINK = re.compile(r"(?<=:)(?=//)|(?<=www)(?=\.)|(?<=@)", re.IGNORECASE)
_MAX_LABEL = 60
_ARROWS = {"call": "-->", "handoff": "==>", "data": "-.->", "inferred": "-.->"}
_ARROW_WORDS = {"call": "", "handoff": "handoff", "data": "data", "inferred": "data, inferred"}


def markdown(value: object) -> str:
    """One line that reads as `value` in a paragraph, heading or table cell. `Markup` passes unchanged."""
    if isinstance(value, Markup):
        return value
    escaped = _MARKDOWN_SYNTAX.sub(r"\\\g<0>", plain(" ".join(str(value).split())))
    return _AUTOLINK.sub("&#8288;", escaped)


def mermaid(graph: Graph) -> str:
    lines = ["flowchart TD"]
    for index, node in enumerate(graph.nodes):
        label = f'"{_label(plain(node.name, _MAX_LABEL))}<br>{node.about}"'
        shape = {"workflow": f"[[{label}]]", "agent": f"[{label}]"}.get(node.kind, f"([{label}])")
        lines.append(f"  n{index}{shape}")
        if node.failures:
            lines.append(f"  style n{index} stroke:#c42b3a,stroke-width:2px")
    for edge in graph.edges:
        words = f"{_ARROW_WORDS[edge.kind]} {edge.label}".strip()
        label = f'|"{words}"|' if words else ""
        lines.append(f"  n{edge.source} {_ARROWS[edge.kind]}{label} n{edge.target}")
    return "\n".join(lines)


def _label(text: str) -> str:
    """Mermaid reads Markdown, HTML and directives in a label, so all ASCII punctuation becomes a code."""
    # Its parser also takes any line with the words "direction LR" for a statement, even inside quotes.
    return re.sub(r"[!-/:-@\[-`{-~]|(?<=direction)\s", lambda match: f"#{ord(match[0])};", text)
