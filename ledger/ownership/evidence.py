"""What is known of one author's work: its transcript, the hooks' observations and what `sess` wrote."""

import os
from bisect import bisect_left, insort
from collections.abc import Iterator, Sequence
from functools import cache
from math import inf
from operator import attrgetter
from typing import NamedTuple

from sess.agents import clients
from sess.agents.changes import Run, Touch
from sess.agents.client import Session
from sess.agents.digest import Digest
from sess.agents.hooks.observations import ObservedCommand, load_observations, observed_commands
from sess.agents.reading import read_digest
from sess.base.errors import SessError
from sess.ledger.model import NO_AGENT, Subject
from sess.ledger.state.inheritance import Inheritance, load_inheritance
from sess.ledger.state.session_flags import Claim, load_marks
from sess.ledger.workspace import Workspace

# File times come from a clock that lags the real one, and some clients record whole seconds.
_CLOCK_SLACK = 0.05
_MOST_PARALLEL_RUNS = 100


class FileTouch(NamedTuple):
    touch: Touch
    recorded_path: str  # Absolute, as the transcript has it. It may name a folder above the file.
    origin: str | None  # For a move or a copy from within this worktree, the file's earlier path.


def digest_of_other(session: Session) -> Digest:
    """Trouble with someone else's transcript leaves their files unexplained, and is no reason to stop."""
    try:
        return read_digest(session, quiet=True)
    except SessError:
        return Digest()


def _stored_digest(agent: str, session_id: str) -> Digest:
    if agent in clients.NAMES and session_id:
        for session in clients.client(agent).find(session_id):
            if session.id == session_id:
                return digest_of_other(session)
    return Digest()


def folders_above(path: str) -> Iterator[str]:
    """Yield `a/b` and then `a` for `a/b/c`."""
    while "/" in path:
        path = path.rpartition("/")[0]
        yield path


def run_at(runs: Sequence[Run], at: float) -> Run | None:
    """Return the command that was running at this time. `runs` are in the order in which they ended."""
    first = bisect_left(runs, at - 1, key=attrgetter("ended"))
    for run in runs[first : first + _MOST_PARALLEL_RUNS]:
        slack = 1 if run.ended == int(run.ended) else _CLOCK_SLACK
        if run.started - _CLOCK_SLACK <= at <= run.ended + slack:
            return run
    return None


class Author:
    """A session with the work that it has taken over, or the person."""

    def __init__(self, workspace: Workspace, subject: Subject, digest: Digest) -> None:
        self._workspace = workspace
        self._relative = cache(workspace.relative)  # A file has many touches under one path.
        self.subject = subject
        self.digest = digest
        self.runs: list[Run] = []
        self.since = inf  # When the earliest of its work began.
        self.observed: dict[str, list[ObservedCommand]] = {}  # By each path that they changed.
        self.first_seen: dict[str, float] = {}  # When each content was first seen in a dirty file.
        self.claims: dict[str, list[Claim]] = {}
        self.hook_rewrites: list[float] = []  # When the git hooks of a close's commit changed files.
        self.givers: dict[str, float] = {}  # The sessions whose work it took over, and when.
        self._runs_by_call: dict[str, Run] = {}
        self._observed_calls: set[str] = set()
        self._observed_times: list[float] = []  # The middle of each, for clients whose hooks give no call id.
        self._touches: dict[str, list[tuple[str, Touch]]] = {}  # By file name: resolving a path is slow.

    def add_work(self, agent: str, session_id: str, digest: Digest, since: float, until: float) -> None:
        """Count what a session did between two times as this author's."""
        self.runs += [run for run in digest.runs if since < run.ended <= until]
        self.runs.sort(key=attrgetter("ended"))
        self._runs_by_call.update((run.command_at.key, run) for run in digest.runs)
        for path, touches in digest.files.items():
            self._add_touches(path, [touch for touch in touches if since < touch.at <= until])
        self.since = min(self.since, digest.started or inf)
        marks = load_marks(self._workspace.store, agent, session_id)
        for path, claim in marks.claims.items():
            relative = self._workspace.relative(path)
            claims = [*marks.earlier_claims.get(path, ()), claim]
            if relative:
                self.add_claims(relative, [made for made in claims if since < made.at <= until])
        self.hook_rewrites += [at for at in marks.hook_rewrites if since < at <= until]
        if agent != NO_AGENT:
            self._add_observations(agent, session_id, since, until)

    def add_claims(self, path: str, claims: Sequence[Claim]) -> None:
        for claim in claims:
            self.claims.setdefault(path, []).append(claim)
            self.since = min(self.since, claim.at)

    def _add_touches(self, path: str, touches: Sequence[Touch]) -> None:
        self._touches.setdefault(os.path.basename(path), []).extend((path, touch) for touch in touches)
        if touches:
            self.since = min(self.since, touches[0].at)
        if touches and os.path.islink(path):
            # An edit of a link, such as `CLAUDE.md` to `AGENTS.md`, changes its target.
            edits = [(path, touch) for touch in touches if touch.change == "edited"]
            self._touches.setdefault(os.path.basename(os.path.realpath(path)), []).extend(edits)

    def _add_observations(self, agent: str, session_id: str, since: float, until: float) -> None:
        root = self._workspace.root
        observations = [seen for seen in load_observations(agent, session_id) if seen.root == root]
        for observation in observations:
            for state in observation.dirty.values():
                self.first_seen.setdefault(state.blob or "", observation.at)
        for command in observed_commands(observations):
            if since < command.ended <= until:
                if command.call_id:
                    self._observed_calls.add(command.call_id)
                insort(self._observed_times, (command.started + command.ended) / 2)
                for path in command.changed:
                    self.observed.setdefault(path, []).append(command)

    def was_observed(self, run: Run) -> bool:
        """Return whether the hooks saw the worktree before and after this command."""
        if run.command_at.key in self._observed_calls:
            return True
        position = bisect_left(self._observed_times, run.started)
        return position < len(self._observed_times) and self._observed_times[position] <= run.ended

    def run_of(self, call: str) -> Run | None:
        return self._runs_by_call.get(call) if call else None

    def _is_at(self, recorded_path: str, touch: Touch, place: str) -> bool:
        if touch.change == "edited" and os.path.islink(recorded_path):
            recorded_path = os.path.realpath(recorded_path)
        return self._relative(recorded_path) == place

    def touches_of(self, path: str) -> list[FileTouch]:
        """Return the changes to a file, and the moves, copies and removals of the folders above it."""
        found = set()
        for place in (path, *folders_above(path)):
            for recorded_path, touch in self._touches.get(os.path.basename(place), ()):
                is_about_file = place == path or touch.change == "deleted" or touch.origin
                if is_about_file and self._is_at(recorded_path, touch, place):
                    origin = self._workspace.relative(touch.origin) if touch.origin else None
                    if origin:
                        origin += path.removeprefix(place)
                    found.add(FileTouch(touch, recorded_path, origin))
        return sorted(found, key=lambda entry: (entry.touch.at, entry.touch.step))


def load_author(
    workspace: Workspace, subject: Subject, digest: Digest, inheritance: Inheritance, since: float = 0
) -> Author:
    """Return the subject as an author, with what it inherited and without what it did before `since`."""
    author = Author(workspace, subject, digest)
    author.add_work(subject.agent, subject.id, digest, since, inf)
    if digest.forked_from:
        # The fork's transcript repeats its parent's, but the parent's observations stay with the parent.
        author.add_work(subject.agent, digest.forked_from, Digest(), since, digest.forked_at)
        author.givers[digest.forked_from] = digest.forked_at
    for source in inheritance.sources:
        if source.session != subject.id and source.session not in author.givers:
            inherited = _stored_digest(source.agent, source.session)
            author.add_work(source.agent, source.session, inherited, since, inheritance.at)
            author.givers[source.session] = inheritance.at
    return author


def load_others(workspace: Workspace, author: Author, sessions: Sequence[Session]) -> list[Author]:
    """Return the other sessions as authors, without the work that they handed to `author`."""
    others = []
    for session in {session.key: session for session in sessions}.values():
        if session.key == (author.subject.agent, author.subject.id):
            continue
        short_id = clients.client(session.agent).short_id(session.id)
        subject = Subject(session.agent, session.id, short_id, session.name, session)
        digest = digest_of_other(session)
        inheritance = load_inheritance(workspace.store, subject, digest)
        # What it took from `author` is the work of both, and makes neither a rival of the other.
        sources = tuple(source for source in inheritance.sources if source.session != author.subject.id)
        since = author.givers.get(session.id, 0)
        others.append(load_author(workspace, subject, digest, inheritance._replace(sources=sources), since))
    return others
