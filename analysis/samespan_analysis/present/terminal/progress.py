"""A progress bar for long reads."""

from typing import TYPE_CHECKING, Self

from samespan_analysis.present.terminal.output import console

if TYPE_CHECKING:
    from rich.progress import Progress

_LONG_READ_BYTES = 20 * 2**20


class ProgressBar:
    """Drawn on standard error, if that is a terminal, and only inside its `with` block."""

    def __init__(self) -> None:
        self._bar: Progress | None = None
        self._wanted = False

    def __enter__(self) -> Self:
        self._wanted = console(stderr=True).is_terminal
        return self

    def __exit__(self, *_: object) -> None:
        self._wanted = False
        if self._bar is not None:
            self._bar.stop()

    def update(self, done: int, total: int) -> None:
        if not self._wanted or total < _LONG_READ_BYTES:
            return
        if self._bar is None:
            from rich.progress import Progress

            self._bar = Progress(console=console(stderr=True), transient=True, refresh_per_second=4)
            self._bar.add_task("Reading traces")
            self._bar.start()
        self._bar.update(self._bar.task_ids[0], completed=done, total=total)
