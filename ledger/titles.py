"""A session's title, and naming a session by words from it."""

import re

from sess.agents.digest import Digest
from sess.agents.texts import prompt_of
from sess.base.text import one_line
from sess.ledger.state.inheritance import is_briefing

_TITLE_LIMIT = 80


def _first_request(digest: Digest) -> str:
    """Return the opening words of the first request that names something, or the work that was resumed."""
    turns = [turn for turn in digest.turns if turn.reading.opening and turn.kind != "shell"]
    for turn in turns:
        if is_briefing(turn):
            if label := re.search(r"(?:`sess resume|# Resuming) ([^\s`]+)", prompt_of(turn)):
                return f"Resume {label[1]}"
        elif turn.reading.kind in ("request", "question") and not turn.reading.names_nothing:
            return turn.reading.opening
    return turns[0].reading.opening if turns else ""


def title_of(digest: Digest) -> str:
    """Return the title that the person or the client gave, or else the opening words of the first request."""
    return one_line(digest.name or digest.title or _first_request(digest), _TITLE_LIMIT)


def title_matches(title: str, phrase: str) -> bool:
    """Return whether a title holds the phrase in any case, and not just as a part of a longer word.

    Only ASCII marks a longer word, since Chinese and Japanese put no spaces between words.
    """
    words, title = " ".join(phrase.casefold().split()), title.casefold()
    if not words or words not in title:
        return False
    return not words.isascii() or bool(re.search(rf"(?<![a-z0-9]){re.escape(words)}(?![a-z0-9])", title))
