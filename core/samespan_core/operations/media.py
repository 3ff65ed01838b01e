"""Media parts: inline data, a link or a provider's file id, with no more in them than may be exported."""

import base64
import mimetypes
import re
from collections.abc import Callable

from samespan_core.base.messages import Media
from samespan_core.config import settings

MAX_URL_CHARACTERS = 4096
_MODALITIES = ("image", "video", "audio")
_DATA_URL = re.compile(r"\s{0,200}data:([^,;]{0,200})([^,]{0,200}),?", re.IGNORECASE)
_USER_INFO = re.compile(r"(?<=//)[^/]*@")
_QUERY_AFTER_HOST = re.compile(r"[^/?#]*//[^/?#:@]*(:\d+)?(?=[?#])")
_WITHOUT_QUERY = re.compile(r"[^?#]*")


def blob(
    mime_type: str | None, data: str | bytes | Callable[[], str] | None, modality: str | None = None
) -> Media:
    """`data` is base64 text, bytes, or a function for the text that is called only if blobs are exported."""
    most, content = settings.current().max_blob_bytes, None
    if most and data is not None:
        data = data() if callable(data) else data
        if not isinstance(data, str):
            content = base64.b64encode(data).decode() if len(data) <= most else None
        elif len(data) * 3 // 4 - data[-2:].count("=") <= most:
            content = data
    return Media("blob", _modality(mime_type, modality), mime_type or None, content)


def uri(url: str, mime_type: str | None = None, modality: str | None = None) -> Media:
    """A `data:` URL gives a blob. Any other loses its user info, query and fragment."""
    if inline := _DATA_URL.match(url):
        data = (lambda: url[inline.end() :]) if inline[2].endswith(";base64") else None
        return blob(inline[1] or mime_type, data, modality)
    # An @ in a query that follows the host at once does not end any user info.
    url = url[:MAX_URL_CHARACTERS]
    bare = _QUERY_AFTER_HOST.match(url) or _WITHOUT_QUERY.match(_USER_INFO.sub("", url, count=1))
    address = bare[0] if bare else ""
    # Only some frameworks make their users name the type, so the others get it from the file's ending.
    mime_type = mime_type or mimetypes.types_map.get(address[address.rfind(".") :].lower())
    return Media("uri", _modality(mime_type, modality), mime_type, address)


def file(file_id: str, mime_type: str | None = None, modality: str | None = None) -> Media:
    return Media("file", _modality(mime_type, modality), mime_type or None, file_id)


def _modality(mime_type: str | None, stated: str | None) -> str:
    kind = stated or (mime_type or "").partition("/")[0]
    return kind if kind in _MODALITIES else "document"
