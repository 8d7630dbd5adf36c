"""What the board reads. All of it runs in the background thread, through what the commands call."""

import time
from collections.abc import Sequence
from typing import NamedTuple

from sess.agents.client import Session
from sess.agents.texts import reply_of
from sess.base.config import Settings
from sess.base.errors import SessError
from sess.base.text import one_line
from sess.cli.list_ended import ended_groups
from sess.cli.list_formats import labels
from sess.cli.selection import with_index
from sess.fleet.groups import group_rows
from sess.fleet.listing import WATCH_CACHE_SECONDS, build_rows, session_row
from sess.fleet.needs import need_of
from sess.fleet.row import Row
from sess.fleet.state import SessionState, read_states
from sess.ledger.model import Item, OwnedFile
from sess.ledger.select_session import subject_of
from sess.ledger.session_place import worktree_of
from sess.ledger.workspace import empty_worktree, open_workspace
from sess.repo.github.model import PullRequest

_GIT_SECONDS = 60  # How long git's facts are kept while no session changes its state.
_MOST_HITS = 100


class Entry(NamedTuple):
    """One session on the board."""

    session: Session
    name: str
    step: str
    tree: str = ""  # What is drawn before its name.
    branch: str | None = None
    row: Row | None = None  # Only a live session has one.


class Section(NamedTuple):
    title: str
    bucket: str
    entries: list[Entry]


class Details(NamedTuple):
    topic: str = ""
    open_items: Sequence[Item] = ()
    files: Sequence[OwnedFile] = ()  # The uncommitted files that it has a part in.
    reply: str = ""
    pr: PullRequest | None = None
    problem: str = ""  # Why they could not be read.


def _fingerprint(state: SessionState) -> object:
    """Return a value that changes when the session may belong in another group, or asks something else."""
    need = need_of(state)
    return state.session.key, state.name, state.status, state.dismissed, need.key if need else None


def _sections(rows: Sequence[Row]) -> list[Section]:
    groups = group_rows(rows)
    names = iter(labels([line for group in groups for line in group.lines]))
    sections = []
    for group in groups:
        entries = []
        for line in group.lines:
            row = line.row
            entries.append(Entry(row.session, next(names), line.step, line.tree, row.branch, row))
        sections.append(Section(group.title, group.bucket, entries))
    return sections


class Reader:
    """Reads the sessions again and again. git runs only when a session's state changes, or after a minute."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._live: list[Session] = []
        self._last_fingerprints: list[object] = []
        self._next_git = 0.0

    def expire(self) -> None:
        self._next_git = 0

    def first_sections(self) -> list[Section]:
        """Return the groups as they are without pull requests, so that a slow GitHub keeps nobody waiting."""
        states = read_states(self._settings)
        self._live = [state.session for state in states]
        return _sections([session_row(state, time.time()) for state in states])

    def live_sections(self) -> list[Section] | None:
        """Return the groups of `sess list`, or None if nothing has changed since the last call."""
        states = read_states(self._settings)
        self._live = [state.session for state in states]
        fingerprints = [_fingerprint(state) for state in states]
        if fingerprints == self._last_fingerprints and time.monotonic() < self._next_git:
            return None
        self._last_fingerprints, self._next_git = fingerprints, time.monotonic() + _GIT_SECONDS
        return _sections(build_rows(states, self._settings, WATCH_CACHE_SECONDS))

    def ended_sections(self) -> list[Section]:
        """Return the groups that `sess list --recent` adds."""
        from sess.history.index import RECENT_SECONDS
        from sess.history.recent import past_sessions

        sections = []
        for title, members in ended_groups(past_sessions(self._live, time.time() - RECENT_SECONDS)):
            entries = [
                Entry(past.session, past.title, past.next_step, branch=past.branch) for past in members
            ]
            sections.append(Section(title, "needs-you" if members[0].needs_person else "done", entries))
        return sections

    def search(self, words: str) -> Section:
        """Return the sessions that `sess find` gives."""
        from sess.history.search import find_sessions

        found = find_sessions(words.split(), self._live, limit=_MOST_HITS)
        which = f"The best {_MOST_HITS}" if found.has_more else f"{len(found.hits)} found"
        entries = [Entry(hit.session, hit.title, hit.snippet) for hit in found.hits]
        return Section(f"{which} for {one_line(words, 40)}", "found", entries)

    def details(self, entry: Entry) -> Details:
        """Return the part of `sess status` that the board shows."""
        from sess.ledger.gather import gather

        try:
            root = worktree_of(entry.session, None) or empty_worktree()
            workspace = with_index(open_workspace(root, offline=self._settings.offline), self._live)
            situation = gather(
                workspace, subject_of(entry.session), self._live, pr_max_age=WATCH_CACHE_SECONDS
            )
        except SessError as error:
            return Details(problem=str(error))
        replied = [turn for turn in situation.digest.turns if turn.reply_at]
        return Details(
            topic=situation.ledger.topic,
            open_items=[
                item for item in situation.ledger.items if item.is_open and item.kind != "repository"
            ],
            files=[file for file in situation.files if file.owner in ("mine", "shared")],
            reply=reply_of(replied[-1]) if replied else "",
            pr=situation.pr.pr if situation.checkout.branch == entry.branch else None,
        )
