"""The choice of CSV, for the commands that print tables."""

from typing import Annotated

import typer

from samespan_analysis.base.errors import UserError

AsCsv = Annotated[bool, typer.Option("--csv", help="Print CSV, for a spreadsheet.")]


def require_one_format(as_json: bool, as_csv: bool) -> None:
    if as_json and as_csv:
        raise UserError("give --json or --csv, not both")
