"""Whose each dirty file is."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from sess.agents.client import Session
from sess.agents.digest import Digest, Touch
from sess.base.text import listing
from sess.ledger.model import NO_AGENT, OwnedFile, Subject
from sess.ledger.ownership.provenance import (
    DIRTY_BEFORE,
    FileState,
    is_superseded,
    other_hand,
    other_hand_in_moved,
    rests_on_trust,
    uncommitted,
    what_ran,
)
from sess.ledger.ownership.renames import Rename, edits_along, folders_above, renames_behind
from sess.ledger.ownership.side_evidence import SideEvidence
from sess.ledger.ownership.traces import Trace, Tracer, predecessors
from sess.ledger.ownership.versions import Versions, details_of
from sess.ledger.state.inheritance import Inheritance
from sess.ledger.workspace import CARRY_FOLDER, HANDOVER_FILE, Workspace
from sess.repo.checkout import Checkout, Dirty, is_out_of_date


class _Claim(NamedTuple):
    trace: Trace
    touches: Sequence[Touch]
    move: Touch | None = None  # Its last move of the file.


class _History(NamedTuple):
    dirty: Dirty  # For a moved file, with the name and the blob that HEAD has.
    claims: Sequence[_Claim]


def _is_by_folder(dirty: Dirty, folder: str, touch: Touch, root: Path) -> bool:
    """Whether a touch that removed or made a folder above the file did so while it was there."""
    if touch.change == "deleted":
        return dirty.change == "deleted"
    details = details_of(root, dirty) if touch.change == "created" and dirty.change == "new" else None
    if details and touch.source and os.path.lexists(touch.source + dirty.path.removeprefix(folder)):
        return True
    return details is not None and abs(details.st_ctime - touch.at) <= touch.at - (touch.began or 0) + 1


def _touches_on(dirty: Dirty, trace: Trace, root: Path) -> list[Touch]:
    found = list(trace.touches.get(dirty.path, ()))
    if dirty.path == HANDOVER_FILE:  # Its regions change between edits, so only patches say anything.
        found = [each if each.shift is None else each._replace(before=None, after=None) for each in found]
    for folder in folders_above(dirty.path):
        found += (each for each in trace.touches.get(folder, ()) if _is_by_folder(dirty, folder, each, root))
    return sorted(found, key=lambda touch: touch.at)


def _claim_on_moved(renames: Sequence[Rename], trace: Trace, moved: Dirty) -> _Claim:
    """A move there and back is none. Nor is a folder's, for an untracked file that may have come later."""
    own = [each for each in renames if each.trace is trace and (moved.head_blob or each.by_name)]
    move = own[0].touch if own and moved.renamed_from != moved.path else None
    return _Claim(trace, edits_along(renames, trace), move)


def _less_superseded(claims: Sequence[_Claim], state: FileState) -> list[_Claim]:
    return [
        claim
        for claim in claims
        if claim.move or not any(is_superseded(claim.touches, each.touches, state) for each in claims)
    ]


class _Judge:
    def __init__(
        self, workspace: Workspace, dirty: Sequence[Dirty], mine: Trace, others: Sequence[Trace]
    ) -> None:
        self._root, self._git, self._mine, self._others = workspace.root, workspace.git, mine, others
        # A new file at a rename's old name comes later in the list, and takes that end's place.
        self._dirty = list({end.path: end for each in dirty for end in each.ends()}.values())
        self._runs = [run for digest in mine.digests for run in digest.runs]
        self._cleared = predecessors(mine, others)
        self._traces = [trace for trace in (mine, *others) if trace.touches]
        self._evidence = {id(trace): SideEvidence(workspace, trace) for trace in self._traces}
        self._blobs = {each.path_in_head: each.head_blob for each in dirty if each.head_blob}
        self._touched = {
            each.path: history for each in self._dirty if (history := self._history(each)).claims
        }
        claims = (claim for history in self._touched.values() for claim in history.claims)
        firsts = (claim.touches[0] for claim in claims if claim.touches)
        sightings = (times[0] for digest in mine.digests for times in digest.seen_dirty.values())
        since = min((*sightings, *(touch.merged_from or touch.at for touch in firsts)), default=0)
        self._versions = Versions(workspace, [history.dirty for history in self._touched.values()], since)

    def _history(self, dirty: Dirty) -> _History:
        if dirty.change != "deleted" and (renames := renames_behind(dirty.path, self._traces, self._blobs)):
            origin = renames[-1].old
            dirty = dirty._replace(renamed_from=origin, head_blob=self._blobs.get(origin))
            claims = [_claim_on_moved(renames, each, dirty) for each in self._traces]
        else:
            claims = [_Claim(each, _touches_on(dirty, each, self._root)) for each in self._traces]
        return _History(dirty, [claim for claim in claims if claim.touches or claim.move])

    def verdicts(self) -> dict[str, OwnedFile]:
        """A moved file's old name is committed only with its new one."""
        files = {each.path: self._judge(each) for each in self._dirty}
        for path, history in self._touched.items():
            old, new = files.get(history.dirty.renamed_from or ""), files[path]
            if old and old.dirty.change == "deleted" and old.owner == "mine" != new.owner:
                files[old.path] = old._replace(owner="shared", reason=new.reason, sessions=new.sessions)
        return files

    def _judge(self, dirty: Dirty) -> OwnedFile:
        if not (history := self._touched.get(dirty.path)):
            return self._not_mine(dirty, [])
        file = self._weigh(dirty, history, self._versions.state(history.dirty))
        if file.owner == "shared" and (state := self._versions.unfiltered_state(history.dirty)):
            return self._weigh(dirty, history, state)
        return file

    def _standing(self, history: _History, state: FileState) -> Iterator[_Claim]:
        for claim in history.claims:
            commits = [commit for digest in claim.trace.digests for commit in digest.commits]
            left = uncommitted(
                claim.touches, state, commits, lambda: self._versions.last_committed(history.dirty)
            )
            left = self._evidence[id(claim.trace)].less_restored(history.dirty, left)
            if left or claim.move:
                yield claim._replace(touches=left)

    def _weigh(self, dirty: Dirty, history: _History, state: FileState) -> OwnedFile:
        claims = _less_superseded(list(self._standing(history, state)), state)
        rivals = [claim.trace.subject for claim in claims if claim.trace is not self._mine]
        own = next((claim for claim in claims if claim.trace is self._mine), None)
        if own is None:
            return self._not_mine(dirty, rivals)
        if names := tuple(rival.name for rival in rivals):
            was_cleared = all(rival.id in self._cleared for rival in rivals)
            reason = "also changed before /clear" if was_cleared else f"also changed by {listing(names)}"
            return OwnedFile(dirty, "shared", reason, names)
        doubt = self._doubt(dirty, own, state)
        if not doubt and own.touches and rests_on_trust(own.touches, state) and self._was_seen_dirty(history):
            doubt = DIRTY_BEFORE
        return OwnedFile(dirty, "shared" if doubt else "mine", doubt or "")

    def _doubt(self, dirty: Dirty, own: _Claim, state: FileState) -> str | None:
        # `git mv` stages a path, and none of its changes.
        if dirty.partly_staged and not (own.move and dirty.staged in "RA"):
            return "it is partly staged"
        if own.move and not own.touches:
            return other_hand_in_moved(own.move, state, self._runs)
        return other_hand(own.touches, state, self._runs)

    def _was_seen_dirty(self, history: _History) -> bool:
        dirty, evidence = history.dirty, self._evidence[id(self._mine)]
        own = next(claim for claim in history.claims if claim.trace is self._mine)
        touches = [*own.touches, *filter(None, [own.move])]
        return evidence.saw_other_hand(dirty, touches, lambda: self._versions.last_committed(dirty))

    def _not_mine(self, dirty: Dirty, rivals: Sequence[Subject]) -> OwnedFile:
        names = tuple(rival.name for rival in rivals)
        if carry := self._carry(dirty):
            return carry
        if is_out_of_date(self._git, dirty):
            return OwnedFile(dirty, "unknown", "it may only need `git submodule update`")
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
        details = details_of(self._root, dirty)
        hint = details and what_ran(self._runs, details.st_mtime)
        return OwnedFile(dirty, "unknown", f"changed {hint}" if hint else "")

    def _carry(self, dirty: Dirty) -> OwnedFile | None:
        """A carry's name says whose it is, even when it came from another machine."""
        if not dirty.path.startswith(f"{CARRY_FOLDER}/"):
            return None
        from sess.ledger.files.index import is_own_carry, named_for, split_name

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
        each
        for each in checkout.dirty
        if each.path != HANDOVER_FILE or not Versions(workspace, [each]).is_only_regions(each)
    ]


def _one_per_path(dirty: Sequence[Dirty], mine: Trace) -> list[Dirty]:
    """git lists a staged removal again as untracked while a file is there.

    That file is the change if the session removed the old one. Otherwise it is `git rm --cached`.
    """
    removed = {each.path for each in dirty if each.staged == "D"}
    twice = removed.intersection(each.path for each in dirty if each.untracked)
    anew = {path for path in twice if any(each.change == "deleted" for each in mine.touches.get(path, ()))}
    return [each for each in dirty if each.path not in twice or each.untracked == (each.path in anew)]


def _paired(dirty: Dirty, files: Mapping[str, OwnedFile]) -> OwnedFile:
    """A commit of a rename takes both of its paths."""
    new, old = files[dirty.path]._replace(dirty=dirty), files[dirty.path_in_head]
    is_split = old.dirty.change == "deleted" and (new.owner == "mine") != (old.owner == "mine")
    if not is_split or new.owner == "shared":
        return new
    reason = f"git takes it for a rename of {old.path}, and only one of the two is this session's"
    return new._replace(owner="shared", reason=reason, sessions=new.sessions or old.sessions)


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
    tracer = Tracer(workspace, {path for each in dirty for path in (each.path, each.path_in_head)})
    mine = tracer.trace(subject, digest, inheritance)
    dirty = _one_per_path(dirty, mine)
    files = _Judge(workspace, dirty, mine, tracer.others(mine, live, inheritance)).verdicts()
    return tuple(_paired(each, files) for each in dirty)
