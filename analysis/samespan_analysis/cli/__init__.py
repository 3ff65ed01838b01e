"""The `samespan` command. This module imports nothing optional, so it can say what to install."""

import sys
from importlib.util import find_spec

_NEEDED = (
    *("clickhouse_connect", "duckdb", "fastapi", "filelock", "genai_prices", "jinja2", "markupsafe"),
    *("msgspec", "platformdirs", "rich", "starlette", "typer", "uvicorn"),
)


def main() -> None:
    if not all(find_spec(name) for name in _NEEDED):
        print("samespan: this command needs an extra: pip install 'samespan[analysis]'", file=sys.stderr)
        raise SystemExit(2)

    from samespan_analysis.cli.app import run
    from samespan_analysis.cli.signals import unwinding_on_signals

    with unwinding_on_signals():
        status = run(sys.argv[1:])
    raise SystemExit(status)
