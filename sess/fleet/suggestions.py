"""Suggested answers, kept under the key of the need that they were written for."""

import re

from sess.base.errors import NewerFormatError, UsageError
from sess.base.files import SMALL_LIMIT, size_label
from sess.base.notices import warn
from sess.base.state import Store
from sess.base.text import safe

_DOCUMENT = "suggestions"
_KEPT = 200


def load_suggestions() -> dict[str, str]:
    try:
        return {key: text for key, text in Store().load(_DOCUMENT).items() if isinstance(text, str)}
    except NewerFormatError as error:
        warn(f"No suggestion is shown. {error}")
        return {}


def save_suggestion(key: str, text: str) -> str:
    """Store a suggestion and return it as stored. The oldest are dropped to make room."""
    if not re.fullmatch(r"[0-9a-f]{12,64}", key):
        raise UsageError("That is not a key.", "Use an `enrich_key` from `sess needs --json`.")
    if len(text.encode(errors="replace")) > SMALL_LIMIT:
        raise UsageError(f"The suggestion is over the limit of {size_label(SMALL_LIMIT)}.", "Shorten it.")
    suggestion = safe(text).strip()
    if not suggestion:
        raise UsageError("The suggestion is empty.", "Give its text after the key.")
    with Store().editing(_DOCUMENT) as data:
        data.pop(key, None)
        data[key] = suggestion
        for old in list(data)[:-_KEPT]:
            del data[old]
    return suggestion
