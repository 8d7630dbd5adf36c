"""What the index keeps of one session, and reading that from the client's records."""

import os
import time
from dataclasses import dataclass
from pathlib import Path

from sess.agents.changes import Position
from sess.agents.client import Session, Stored
from sess.agents.clients import client
from sess.agents.digest import Commit, Digest
from sess.agents.reading import read_digest
from sess.agents.texts import text_at
from sess.base.text import one_line, safe
from sess.ledger.select_session import title_of
from sess.ledger.session_place import change_times
from sess.repo.checkout import worktree_root

_STILL_IN_USE_SECONDS = 60 * 60  # Such a session will be read again, so its digest is worth caching.

Key = tuple[str, str]  # A session's client and id.


@dataclass(frozen=True, slots=True)
class Entry:
    """The facts about a session that change only when its records do."""

    location: str  # Where it is stored, which names its row. Copies of a session differ in this.
    agent: str
    id: str
    name: str  # As its client lists it, which for an untitled session says little.
    title: str
    cwd: str | None
    transcript: str
    updated: float  # The time of its last turn's last record.
    written: float  # The time of its file. Clients write to it as they exit, and also touch old ones.
    last_prompted: float
    branch: str | None
    headless: bool
    changes: dict[str, float]  # When it last changed each file, by absolute path.
    commits: list[Commit]
    was_working: bool  # Its last turn has no end.
    has_exited: bool  # Its records end with the person's order to exit.
    predecessor: str | None  # The session that it replaced by a clear.

    @property
    def key(self) -> Key:
        return self.agent, self.id

    @property
    def session(self) -> Session:
        cwd = Path(self.cwd) if self.cwd else None
        return Session(self.agent, self.id, self.name, cwd, Path(self.transcript), self.updated)

    @property
    def titled_session(self) -> Session:
        return self.session._replace(name=self.title)


def read_entry(location: str, agent: str, stored: Stored) -> tuple[Entry | None, str]:
    """Return a session's entry and the text that a search looks through, if it holds a conversation."""
    session = client(agent).read_stored(stored)
    if session is None:
        return None, ""
    is_still_in_use = time.time() - stored.modified < _STILL_IN_USE_SECONDS
    digest = read_digest(session, quiet=True, save=is_still_in_use)
    if not digest.turns:
        return None, ""
    entry = Entry(
        location=location,
        agent=agent,
        id=session.id,
        name=session.name,
        title=one_line(stored.title, 80) or title_of(digest) or one_line(session.name),
        cwd=str(session.cwd) if session.cwd else digest.cwd,
        transcript=str(session.transcript),
        updated=digest.updated or stored.modified,
        written=stored.modified,
        last_prompted=digest.turns[-1].started_by,
        branch=None if digest.branch == "HEAD" else digest.branch,
        headless=digest.headless,
        changes=change_times(digest),
        commits=digest.commits,
        was_working=digest.turns[-1].state == "running",
        has_exited=digest.exited_at is not None and digest.exited_at >= digest.updated,
        predecessor=digest.predecessor,
    )
    return entry, _searchable_text(entry, digest)


def _searchable_text(entry: Entry, digest: Digest) -> str:
    """Return all that was said, the changed paths, the branch and, as the last line, the title."""
    positions: list[Position | None] = []
    for turn in digest.turns:
        positions += [turn.prompt_at, *turn.remarks_at, turn.reply_at]
        positions += [denial.text_at for denial in turn.denials]
    messages = [text_at(position) for position in dict.fromkeys(positions)]
    for ask in (ask for turn in digest.turns for ask in turn.asks):
        messages += [safe(question.text) for question in ask.questions]
        messages += map(safe, ask.answers or ())
    paths = list(entry.changes)
    if entry.cwd and paths:  # The folders above the project would match every session.
        root = worktree_root(Path(entry.cwd)) or entry.cwd
        paths = [path.removeprefix(f"{root}{os.sep}") for path in paths]
    return "\n".join([*messages, safe("\n".join(paths)), entry.branch or "", entry.title])
