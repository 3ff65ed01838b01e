"""Links from a run to its logs."""

import time
from dataclasses import dataclass
from urllib.parse import quote

from samespan_analysis.base.errors import UserError
from samespan_analysis.model.runs import Run


@dataclass(frozen=True)
class LogLinks:
    """An address with `{trace_id}` in it. Other braces stay, since log tools put JSON in their addresses."""

    pattern: str | None = None

    def __post_init__(self) -> None:
        if self.pattern is None:
            return
        if not self.pattern.lower().startswith(("http://", "https://")) or "{trace_id}" not in self.pattern:
            raise UserError("--log-url must start with http:// or https:// and contain {trace_id}")

    def to(self, run: Run) -> str | None:
        if self.pattern is None:
            return None
        start_ms = run.start_ns // 10**6
        # Both were rounded down. A run with no known end may still be writing.
        end_ms = time.time_ns() // 10**6 if run.duration_ms is None else start_ms + int(run.duration_ms) + 2
        address = (
            self.pattern.replace("{trace_id}", quote(run.trace_id, safe=""))
            .replace("{start_ms}", str(start_ms))
            .replace("{end_ms}", str(end_ms))
        )
        return quote(address, safe="%/:?#[]@!$&*+,;=")
