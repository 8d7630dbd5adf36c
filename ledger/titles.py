"""A session's title, and naming a session by words from it."""

import re

from sess.agents.digest import Digest, Turn
from sess.base.text import one_line
from sess.ledger.state.inheritance import is_briefing

_TITLE_LIMIT = 80


def _names_its_work(turn: Turn) -> bool:
    if turn.reading.names_nothing or is_briefing(turn):
        return False
    return turn.reading.kind in ("request", "question")


def title_of(digest: Digest) -> str:
    """Return the title that the person or the client gave, or else the opening words of the first request."""
    turns = [turn for turn in digest.turns if turn.reading.opening and turn.kind != "shell"]
    telling = [turn for turn in turns if _names_its_work(turn)] or turns
    opening = telling[0].reading.opening if telling else ""
    return one_line(digest.name or digest.title or opening, _TITLE_LIMIT)


def title_matches(title: str, phrase: str) -> bool:
    """Return whether a title holds the phrase in any case, and not just as a part of a longer word.

    Only ASCII marks a longer word, since Chinese and Japanese put no spaces between words.
    """
    words, title = " ".join(phrase.casefold().split()), title.casefold()
    if not words or words not in title:
        return False
    return not words.isascii() or bool(re.search(rf"(?<![a-z0-9]){re.escape(words)}(?![a-z0-9])", title))
