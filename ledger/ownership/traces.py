"""What each session has done to the dirty files: by its own record, through `sess`, or by inheritance."""

import os
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from sess.agents import clients
from sess.agents.client import Session
from sess.agents.digest import Digest, Touch
from sess.agents.reading import read_digest
from sess.base.errors import SessError
from sess.ledger.model import Subject
from sess.ledger.state.inheritance import Inheritance, load_inheritance
from sess.ledger.state.session_flags import load_marks
from sess.ledger.workspace import Workspace

_LOOK_BACK = 3 * 86400  # How long before a file's last change an ended session may have changed it too.
_MOST_ENDED = 30


class Trace(NamedTuple):
    subject: Subject
    digests: tuple[Digest, ...]  # Its own first, then those that it inherited.
    # Oldest first, by path, which may be a folder's. These paths and the touches' origins are relative.
    touches: dict[str, list[Touch]]


def digest_of_other(session: Session) -> Digest:
    """Trouble with someone else's transcript leaves their files unexplained, and is no reason to stop."""
    try:
        return read_digest(session, quiet=True)
    except SessError:
        return Digest()


def _stored(agent: str, session_id: str) -> Session | None:
    found = clients.client(agent).find(session_id) if agent in clients.NAMES and session_id else []
    return next((session for session in found if session.id == session_id), None)


class Tracer:
    def __init__(self, workspace: Workspace, paths: Collection[str]) -> None:
        self._workspace = workspace
        self._paths = paths
        self._names = {name for path in paths for name in path.split("/")}

    def _touches(self, agent: str, session_id: str, digest: Digest) -> Iterator[tuple[str, Touch]]:
        self._learn_earlier_names(digest)
        claims = load_marks(self._workspace.store, agent, session_id).claims
        written = {
            path: [Touch(at, "deleted" if content is None else "edited", "tool", after=content)]
            for path, (at, content) in claims.items()
        }
        for path, touches in (*digest.files.items(), *written.items()):
            if touches[-1].at + 1 >= self._oldest_change and os.path.islink(path):
                yield from self._through_link(path, touches)
            # Resolving links is slow, so the name is tried first.
            if path.rpartition("/")[2] in self._names and (relative := self._workspace.relative(path)):
                yield from ((relative, self._with_relative_origin(touch)) for touch in touches)

    def _through_link(self, link: str, touches: Sequence[Touch]) -> Iterator[tuple[str, Touch]]:
        """An edit of a link, such as `CLAUDE.md` to `AGENTS.md`, changes its target."""
        if target := self._workspace.relative(os.path.realpath(link)):
            made = max((touch.at for touch in touches if touch.change != "edited"), default=0)
            yield from ((target, touch) for touch in touches if touch.at > made)

    def _with_relative_origin(self, touch: Touch) -> Touch:
        return touch._replace(origin=self._workspace.relative(touch.origin)) if touch.origin else touch

    def _learn_earlier_names(self, digest: Digest) -> None:
        """A file that was moved has touches under names that are no longer dirty."""
        while fresh := {
            name
            for path, touches in digest.files.items()
            if path.rpartition("/")[2] in self._names
            for touch in touches
            if touch.origin and (name := touch.origin.rpartition("/")[2]) not in self._names
        }:
            self._names |= fresh

    def trace(self, subject: Subject, digest: Digest, inheritance: Inheritance) -> Trace:
        digests, found = [digest], list(self._touches(subject.agent, subject.id, digest))
        for agent, session_id in dict.fromkeys((each.agent, each.session) for each in inheritance.sources):
            if session_id != subject.id:
                session = _stored(agent, session_id)
                digests.append(digest_of_other(session) if session else Digest())
                inherited = self._touches(agent, session_id, digests[-1])
                found += [(path, touch) for path, touch in inherited if touch.at <= inheritance.at]
        touches: dict[str, list[Touch]] = {}
        for path, touch in sorted(found, key=lambda each: each[1].at):
            touches.setdefault(path, []).append(touch)
        return Trace(subject, tuple(digests), touches)

    @cached_property
    def _oldest_change(self) -> float:
        times = [time.time()]
        for path in self._paths:
            with suppress(OSError):
                times.append(os.lstat(f"{self._workspace.root}/{path}").st_mtime)
        return min(times)

    def others(self, mine: Trace, live: Sequence[Session], inheritance: Inheritance) -> list[Trace]:
        """The live sessions and those that ended here lately, less what they handed to `mine`."""
        stored = clients.stored_sessions(self._workspace.root, self._oldest_change - _LOOK_BACK)
        stored = sorted(stored, key=lambda session: session.updated)[-_MOST_ENDED:]
        sessions = {each.key: each for each in (*stored, *live)}
        sessions.pop((mine.subject.agent, mine.subject.id), None)
        givers = {source.session for source in inheritance.sources}
        return [self._other(each, inheritance.at if each.id in givers else 0) for each in sessions.values()]

    def _other(self, session: Session, gave_at: float) -> Trace:
        short_id = clients.client(session.agent).short_id(session.id)
        subject, digest = (
            Subject(session.agent, session.id, short_id, session.name, session),
            digest_of_other(session),
        )
        trace = self.trace(subject, digest, load_inheritance(self._workspace.store, subject, digest))
        kept = {
            path: [each for each in touches if each.at > gave_at] for path, touches in trace.touches.items()
        }
        return trace._replace(touches=kept)


def _last_before_clear(cleared_at: float | None, mine: Trace, earlier: Sequence[Trace]) -> set[str]:
    """Until its first reply, a cleared session does not say whom it replaced."""
    ended = [
        session
        for trace in earlier
        if (session := trace.subject.session) and not session.live and session.agent == mine.subject.agent
        if cleared_at and 0 < trace.digests[0].started <= cleared_at
    ]
    return {min(ended, key=lambda each: abs(each.updated - (cleared_at or 0))).id} if ended else set()


def predecessors(mine: Trace, others: Sequence[Trace]) -> set[str]:
    """The sessions that `mine` replaced by clears. A client may name only the first of a row of them."""
    own = mine.digests[0]
    earlier = [trace for trace in others if trace.digests[0].started <= (own.started or time.time())]
    row = {own.predecessor} if own.predecessor else _last_before_clear(own.cleared_at, mine, earlier)
    for _ in earlier if row else ():
        for trace in earlier:
            before = trace.digests[0].predecessor
            if before and {before, trace.subject.id} & row:
                row |= {before, trace.subject.id}
    return row
