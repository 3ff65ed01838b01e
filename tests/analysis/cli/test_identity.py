import gzip
import shutil
import subprocess

import pytest
import typer

import samespan as library
from samespan_analysis.base import limits
from samespan_analysis.cli.app import build_app
from tests.analysis import runs
from tests.analysis.builders import write
from tests.support.keys import encrypt

TRACE = runs.TEAM_ID
ARGUMENTS = {
    **dict.fromkeys(("summary", "runs", "compare", "diagnose", "report"), ()),
    "show": (TRACE,),
    "diff": (TRACE, TRACE),
    "why": (TRACE,),
    "serve": ("--port=0",),
    "check": ("--max-p95=1h",),
    "sql": ("SELECT 1",),
    "prune": ("--older-than=1s",),
    "erase": ("--session=s",),
}


@pytest.fixture
def folder(tmp_path, key, other_key, monkeypatch):
    """A plain file, and one for each key."""
    monkeypatch.chdir(tmp_path)
    paths = [tmp_path / "traces" / f"samespan-20200101T000000-7-0000000{number}.jsonl" for number in range(3)]
    write(paths[0], runs.plain(1))
    encrypt(write(paths[1], runs.team()), key)
    encrypt(write(paths[2], runs.plain(2)), other_key)
    return tmp_path / "traces"


def test_every_command_is_listed_here():
    assert set(typer.main.get_command(build_app()).commands) == set(ARGUMENTS)


@pytest.mark.parametrize("command", ARGUMENTS)
def test_a_missing_or_wrong_key_is_one_line_and_no_totals(command, folder, samespan, key):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    for options, message in (((), "is encrypted; give"), (("--identity", key.file), "to another key")):
        result = samespan(command, *ARGUMENTS[command], *options)
        assert (result.code, result.out, result.err.count("\n")) == (2, "", 1)
        assert message in result.err
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_keys_in_several_files_or_in_one_saved_on_windows(folder, samespan, key, other_key, tmp_path):
    assert (
        samespan("summary", "--identity", key.file, "--identity", other_key.file, "--json").json["runs"] == 3
    )
    both = tmp_path / "both.txt"
    both.write_text(f"{key.file.read_text()}\n {other_key.file.read_text()}", "utf-8-sig", newline="\r\n")
    assert len(library.load(folder, identity=both).runs) == 3
    with pytest.raises(ValueError, match="is encrypted"):
        library.load(folder)


def test_a_file_that_is_no_identity_is_named_and_no_key_is_quoted(folder, samespan, key, tmp_path):
    secret = key.file.read_text().split()[-1]
    contents = {
        "a public key": key.public.encode(),
        "line 1: not an age secret key": secret[:-1].encode(),
        "holds no age secret key": b"# empty\n",
        "UTF-8": secret.encode("utf-16"),
        "itself encrypted": next(folder.glob("*.age")).read_bytes(),
    }
    given = {"cannot read": tmp_path / "missing", "not the key itself": secret}
    for number, (message, data) in enumerate(contents.items()):
        (given.setdefault(message, tmp_path / str(number))).write_bytes(data)
    for message, argument in given.items():
        result = samespan("summary", "--identity", argument)
        assert (result.code, result.err.count("\n"), secret[16:40] in result.err) == (2, 1, False)
        assert message in result.err


def test_damage_is_told_and_is_no_wrong_key(tmp_path, samespan, key):
    cut = encrypt(write(tmp_path / "a.jsonl", runs.plain(1)), key)
    cut.write_bytes(cut.read_bytes()[:-9])
    half = write(tmp_path / "b.jsonl", runs.plain(2))
    half.write_bytes(half.read_bytes() + b'{"resourceSp')
    encrypt(half, key)
    found = samespan("summary", tmp_path, "--identity", key.file, "--json").json
    assert (found["runs"], len(found["damaged"])) == (1, 2)
    assert "encrypted data is damaged" in found["damaged"][0]


def test_a_file_that_was_compressed_or_encrypted_again_needs_its_key(tmp_path, samespan, key, other_key):
    write(tmp_path / "a.jsonl", runs.plain(1))
    inner = encrypt(write(tmp_path / "b.jsonl", runs.plain(2)), key)
    packed = tmp_path / "b.jsonl.age.gz"
    inner.rename(packed).write_bytes(gzip.compress(packed.read_bytes()))
    assert samespan("summary", tmp_path).code == 2
    encrypt(packed, other_key)
    assert samespan("summary", tmp_path, "--identity", other_key.file).code == 2
    both = ("--identity", key.file, "--identity", other_key.file)
    assert samespan("summary", tmp_path, *both, "--json").json["runs"] == 2


def test_a_file_over_the_limit_still_tells_a_wrong_key(tmp_path, samespan, key, other_key, monkeypatch):
    (tmp_path / "a.jsonl").write_bytes(b"\n" * 200_000)
    encrypt(tmp_path / "a.jsonl", key)
    monkeypatch.setattr(limits, "MAX_DOCUMENT_BYTES", 100_000)
    assert "to another key" in samespan("summary", tmp_path, "--identity", other_key.file).err
    assert "larger than the limit" in samespan("summary", tmp_path, "--identity", key.file).err


@pytest.mark.skipif(not shutil.which("age"), reason="needs the age program")
@pytest.mark.parametrize("options", [[], ["--armor"]])
def test_what_age_itself_encrypted_is_read(options, tmp_path, samespan, key):
    data = gzip.compress(write(tmp_path / "t.jsonl", runs.team()).read_bytes())
    target = tmp_path / "traces.jsonl.gz.age"
    subprocess.run(["age", *options, "-r", key.public, "-o", target], input=data, check=True)
    assert samespan("summary", target, "--identity", key.file, "--json").json["spans"] == len(runs.team())
