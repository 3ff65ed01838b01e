"""The `samespan` command. This module imports nothing optional, so it can say what to install."""

import sys
from importlib.util import find_spec

_NEEDED = (
    *("clickhouse_connect", "duckdb", "fastapi", "filelock", "genai_prices", "jinja2", "markupsafe"),
    *("msgspec", "opentelemetry.proto", "platformdirs", "pyrage", "rich", "starlette", "typer", "uvicorn"),
    *(["backports.zstd"] if sys.version_info < (3, 14) else []),
)


def main() -> None:
    if not all(map(_is_installed, _NEEDED)):
        print("samespan: this command needs an extra: pip install 'samespan[analysis]'", file=sys.stderr)
        raise SystemExit(2)

    from samespan_analysis.cli.app import run
    from samespan_analysis.cli.signals import unwinding_on_signals

    with unwinding_on_signals():
        status = run(sys.argv[1:])
    raise SystemExit(status)


def _is_installed(module: str) -> bool:
    try:
        return find_spec(module) is not None
    except ModuleNotFoundError:  # the package around it
        return False
