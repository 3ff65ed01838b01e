"""What a scenario is, and the list of all of them."""

from collections.abc import Callable
from dataclasses import dataclass, field

from . import departures
from .drivers import COLUMNS, FRAMEWORKS

SCENARIOS = {}


@dataclass(frozen=True)
class Scenario:
    play: Callable
    trees: tuple
    """The expected roots, in order of start; concurrent ones in order of conversation id."""
    columns: tuple = COLUMNS
    instead: dict = field(default_factory=dict)
    """By column: (what the framework really does differently, *its trees). It is compared with no other."""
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

    differs_in: dict = field(default_factory=dict)
    """By column: the keys whose values its departures excuse."""

    @property
    def comparable(self):
        return [column for column in self.columns if column not in self.instead]

    def trees_of(self, column):
        return self.instead[column][1:] if column in self.instead else self.trees


def scenario(*trees, name=None, **options):
    def register(play):
        key = name or play.__name__
        assert key not in SCENARIOS
        columns, instead = [*options.pop("columns", COLUMNS)], dict(options.pop("instead", {}))
        differs_in = {}
        for column in FRAMEWORKS[3:]:
            if column not in columns and set(columns) & set(FRAMEWORKS):
                columns.append(column)
            if departures.of(column, "LACKS", key) and column in columns:
                columns.remove(column)
            for row in departures.of(column, "INSTEAD", key):
                instead[column] = row
            rows = departures.of(column, "DIFFERS", key)
            differs_in[column] = [key for row in rows for keys in row.values() for key in keys]
        SCENARIOS[key] = Scenario(play, trees, tuple(columns), instead, differs_in=differs_in, **options)
        return play

    return register
