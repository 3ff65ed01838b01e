"""What all commands share. A command is written like this, and listed in `app.py`:

    @reads_traces
    def show(trace: str, sources: Sources = None, *, reading: ReadOptions, as_json: AsJson = False) -> None:
        with reading.open(sources) as source:
            source.traces(reading.where)

Raise `UserError` for a one-line message and exit status 2.
"""

import functools
import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, TypedDict, Unpack

import typer

from samespan_analysis.analyses.filters import near_misses, parse_attributes, parse_score_tests, parse_status
from samespan_analysis.base.errors import UserError
from samespan_analysis.base.times import parse_range
from samespan_analysis.ingest.formats.decryption import Identities
from samespan_analysis.model.source import Filter, Source
from samespan_analysis.model.spans import STATUSES
from samespan_analysis.present.terminal.output import warn
from samespan_analysis.present.terminal.progress import ProgressBar
from samespan_analysis.store.opening import open_source

DEFAULT_SOURCE = "traces"
_MAX_WARNINGS = 10

Sources = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[SOURCE]...",
        help="Trace files, folders, - for standard input, or a clickhouse:// address. Default: traces/",
        show_default=False,
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON instead of tables.")]
Identity = Annotated[
    list[Path] | None,
    typer.Option(metavar="FILE", readable=False, help="An age secret key, for encrypted traces. Repeatable."),
]


class OpenOptions(TypedDict, total=False):
    """Those of `open_source`."""

    allow_empty: bool
    allow_missing: bool
    attributes: bool
    search: bool
    query: str


@dataclass(frozen=True)
class ReadOptions:
    """The filters, the price file and the keys given on the command line."""

    where: Filter
    prices: Path | None
    identities: Identities

    @contextmanager
    def open(self, sources: Sequence[str] | None, **options: Unpack[OpenOptions]) -> Iterator[Source]:
        """Open the sources as one, with warnings and a progress bar on standard error."""
        with self.open_each([sources], **options) as (source,):
            yield source

    @contextmanager
    def open_each(
        self, sides: Sequence[Sequence[str] | None], **options: Unpack[OpenOptions]
    ) -> Iterator[list[Source]]:
        """Like `open`, for a command that keeps several sets of sources apart."""
        with ExitStack() as stack:
            opened = []
            for sources in sides:
                with ProgressBar() as bar:
                    source = open_source(
                        sources or [DEFAULT_SOURCE],
                        prices=self.prices,
                        identities=self.identities,
                        warn=warn,
                        progress=bar.update,
                        where=self.where,
                        **options,
                    )
                    opened.append(stack.enter_context(closing(source)))
            self._warn_of_unused(opened)
            yield opened

    def _warn_of_unused(self, opened: Sequence[Source]) -> None:
        """Warn of each price and each name in the filter that none of the sources has a use for."""
        first, *others = (
            (source.unused_prices(self.where) if self.prices else []) + near_misses(source, self.where)
            for source in opened
        )
        unused = [message for message in first if all(message in other for other in others)]
        for message in unused[:_MAX_WARNINGS]:
            warn(message)
        if more := len(unused[_MAX_WARNINGS:]):
            warn(f"and {more:,} more like these")


def require_text(*arguments: str | None) -> None:
    """Bytes that the system's encoding cannot read may be a file's name, but no database takes them."""
    for argument in filter(None, arguments):
        try:
            argument.encode()
        except UnicodeEncodeError:
            raise UserError(f"{argument!r} is not valid text") from None


def _filter(text: str, metavar: str = "NAME") -> Any:
    return typer.Option(help=text, metavar=metavar, rich_help_panel="Filters", show_default=False)


def _reading(
    *,
    since: Annotated[
        str | None, _filter("Runs from then on: 2h, 3pm, yesterday or 2026-05-01.", "TIME")
    ] = None,
    until: Annotated[str | None, _filter("Runs that started before then.", "TIME")] = None,
    service: Annotated[str | None, _filter("Runs with a span from this service.")] = None,
    session: Annotated[str | None, _filter("Runs of this session.", "ID")] = None,
    user: Annotated[str | None, _filter("Runs of this user.", "ID")] = None,
    agent: Annotated[str | None, _filter("Runs in which this agent took part.")] = None,
    framework: Annotated[str | None, _filter("Runs that used this framework.")] = None,
    status: Annotated[str | None, _filter(f"{', '.join(STATUSES)}, or failed (error or limit).")] = None,
    score: Annotated[
        list[str] | None, _filter("Runs whose score meets a test, such as 'correct<1'. Repeatable.", "TEST")
    ] = None,
    attribute: Annotated[
        list[str] | None, _filter("Runs with a span that has this attribute. Repeatable.", "KEY=VALUE")
    ] = None,
    search: Annotated[
        str | None, _filter("Runs with this text in a name, message, argument, result or error.", "TEXT")
    ] = None,
    prices: Annotated[
        Path | None,
        typer.Option(envvar="SAMESPAN_PRICES", metavar="FILE", help="Your own prices, as TOML or JSON."),
    ] = None,
    identity: Identity = None,
) -> ReadOptions:
    require_text(service, session, user, agent, framework, search, *score or (), *attribute or ())
    where = Filter(
        *parse_range(since, until),
        service=service,
        session=session,
        user=user,
        agent=agent,
        framework=framework,
        status=parse_status(status),
        scores=parse_score_tests(score or ()),
        attributes=parse_attributes(attribute or ()),
        text=(search or "").strip() or None,
    )
    return ReadOptions(where, prices, Identities(identity or ()))


def reads_traces(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the filters, `--prices` and `--identity`, as its keyword argument `reading`."""
    shared = inspect.signature(_reading).parameters
    own = inspect.signature(command, eval_str=True).parameters
    parameters = [parameter for name, parameter in own.items() if name != "reading"] + list(shared.values())

    @functools.wraps(command)
    def with_options(**given: Any) -> None:
        reading = _reading(**{name: given.pop(name) for name in shared})
        command(**given, reading=reading)

    with_options.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_options.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return with_options


LogUrl = Annotated[
    str | None,
    typer.Option(metavar="URL", help="Link each run to its logs: an address with {trace_id} in it."),
]


NoContent = Annotated[
    bool, typer.Option("--no-content", help="Figures and names only: no messages, arguments or error text.")
]


AllowAttribute = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME", help="Show this attribute also where content is hidden. Repeatable."),
]
