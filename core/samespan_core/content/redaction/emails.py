"""Finds email addresses, starting from each `@`."""

import re

from samespan_core.content.redaction.folding import Hit

_LETTERS = "A-Za-zÀ-ÖØ-öø-ɏ"
_DOMAIN = rf"(?:[{_LETTERS}0-9-]{{1,63}}+\.){{1,8}}(?P<top>[A-Za-z]{{2,24}}+)"
_PLAIN = re.compile(rf"@(?<=[{_LETTERS}0-9_+-]@){_DOMAIN}")
_SPELLED_AT = re.compile(
    r"[\[(]at[\])] ?(?:[A-Za-z0-9-]{1,63}+(?:\.| ?[\[(]dot[\])] ?)){1,8}(?P<top>[A-Za-z]{2,24}+)"
)
# Matched against the text before the `@`, reversed. An apostrophe counts only as in O'Brien.
_LOCAL_PART = re.compile(rf"(?:[{_LETTERS}0-9_+-]++|\.(?=[{_LETTERS}0-9_])|'(?=[OoDd](?![A-Za-z])))++")
_MAX_LOCAL_LENGTH = 64
# In `q@k.transpose(-2, -1)` the `@` multiplies.
_CALL = re.compile(r"(?<=[a-z_]{5})\((?:\)|-?[0-9]{1,2}[,)])")
_FILE_TYPES = frozenset({"png", "jpg", "jpeg", "gif", "svg", "webp", "js", "css", "json", "service"})


def has_spelled_at(text: str) -> bool:
    return ("[" in text and "[at]" in text) or ("(" in text and "(at)" in text)


def find_emails(text: str, hits: list[Hit]) -> None:
    """Add the addresses to `hits`, which already holds the secrets: `user:password@host` is no address."""
    secret_ends = {end for _, end, kind in hits if kind == "secret"} if hits else ()
    for pattern in (_PLAIN, _SPELLED_AT) if has_spelled_at(text) else (_PLAIN,):
        end = 0
        while domain := pattern.search(text, end):
            at, end = domain.span()
            if at in secret_ends or domain["top"] in _FILE_TYPES or _CALL.match(text, end):
                continue
            at -= text[at - 1 : at] == " "
            local = _LOCAL_PART.match(text[max(0, at - _MAX_LOCAL_LENGTH) : at][::-1])
            if local and local[0] != "tig":  # git@host is a remote
                hits.append((at - local.end(), end, "email"))
