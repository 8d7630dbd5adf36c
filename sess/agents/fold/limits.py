"""Short labels for a digest, whose whole texts are fetched by position."""

from functools import lru_cache

from sess.base.text import one_line

FULL_TURNS = 20
_MARGIN = 8000  # Longer than any secret, so that none is cut in two before it is masked.


@lru_cache(maxsize=512)
def _masked_line(text: str, limit: int) -> str:
    return one_line(text, limit)


def label(text: str, limit: int = 300) -> str:
    """Return the start of a text on one line, masked. An ellipsis marks a cut."""
    return _masked_line(text[: limit + _MARGIN], limit)
