"""Finding and masking credentials in text.

A credential gives itself away by its format (`formats`), by the name that it is assigned to (`names`), or
only by looking random (`random_words`).
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from sess.base.secrets.formats import find_by_format
from sess.base.secrets.names import find_by_name
from sess.base.secrets.random_words import find_random_words

MASK = "[redacted]"
_PLACEHOLDER = r"""(?ix)
      (?: \$[{(] | [<{%] | \*\* ) .*                                        # ${NAME}, <name>, {name}, %s
    | \$ (?-i: [A-Z_][A-Z0-9_]*+ | [A-Za-z_]++ | [a-z_]++\d++ ) (?!\w) .*   # $NAME, but not $ecr3t
    | \[redacted\]? | x{3,} | \.{3} | … | none | null | true | false | include | same-origin
    | (?:self|this|args|opts|options|settings|config|process|os|env|req|request|user) \. [\w.]+
    | (?-i: (?:[A-Z]{2,15}_)+ (?:TOKEN|KEY|PASSWORD|SECRET|HERE) )
    """
_HYPHENATED_WORDS = r"(?:[a-z]{1,15}[_-]){3,}[a-z]{1,15}"  # As in `xoxb-your-bot-token`.
# Among the thousands of digests in a lock file, one will hold a token's prefix.
_START_OF_DIGEST = re.compile(r"\b(?:sha\d+[=-]|h1:)[\w+/-]*+\Z")
_STOCK_PASSWORDS = ("password", "postgres", "secret", "changeme", "example", "testing", "minioadmin")


class Secret(NamedTuple):
    kind: str
    start: int
    end: int
    certain: bool  # Known by its issuer's format, not just by the name that it is assigned to.


def is_placeholder(value: str) -> bool:
    """Return whether `value` only stands for a credential, as `$TOKEN` and `<password>` do."""
    return bool(re.fullmatch(_PLACEHOLDER, value))


def is_stock_password(value: str) -> bool:
    """Return whether `value` is a default that everybody knows, such as `postgres`."""
    return value.lower() in _STOCK_PASSWORDS


def _is_harmless(match: re.Match[str]) -> bool:
    start = match.start(1)
    if _START_OF_DIGEST.search(match.string, max(start - 100, 0), start):
        return True
    return is_placeholder(match[1])


def _recognised(text: str) -> Iterator[Secret]:
    lowered = text.replace("İ", "I").lower()  # The one letter whose lower case would shift the positions.
    for kind, match in find_by_name(text, lowered):
        if not _is_harmless(match):
            yield Secret(kind, *match.span(1), certain=False)
    for rule, match in find_by_format(text, lowered):
        if not _is_harmless(match):
            certain = rule.certain and not re.fullmatch(_HYPHENATED_WORDS, match[1])
            yield Secret(rule.kind, *match.span(1), certain=certain)


def _join_overlapping(secrets: Iterable[Secret]) -> list[Secret]:
    joined: list[Secret] = []
    for secret in sorted(secrets, key=lambda secret: (secret.start, not secret.certain)):
        if joined and secret.start < joined[-1].end:
            last = joined[-1]
            joined[-1] = last._replace(end=max(last.end, secret.end), certain=last.certain or secret.certain)
        else:
            joined.append(secret)
    return joined


def find_secrets(text: str) -> list[Secret]:
    """Return every credential that its format or its name gives away, in order."""
    return _join_overlapping(_recognised(text))


def _secrets_to_mask(text: str) -> list[Secret]:
    random = [Secret("random word", start, end, certain=False) for start, end in find_random_words(text)]
    return _join_overlapping([*_recognised(text), *random])


def mask_secrets(text: str) -> str:
    """Return `text` with its credentials masked, and also the random words that might be credentials."""
    pieces = []
    position = 0
    for secret in _secrets_to_mask(text):
        pieces += [text[position : secret.start], MASK]
        position = secret.end
    return "".join(pieces) + text[position:]


def secret_values(text: str) -> set[str]:
    """Return the credentials in `text` that should also be masked wherever else they appear.

    A short value, or a stock password such as `postgres`, is left out: elsewhere it is an ordinary word.
    """
    values = {text[secret.start : secret.end] for secret in _secrets_to_mask(text)}
    return {value for value in values if len(value) >= 6 and not is_stock_password(value)}


def mask_values(text: str, values: Iterable[str]) -> str:
    """Return `text` with each of these known credentials masked."""
    for value in sorted(values, key=len, reverse=True):
        text = text.replace(value, MASK)
    return text
