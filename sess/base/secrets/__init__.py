"""Finding and masking credentials in text."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from sess.base.secrets.formats import formatted
from sess.base.secrets.names import assigned
from sess.base.secrets.random_words import random_words

MASK = "[redacted]"
_PLACEHOLDER = re.compile(
    r"(?i)(?:\$[{(a-z_]|[<{%]|\*\*).*|\[redacted\]?|x{3,}|\.{3}|…|none|null|true|false|include|same-origin"
    r"|(?:self|this|args|opts|options|settings|config|process|os|env|req|request|user)\.[\w.]+"
    r"|(?-i:(?:[A-Z]{2,15}_)+(?:TOKEN|KEY|PASSWORD|SECRET|HERE))"
)
_STOCK_PASSWORDS = ("password", "postgres", "secret", "changeme", "example", "testing", "minioadmin")
_WORDS = re.compile(r"(?:[a-z]{1,15}[_-]){3,}[a-z]{1,15}")
# Among the thousands of digests in a lock file, one will hold a token's prefix.
_OPEN_DIGEST = re.compile(r"\b(?:sha\d+[=-]|h1:)[\w+/-]*+\Z")


class Secret(NamedTuple):
    kind: str
    start: int
    end: int
    certain: bool  # Known by its issuer's format, not just by the name that it is assigned to.


def _is_harmless(match: re.Match[str]) -> bool:
    start = match.start(1)
    in_digest = _OPEN_DIGEST.search(match.string, max(start - 100, 0), start)
    return bool(in_digest or _PLACEHOLDER.fullmatch(match[1]))


def _matches(text: str) -> Iterator[Secret]:
    lowered = text.replace("İ", "I").lower()  # The one letter whose lower case would shift the positions.
    for match in assigned(text, lowered):
        if not _is_harmless(match):
            yield Secret("credential", *match.span(1), False)
    for rule, match in formatted(text, lowered):
        if not _is_harmless(match):
            yield Secret(rule.kind, *match.span(1), rule.certain and not _WORDS.fullmatch(match[1]))


def _joined(secrets: Iterable[Secret]) -> list[Secret]:
    found: list[Secret] = []
    for secret in sorted(secrets, key=lambda each: (each.start, not each.certain)):
        if found and secret.start < found[-1].end:
            last = found[-1]
            found[-1] = last._replace(end=max(last.end, secret.end), certain=last.certain or secret.certain)
        else:
            found.append(secret)
    return found


def find_secrets(text: str) -> list[Secret]:
    """Every credential that its format or its name gives away, in order, with overlapping finds joined."""
    return _joined(_matches(text))


def mask_secrets(text: str) -> str:
    """Also masks what only looks like a credential, which costs less than to publish one."""
    pieces, position = [], 0
    unnamed = (Secret("random word", *span, False) for span in random_words(text))
    for secret in _joined([*_matches(text), *unnamed]):
        pieces += [text[position : secret.start], MASK]
        position = secret.end
    return "".join(pieces) + text[position:]


def secret_values(text: str) -> set[str]:
    """Return the credentials in `text` that should also be masked wherever else they appear.

    A short value, or a stock password such as `postgres`, is left out: elsewhere it is an ordinary word.
    """
    values = {text[secret.start : secret.end] for secret in find_secrets(text)}
    return {value for value in values if len(value) >= 6 and value.lower() not in _STOCK_PASSWORDS}


def mask_values(text: str, values: Iterable[str]) -> str:
    """Return `text` with each of these known credentials masked."""
    for value in sorted(values, key=len, reverse=True):
        text = text.replace(value, MASK)
    return text
