"""The statements that would delete one user's or session's runs from the Collector's tables."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from samespan_analysis.model.erasure import Share, Subject, share_of
from samespan_analysis.model.scores import Score, distinct
from samespan_analysis.model.spans import Span
from samespan_analysis.store.clickhouse import content, fields
from samespan_analysis.store.clickhouse.connection import Connection

_TRACES_AT_ONCE = 100
# A statement then stays under the server's `max_query_size`, which is 256 KiB unless it is changed.
_KEYS_AT_ONCE = 3000


@dataclass
class Deletion:
    runs: int = 0
    scores: int = 0
    statements: list[str] = field(default_factory=list)


def plan_deletion(connection: Connection, subject: Subject) -> Deletion:
    """It only reads. The statements name ids, since a trace can also hold the runs of others."""
    has_logs = connection.has_logs()
    deletion, traces, spans, times = Deletion(), [], [], []
    for trace_id, share in _shares(connection, subject, has_logs=has_logs):
        deletion.runs += len(share.runs)
        deletion.scores += len(distinct(share.scores))
        trace = _quoted(trace_id)
        if share.is_whole_trace:
            traces.append(trace)
            continue
        spans += [f"({trace}, {_quoted(span_id)})" for span_id in sorted(share.span_ids)]
        times += [
            f"({trace}, {_quoted(score.span_id or '')}, {score.time_ns})"
            for score in share.scores
            if score.span_id not in share.span_ids
        ]
    keys = {"TraceId": traces, "(TraceId, SpanId)": spans}
    score_key = "(TraceId, if(match(SpanId, '[^0]'), SpanId, ''), toUnixTimestamp64Nano(Timestamp))"
    database = _quoted(connection.query("SELECT currentDatabase()")[0][0], "`")
    # The logs go first: without the spans, a second try would not find them.
    for table, its_keys in [("logs", keys | {score_key: times})] * has_logs + [("table", keys)]:
        name = f"{database}.{_quoted(connection.tables[table], '`')}"
        # Every log that is outside a trace has the empty id, which a faulty span can have too.
        where = "WHERE TraceId != '' AND" if table == "logs" else "WHERE"
        for columns, values in its_keys.items():
            deletion.statements += [
                f"ALTER TABLE {name} DELETE {where} {columns} IN ({', '.join(some)});"
                for some in _in_parts(values, _KEYS_AT_ONCE)
            ]
    return deletion


def _shares(connection: Connection, subject: Subject, *, has_logs: bool) -> Iterator[tuple[str, Share]]:
    sql = f"SELECT DISTINCT trace_id FROM ({fields.select('true')}) WHERE {subject.field} = $id ORDER BY 1"
    found = [row[0] for row in connection.query(sql, {**fields.PATTERNS, "id": subject.id})]
    for ids in _in_parts(found, _TRACES_AT_ONCE):
        spans: dict[str, list[Span]] = {}
        scores: dict[str, list[Score]] = {}
        chosen = "WHERE TraceId IN $ids"
        for row in connection.query(f"SELECT {content.SPAN_COLUMNS} FROM $table {chosen}", {"ids": ids}):
            spans.setdefault(row[0], []).append(content.whole_span(row))
        sql = f"SELECT {content.SCORE_COLUMNS} FROM {content.SCORES} {chosen}"
        for row in connection.query(sql, {"ids": ids}) if has_logs else ():
            scores.setdefault(row[0], []).append(Score(*row))
        for trace_id in sorted(spans):
            yield trace_id, share_of(subject, spans[trace_id], scores.get(trace_id, ()))


def _in_parts(values: Sequence[str], size: int) -> Iterable[list[str]]:
    return (list(values[start : start + size]) for start in range(0, len(values), size))


def _quoted(text: str, quote: str = "'") -> str:
    """Every byte but letters, digits and `_` is escaped, which makes it safe for a terminal too."""
    plain = (
        chr(byte) if bytes([byte]).isalnum() or byte == ord("_") else f"\\x{byte:02x}"
        for byte in text.encode()
    )
    return f"{quote}{''.join(plain)}{quote}"
