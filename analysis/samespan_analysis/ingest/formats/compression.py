"""gzip and zstd, told by their first bytes."""

import gzip
import io
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from samespan_analysis.ingest.formats.errors import CutShortError, FormatError

if sys.version_info >= (3, 14):
    from compression import zstd as zstd
else:
    from backports import zstd as zstd

# A frame, or a skippable one, with which pzstd starts.
ZSTD_START = re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18")

Stream = io.BufferedReader | gzip.GzipFile | zstd.ZstdFile


def unpacked(raw: io.BufferedReader) -> Stream:
    """The file's data. That is `raw` itself unless it is compressed."""
    start = raw.peek(4)[:4]
    if start.startswith(b"\x1f\x8b"):
        return gzip.GzipFile(fileobj=raw)
    return zstd.ZstdFile(raw) if ZSTD_START.match(start) else raw


@contextmanager
def unpacking() -> Iterator[None]:
    """Turn the errors of an `unpacked` stream into `FormatError`."""
    try:
        yield
    except EOFError:
        raise CutShortError("the compressed data is cut short") from None
    except (zlib.error, gzip.BadGzipFile, zstd.ZstdError) as error:
        raise FormatError(f"the compressed data is damaged ({error})") from None
