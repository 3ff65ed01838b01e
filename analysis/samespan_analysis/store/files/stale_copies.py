"""Removes the command's copies of text that is no longer in the trace files."""

from samespan_analysis.model.source import Warn
from samespan_analysis.store.duckdb.database import Database
from samespan_analysis.store.duckdb.folders import all_caches, is_own, remove_abandoned_folders
from samespan_analysis.store.files.manifest import lost_files, read_manifest


def remove_stale_copies(warn: Warn, *, on_error: Warn | None = None) -> None:
    """Remove each cache, of whichever sources, that may hold text of a deleted or rewritten file.

    That includes a cache with no manifest, as earlier releases made, and a killed command's temporary folder.
    """
    remove_abandoned_folders()
    for folder in all_caches():
        database = Database(folder, warn)
        try:
            if is_own(folder) and _is_stale(database):
                with database.write_lock():
                    if _is_stale(database):
                        database.discard()
        except FileNotFoundError:
            pass  # removed meanwhile
        except OSError as error:
            (on_error or warn)(f"cannot remove the outdated cache {folder}: {error.strerror}")


def _is_stale(database: Database) -> bool:
    manifest = read_manifest(database.folder)
    return bool(database.contents()) if manifest is None else any(lost_files(manifest))
