"""Fitting quoted words into a title or a sentence, and comparing two texts by their words."""

import re

from sess.base.text import clip

TITLE_LIMIT = 110
_LONG_PATH = r"(?<![\w:/])(?:/[^\s/'\"`]+){3,}/(?=[^\s/])"
_ASCII_WORD = r"[a-z0-9]{3,}"
# Chinese and Japanese have no spaces, so there each pair of characters stands for a word.
_WORD = r"(?=([\u3040-\u9fff]{2}))|([^\W_\u3040-\u9fff]{3,})"
_COMMON_WORDS = """
about actually add after again all also and any are back been before but can could did does don done each
file files first for from get has have here how instead into its just let like make more need new next not
now off okay once one only other our out please should some still sure than that the their them then there
these they thing this those too use using very want was what when which while why will with would yes you your
"""
_SMALL_WORDS = ("a", "an", "and", "for", "in", "of", "on", "the", "to")
_STOP_WORDS = frozenset(_COMMON_WORDS.split())


def title(text: str, limit: int = TITLE_LIMIT) -> str:
    """Return `text` as one capitalised line, with no closing stop and no long path."""
    line = " ".join(text.split()).rstrip(" .,;:!。！")
    if len(line) > limit:
        line = re.sub(_LONG_PATH, "…/", line[: limit * 8])
    return capitalised(clip(line, limit))


def capitalised(text: str) -> str:
    """Return `text` with a capital, unless it opens with a name from code, such as `calc.py`."""
    first_word = text.partition(" ")[0].rstrip(",:")
    if first_word.islower() and first_word.replace("'", "").isalpha():
        return text[0].upper() + text[1:]
    return text


def lowered(text: str) -> str:
    """Return `text` for the middle of a sentence. A name such as `API` or `GitHub` keeps its capital."""
    first_word = text.partition(" ")[0].rstrip(",:")
    if first_word.isalpha() and first_word.istitle() and first_word != "I":
        return text[0].lower() + text[1:]
    return text


def as_sentence(text: str) -> str:
    """Return `text` with a full stop, unless it has a closing mark already."""
    if not text or text.removesuffix('"').endswith((".", "?", "!", "…", "。", "？")):
        return text
    return text + "."


def without_small_words(text: str) -> str:
    """Return `text` without its articles and commonest prepositions, to make a short name of it."""
    return " ".join(word for word in text.split() if word.lower() not in _SMALL_WORDS)


def stem(word: str) -> str:
    """Return a word without its English ending, so that "drops" and "drop" compare equal."""
    for suffix in ("ing", "ies", "ed", "es", "s", "e", "y"):
        if word.endswith(suffix) and len(word) - len(suffix) > 2:
            return word.removesuffix(suffix)
    return word


def keywords(text: str) -> frozenset[str]:
    """Return the stems of the words that say what `text` is about."""
    if text.isascii():  # The wide ranges of `_WORD` take milliseconds to compile.
        words = set(re.findall(_ASCII_WORD, text.lower()))
    else:
        words = {pair or word for pair, word in re.findall(_WORD, text.lower())}
    return frozenset(stem(word) for word in words - _STOP_WORDS)


def coverage(part: frozenset[str], whole: frozenset[str]) -> float:
    """Return the share of the keywords in `part` that `whole` repeats."""
    return len(part & whole) / max(len(part), 1)


def repeats(text: str, words: frozenset[str]) -> bool:
    """Return whether `text` has over four fifths of these keywords."""
    lower, missing = text.lower(), 0
    for word in words:  # Looking for each stem rules out most texts, and is quicker than `keywords`.
        missing += word not in lower
        if missing * 5 >= len(words):
            return False
    return coverage(words, keywords(text)) > 0.8
