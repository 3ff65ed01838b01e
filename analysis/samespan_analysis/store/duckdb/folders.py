"""Where caches live: one owner-only folder for each set of sources, or else a temporary one."""

import hashlib
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs

_TEMPORARY_PREFIX = "samespan-cache-"
_IN_USE = "in-use"
_UNUSED_SECONDS = 30 * 86_400


def cache_root() -> Path:
    named = os.environ.get("SAMESPAN_CACHE_DIR")
    return Path(named).expanduser() if named else platformdirs.user_cache_path("samespan", appauthor=False)


def all_caches() -> list[Path]:
    return sorted(cache_root().glob("cache-" + "[0-9a-f]" * 24))


def cache_folder(*identity: str) -> Path:
    """The cache folder for `identity`. Raises `OSError` if it cannot be made, or is someone else's."""
    digest = hashlib.sha256(os.fsencode("\0".join(identity))).hexdigest()
    folder = cache_root() / f"cache-{digest[:24]}"
    if "?" in str(folder.resolve()):
        # DuckDB takes the rest for a URL's query, and would put its log in another folder.
        raise OSError(f"DuckDB cannot use a path with a ? in it, such as {folder.parent}")
    if not folder.exists():
        _remove_unused()
    make_private(folder)
    os.utime(folder)
    return folder


def make_private(folder: Path) -> None:
    folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.mkdir(mode=0o700, exist_ok=True)
    if not is_own(folder):
        raise PermissionError(f"{folder} is not your own folder")
    folder.chmod(0o700)


@contextmanager
def temporary_folder() -> Iterator[Path]:
    """An owner-only folder, removed when the block ends or, after a kill, by the next command."""
    from filelock import FileLock

    with (
        tempfile.TemporaryDirectory(prefix=_TEMPORARY_PREFIX, ignore_cleanup_errors=True) as name,
        FileLock(Path(name, _IN_USE), thread_local=False),
    ):
        yield Path(name)


def remove_abandoned_folders() -> None:
    """Remove the temporary folders of commands that were killed."""
    for folder in Path(tempfile.gettempdir()).glob(f"{_TEMPORARY_PREFIX}*"):
        from filelock import FileLock

        # A new folder is empty until it is locked. A lock that is held raises `Timeout`, an `OSError`.
        with suppress(OSError):
            if is_own(folder) and set(os.listdir(folder)) - {_IN_USE}:
                with FileLock(folder / _IN_USE, timeout=0):
                    pass
                shutil.rmtree(folder)


def is_own(folder: Path) -> bool:
    return not folder.is_symlink() and (not hasattr(os, "getuid") or folder.stat().st_uid == os.getuid())


def _remove_unused() -> None:
    for folder in all_caches():
        with suppress(OSError):
            if folder.stat().st_mtime < time.time() - _UNUSED_SECONDS:
                shutil.rmtree(folder)
