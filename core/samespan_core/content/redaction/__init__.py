"""Takes personal data and secrets out of content, and makes it safe to encode."""

from samespan_core.content.redaction.policy import KINDS
from samespan_core.content.redaction.redactor import (
    Redactor,
    clean_arguments,
    clean_text,
    clean_value,
    with_blob_limit,
)

__all__ = ["KINDS", "Redactor", "clean_arguments", "clean_text", "clean_value", "with_blob_limit"]
