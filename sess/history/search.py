"""Searching every session. A search word is always a literal substring, in any case."""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from sqlite3 import Connection
from typing import NamedTuple

from sess.agents.client import Session
from sess.base.notices import warn
from sess.base.text import clip, plain
from sess.history import index
from sess.history.entry import Entry
from sess.history.index import RECENT_SECONDS, fold_case
from sess.history.lookup import Places

_MOST_TRIGRAMS = 30  # More would narrow the search no further.
_USUAL_TEXT_SIZE = 20_000
_PHRASE_BONUS, _RECENCY_BONUS = 0.5, 0.3  # Having all of the words in the title adds 1.
_SNIPPET_LENGTH = 160
_BEFORE_MATCH = 30


class Hit(NamedTuple):
    session: Session  # Named by its title.
    worktree: Path | None
    snippet: str


def _trigram_query(words: Sequence[str]) -> str:
    """Return an FTS5 query for the texts that may hold the words. It is empty if all are too short."""
    trigrams: dict[str, None] = {}
    for part in " ".join(words).split():
        for start in range(len(part) - 2):
            trigrams[part[start : start + 3].replace('"', '""')] = None
    return " ".join(f'"{trigram}"' for trigram in list(trigrams)[:_MOST_TRIGRAMS])


def _score(words: Sequence[bytes], folded: bytes, age: float) -> float:
    """Return how well a session fits, or 0 if a word is missing.

    Each word counts as in BM25: repeats add less and less, and a long text needs more of them.
    """
    half_at = 0.5 + 1.5 * len(folded) / _USUAL_TEXT_SIZE
    title = folded[folded.rfind(b"\n") :]  # The last line.
    score = 0.0
    for word in words:
        uses = folded.count(word)
        if not uses:
            return 0
        score += (uses / (uses + half_at) + (word in title)) / len(words)
    if len(words) > 1 and b" ".join(words) in folded:
        score += _PHRASE_BONUS
    return score + _RECENCY_BONUS / (1 + max(age, 0) / RECENT_SECONDS)


def _ranked(database: Connection, words: Sequence[str], since: float, places: Places) -> Iterator[Entry]:
    """Yield each session that fits once. The best come first, and helper runs last."""
    query = "SELECT entry, folded, updated FROM texts CROSS JOIN sessions ON id = texts.rowid"
    query += " WHERE updated >= :since"
    trigrams = _trigram_query(words)
    if not index.has_trigrams():
        warn("The search is slower than it could be: Python's SQLite is older than 3.34, or lacks FTS5.")
    elif trigrams:
        query += " AND texts MATCH :trigrams"
    now = time.time()
    encoded = [word.encode() for word in words]
    scores = {}
    for data, folded, updated in database.execute(query, {"since": since, "trigrams": trigrams}):
        if score := _score(encoded, folded, now - updated):
            scores[data] = score
    seen = set()
    helpers = []
    for data in sorted(scores, key=scores.__getitem__, reverse=True):
        (entry,) = places.relocated([index.decode_entry(data)])
        if entry.key in seen or not places.is_in_scope(entry):
            continue
        seen.add(entry.key)
        if places.is_helper(entry):
            helpers.append(entry)
        else:
            yield entry
    yield from helpers


def snippet_of(text: str, words: Sequence[str]) -> str:
    """Return the part of the first line that holds the most of the words."""
    words_per_line = [sum(word in line for word in words) for line in fold_case(text).split("\n")]
    best_line = words_per_line.index(max(words_per_line))
    line = " ".join(text.split("\n")[best_line].split())
    folded = fold_case(line)
    first = min((folded.index(word) for word in words if word in folded), default=0)
    if first <= _BEFORE_MATCH:
        return clip(line, _SNIPPET_LENGTH)
    start = first - _BEFORE_MATCH
    word_start = max(line.find(" ", start, first) + 1, start)
    return clip(f"…{line[word_start:]}", _SNIPPET_LENGTH)


def find_sessions(
    words: Sequence[str], live: Sequence[Session], limit: int, *, within: Path | None = None, since: float = 0
) -> tuple[list[Hit], bool]:
    """Return the best sessions that hold all of the words, and whether there are more.

    `within` keeps to the repository of that worktree.
    """
    words = [fold_case(plain(word)) for word in words]
    running = {session.key: session.live for session in live}

    def search(database: Connection) -> tuple[list[Hit], bool]:
        index.refresh(database, live, since, with_live=True)
        database.execute("BEGIN")  # No other process replaces a row between these queries.
        index.warn_of_unread(database)
        places = Places(within)
        hits: list[Hit] = []
        for entry in _ranked(database, words, since, places):
            if len(hits) == limit:
                return hits, True
            query = "SELECT text FROM texts WHERE rowid = (SELECT id FROM sessions WHERE location = ?)"
            (text,) = database.execute(query, [entry.location]).fetchone()
            session = entry.titled_session._replace(live=running.get(entry.key))
            hits.append(Hit(session, places.worktree(entry), snippet_of(text, words)))
        return hits, False

    return index.with_database(search)
