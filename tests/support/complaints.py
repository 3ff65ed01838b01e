"""Log records that mean that something went wrong, though nothing raised."""

import logging
import re


class Complaints(logging.Handler):
    """Collects samespan's swallowed errors and lost hooks, and OpenTelemetry's warnings."""

    _LEVELS = (("samespan", logging.ERROR), ("opentelemetry", logging.WARNING))

    def __init__(self):
        super().__init__()
        self.lines: list[str] = []
        self._expected: list[str] = []

    def expect(self, pattern=""):
        """Require a complaint whose message or traceback matches, and excuse all that do."""
        self._expected.append(pattern)

    def problems(self):
        """The complaints that were not expected, and the expected ones that never came."""
        surprises = [line for line in self.lines if not any(re.search(p, line) for p in self._expected)]
        missing = [p for p in self._expected if not any(re.search(p, line) for line in self.lines)]
        return surprises + [f"nothing was logged that matches {pattern!r}" for pattern in missing]

    def emit(self, record):
        has_moved = "is not in this version" in str(record.msg)
        if has_moved or any(
            record.name.startswith(name) and record.levelno >= level for name, level in self._LEVELS
        ):
            self.lines.append(f"{record.name} logged: {self.format(record)}")

    def __enter__(self):
        for name, _ in self._LEVELS:
            logging.getLogger(name).addHandler(self)
        return self

    def __exit__(self, *exc_info):
        for name, _ in self._LEVELS:
            logging.getLogger(name).removeHandler(self)
