"""The one HTML page, scripts and styles included. A report adds its data; the dashboard fetches it."""

import base64
import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import jinja2

_STATIC = Path(__file__).with_name("static")


@dataclass(frozen=True)
class Page:
    html: str
    policy: str
    """The content security policy, which the page also states itself."""


def build_page(embedded: Mapping[str, str] | None = None) -> Page:
    """`embedded` has a report's data by element id, each made by `to_json`."""
    layout = f"/*\n{_joined('vendor/dagre.LICENSE')}*/\n{_joined('vendor/dagre.min.js')}"
    # The files share one scope. They only declare things, so their order does not matter.
    script = _joined("js/*.js") + "start();\n"
    style = _joined("css/base.css") + _joined("css/views/*.css")
    policy = "; ".join(
        [
            "default-src 'none'",
            f"script-src {_hash(layout)} {_hash(script)}",
            f"style-src {_hash(style)}",
            "img-src data:",
            "base-uri 'none'",
            "form-action 'none'",
            "require-trusted-types-for 'script'",
            "trusted-types 'none'",
            *(["connect-src 'self'"] if embedded is None else []),
        ]
    )
    template = jinja2.Template(Path(__file__).with_name("page.html").read_text("utf-8"), autoescape=True)
    html = template.render(policy=policy, layout=layout, script=script, style=style, embedded=embedded or {})
    return Page(html, policy)


def _joined(pattern: str) -> str:
    return "\n".join(path.read_text("utf-8") for path in sorted(_STATIC.glob(pattern)))


def _hash(code: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(code.encode()).digest()).decode()}'"
