"""What is known of one author's work: its transcript, the hooks' observations and what `sess` wrote."""

import os
from bisect import bisect_left, insort
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property
from math import inf
from operator import attrgetter

from msgspec import Struct

from sess.agents import clients
from sess.agents.changes import Install, Run, Touch
from sess.agents.client import Session
from sess.agents.digest import Digest, Turn
from sess.agents.hooks.observations import Observation, ObservedCommand, load_observations, observed_commands
from sess.agents.reading import read_digest
from sess.agents.texts import unmasked_text_at
from sess.base.errors import SessError
from sess.ledger.model import Subject
from sess.ledger.select_session import subject_of
from sess.ledger.state.inheritance import Inheritance, load_inheritance
from sess.ledger.state.session_flags import Claim, load_marks
from sess.ledger.workspace import Workspace

CLOCK_SLACK = 0.05  # File times come from a clock that lags the real one.
_MOST_PARALLEL_RUNS = 100


class FileTouch(Struct, frozen=True):
    touch: Touch
    recorded_path: str  # Absolute, as the transcript has it. It may name a folder above the file.
    origin: str  # For a move or a copy from within this worktree, the file's earlier path.
    started: float  # When its command began.
    was_observed: bool  # The hooks saw that command.

    @property
    def when(self) -> tuple[float, int]:
        return self.touch.at, self.touch.step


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


def clock_slack(at: float) -> float:
    """Return how much later than a recorded time the event may be. Some clocks keep only whole seconds."""
    return 1 + CLOCK_SLACK if at == int(at) else CLOCK_SLACK


def run_at(runs: Sequence[Run], at: float) -> Run | None:
    """Return the command that was running at this time. `runs` are in the order in which they ended."""
    first = bisect_left(runs, at - 1, key=attrgetter("ended"))
    for run in runs[first : first + _MOST_PARALLEL_RUNS]:
        if run.started - CLOCK_SLACK <= at <= run.ended + clock_slack(run.ended):
            return run
    return None


class Author:
    """A session with the work that it has taken over, or the person. Its work before `since` is left out."""

    def __init__(
        self, workspace: Workspace, subject: Subject, digest: Digest, inherited: Inheritance, since: float = 0
    ) -> None:
        self.subject = subject
        self.digest = digest
        self.runs: list[Run] = []
        self.began = inf  # When the earliest of its work did.
        self.observed: dict[str, list[ObservedCommand]] = {}  # By each path that they changed.
        self.first_seen: dict[str, float] = {}  # When each content was first seen in a dirty file.
        self.claims: dict[str, list[Claim]] = {}
        self.hook_rewrites: list[float] = []  # When the git hooks of a close's commit changed files.
        self.givers: dict[str, float] = {}  # The sessions whose work it took over, and when.
        self._workspace = workspace
        self._relative = cache(workspace.relative)
        self.touches_of = cache(self._touches_of)
        self._runs_by_call: dict[str, Run] = {}
        self._turn_starts: list[Observation] = []
        self._undated_turns: list[Turn] = []
        self._observed_calls: set[str] = set()
        self._observed_times: list[float] = []  # The middle of each, for clients whose hooks give no call id.
        # The changed path, the recorded one and the touches, by the file's name: resolving a path is slow.
        self._touches: dict[str, list[tuple[str, str, list[Touch]]]] = {}

        self._add_work(subject.agent, subject.id, digest, since, inf)
        if digest.forked_from:
            # The fork's transcript repeats its parent's, but the parent's observations stay with the parent.
            self._add_work(subject.agent, digest.forked_from, Digest(), since, digest.forked_at)
            self.givers[digest.forked_from] = digest.forked_at
        for source in inherited.sources:
            if source.session != subject.id and source.session not in self.givers:
                given = _stored_digest(source.agent, source.session)
                self._add_work(source.agent, source.session, given, since, inherited.at)
                self.givers[source.session] = inherited.at
        self.runs.sort(key=attrgetter("ended"))

    def _add_work(self, agent: str, session_id: str, digest: Digest, since: float, until: float) -> None:
        """Count what a session did between two times as this author's."""
        self.began = min(self.began, digest.started or inf)
        self.runs += [run for run in digest.runs if since < run.ended <= until]
        self._runs_by_call.update((run.command_at.key, run) for run in digest.runs if run.command_at.key)
        self._undated_turns += [turn for turn in digest.turns if turn.ended_by]
        for path, touches in digest.files.items():
            self._add_touches(path, [touch for touch in touches if since < touch.at <= until])

        marks = load_marks(self._workspace.store, agent, session_id)
        self.hook_rewrites += [at for at in marks.hook_rewrites if since < at <= until]
        for path, claim in marks.claims.items():
            claims = [*marks.earlier_claims.get(path, ()), claim]
            self.add_claims(self._relative(path) or "", [made for made in claims if since < made.at <= until])

        root = self._workspace.root
        observations = [seen for seen in load_observations(agent, session_id) if seen.root == root]
        for observation in observations:
            for state in observation.changed.values():
                self.first_seen.setdefault(state.blob or "", observation.at)
        self._turn_starts += [seen for seen in observations if seen.moment == "turn_start"]
        for command in observed_commands(observations):
            if since < command.ended <= until:
                self._observed_calls.add(command.call_id)
                insort(self._observed_times, (command.started + command.ended) / 2)
                for path in command.changed:
                    self.observed.setdefault(path, []).append(command)

    def add_claims(self, path: str, claims: Iterable[Claim]) -> None:
        for claim in claims:
            self.claims.setdefault(path, []).append(claim)
            self.began = min(self.began, claim.at)

    def _add_touches(self, path: str, touches: list[Touch]) -> None:
        if touches:
            self.began = min(self.began, touches[0].at)
        if os.path.islink(path):  # An edit of a link, such as `CLAUDE.md` to `AGENTS.md`, changes its target.
            target = os.path.realpath(path)
            edits = [touch for touch in touches if touch.change == "edited"]
            self._touches.setdefault(os.path.basename(target), []).append((target, path, edits))
            touches = [touch for touch in touches if touch.change != "edited"]
        self._touches.setdefault(os.path.basename(path), []).append((path, path, touches))

    def _touches_of(self, path: str) -> list[FileTouch]:
        """Return the changes to a file, and the moves, copies and removals of the folders above it."""
        found = {}
        place = path
        while place:
            for changed_path, recorded_path, touches in self._touches.get(place.rpartition("/")[2], ()):
                if self._relative(changed_path) != place:
                    continue
                for touch in touches:
                    if place == path or touch.origin or touch.change == "deleted":
                        found[touch] = self._file_touch(touch, recorded_path, path.removeprefix(place))
            place = place.rpartition("/")[0]
        return sorted(found.values(), key=attrgetter("when"))

    def _file_touch(self, touch: Touch, recorded_path: str, below: str) -> FileTouch:
        """`below` leads from the folder that was touched to the file."""
        origin = touch.origin and self._relative(touch.origin)
        origin = origin + below if origin else ""
        run = self._runs_by_call.get(touch.call_at.key) if touch.call_at else None
        if run is None:
            return FileTouch(touch, recorded_path, origin, touch.at, was_observed=False)
        return FileTouch(touch, recorded_path, origin, run.started, self.was_observed(run))

    def latest(self, at: float) -> float:
        """Return the latest that a step can have been taken. Cursor gives each the time of its prompt."""
        for turn in self._undated_turns:
            if turn.started <= at <= turn.updated:
                return max(at, turn.ended_by)
        return at

    def saves_of(self, path: str) -> Iterator[float]:
        """Yield each time at which the hooks found that someone else had saved the file between turns."""
        for seen in self._turn_starts:
            state = seen.changed.get(path)
            if state is None or state.blob is None:
                continue
            # No hook marks the end of an interrupted turn, so its last edits also show only here.
            if not any(state.changed_at - 1 < entry.touch.at < seen.at for entry in self.touches_of(path)):
                yield seen.at

    def may_hold_others_work(self, path: str, at: float) -> bool:
        """Return whether a file that was dirty at this time had been saved between turns, or not edited."""
        if any(saved < at for saved in self.saves_of(path)):
            return True
        edited = any(entry.touch.at < at for entry in self.touches_of(path))
        return not edited and not any(command.ended < at for command in self.observed.get(path, ()))

    def was_observed(self, run: Run) -> bool:
        """Return whether the hooks saw the worktree before and after this command."""
        if run.command_at.key and run.command_at.key in self._observed_calls:
            return True
        position = bisect_left(self._observed_times, run.started)
        return position < len(self._observed_times) and self._observed_times[position] <= run.ended

    def unseen_runs(self) -> list[Run]:
        """Return the commands that may have changed files while no hook watched."""
        return [run for run in self.runs if not run.only_checks and not self.was_observed(run)]

    def text_of(self, command: ObservedCommand) -> str:
        """The hooks keep only the start of a long command, so the transcript's text comes first."""
        run = self._runs_by_call.get(command.call_id)
        return unmasked_text_at(run.command_at if run else None) or command.command

    @cached_property
    def installs(self) -> dict[str, list[tuple[Run, Install]]]:
        """The package managers' commands that no hook saw, by the name of each manifest and lock file."""
        installs: dict[str, list[tuple[Run, Install]]] = {}
        for run in self.runs:
            if run.installs and not self.was_observed(run):
                for install in run.installs:
                    for name in (install.manifest, *install.locks):
                        installs.setdefault(name, []).append((run, install))
        return installs

    @cached_property
    def formatters(self) -> list[tuple[Run, tuple[str, ...]]]:
        """The formatters' runs that no hook saw, each with what it was pointed at, ending in a slash."""
        formatters = []
        for run in self.runs:
            if run.formats and not self.was_observed(run):
                folder, *operands = run.formats
                places = list(filter(os.path.exists, operands)) or [folder]
                formatters.append((run, tuple(os.path.join(os.path.realpath(place), "") for place in places)))
        return formatters


def load_others(workspace: Workspace, author: Author, sessions: Sequence[Session]) -> list[Author]:
    """Return the other sessions as authors, without the work that they handed to `author`."""
    others = []
    for session in {session.key: session for session in sessions}.values():
        if session.key == (author.subject.agent, author.subject.id):
            continue
        subject = subject_of(session)
        digest = digest_of_other(session)
        inheritance = load_inheritance(workspace.store, subject, digest)
        # What it took from `author` is the work of both, and makes neither a rival of the other.
        sources = tuple(source for source in inheritance.sources if source.session != author.subject.id)
        since = author.givers.get(session.id, 0)
        others.append(Author(workspace, subject, digest, inheritance._replace(sources=sources), since))
    return others


def _predecessor(author: Author, earlier: Sequence[Author]) -> str | None:
    """Until its first reply, a cleared session does not name the one it replaced. That one ended nearest."""
    cleared_at = author.digest.cleared_at
    if author.digest.predecessor or not cleared_at:
        return author.digest.predecessor
    distances = {}
    for other in earlier:
        session = other.subject.session
        if session is None or session.agent != author.subject.agent or other.subject.live:
            continue
        if 0 < other.digest.started <= cleared_at:
            distances[session.id] = abs(session.updated - cleared_at)
    return min(distances, key=distances.__getitem__, default=None)


def cleared_sessions(author: Author, others: Sequence[Author]) -> set[str]:
    """Return the ids of the sessions that `author` replaced when the person typed `/clear`."""
    earlier = [other for other in others if other.digest.started <= (author.digest.started or inf)]
    previous = _predecessor(author, earlier)
    if not previous:
        return set()
    # A client may name the first of a row of clears rather than the one just before.
    links = [{other.subject.id, other.digest.predecessor} for other in earlier if other.digest.predecessor]
    row = {previous}
    for _ in links:
        row = row.union(*(link for link in links if link & row))
    return row
