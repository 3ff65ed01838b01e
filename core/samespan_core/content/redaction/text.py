"""Redacts one string: find, merge, replace."""

from functools import partial

from samespan_core.content.redaction import assignments, decoding, emails, media, numbers, positions, tokens
from samespan_core.content.redaction.folding import (
    UNUSUAL,
    Hit,
    fold_escapes,
    fold_markers,
    fold_unusual,
    lower,
    shape_table,
    without_surrogates,
)
from samespan_core.content.redaction.names import CHINESE_SECRET_NAMES, SECRET_STEMS, SETTING_STEMS
from samespan_core.content.redaction.policy import Policy
from samespan_core.content.redaction.replacement import marker, replacement

# No built-in finder reads further ahead than this to tell where a match starts or ends. So the
# beginning of a text has the same matches as the whole, except in its last _LOOKAHEAD characters.
_LOOKAHEAD = 2048
NO_LIMIT = 2**62
# The stems to look for, by whether a text is ASCII and whether it has a `=` or `:`.
_STEMS = [(stems, stems + SETTING_STEMS) for stems in (SECRET_STEMS + CHINESE_SECRET_NAMES, SECRET_STEMS)]
# Every built-in finder needs one of these symbols or words, a long token or many digits.
_SYMBOLS = "@=\\%[(|/+\x1b"
_WORDS = (*SECRET_STEMS, *SETTING_STEMS, "bearer", "identified ", " -", "--", "data:")
_SYMBOL = ord("@")
_PROSE_SHAPE = tokens.TOKEN_SHAPE.translate(shape_table(_SYMBOLS, "@"))


def redact(text: str, policy: Policy, limit: int) -> str:
    """The redacted text, or a prefix of it that is longer than `limit`."""
    if type(text) is not str:
        text = str.__str__(text)
    is_custom = policy.is_custom
    if text.isascii() and len(text) <= limit and not (is_custom or policy.keys) and _is_plain_prose(text):
        return text
    # How far the user's own patterns and function look ahead is unknown: they get the whole text.
    size = NO_LIMIT if is_custom else limit + 2 * _LOOKAHEAD
    while True:
        head, has_blobs = text[: size + 1], False
        if policy.max_blob_bytes is not None and media.may_hold_media(head):
            head = media.without_media(text, policy.max_blob_bytes, size + 1)[: size + 1]
            has_blobs = policy.max_blob_bytes > 0
        is_whole = len(head) <= size
        head = _redact_up_to(head, policy, size if is_whole else size - _LOOKAHEAD, has_blobs)
        if is_whole or len(head) > limit:
            break
        size *= 2
    text = head
    if policy.function is None:
        return text
    result = policy.function(text)
    if not isinstance(result, str):
        raise TypeError(f"the Redactor's function returned {type(result).__name__}, not str")
    return without_surrogates(str.__str__(result))


def _is_plain_prose(text: str) -> bool:
    """Whether no built-in finder can match in an ASCII text: one test in place of each finder's own."""
    data = text.encode()
    shape = data.translate(_PROSE_SHAPE)
    if _SYMBOL in shape or shape.find(tokens.SHORTEST_TOKEN) >= 0:
        return False
    if len(data) - len(data.translate(None, b"0123456789")) >= numbers.MIN_DIGITS:
        return False
    lowered = text.lower()
    for word in _WORDS:  # noqa: SIM110 (a generator costs more than the tests)
        if word in lowered:
            return False
    return True


def _redact_up_to(text: str, policy: Policy, stop: int, has_blobs: bool) -> str:
    folded = text
    if not text.isascii() and UNUSUAL.search(text):
        text = without_surrogates(text)
        folded = fold_unusual(text)
    if ("\x1b" in folded or "\\" in folded) and decoding.has_colour_codes(folded):
        plain = decoding.without_colour_codes(folded)
        hits = plain.in_source(_find_also_decoded(plain.text, policy))
    else:
        hits = _find_also_decoded(folded, policy) if "%" in folded else _find(folded, policy)
    if policy.patterns:
        for name, pattern in policy.patterns:
            hits.extend((*found.span(), name) for found in pattern.finditer(text) if found[0])
    if has_blobs and hits:
        hits = media.outside_base64(text, hits)
    return _replace(text, hits, policy, stop) if hits else text[:stop]


def _find_also_decoded(text: str, policy: Policy) -> list[Hit]:
    """The hits in the text and in its percent-decoded words. Decoding alone would split a password."""
    return _find(text, policy) + decoding.find_in_escaped_words(text, partial(_find, policy=policy))


def _find(source: str, policy: Policy) -> list[Hit]:
    """Run the built-in finders, each behind a substring test that most text fails."""
    hits: list[Hit] = []
    kinds = policy.kinds
    text = fold_escapes(source) if "\\" in source else source
    if "[" in text and "[REDACTED:" in text:
        text = fold_markers(text)
    ascii_text = text.encode("ascii", "replace")
    if "secret" in kinds:
        shape = ascii_text.translate(tokens.TOKEN_SHAPE)
        if shape.find(tokens.SHORTEST_TOKEN) >= 0:
            tokens.find_tokens(text, shape, hits)
        if "-" in text and "-----BEGIN" in text:
            tokens.find_private_keys(text, hits)
        lowered = lower(text)
        if "bearer" in lowered:
            tokens.find_bearer_tokens(text, lowered, hits)
        positions.find_positional_secrets(text, lowered, hits)
        for stem in _STEMS[text.isascii()]["=" in text or ":" in text]:
            if stem in lowered:
                assignments.find_labelled_secrets(text, lowered, stem, hits)
    if "email" in kinds and ("@" in text or (("(" in text or "[" in text) and emails.has_spelled_at(text))):
        emails.find_emails(text, hits)
    shape = ascii_text.translate(numbers.DIGIT_SHAPE)
    if shape.find(b"00") >= 0 and shape.count(b"0") >= numbers.MIN_DIGITS:
        numbers.find_numbers(text, shape, kinds, hits)
    if policy.keys is not None:
        # A key may itself be written in escapes, which folding has blanked.
        for view in {text, source}:
            assignments.find_custom_keys(view, lower(view), policy.keys, hits)
    return hits


def _replace(text: str, hits: list[Hit], policy: Policy, stop: int) -> str:
    """Replace the hits in `text[:stop]`. Overlapping ones become one, named after the first."""
    if len(hits) > 1:
        hits.sort(key=lambda hit: (hit[0], -hit[1]))
    pieces = []
    done = index = 0
    while index < len(hits):
        start, end, kind = hits[index]
        mixed = False
        index += 1
        while index < len(hits) and hits[index][0] < end:
            _, other_end, other_kind = hits[index]
            mixed = mixed or other_end > end or other_kind not in numbers.NUMBER_KINDS
            end = max(end, other_end)
            index += 1
        if end > stop:
            stop = min(stop, start)
            break
        pieces.append(text[done:start])
        # A mask for one kind could leave another one showing.
        is_marker = policy.replace == "marker" or (mixed and policy.replace == "mask")
        pieces.append(marker(kind) if is_marker else replacement(kind, text[start:end], policy))
        done = end
    pieces.append(text[done:stop])
    return "".join(pieces)
