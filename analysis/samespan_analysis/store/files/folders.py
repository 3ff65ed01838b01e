"""Where caches live: one owner-only folder for each set of sources, all in the user's cache folder."""

import hashlib
import os
import shutil
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import platformdirs

DATABASE = "spans.duckdb"
_UNUSED_SECONDS = 30 * 86_400


def cache_root() -> Path:
    named = os.environ.get("SAMESPAN_CACHE_DIR")
    return Path(named).expanduser() if named else platformdirs.user_cache_path("samespan", appauthor=False)


def all_caches() -> list[Path]:
    return sorted(cache_root().glob("cache-" + "[0-9a-f]" * 24))


def lasting_folder(*identity: str) -> Path:
    """Raises `OSError` if it cannot be made, or belongs to someone else."""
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
    if folder.is_symlink() or (hasattr(os, "getuid") and folder.stat().st_uid != os.getuid()):
        raise PermissionError(f"{folder} is not your own folder")
    folder.chmod(0o700)


def passing_folder() -> Path:
    return Path(tempfile.mkdtemp(prefix="samespan-"))


def _remove_unused() -> None:
    for folder in all_caches():
        with suppress(OSError):
            if folder.stat().st_mtime < time.time() - _UNUSED_SECONDS:
                shutil.rmtree(folder)
