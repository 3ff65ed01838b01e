import os
import shutil
import signal
import subprocess
import sys
from unittest import mock

import pytest

from samespan_core.export import encrypted_files, record
from samespan_core.export.encryption import Recipients
from samespan_core.export.files import folder_lock
from tests.core.export.programs import both_ways
from tests.core.export.reading import names_in, parse, spans_of

pytest.importorskip("pyrage")
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX")
NO_POINT = "age1qqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqq5cu47z"


def decrypted_names(folder, key):
    lines = [line for path in folder.glob("*.age") for line in key.decrypt(path).splitlines()]
    return sorted(span.name for line in lines for span in spans_of(parse(line)))


def test_each_key_opens_the_files_and_no_text_is_on_the_disk(tmp_path, emit, key, other_key):
    with record(tmp_path, encrypt_to=[key.public, other_key.public]):
        emit("tangerine")
    (path,) = tmp_path.iterdir()
    assert path.name.endswith(".jsonl.age")
    assert b"tangerine" not in path.read_bytes()
    assert decrypted_names(tmp_path, key) == decrypted_names(tmp_path, other_key) == ["tangerine"]
    assert sys.platform == "win32" or path.stat().st_mode & 0o777 == 0o600


@pytest.mark.skipif(not shutil.which("age"), reason="needs the age program")
def test_age_itself_makes_the_key_and_opens_the_file(tmp_path, emit):
    subprocess.run(["age-keygen", "-o", tmp_path / "key"], check=True, capture_output=True)
    public = subprocess.check_output(["age-keygen", "-y", tmp_path / "key"], text=True)
    with record(tmp_path / "out", encrypt_to=public):
        emit("a")
    (path,) = (tmp_path / "out").iterdir()
    (tmp_path / "plain.jsonl").write_bytes(
        subprocess.check_output(["age", "-d", "-i", tmp_path / "key", path])
    )
    assert names_in(tmp_path) == ["a"]


@pytest.mark.parametrize(
    "given", ["age1typo", "", [], 7, [b"age1"], "ssh-ed25519 AAAA", NO_POINT, "SECRET", "ONE"]
)
def test_a_bad_recipient_stops_it_before_anything_is_written(given, tmp_path, emit, key):
    secret = key.file.read_text().split()[-1]
    given = secret if given == "SECRET" else [key.public, "age1typo"] if given == "ONE" else given
    with pytest.raises(ValueError, match="encrypt_to") as raised:
        record(tmp_path / "out", encrypt_to=given)
    emit("a")
    assert list(tmp_path.iterdir()) == []
    assert secret[16:].lower() not in str(raised.value).lower()


@pytest.mark.parametrize("value", ["age1typo", ""])
def test_so_does_a_bad_variable(value, tmp_path, telemetry, monkeypatch):
    monkeypatch.setenv("SAMESPAN_ENCRYPT_TO", value)
    with pytest.raises(ValueError, match="SAMESPAN_ENCRYPT_TO"):
        record(tmp_path / "out")
    assert list(tmp_path.iterdir()) == []


def test_without_the_extra_it_says_what_to_install(tmp_path, key, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyrage", None)
    with pytest.raises(ImportError, match=r"samespan\[encryption\]"):
        record(tmp_path / "out", encrypt_to=key.public)


def test_a_later_call_can_switch_it_on_and_never_off(tmp_path, emit, key, other_key, monkeypatch):
    with record(tmp_path), record(tmp_path, encrypt_to=key.public):
        monkeypatch.setenv("SAMESPAN_ENCRYPT_TO", other_key.public)
        with record(tmp_path):
            emit("a")
    assert (names_in(tmp_path), decrypted_names(tmp_path, key)) == ([], ["a"])


def test_it_stays_on_after_the_recording_was_closed(tmp_path, emit, key):
    record(tmp_path, encrypt_to=key.public).close()
    with record(tmp_path):
        emit("a")
    assert (names_in(tmp_path), decrypted_names(tmp_path, key)) == ([], ["a"])


@pytest.mark.parametrize("folder", ["traces", "other"])
def test_children_that_record_to_the_folder_by_variables_get_the_keys(folder, tmp_path, telemetry, key):
    variables = {"OTEL_TRACES_EXPORTER": "otlp,samespan_file", "SAMESPAN_TRACE_DIR": str(tmp_path / "traces")}
    with mock.patch.dict(os.environ, variables), record(tmp_path / folder, encrypt_to=key.public):
        assert os.environ.get("SAMESPAN_ENCRYPT_TO") == (key.public if folder == "traces" else None)


def test_files_keep_to_their_size(tmp_path, emit, key):
    names = [f"{number:03}" for number in range(100)]
    with record(tmp_path, encrypt_to=key.public, max_file_bytes=4000):
        emit(*names)
    assert max(path.stat().st_size for path in tmp_path.iterdir()) <= 4000
    assert decrypted_names(tmp_path, key) == names


def write_one_by_one(recording, emit, numbers):
    for number in numbers:
        emit(f"{number:03}")
        recording.flush()


@posix_only
def test_small_files_are_merged_without_what_was_removed_meanwhile(tmp_path, emit, key):
    with record(tmp_path, encrypt_to=key.public) as recording:
        write_one_by_one(recording, emit, range(2))
        deleted, rewritten = sorted(tmp_path.iterdir(), key=lambda path: b'"001"' in key.decrypt(path))
        rewritten.write_bytes(deleted.read_bytes())
        deleted.unlink()
        write_one_by_one(recording, emit, range(2, 130))
    assert len(list(tmp_path.iterdir())) == 1 + 2 + 2
    assert decrypted_names(tmp_path, key) == [f"{number:03}" for number in range(130) if number != 1]


@posix_only
def test_a_file_that_is_erased_from_as_it_appears_is_not_merged(tmp_path, emit, key, monkeypatch):
    replace = os.replace

    def erase_at_once(draft, path):
        monkeypatch.setattr(os, "replace", replace)
        (tmp_path / "rewritten").write_bytes(Recipients(key.public).encrypt(b""))
        replace(draft, path)
        replace(tmp_path / "rewritten", path)

    monkeypatch.setattr(os, "replace", erase_at_once)
    with record(tmp_path, encrypt_to=key.public) as recording:
        write_one_by_one(recording, emit, range(65))
    assert decrypted_names(tmp_path, key) == [f"{number:03}" for number in range(1, 65)]


@posix_only
def test_nothing_is_merged_while_the_folder_is_being_rewritten(tmp_path, emit, key):
    with record(tmp_path, encrypt_to=key.public) as recording, folder_lock(tmp_path, wait=True):
        write_one_by_one(recording, emit, range(encrypted_files.MERGED_AT_ONCE))
    assert len(list(tmp_path.iterdir())) == encrypted_files.MERGED_AT_ONCE


def test_a_write_whose_draft_is_removed_is_made_again(tmp_path, emit, key, monkeypatch):
    replace, removed = os.replace, []

    def remove_first(source, target):
        if not removed:
            removed.append(os.unlink(source))
        replace(source, target)

    monkeypatch.setattr(os, "replace", remove_first)
    with record(tmp_path, encrypt_to=key.public):
        emit("a")
    assert (len(removed), decrypted_names(tmp_path, key)) == (1, ["a"])


@posix_only
@both_ways
def test_a_kill_loses_nothing_that_was_flushed_and_forks_share_no_key(zero_code, launch, tmp_path, key):
    pytest.importorskip("opentelemetry.distro")
    body = """
        def write(name):
            emit(name)
            trace.get_tracer_provider().force_flush()
        write("first")
        if child := os.fork():
            os.waitpid(child, 0)
        write("parent" if child else "child")
        os.kill(os.getpid(), signal.SIGKILL)
    """
    program = launch(body, zero_code, variables={"SAMESPAN_ENCRYPT_TO": key.public})
    assert program.wait(60) == -signal.SIGKILL
    assert decrypted_names(tmp_path / "out", key) == ["child", "first", "parent"]
    assert len({path.read_bytes().splitlines()[1] for path in (tmp_path / "out").iterdir()}) == 3


def test_with_a_bad_variable_an_unchanged_program_runs_and_writes_nothing(launch, tmp_path):
    pytest.importorskip("opentelemetry.distro")
    variables = {"SAMESPAN_ENCRYPT_TO": "age1typo", "OTEL_TRACES_EXPORTER": "samespan_file,console"}
    program = launch("emit('tangerine')", True, variables=variables)
    out, err = program.communicate(timeout=60)
    assert (program.returncode, "tangerine" in out, (tmp_path / "out").exists()) == (0, True, False)
    assert "No traces are written: SAMESPAN_ENCRYPT_TO is not an age public key" in err
