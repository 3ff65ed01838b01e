import json
import random
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from samespan_analysis.base.errors import TraceNotFoundError
from samespan_analysis.ingest.formats import otlp
from samespan_analysis.ingest.prices.published import PublishedPrices
from samespan_analysis.ingest.prices.rates import Rate
from samespan_analysis.model.source import Filter
from samespan_analysis.store.duckdb import row_writer
from samespan_analysis.store.figures_only import FiguresOnly
from samespan_analysis.store.files import list_prices
from samespan_analysis.store.files.cache import folder_for
from samespan_analysis.store.opening import open_source
from tests.analysis.builders import agent, chat, request, run, write
from tests.analysis.random_runs import random_requests
from tests.analysis.store.answers import approx, exact


@pytest.fixture
def parsed(monkeypatch):
    """Every line that was parsed."""
    lines, parse = [], otlp.parse_request
    monkeypatch.setattr(otlp, "parse_request", lambda text: lines.append(text) or parse(text))
    return lines


def opened(*places, **options):
    return closing(open_source(places, **options))


def rows(source, query):
    with source.sql(query) as found:
        return list(found.rows)


def one_run(**more):
    return run(agent("a", 0, 9, chat(1, 8, input="secret words")), **more)


def test_only_what_was_appended_is_read(tmp_path, parsed):
    parent, child = one_run()
    path = write(tmp_path / "t.jsonl", one_run(), [child])
    last = json.dumps(request([parent])).encode() + b"\n"
    with opened(tmp_path) as source, path.open("ab", buffering=0) as file:
        file.write(last[:50])
        assert (source.refresh(), source.refresh(), source.totals().spans) == (True, False, 3)
        parsed.clear()
        file.write(last[50:])
        assert source.refresh()
        assert (source.totals().runs, source.totals_by("agent")[0].totals.input_tokens) == (2, 20)
    with opened(tmp_path) as source:
        assert source.totals().spans == 4
    assert parsed == [last]


def test_replaced_and_deleted_files_are_forgotten_but_copies_stand_in(tmp_path):
    shared = one_run(session="shared")
    first, second = (
        write(tmp_path / "a.jsonl", shared),
        write(tmp_path / "b.jsonl", shared, one_run(session="b")),
    )
    with opened(tmp_path) as source:
        first.unlink()
        assert source.refresh()
        assert [
            (trace.run.session, trace.run.spans) for trace in source.traces() if trace.run.session != "b"
        ] == [("shared", 2)]
        second.unlink()
        write(second, *(one_run(session="new") for _ in range(3)))
        assert source.refresh()
        assert [(row.name, row.runs) for row in source.totals_by("session")] == [("new", 3)]


def test_spans_in_any_order_and_arriving_at_any_time_give_the_same_rows(tmp_path, monkeypatch):
    requests = random_requests(seed=1, count=60)
    (tmp_path / "whole.jsonl").write_text("".join(json.dumps(one) + "\n" for one in requests))
    lines = []
    for one in requests:
        group = one["resourceSpans"][0]["scopeSpans"][0]
        for span in group["spans"]:
            group["spans"] = [span]
            lines.append(json.dumps(one) + "\n")
    random.Random(2).shuffle(lines)
    monkeypatch.setattr(row_writer, "SPANS_HELD", 100)
    (tmp_path / "parts").mkdir()
    with opened(tmp_path / "whole.jsonl") as whole, opened(tmp_path / "parts", allow_empty=True) as parts:
        for step in range(3):
            with (tmp_path / "parts" / f"{step % 2}.jsonl").open("a") as file:
                file.writelines(lines[step::3])
            parts.refresh()
        for query in ("FROM runs ORDER BY run_id", "FROM spans ORDER BY span_id"):
            assert exact(rows(parts, query)) == approx(rows(whole, query))
        assert exact([trace.run for trace in parts.traces()]) == approx(
            parts.runs(order="oldest", limit=999).runs
        )


def test_the_cache_is_private_apart_and_without_content(tmp_path, cache_dir):
    path = write(tmp_path / "t.jsonl", one_run())
    before = path.read_bytes(), path.stat().st_mtime_ns
    with opened(tmp_path) as source:
        assert FiguresOnly(source).runs(Filter(text="secret")).total == 0
        assert not any(b"secret" in file.read_bytes() for file in cache_dir.glob("*/*") if file.is_file())
        assert source.runs(Filter(text="SECRET W")).total == 1
    assert all(entry.stat().st_mode & 0o077 == 0 for entry in [cache_dir, *cache_dir.rglob("*")])
    assert (list(tmp_path.iterdir()), (path.read_bytes(), path.stat().st_mtime_ns)) == ([path], before)


@pytest.mark.parametrize("harm", ["delete", "garble", "shorten"])
def test_a_harmed_cache_is_rebuilt(harm, tmp_path, cache_dir):
    with opened(write(tmp_path / "t.jsonl", one_run())) as source:
        (database,) = cache_dir.glob("*/*.duckdb")
        if harm == "delete":
            shutil.rmtree(cache_dir)
        else:
            database.write_bytes(b"?" * 20_000 if harm == "garble" else database.read_bytes()[:20_000])
        assert source.totals().spans == 2


def test_a_refused_file_loses_nothing(tmp_path, samespan):
    path = write(tmp_path / "a.jsonl", one_run())
    samespan("summary", tmp_path)
    write(path, one_run())
    (tmp_path / "b.jsonl").write_text("oops\n")
    assert samespan("summary", tmp_path / "a.jsonl", tmp_path / "b.jsonl").code == 2
    assert "b.jsonl, line 1: skipped the file" in samespan("summary", tmp_path).err
    (tmp_path / "b.jsonl").unlink()
    assert samespan("summary", tmp_path, "--json").json["spans"] == 4


@pytest.mark.parametrize("folder", ["a.jsonl/below a file", "why?not"])
def test_without_a_usable_cache_folder_it_still_works(folder, tmp_path, samespan, monkeypatch):
    path = write(tmp_path / "a.jsonl", one_run())
    monkeypatch.setenv("SAMESPAN_CACHE_DIR", str(tmp_path / folder))
    result = samespan("summary", path, "--json")
    assert result.json["spans"] == 2
    assert "nothing will be cached" in result.err


def test_odd_characters_in_paths(tmp_path, samespan, monkeypatch):
    monkeypatch.setenv("SAMESPAN_CACHE_DIR", str(tmp_path / "it's [a] 缓存* x=1"))
    parent, child = one_run()
    for spans in ([child], [parent]):
        write(tmp_path / "in [1]" / "\udcff'.jsonl", spans)
        result = samespan("summary", tmp_path / "in [1]", "--json")
    assert (result.json["traces"], result.json["spans"]) == (1, 2)


def test_commands_and_threads_run_at_once(tmp_path):
    path = write(tmp_path / "t.jsonl", *(one_run() for _ in range(200)))
    command = [
        sys.executable,
        "-c",
        "from samespan_analysis.cli import main; main()",
        "summary",
        path,
        "--json",
    ]
    others = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(2)]

    def look(_):
        with opened(path) as source:
            return source.totals().spans

    with ThreadPoolExecutor(3) as threads:
        while any(other.poll() is None for other in others):
            assert set(threads.map(look, range(3))) == {400}
    assert [json.loads(other.communicate()[0])["spans"] for other in others] == [400, 400]


def test_a_trace_by_the_start_of_its_id(tmp_path):
    with opened(
        write(tmp_path / "t.jsonl", *(one_run(trace_id=f"ab{n}".ljust(32, "0")) for n in (1, 2)))
    ) as source:
        assert source.trace("AB2").trace_id.startswith("ab2")
        for given, message in (("ab", "several"), ("ab3", "no run or trace"), ("%", "no run or trace")):
            with pytest.raises(TraceNotFoundError, match=message):
                source.trace(given)


def test_deleting_files_gives_the_same_rows_as_never_having_read_them(tmp_path):
    chance, folder = random.Random(3), tmp_path / "traces"
    for one in random_requests(seed=4, count=60):
        for span in one["resourceSpans"][0]["scopeSpans"][0]["spans"]:
            write(folder / f"{chance.randrange(4)}.jsonl", [span])
    with opened(folder, attributes=True) as followed:
        for number in range(2):
            (folder / f"{number}.jsonl").unlink()
            followed.refresh()
            with opened(shutil.copytree(folder, tmp_path / f"copy-{number}")) as fresh:
                for query in (
                    "FROM runs ORDER BY run_id",
                    "SELECT *, attributes FROM spans ORDER BY span_id",
                ):
                    assert exact(rows(followed, query)) == approx(rows(fresh, query))


def test_deleting_a_file_does_not_read_the_others_again(tmp_path, parsed):
    first, _ = (write(tmp_path / name, one_run()) for name in ("a.jsonl", "b.jsonl"))
    with opened(tmp_path) as source:
        parsed.clear()
        first.unlink()
        assert (source.refresh(), source.totals().runs, parsed) == (True, 1, [])


def test_a_trace_opens_whole_after_its_file_was_replaced(tmp_path):
    old, kept, later = (one_run(trace_id=digit * 32) for digit in "123")
    path = write(tmp_path / "t.jsonl", old, kept)
    with opened(path) as source:
        write(tmp_path / "new", kept, later).replace(path)
        assert len(source.trace("2222").spans) == 2


def test_other_prices_use_the_same_cache_and_read_nothing_again(tmp_path, cache_dir, parsed):
    path, prices = write(tmp_path / "t.jsonl", run(chat(0, 1, tokens=(10**6, 0)))), tmp_path / "prices.toml"
    with opened(path) as listed:
        parsed.clear()
        for price in (7, 8):
            prices.write_text(f"[gpt-4o]\ninput = {price}\noutput = 0\n")
            with opened(path, prices=prices) as own:
                assert (
                    own.totals().totals.cost
                    == rows(own, "SELECT cost FROM runs")[0][0]
                    == pytest.approx(price)
                )
                assert listed.totals().totals.cost == pytest.approx(2.5)
    assert (len(list(cache_dir.iterdir())), parsed) == (1, [])


def test_list_prices_are_looked_up_again_only_for_another_genai_prices(tmp_path, samespan, monkeypatch):
    path = write(tmp_path / "t.jsonl", run(chat(0, 1, tokens=(10**6, 0))))
    samespan("summary", path)
    monkeypatch.setattr(PublishedPrices, "rates", lambda *_: (Rate(0, 9.0, 0, 0, 0, 0),))
    assert samespan("summary", path, "--json").json["cost"] == pytest.approx(2.5)
    monkeypatch.setattr(list_prices, "version", lambda name: "99")
    assert samespan("summary", path, "--json").json["cost"] == 9


def test_another_layout_gets_another_cache(tmp_path, cache_dir, samespan, monkeypatch):
    path = write(tmp_path / "t.jsonl", one_run())
    before = folder_for([str(path)])
    monkeypatch.setattr(row_writer.RUNS, "columns", {**row_writer.RUNS.columns, "score": "DOUBLE"})
    assert folder_for([str(path)]) != before


def test_a_price_that_fits_no_stored_call_is_named(tmp_path):
    path, prices = write(tmp_path / "t.jsonl", one_run()), tmp_path / "prices.toml"
    prices.write_text("[gpt-4o]\ninput = 1\noutput = 1\n[gtp-4o]\ninput = 1\noutput = 1\n")
    with opened(path, prices=prices) as source:
        assert source.unused_prices() == ["the price of 'gtp-4o' matches no call"]
