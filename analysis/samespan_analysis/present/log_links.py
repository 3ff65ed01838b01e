"""Links from a run to its logs."""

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
        address = (
            self.pattern.replace("{trace_id}", quote(run.trace_id, safe=""))
            .replace("{start_ms}", str(start_ms))
            .replace("{end_ms}", str(start_ms + int(run.duration_ms) + 2))  # both were rounded down
        )
        return quote(address, safe="%/:?#[]@!$&*+,;=")
