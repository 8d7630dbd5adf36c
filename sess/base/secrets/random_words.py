"""Random words with no name and no known format. Source code is full of them, and prose is not."""

import re
from collections.abc import Iterator

# Turns each letter and digit into `a`, and any other byte into zero.
_ALPHANUMERIC = bytes(ord("a") if bytes([byte]).isalnum() else 0 for byte in range(256))
_LONG_RUN = b"a" * 20
# A word that is no part of a path or a URL.
_LONG_WORD = r"(?a)(?<![\w/.+\\@#%-])(?![a-z_.-]+/)([\w+][\w+/.-]{30,}[\w+/-]=*)"
_PUBLIC_BEFORE = (
    r"(?i)(?:(?:public|pub|cache|idempotency)[ _-]?key|ssh-\w+|nistp\d+|sha-?\d+|h1|hash|digest|checksum"
    r"|fingerprint|nonce|;base64|(?<![a-z])id|(?-i:Id))(?: is)?\W{0,4}$"
)
_PUBLIC_WORD = r"(?:sha\d+|pk|(?:srv)?toolu|session|chatcmpl)[_-]|.*\.[a-z]{1,5}$"


def _is_random(run: str) -> bool:
    """Return whether `run` has both cases, and is not made of syllables as `parseV2Header` is."""
    if run.islower() or run.isupper() or not run.strip("0123456789ABCDEFabcdefx"):
        return False
    syllables = sum(map(len, re.findall("[a-z]{3,}", run)))
    # Acronyms are no syllables either, but they too are longer than the pieces of a random word.
    pieces = len(re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", run))
    return syllables < len(run) * (0.35 if run.isalpha() else 0.45) and len(run) < pieces * 3


def _has_random_run(text: str) -> bool:
    """Return whether 20 or more letters and digits in a row look random. A pattern is ten times slower."""
    shape = f"{text} ".encode("ascii", "replace").translate(_ALPHANUMERIC)
    start = shape.find(_LONG_RUN)
    while start >= 0:
        end = shape.index(0, start)
        if _is_random(text[start:end]):
            return True
        start = shape.find(_LONG_RUN, end)
    return False


def find_random_words(text: str) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each long random word that is not called an id, a hash or a public key."""
    if not _has_random_run(text):
        return
    for word in re.finditer(_LONG_WORD, text):
        before = text[max(word.start() - 30, 0) : word.start()]
        is_public = re.search(_PUBLIC_BEFORE, before) or re.match(_PUBLIC_WORD, word[1])
        if not is_public and _has_random_run(word[1]):
            yield word.span(1)
