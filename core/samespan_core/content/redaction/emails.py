"""Finds email addresses, starting from each `@`."""

import re

from samespan_core.content.redaction.folding import Hit

_LETTERS = "A-Za-zÀ-ÖØ-öø-ɏ"
_DOMAIN = rf"(?:[{_LETTERS}0-9-]{{1,63}}+\.){{1,8}}(?P<top>[A-Za-z]{{2,24}}+)"
_PLAIN = re.compile(rf"@(?<=[{_LETTERS}0-9_+-]@){_DOMAIN}")
_IN_URL = re.compile(rf"%40{_DOMAIN}")
# Matched against the text before the `@`, reversed. An apostrophe counts only as in O'Brien.
_LOCAL_PART = re.compile(rf"(?:[{_LETTERS}0-9_+-]|\.(?=[{_LETTERS}0-9_])|B2%|'(?=[OoDd](?![A-Za-z])))++")
_LONGEST_LOCAL_PART = 64
_FILE_TYPES = frozenset({"png", "jpg", "jpeg", "gif", "svg", "webp", "js", "css", "json", "service"})


def find_emails(text: str, hits: list[Hit]) -> None:
    """Add to `hits`, which already holds the secrets: `user:password@host` is no address."""
    secret_ends = {end for _, end, kind in hits if kind == "secret"}
    for pattern in (_PLAIN, _IN_URL):
        for domain in pattern.finditer(text):
            at = domain.start()
            if at in secret_ends or domain["top"] in _FILE_TYPES:
                continue
            local = _LOCAL_PART.match(text[max(0, at - _LONGEST_LOCAL_PART) : at][::-1])
            if local and local[0] != "tig":  # git@host is a remote
                hits.append((at - local.end(), domain.end(), "email"))
