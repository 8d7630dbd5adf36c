"""Masking a session's secrets wherever they appear.

A prompt such as "the password is hunter22" shows that a word is a secret. A later command may hold that
word with nothing to give it away. So each secret that a prompt shows is remembered for the life of this
process. It is never stored: a digest keeps only the position of the prompt.
"""

import io
import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache

from sess.base.secrets import find_secrets, known_secrets, secret_values
from sess.base.text import clip, one_line, plain, safe

_MARGIN = 8000  # Longer than any secret, so that none is cut in two before it is masked.
_cached_line = lru_cache(maxsize=512)(one_line)


def learn_secrets(text: str) -> bool:
    """Remember the secrets that a text gives away, and return whether it has any."""
    values = secret_values(plain(text))
    if not values <= known_secrets:
        known_secrets.update(values)
        _cached_line.cache_clear()
    return bool(values)


@contextmanager
def secrets_of_one_session() -> Iterator[None]:
    """Forget afterwards what the block learns. Thousands of sessions' secrets would slow all masking."""
    known_before = set(known_secrets)
    try:
        yield
    finally:
        known_secrets.intersection_update(known_before)


def masked(text: str) -> str:
    """Return the whole text, with its secrets masked and nothing that a terminal would act on."""
    return safe(text).strip()


def label(text: str, limit: int = 300) -> str:
    """Return the start of a text on one line, masked. An ellipsis marks a cut."""
    return clip(_cached_line(text[: limit + _MARGIN]), limit)


def holds_known_secret(value: object) -> bool:
    """Return whether any string within a value holds a remembered secret."""
    if not known_secrets:
        return False
    data = pickle.dumps(value)
    return any(secret.encode() in data for secret in known_secrets)


class _StringCollector(pickle.Pickler):
    """Visits every string that the cache would store, except in sets, which hold only ids."""

    def __init__(self) -> None:
        super().__init__(io.BytesIO())
        self.strings: list[str] = []

    def persistent_id(self, value: object) -> str | None:
        if isinstance(value, str):
            self.strings.append(value)
        return "" if isinstance(value, set) else None


def holds_secret(value: object) -> bool:
    """Return whether any string within a value holds a secret that its format or its name gives away."""
    collector = _StringCollector()
    collector.dump(value)
    return bool(find_secrets("\n".join(collector.strings)))
