"""Whose each dirty file is."""

import os
import stat
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from sess.agents.client import Session
from sess.agents.digest import Digest, Touch
from sess.agents.records import line_sum
from sess.base.files import fingerprint
from sess.base.text import clip, listing
from sess.ledger.inheritance import Inheritance
from sess.ledger.model import NO_AGENT, OwnedFile, Subject
from sess.ledger.provenance import FileState, Version, other_hand, ran_during, uncommitted
from sess.ledger.renames import is_arrival, is_older_than, origin_of
from sess.ledger.traces import Trace, Tracer, predecessors
from sess.ledger.workspace import CARRY_FOLDER, HANDOVER_FILE, Workspace
from sess.repo.checkout import Checkout, Dirty
from sess.repo.recency import last_commit_times

_MOVED_DIRTY = "it had uncommitted changes before this session moved it"
_LARGEST_READ = 8 * 1024 * 1024
_UNREAD = Version(frozenset(), None)


def _hand_written(data: bytes) -> bytes:
    from sess.ledger.stored.regions import without_regions

    return without_regions(data)


def _version(path: str, data: bytes) -> Version:
    own = _hand_written(data) if path == HANDOVER_FILE else data
    return Version(
        frozenset({fingerprint(each) for each in (data, own)}), line_sum([own.decode("utf-8-sig", "replace")])
    )


def _details(path: str) -> os.stat_result | None:
    try:
        return os.lstat(path)
    except OSError:
        return None


def _content(path: str) -> bytes | None:
    details = _details(path)
    if (
        details
        and stat.S_ISREG(details.st_mode)
        and details.st_size <= _LARGEST_READ
        and os.access(path, os.R_OK)
    ):
        with open(path, "rb") as file:
            return file.read()
    return None


class _Facts:
    """What the disk and git say about the files that someone touched. Each is asked only once, if at all."""

    def __init__(self, workspace: Workspace, files: Sequence[Dirty], since: float) -> None:
        self._workspace, self._files, self._since = workspace, files, since

    @cached_property
    def _blobs(self) -> dict[str, bytes]:
        from sess.repo.patches import read_blobs

        root = self._workspace.root
        sized = ((each, _details(f"{root}/{each.path}")) for each in self._files if not each.submodule)
        names = [
            each.head_blob for each, now in sized if each.head_blob and now and now.st_size <= _LARGEST_READ
        ]
        return read_blobs(self._workspace.git, names) if names else {}

    @cached_property
    def commit_times(self) -> dict[str, int]:
        return last_commit_times(self._workspace.git, {each.path for each in self._files}, self._since)

    def head_content(self, dirty: Dirty) -> bytes | None:
        return self._blobs.get(dirty.head_blob) if dirty.head_blob else None

    def committed(self, files: Sequence[Dirty]) -> dict[str, bytes]:
        """By blob, for files that are gone."""
        from sess.repo.patches import read_blobs

        names = [each.head_blob for each in files if each.head_blob]
        return read_blobs(self._workspace.git, names) if names else {}

    def state(self, dirty: Dirty) -> FileState:
        path = f"{self._workspace.root}/{dirty.path}"
        details, now, head = _details(path), _content(path), self.head_content(dirty)
        return FileState(
            head=None if not dirty.head_blob else _UNREAD if head is None else _version(dirty.path, head),
            now=None if not details else _UNREAD if now is None else _version(dirty.path, now),
            modified=details.st_mtime if details else 0,
        )


def _is_only_regions(workspace: Workspace, dirty: Dirty) -> bool:
    now = _content(f"{workspace.root}/{dirty.path}")
    head = _Facts(workspace, [dirty], 0).head_content(dirty) or b""
    if now is None or (not dirty.head_blob and b"sess" not in now):
        return False
    return fingerprint(_hand_written(now).strip()) == fingerprint(_hand_written(head).strip())


def _touches_on(dirty: Dirty, trace: Trace, root: str) -> list[Touch]:
    """Those that name it, and those that removed or made a folder above it while it was there."""
    found = list(trace.touches.get(dirty.path, ()))
    if dirty.path == HANDOVER_FILE:  # Its regions change between edits, so only patches say anything.
        found = [each if each.shift is None else each._replace(before=None, after=None) for each in found]
    folder = dirty.path
    while trace.touches and (folder := folder.rpartition("/")[0]):
        for touch in trace.touches.get(folder, ()):
            details = _details(f"{root}/{dirty.path}")
            if touch.change == "deleted" and details is None:
                found.append(touch)
            elif touch.change == "created" and details and dirty.change in ("new", "renamed"):
                found += (
                    [touch] if abs(details.st_ctime - touch.at) <= touch.at - (touch.began or 0) + 1 else []
                )
    return sorted(found, key=lambda touch: touch.at)


class _Claim(NamedTuple):
    trace: Trace
    touches: Sequence[Touch]


class _Judge:
    def __init__(
        self, workspace: Workspace, dirty: Sequence[Dirty], mine: Trace, others: Sequence[Trace]
    ) -> None:
        self._root, self._mine, self._others = str(workspace.root), mine, others
        self._runs = [run for digest in mine.digests for run in digest.runs]
        self._cleared = predecessors(mine, others)
        traces = [trace for trace in (mine, *others) if trace.touches]
        self._touched = {
            each.path: claims
            for each in dirty
            if (claims := [_Claim(t, found) for t in traces if (found := _touches_on(each, t, self._root))])
        }
        firsts = (claim.touches[0] for claims in self._touched.values() for claim in claims)
        since = min((touch.merged_from or touch.at for touch in firsts), default=0)
        self._facts = _Facts(workspace, [each for each in dirty if each.path in self._touched], since)

    def _standing(self, dirty: Dirty, claim: _Claim, state: FileState) -> _Claim:
        commits = [commit for digest in claim.trace.digests for commit in digest.commits]
        left = uncommitted(claim.touches, state, commits, lambda: self._facts.commit_times.get(dirty.path, 0))
        return claim._replace(touches=left)

    def judge(self, dirty: Dirty) -> OwnedFile:
        if dirty.path not in self._touched:
            return self._not_mine(dirty, [])
        state = self._facts.state(dirty)
        claims = [self._standing(dirty, claim, state) for claim in self._touched[dirty.path]]
        rivals = [claim.trace.subject for claim in claims if claim.touches and claim.trace is not self._mine]
        touches = next((claim.touches for claim in claims if claim.trace is self._mine), ())
        if not touches:
            return self._not_mine(dirty, rivals)
        if names := tuple(rival.name for rival in rivals):
            was_cleared = all(rival.id in self._cleared for rival in rivals)
            reason = "also changed before /clear" if was_cleared else f"also changed by {listing(names)}"
            return OwnedFile(dirty, "shared", reason, names)
        # `git mv` and `git add -N` stage a path, and none of its changes.
        moved_it = dirty.renamed_from and any(touch.by == "shell" for touch in self._own(dirty))
        is_split = dirty.partly_staged and not moved_it
        reason = "it is partly staged" if is_split else other_hand(touches, state, self._runs) or ""
        return OwnedFile(dirty, "shared" if reason else "mine", reason)

    def _own(self, dirty: Dirty) -> Sequence[Touch]:
        return next((each.touches for each in self._touched[dirty.path] if each.trace is self._mine), ())

    def with_moves(self, files: Sequence[OwnedFile]) -> tuple[OwnedFile, ...]:
        """Both ends of a move are shared where the file held changes that are not the session's."""
        own = {
            file.dirty: self._own(file.dirty)
            for file in files
            if file.owner in ("mine", "shared") and file.path in self._touched
        }
        removed: dict[float, list[Dirty]] = {}
        for dirty, touches in own.items():
            if touches and dirty.change == "deleted":
                removed.setdefault(touches[-1].at, []).append(dirty)
        moves = [
            (dirty, origin, content)
            for dirty, touches in own.items()
            if touches and is_arrival(dirty, touches[0])
            if (origin := dirty if dirty.renamed_from else origin_of(dirty, touches[0], removed))
            if (content := self._as_moved(dirty, touches))
        ]
        gone = self._facts.committed([origin for dirty, origin, _ in moves if origin is not dirty])
        shared: set[str] = set()
        for dirty, origin, content in moves:
            head = self._facts.head_content(dirty) or gone.get(origin.head_blob or "")
            if head and content != fingerprint(head) and not self._wrote(origin, content):
                shared |= {dirty.path, origin.path}
        return tuple(
            file._replace(owner="shared", reason=_MOVED_DIRTY)
            if file.path in shared and file.owner == "mine"
            else file
            for file in files
        )

    def _as_moved(self, dirty: Dirty, touches: Sequence[Touch]) -> str | None:
        """The fingerprint that it had on arrival, where that is known."""
        if touches[1:]:
            return touches[1].before if dirty.renamed_from else None
        path = f"{self._root}/{dirty.path}"
        details = _details(path)
        content = _content(path) if details and is_older_than(touches[0], details.st_mtime) else None
        return None if content is None else fingerprint(content)

    def _wrote(self, origin: Dirty, content: str) -> bool:
        earlier = self._mine.touches.get(origin.renamed_from or origin.path, ())
        edits = [touch for touch in earlier if touch.change != "deleted"]
        return bool(edits) and (edits[-1].after in (None, content) or any(run.formats for run in self._runs))

    def _not_mine(self, dirty: Dirty, rivals: Sequence[Subject]) -> OwnedFile:
        names = tuple(rival.name for rival in rivals)
        if carry := self._carry(dirty):
            return carry
        if (
            self._mine.subject.agent == NO_AGENT
            and not dirty.untracked
            and not any(each.live for each in rivals)
        ):
            return (
                OwnedFile(dirty, "shared", "it is partly staged")
                if dirty.partly_staged
                else OwnedFile(dirty, "mine")
            )
        if rivals and all(rival.id in self._cleared for rival in rivals):
            return OwnedFile(
                dirty, "shared", "changed before /clear; `sess resume` takes that work over", names
            )
        if rivals:
            return OwnedFile(dirty, "other", f"changed by {listing(names)}", names)
        details = _details(f"{self._root}/{dirty.path}")
        run = next(
            (each for each in reversed(self._runs) if details and ran_during(each, details.st_mtime)), None
        )
        return OwnedFile(dirty, "unknown", f"changed while `{clip(run.command, 60)}` ran" if run else "")

    def _carry(self, dirty: Dirty) -> OwnedFile | None:
        """A carry's name says whose it is, even when it came from another machine."""
        if not dirty.path.startswith(f"{CARRY_FOLDER}/"):
            return None
        from sess.ledger.stored.index import is_own_carry, named_for, split_name

        if is_own_carry(dirty.path, self._mine.subject):
            return OwnedFile(dirty, "mine")
        if not (short_id := split_name(dirty.path)[1]) or dirty.change == "deleted":
            return None
        owners = (each.subject for each in self._others if named_for(dirty.path, each.subject.short_id))
        name = next((owner.name for owner in owners), short_id)
        return OwnedFile(dirty, "other", f"the carry of {name}", (name,))


def real_dirt(workspace: Workspace, checkout: Checkout) -> list[Dirty]:
    """Every dirty file, but for a handover in which only the regions differ."""
    return [
        each for each in checkout.dirty if each.path != HANDOVER_FILE or not _is_only_regions(workspace, each)
    ]


def own_files(
    workspace: Workspace,
    subject: Subject,
    digest: Digest,
    checkout: Checkout,
    live: Sequence[Session],
    inheritance: Inheritance,
) -> tuple[OwnedFile, ...]:
    dirty = real_dirt(workspace, checkout)
    if not dirty:
        return ()
    tracer = Tracer(workspace, [path for each in dirty for path in (each.path, each.renamed_from) if path])
    mine = tracer.trace(subject, digest, inheritance)
    judge = _Judge(workspace, dirty, mine, tracer.others(mine, live, inheritance))
    return judge.with_moves([*map(judge.judge, dirty)])
