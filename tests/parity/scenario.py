"""What a scenario is, and the list of all of them."""

from collections.abc import Callable
from dataclasses import dataclass, field

from . import departures
from .drivers import COLUMNS

SCENARIOS = {}


@dataclass(frozen=True)
class Scenario:
    play: Callable
    trees: tuple
    """The expected roots, in order of start; concurrent ones in order of conversation id."""
    name: str
    differs: dict = field(default_factory=dict)
    """Why the columns' values differ: {reason: keys}. `"operation:key"` limits a key to one kind of span."""
    settings: dict = field(default_factory=dict)
    """For `samespan.configure()` when content is on."""
    tracer: dict = field(default_factory=dict)
    """For the `TracerProvider`."""
    never: tuple = ()
    """What must not be exported even with content on."""
    modes: tuple = ("off", "on")
    in_session: bool = True
    instrumented: bool = True
    """False if the scenario itself picks the moment, with `stage.instrument()`."""
    verbatim: bool = True
    """Whether model spans hold just what went over the wire: nothing redacted, cut or sent in other words."""
    truncates: bool = False
    drops_content: bool = False
    all_recorded: bool = True
    """Whether the spans show all that the server and the metrics saw."""
    has_providers: bool = True
    runs_untraced: bool = True
    environment: dict = field(default_factory=dict)
    concurrent: bool = False
    """Whether requests may come in any order, and sibling agents start in any order."""
    also: Callable | None = None
    """More assertions, on the `Recording`."""

    @property
    def columns(self):
        return [column for column in COLUMNS if not departures.of(column, "LACKS", self.name)]

    @property
    def comparable(self):
        return [column for column in self.columns if not departures.of(column, "INSTEAD", self.name)]

    def trees_of(self, column):
        instead = departures.of(column, "INSTEAD", self.name)
        return instead[-1][1:] if instead else self.trees

    def excused_keys(self, *columns):
        """Those whose values may differ between these columns."""
        own = [row for column in columns for row in departures.of(column, "DIFFERS", self.name)]
        return [key for row in (self.differs, *own) for keys in row.values() for key in keys]


def scenario(*trees, name=None, **options):
    def register(play):
        made = Scenario(play, trees, name or play.__name__, **options)
        assert SCENARIOS.setdefault(made.name, made) is made
        return play

    return register
