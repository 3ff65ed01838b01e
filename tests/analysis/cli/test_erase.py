import gzip
import itertools
import json
import os
import signal
import subprocess
import sys
import zipfile

import pytest

from samespan_analysis.store.removal import erase as erasing
from samespan_analysis.store.removal import remover
from tests.analysis.builders import agent, chat, request, run, score, write, write_scores
from tests.analysis.cli.test_prune import ours
from tests.support.keys import encrypt

SECRET = "tangerine"


def turn(user, session="s"):
    """Only its top span names the user."""
    said = SECRET if user == "ann" else "hello"
    return run(agent("a", 0, 9, chat(1, 8, input=said), attrs={"user.id": user}), session=f"{user}-{session}")


def all_bytes(*folders):
    return b"".join(path.read_bytes() for folder in folders for path in folder.rglob("*") if path.is_file())


@pytest.fixture
def folder(tmp_path):
    """Ann's two runs and her scores, spread over three files, with Bob's and Anna's."""
    folder, (first, second), bob = tmp_path / "traces", (turn("ann"), turn("ann", "t")), turn("bob")
    write(ours(folder, 1), first[:1], bob + second, turn("anna"))
    write(ours(folder / "host", 2), first[1:])
    write_scores(ours(folder, 3), score(first, "thumbs", 0, explanation=SECRET), score(bob, "thumbs", 1))
    return folder


@pytest.fixture
def erase(samespan, tmp_path):
    return lambda *options: samespan("erase", tmp_path / "traces", "--user", "ann", *options)


def test_a_users_runs_and_scores_leave_the_files_and_the_cache(folder, erase, samespan, cache_dir):
    assert len(samespan("runs", folder, "--search", SECRET, "--json").json) == 2
    assert SECRET.encode() in all_bytes(cache_dir)
    found = erase("--json").json
    assert (found["runs"], found["scores"], found["errors"]) == (2, 1, [])
    assert (found["files"], len(found["trimmed"])) == ([str(ours(folder / "host", 2))], 2)
    assert SECRET.encode() not in all_bytes(folder, cache_dir)
    assert sorted(path.name for path in folder.iterdir()) == [
        "host",
        ours(folder, 1).name,
        ours(folder, 3).name,
    ]
    left = samespan("summary", folder, "--json").json
    assert (left["succeeded"], left["spans"], left["scores"][0]["mean"]) == (2, 4, 1)
    again = erase()
    assert (again.code, again.err) == (0, "warning: no span has the user 'ann'\n")


def test_a_session_and_a_dry_run(folder, samespan):
    before = all_bytes(folder)
    planned = samespan("erase", folder, "--session", "ann-t", "--dry-run", "--json").json
    assert (planned["runs"], all_bytes(folder)) == (1, before)
    assert samespan("erase", folder, "--session", "ann-t", "--json").json == planned | {"dry_run": False}
    assert len(samespan("runs", folder, "--user", "ann", "--json").json) == 1


@pytest.mark.parametrize("options", [(), ("--user", ""), ("--user", "ann", "--session", "ann-s")])
def test_it_needs_one_id(options, folder, samespan):
    before = all_bytes(folder)
    assert (samespan("erase", folder, *options).code, all_bytes(folder)) == (2, before)


def test_files_that_it_cannot_clean_are_named_and_found_again(folder, erase, tmp_path):
    nameless = ours(folder / "host", 2).read_bytes()
    (folder / "collector.jsonl.gz").write_bytes(gzip.compress(nameless))
    (folder / "copy.bak").write_bytes(nameless)
    (folder / "users.csv").write_text('id,plan,since,note\n"ann",free,2020,\n')
    with zipfile.ZipFile(folder / "old.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("t.jsonl", nameless)
    (tmp_path / "elsewhere").mkdir()
    (folder / "link").symlink_to(tmp_path / "elsewhere")
    write(folder / "harmless.jsonl", turn("bob"))
    (folder / "notes.txt").write_text("about annual plans")
    (folder / "app.log.gz").write_bytes(gzip.compress(b"started"))
    (folder / ".hidden").write_bytes(nameless)
    (folder / "shown.jsonl").symlink_to(".hidden")
    (folder / "latest.jsonl").symlink_to(ours(folder, 1).name)
    (call,) = json.loads(nameless)["resourceSpans"][0]["scopeSpans"][0]["spans"]
    prompt = {"traceId": call["traceId"], "spanId": call["spanId"], "body": {"stringValue": SECRET}}
    write_scores(folder / "logs.jsonl", prompt)

    named = ["collector.jsonl.gz", "copy.bak", "link", "logs.jsonl", "old.zip", "shown.jsonl", "users.csv"]
    for options in (["--dry-run"], [], []):
        result = erase(*options)
        assert result.code == 2
        assert [path.name for path in sorted(folder.iterdir()) if f"{path}:" in result.err] == named
    assert not any(SECRET in path.read_text() for path in folder.rglob("samespan-*"))
    for name in [*named, ".hidden"]:
        (folder / name).unlink()
    assert (erase().code, list(folder.glob(".*"))) == (0, [])


def test_a_damaged_line_goes_only_if_it_is_the_users(erase, tmp_path):
    hers, his = turn("ann"), turn("bob")
    path = write(ours(tmp_path / "traces"), hers[:1], his[:1])
    cut_hers, cut_his = (json.dumps(request(spans[1:]))[:-30] for spans in (hers, his))
    path.write_text(f"{path.read_text()}{cut_his}\n{cut_hers}")
    result = erase()
    assert (result.code, path.read_text().splitlines()[1:]) == (0, [cut_his])
    assert "line 2: kept 1 damaged line" in result.err


@pytest.mark.parametrize(
    "edit",
    [
        lambda line: json.dumps(json.loads(line), indent=2),
        lambda line: line.replace("resourceSpans", "resource_spans"),
        lambda line: line.replace('"kind": 1', '"kind": []', 1),
        lambda line: line.replace(SECRET, f"\n{SECRET}") + "\n",
    ],
    ids=["indented", "respelled", "invalid", "wrapped"],
)
@pytest.mark.parametrize("options", [(), ("--dry-run",)], ids=["", "dry"])
def test_an_edited_line_is_named_and_nobody_loses_a_run(edit, options, erase, tmp_path):
    path = write(ours(tmp_path / "traces"), turn("bob"))
    path.write_text(text := path.read_text() + edit(json.dumps(request(turn("ann") + turn("bob")))))
    result = erase(*options)
    assert (result.code, f"{path}: line " in result.err, path.read_text()) == (2, True, text)


@pytest.mark.parametrize("ensure_ascii", [True, False])
def test_an_id_with_escapes_is_found_in_a_half_written_line(ensure_ascii, samespan, tmp_path):
    user, path = "shop\\zoë", write(ours(tmp_path / "traces"), turn("bob"))
    before = path.read_bytes()
    path.write_bytes(before + json.dumps(request(turn(user)), ensure_ascii=ensure_ascii)[:-30].encode())
    assert (samespan("erase", path.parent, "--user", user).code, path.read_bytes()) == (0, before)


def test_what_was_sent_twice_counts_once(erase, tmp_path):
    hers = turn("ann")
    for number in (1, 2):
        path = write(ours(tmp_path / "traces", number), hers)
        write_scores(path, score(hers, "right", 1), score(hers, "polite", 1))
    found = erase("--json").json
    assert (found["runs"], found["scores"]) == (1, 2)


@pytest.mark.parametrize("before_round", [1, 2])
def test_a_file_that_is_renamed_meanwhile_is_cleaned(before_round, folder, erase, monkeypatch):
    locked_files, rounds = erasing.locked_files, itertools.count()

    def renaming(*args, **options):
        if next(rounds) == before_round:
            ours(folder, 1).rename(ours(folder, 9))
        return locked_files(*args, **options)

    monkeypatch.setattr(erasing, "locked_files", renaming)
    assert (erase().code, SECRET.encode() in all_bytes(folder)) == (0, False)


def test_a_file_that_cannot_be_looked_at_is_named(folder, erase, monkeypatch):
    """As in a folder that one may list but not enter. Root could, so the refusal is made up."""
    stat, path = os.stat, str(ours(folder / "host", 2))

    def refusing(name, **options):
        if name == path:
            raise PermissionError(13, "Permission denied")
        return stat(name, **options)

    monkeypatch.setattr(os, "stat", refusing)
    result = erase()
    assert (result.code, f"{path}: not searched: Permission denied" in result.err) == (2, True)


def test_a_failed_write_leaves_the_file_and_a_second_try_finishes(folder, erase, monkeypatch):
    def fail(path, lines):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(remover, "rewrite", fail)
        result = erase()
    assert (result.code, result.err.count("left as it was: No space left")) == (2, 2)
    assert (erase().code, SECRET.encode() in all_bytes(folder)) == (0, False)


KILLED = """
import os, signal, sys
from samespan_analysis.cli.app import run
steps = iter([os.fsync, lambda file: os.kill(os.getpid(), signal.SIGKILL)])
os.fsync = lambda file: next(steps)(file)
run(sys.argv[1:])
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_after_a_kill_each_file_is_old_or_new_and_the_rest_is_still_found(folder, erase, samespan):
    scores = ours(folder, 3).read_bytes()
    killed = subprocess.run([sys.executable, "-c", KILLED, "erase", folder, "--user", "ann"])
    assert killed.returncode == -signal.SIGKILL
    texts = [path.read_bytes() for path in folder.glob("samespan-*")]
    assert (len(texts), scores in texts, b'"ann"' in all_bytes(folder)) == (2, True, False)
    assert erase().code == 0
    assert (SECRET.encode() in all_bytes(folder), list(folder.glob(".*"))) == (False, [])
    assert samespan("summary", folder, "--json").json["spans"] == 4


WRITER = """
import sys, time
from pathlib import Path
from samespan_core.export.encrypted_files import trace_files
from samespan_core.export.encryption import Recipients
from samespan_core.export.otlp_json import Line

files = trace_files(Path(sys.argv[1]), 10**9, Recipients.from_environment())
for number in range(1, 601):
    line = sys.argv[2].replace("TRACE", f"{number:032x}").replace("USER", "bob" if number % 2 else "ann")
    files.append([Line(line.encode() + b"\\n", 1)])
    time.sleep(0.002)
"""


@pytest.mark.parametrize("encrypted", [False, True], ids=["plain", "encrypted"])
def test_beside_a_writer_nothing_else_is_lost_and_nothing_comes_back(
    encrypted, erase, samespan, tmp_path, key
):
    (folder := tmp_path / "traces").mkdir()
    line = json.dumps(request(run(chat(0, 1), trace_id="TRACE", attrs={"user.id": "USER"})))
    variables, erased = os.environ | ({"SAMESPAN_ENCRYPT_TO": key.public} if encrypted else {}), []
    with subprocess.Popen([sys.executable, "-c", WRITER, folder, line], env=variables) as writer:
        while writer.poll() is None:
            erased.append(erase("--identity", key.file, "--json").json)
    erased.append(erase("--identity", key.file, "--json").json)
    assert [one["errors"] for one in erased] == [[]] * len(erased)
    assert (sum(one["runs"] for one in erased), sum(one["runs"] > 0 for one in erased) > 1) == (300, True)
    left = samespan("runs", folder, "--identity", key.file, "--json").json
    assert [one["user"] for one in left] == ["bob"] * 300


def test_an_encrypted_file_is_written_again_for_all_its_readers(erase, tmp_path, key, other_key):
    bob = turn("bob")
    path = encrypt(
        write(ours(tmp_path / "traces"), turn("ann"), bob), key, other_key, listed=[key, other_key]
    )
    alone = encrypt(write(ours(tmp_path / "traces", 2), turn("ann")), key, listed=[key])
    assert erase("--identity", key.file, "--json").json["runs"] == 2
    keys, line = other_key.decrypt(path).splitlines()
    assert (json.loads(line), other_key.public.encode() in keys, alone.exists()) == (
        request(bob),
        True,
        False,
    )


def test_a_file_encrypted_by_hand_loses_no_reader_and_gains_none(erase, tmp_path, key, other_key):
    paths = [write(ours(tmp_path / "traces", number), turn("ann"), turn("bob")) for number in (1, 2)]
    rotated, shared = encrypt(paths[0], key, listed=[other_key]), encrypt(paths[1], key, other_key)
    result = erase("--identity", key.file)
    assert (result.code, f"{shared}: left as it was" in result.err) == (2, True)
    assert SECRET.encode() not in key.decrypt(rotated)
    assert other_key.public.encode() not in key.decrypt(rotated)
    assert erase("--identity", key.file, "--identity", other_key.file).code == 0
    assert SECRET.encode() not in other_key.decrypt(shared)


def test_a_damaged_encrypted_file_is_named(erase, tmp_path, key):
    path = encrypt(write(ours(tmp_path / "traces"), turn("ann")), key)
    path.write_bytes(path.read_bytes()[:-1])
    result = erase("--identity", key.file)
    assert (result.code, f"{path}: not searched" in result.err, path.exists()) == (2, True, True)
