"""The pages of the run list, which hold still while runs arrive."""

from dataclasses import replace

from samespan_analysis.analyses.filters import near_misses
from samespan_analysis.base.times import LATEST_NS
from samespan_analysis.model.source import Filter, Order, Source
from samespan_analysis.present.log_links import LogLinks
from samespan_analysis.present.pages.data import Data
from samespan_analysis.present.pages.overview import PAGE_SIZE, run_list_entry
from samespan_analysis.server.page_filters import within

SNAPSHOT = r"^[0-9]{1,19}-[0-9]{1,19}$"
"""The range of start times that a list had when it was first loaded. To the page it is only a text."""


def run_list(
    source: Source,
    where: Filter,
    fixed: Filter,
    logs: LogLinks,
    *,
    order: Order,
    page: int,
    snapshot: str | None,
) -> Data:
    """A page of the snapshot, or of a new one, and how many runs have started after it.

    `fixed` is the command line's part of `where`.
    """
    held, newer, offset = where, 0, (page - 1) * PAGE_SIZE
    if snapshot:
        since, until = (min(int(end), LATEST_NS - 1) for end in snapshot.split("-"))
        newer = source.periods(where, until, LATEST_NS - until, 1)[0].recorded_runs
        held = within(replace(where, since_ns=fixed.since_ns), since or None, until if newer else None)
    found = source.runs(held, order=order, offset=offset, limit=PAGE_SIZE)
    if not snapshot:
        # A run that arrives just now falls inside the snapshot, and the page sees that the total has grown.
        _, last = source.time_range(where) or (0, 0)
        snapshot = f"{where.since_ns or 0}-{last + 1}"
    return {
        "runs": [run_list_entry(run, logs) for run in found.runs],
        "total": found.total,
        "offset": offset,
        "snapshot": snapshot,
        "newer": newer,
        "hints": [] if found.total else [_sentence(hint) for hint in near_misses(source, where, fixed)],
        "since_ms": (where.since_ns or 0) / 1e6,
    }


def _sentence(message: str) -> str:
    return message[0].upper() + message[1:] + ("" if message.endswith(("?", "...")) else ".")
