"""What the index keeps of one session, and reading that from the client's records."""

import os
from dataclasses import dataclass
from pathlib import Path

from sess.agents.client import Session, Stored
from sess.agents.digest import Commit, Digest
from sess.agents.positions import Position
from sess.agents.texts import text_at
from sess.base.text import one_line, safe
from sess.ledger.select_session import title_of
from sess.ledger.session_place import change_times
from sess.repo.checkout import worktree_root


@dataclass(frozen=True, slots=True)
class Entry:
    """The facts about a session that change only when its records do."""

    agent: str
    id: str
    name: str  # As its client lists it, which for an untitled session says little.
    title: str
    cwd: str | None
    transcript: str
    updated: float
    last_prompted: float
    branch: str | None
    headless: bool
    changes: dict[str, float]  # When it last changed each file, by absolute path.
    commits: list[Commit]
    was_working: bool  # Its last turn has no end.
    has_exited: bool  # Its records end with the person's order to exit.
    predecessor: str | None  # The session that it replaced by a clear.

    @property
    def key(self) -> tuple[str, str]:
        return self.agent, self.id

    @property
    def session(self) -> Session:
        cwd = Path(self.cwd) if self.cwd else None
        return Session(self.agent, self.id, self.name, cwd, Path(self.transcript), self.updated)


def entry_of(session: Session, digest: Digest, stored: Stored) -> Entry:
    """Return a session's entry. Clients touch old files, so the file's time counts only as a last resort."""
    return Entry(
        agent=session.agent,
        id=session.id,
        name=session.name,
        title=one_line(stored.title, 80) or title_of(digest) or session.name,
        cwd=str(session.cwd) if session.cwd else digest.cwd,
        transcript=str(session.transcript),
        updated=digest.updated or stored.modified,
        last_prompted=digest.turns[-1].started,
        branch=None if digest.branch == "HEAD" else digest.branch,
        headless=digest.headless,
        changes=change_times(digest),
        commits=digest.commits,
        was_working=digest.turns[-1].state == "running",
        has_exited=digest.exited_at is not None and digest.exited_at >= digest.updated,
        predecessor=digest.predecessor,
    )


def _changed_paths(entry: Entry) -> list[str]:
    """Return the paths as git names them. The folders above the project would match every session."""
    if entry.cwd is None or not entry.changes:
        return list(entry.changes)
    root = worktree_root(Path(entry.cwd)) or entry.cwd
    return [path.removeprefix(f"{root}{os.sep}") for path in entry.changes]


def searchable_text(entry: Entry, digest: Digest) -> str:
    """Return all that the person and the agent said, the changed paths, the branch and the title, masked."""
    positions: list[Position | None] = []
    for turn in digest.turns:
        positions += [turn.prompt_at, *turn.remarks_at, turn.reply_at]
        positions += [denial.text_at for denial in turn.denials]
    messages = [text_at(position) for position in dict.fromkeys(positions)]
    return "\n".join([*messages, safe("\n".join(_changed_paths(entry))), entry.branch or "", entry.title])
