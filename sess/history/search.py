"""Searching every session. A search word is always a literal substring, in any case."""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from sqlite3 import Connection
from typing import NamedTuple

from sess.agents.client import Session
from sess.base.text import clip, plain
from sess.history.database import with_database
from sess.history.entry import Entry
from sess.history.index import RECENT_SECONDS, decode_entry, fold_case, refresh, warn_of_unread
from sess.history.places import Places
from sess.repo.checkout import repository_name

_MOST_TRIGRAMS = 30  # More would narrow the search no further.
_USUAL_TEXT_SIZE = 20_000
_SNIPPET_LENGTH = 160
_BEFORE_MATCH = 30


class Hit(NamedTuple):
    session: Session
    title: str
    repository: str | None
    snippet: str


class Found(NamedTuple):
    hits: list[Hit]  # The best first.
    has_more: bool


def _trigram_query(words: Sequence[str]) -> str:
    """Return an FTS5 query for the texts that may hold the words. It is empty if all are too short."""
    trigrams: dict[str, None] = {}
    for part in " ".join(words).split():
        for start in range(len(part) - 2):
            trigrams[part[start : start + 3].replace('"', '""')] = None
    return " ".join(f'"{trigram}"' for trigram in list(trigrams)[:_MOST_TRIGRAMS])


def _score(words: Sequence[str], folded: bytes, title: str, age: float) -> float:
    """Return how well a session fits, or 0 if a word is missing.

    Each word counts as in BM25: repeats add less and less, and a long text needs more of them.
    """
    half_at = 0.5 + 1.5 * len(folded) / _USUAL_TEXT_SIZE
    score = 0.0
    for word in words:
        uses = folded.count(word.encode())
        if not uses:
            return 0
        score += uses / (uses + half_at) / len(words)
    folded_title = fold_case(title)
    score += sum(word in folded_title for word in words) / len(words)
    if len(words) > 1 and " ".join(words).encode() in folded:
        score += 0.5
    return score + 0.3 / (1 + max(age, 0) / RECENT_SECONDS)


def _ranked_rows(database: Connection, words: Sequence[str], since: float) -> list[int]:
    query = "SELECT id, folded, title, updated FROM sessions JOIN folded_texts USING (id) WHERE updated >= ?"
    values: list[float | str] = [since]
    trigrams = _trigram_query(words)
    if trigrams:
        query += " AND id IN (SELECT rowid FROM trigrams WHERE trigrams MATCH ?)"
        values.append(trigrams)
    now = time.time()
    scores = {}
    for row_id, folded, title, updated in database.execute(query, values):
        score = _score(words, folded, title, now - updated)
        if score:
            scores[row_id] = score
    return sorted(scores, key=scores.__getitem__, reverse=True)


def snippet_of(text: str, words: Sequence[str]) -> str:
    """Return the part of the first line that holds the most of the words."""
    folded_lines = fold_case(text).split("\n")
    words_held = [sum(word in line for word in words) for line in folded_lines]
    line = " ".join(text.split("\n")[words_held.index(max(words_held))].split())
    folded = fold_case(line)
    first = min((folded.index(word) for word in words if word in folded), default=0)
    if first <= _BEFORE_MATCH:
        return clip(line, _SNIPPET_LENGTH)
    start = first - _BEFORE_MATCH
    word_start = line.find(" ", start, first) + 1
    return clip(f"…{line[word_start or start :]}", _SNIPPET_LENGTH)


def _entries(database: Connection, row_ids: Sequence[int], places: Places) -> Iterator[tuple[int, Entry]]:
    """Yield each session once, in the given order but with the helper runs last."""
    helpers = []
    seen = set()
    for row_id in row_ids:
        entry = decode_entry(
            database.execute("SELECT entry FROM entries WHERE id = ?", [row_id]).fetchone()[0]
        )
        if entry.key in seen:
            continue
        seen.add(entry.key)
        if places.is_helper(entry):
            helpers.append((row_id, entry))
        else:
            yield row_id, entry
    yield from helpers


def find_sessions(
    words: Sequence[str],
    live: Sequence[Session],
    *,
    within: Path | None = None,
    since: float = 0,
    limit: int = 20,
) -> Found:
    """Return the sessions that hold all of the words. `within` keeps to the repository of that worktree."""
    folded_words = [fold_case(plain(word)) for word in words]
    running = {session.key: session.live for session in live}

    def search(database: Connection) -> Found:
        refresh(database, live, since, with_live=True)
        database.execute("BEGIN")  # No other process replaces a row between these queries.
        warn_of_unread(database)
        places = Places(within)
        hits: list[Hit] = []
        for row_id, entry in _entries(database, _ranked_rows(database, folded_words, since), places):
            places.notice_rename(entry)
            if within and not places.is_in_this_repository(entry):
                continue
            if len(hits) == limit:
                return Found(hits, has_more=True)
            (text,) = database.execute("SELECT text FROM texts WHERE id = ?", [row_id]).fetchone()
            session = places.session(entry)._replace(live=running.get(entry.key))
            repository = repository_name(places.worktree(entry) or session.cwd)
            hits.append(Hit(session, entry.title, repository, snippet_of(text, folded_words)))
        return Found(hits, has_more=False)

    return with_database(search)
