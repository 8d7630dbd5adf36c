"""Finding everything that can be resumed, in every worktree and on every branch, and dropping some of it."""

import os
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from sess.agents.client import Session
from sess.base.errors import SessError
from sess.base.files import TextFile, fingerprint, inside, locked, read_bytes, read_text
from sess.base.notices import warn
from sess.base.state import file_key
from sess.ledger.files import regions
from sess.ledger.files.backups import keep_copy
from sess.ledger.files.edits import Edit, apply_edit
from sess.ledger.handover.snapshots import load_offers
from sess.ledger.past_session import PastSession
from sess.ledger.resume.branches import with_branches
from sess.ledger.resume.candidate import Candidate
from sess.ledger.resume.sources import candidates_in_files, from_snapshot, unclosed_sessions
from sess.ledger.workspace import HANDOVER_FILE, Workspace, open_workspace
from sess.repo.worktrees import list_worktrees


def _worktrees(here: Workspace) -> Iterator[tuple[Workspace, str | None]]:
    """Yield each worktree with its branch, this one first."""
    branches = {Path(os.path.realpath(tree.path)): tree.branch for tree in list_worktrees(here.git)}
    yield here, branches.pop(here.root, None)
    for root, branch in branches.items():
        try:
            if os.path.exists(root / ".git"):
                workspace = open_workspace(root, offline=here.settings.offline)
                yield workspace._replace(stored_sessions=here.stored_sessions), branch
        except SessError as error:
            warn(f"The worktree {root} was not searched: {error}")


def _author_key(candidate: Candidate) -> object:
    """Return a key that is equal for all that one session left in one worktree."""
    root = candidate.workspace.root
    if candidate.problem or not candidate.header.session or candidate.kind == "deferred":
        return root, candidate.path, candidate.stamp
    sources = candidate.inherited().sources
    if sources and sources[-1].kind == "launch":  # It took its carry before its client chose its id.
        return root, sources[-1].session
    return root, candidate.header.session


def _supersedes(newer: Candidate, older: Candidate) -> bool:
    """Whether `newer` holds the work of `older`. Their session may merely have taken a carry."""
    if newer.kind == "carry":
        return older.kind != "carry" and not newer.predates_last_take()
    is_merely_taken = older.kind == "carry" and older.predates_last_take()
    return not (is_merely_taken and newer.predates_last_take())


def _newest_of_each_author(found: Sequence[Candidate]) -> list[Candidate]:
    """Join all that one session left. A handover goes with the unclosed session that took it."""
    unclosed = ("snapshot", "session")
    takers: dict[str, object] = {}
    for offer in found:
        if offer.kind in unclosed and (offer.ended or not offer.predates_last_take()):
            stamps = [source.stamp for source in offer.inherited().sources if source.kind == "handover"]
            takers |= dict.fromkeys(filter(None, stamps), _author_key(offer))
    offers: dict[object, list[Candidate]] = {}
    newest_last = sorted(
        found, key=lambda offer: (offer.kind in unclosed, offer.written, offer.kind != "carry")
    )
    for candidate in reversed(newest_last):
        its_offers = offers.setdefault(takers.get(candidate.stamp) or _author_key(candidate), [])
        for index, offer in enumerate(its_offers):
            if _supersedes(offer, candidate):
                its_offers[index] = offer._replace(older=(*offer.older, candidate))
                break
        else:
            its_offers.append(candidate)
    return [offer for its_offers in offers.values() for offer in its_offers]


def _dropped_record(here: Workspace) -> str:
    return f"repositories/{file_key(str(here.common_dir))}/dropped"


def _drop_key(candidate: Candidate) -> str:
    """Return what a dropped candidate is known by. Work that is parked again gets a new key."""
    return candidate.stamp or fingerprint(f"{candidate.path} {candidate.problem}")


def find_candidates(
    here: Workspace,
    live: Sequence[Session],
    ended: Sequence[PastSession] = (),
    named: Collection[str] = (),
    *,
    with_dropped: bool = False,
) -> list[Candidate]:
    """Return the candidates, newest first. Of the `ended` sessions, the unfinished and the `named` count."""
    found, branch_of = [], {}
    for workspace, branch in _worktrees(here):
        branch_of[workspace.root] = branch or ""
        found += [*candidates_in_files(workspace), *unclosed_sessions(workspace, live, ended, named)]
    # A tracked file that several worktrees hold counts once, if possible on the branch where it was written.
    found.sort(key=lambda offer: offer.header.branch not in (None, branch_of[offer.workspace.root]))
    homes = {offer.stamp: offer.workspace.root for offer in reversed(found)}
    found = [offer for offer in found if not offer.stamp or homes[offer.stamp] == offer.workspace.root]
    for offer in load_offers(here):
        is_deferred = offer.header.kind == "deferred"
        found.append(from_snapshot(here, "deferred" if is_deferred else "handover", offer))
    found = with_branches(here, _newest_of_each_author(found), branch_of)
    dropped = set() if with_dropped else set(here.store.load(_dropped_record(here)).get("keys", ()))
    offered = [offer for offer in found if _drop_key(offer) not in dropped]
    return sorted(offered, key=lambda offer: -offer.written)


def drop(candidate: Candidate, here: Workspace) -> dict[str, Path]:
    """Stop offering a candidate, and take its carries and regions out of this worktree. Return the copies."""
    edits, stamps = [], set()
    for version in candidate.with_older:
        if version.tip or version.path is None or version.workspace.root != here.root:
            continue
        if version.kind == "carry":
            edits.append(Edit(version.path, delete=True))
        elif version.path == HANDOVER_FILE and version.stamp:
            stamps.add(version.stamp)
    with locked(here.root):
        if stamps:
            file = read_text(inside(here.root, HANDOVER_FILE)) or TextFile()
            found = regions.checked_scan(file.raw, HANDOVER_FILE).regions
            edits += regions.removal(file, [region for region in found if region.stamp in stamps])
        paths = [edit.path for edit in edits]
        copies = {path: keep_copy(here, path, read_bytes(inside(here.root, path)) or b"") for path in paths}
        with here.store.editing(_dropped_record(here)) as data:
            data["keys"] = sorted({*data.get("keys", ()), *map(_drop_key, candidate.with_older)})
        for edit in edits:
            apply_edit(here.root, edit)
    return copies
