"""Redacts one string: find, merge, replace."""

from samespan_core.content.redaction import assignments, emails, numbers, tokens
from samespan_core.content.redaction.folding import (
    UNUSUAL,
    Hit,
    fold_escapes,
    fold_markers,
    fold_unusual,
    lower,
    without_surrogates,
)
from samespan_core.content.redaction.names import CHINESE_SECRET_NAMES, SECRET_STEMS
from samespan_core.content.redaction.policy import Policy
from samespan_core.content.redaction.replacement import marker, replacement

# No built-in finder reads further ahead than this to tell where a match starts or ends. So the
# beginning of a text has the same matches as the whole, except in its last _LOOKAHEAD characters.
_LOOKAHEAD = 2048
_ALL_STEMS = SECRET_STEMS + CHINESE_SECRET_NAMES


def redact(text: str, policy: Policy, limit: int) -> str:
    """The redacted text, or a prefix of it that is longer than `limit`."""
    if type(text) is not str:
        text = str.__str__(text)
    size = limit + 2 * _LOOKAHEAD
    # How far the user's own patterns and function look ahead is unknown: they get the whole text.
    if len(text) > size and not policy.patterns and policy.function is None:
        while size < len(text):
            prefix = _redact_up_to(text[:size], policy, size - _LOOKAHEAD)
            if len(prefix) > limit:
                return prefix
            size *= 2
    text = _redact_up_to(text, policy, len(text))
    if policy.function is None:
        return text
    result = policy.function(text)
    if not isinstance(result, str):
        raise TypeError(f"the Redactor's function returned {type(result).__name__}, not str")
    return without_surrogates(str.__str__(result))


def _redact_up_to(text: str, policy: Policy, stop: int) -> str:
    folded = text
    if not text.isascii() and UNUSUAL.search(text):
        text = without_surrogates(text)
        folded = fold_unusual(text)
    if "\\" in folded:
        folded = fold_escapes(folded)
    if "[REDACTED:" in folded:
        folded = fold_markers(folded)
    hits = _find(folded, policy.kinds)
    if policy.keys is not None:
        # An own key may itself be written in escapes, which folding has blanked.
        for view in {folded, text}:
            assignments.find_own_keys(view, lower(view), policy.keys, hits)
    for name, pattern in policy.patterns:
        hits.extend((*found.span(), name) for found in pattern.finditer(text) if found[0])
    return _replace(text, hits, policy, stop) if hits else text[:stop]


def _find(text: str, kinds: frozenset[str]) -> list[Hit]:
    """Run the built-in finders, each behind a substring test that most text fails."""
    hits: list[Hit] = []
    narrow = text.encode("ascii", "replace")
    if "secret" in kinds:
        shape = narrow.translate(tokens.TOKEN_SHAPE)
        if shape.find(tokens.SHORTEST_TOKEN) >= 0:
            tokens.find_tokens(text, shape, hits)
        if "-----BEGIN" in text:
            tokens.find_private_keys(text, hits)
        if "@" in text:
            tokens.find_url_passwords(text, hits)
        lowered = lower(text)
        if "bearer" in lowered:
            tokens.find_bearer_tokens(text, lowered, hits)
        for clue, pattern in tokens.PLACES:
            if clue in lowered:
                hits.extend((*found.span(1), "secret") for found in pattern.finditer(lowered))
        for stem in SECRET_STEMS if text.isascii() else _ALL_STEMS:
            if stem in lowered:
                assignments.find_labelled_secrets(text, lowered, stem, hits)
    if ("@" in text or "%40" in text) and "email" in kinds:
        emails.find_emails(text, hits)
    shape = narrow.translate(numbers.DIGIT_SHAPE)
    if shape.find(b"00") >= 0:
        numbers.find_numbers(text, shape, kinds, hits)
    return hits


def _replace(text: str, hits: list[Hit], policy: Policy, stop: int) -> str:
    """Replace the hits in `text[:stop]`. Overlapping ones become one, named after the first."""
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
        masks_two = mixed and policy.replace == "mask"
        pieces.append(marker(kind) if masks_two else replacement(kind, text[start:end], policy))
        done = end
    pieces.append(text[done:stop])
    return "".join(pieces)
