"""Finding everything that can be resumed, in every worktree and on every branch."""

import os
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from sess.agents.client import Session
from sess.base.errors import SessError
from sess.base.notices import warn
from sess.ledger.handover.snapshots import load_summaries
from sess.ledger.past_session import PastSession
from sess.ledger.resume.branches import with_branches
from sess.ledger.resume.candidate import Candidate
from sess.ledger.resume.sources import candidates_in_files, from_snapshot, unclosed_sessions
from sess.ledger.workspace import Workspace, open_workspace
from sess.repo.worktrees import list_worktrees


def open_beside(here: Workspace, root: Path) -> Workspace:
    """Open another worktree in the same way as this one was opened."""
    return open_workspace(root, offline=here.settings.offline)._replace(stored_sessions=here.stored_sessions)


def _worktrees(here: Workspace) -> Iterator[tuple[Workspace, str]]:
    """Yield each worktree with its branch, this one first."""
    branches = {Path(os.path.realpath(tree.path)): tree.branch or "" for tree in list_worktrees(here.git)}
    yield here, branches.pop(here.root, "")
    for root, branch in branches.items():
        try:
            if os.path.exists(root / ".git"):
                yield open_beside(here, root), branch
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
        if offer.kind not in unclosed:
            continue
        if offer.ended or not offer.predates_last_take():  # It holds the work that its session took.
            stamps = [source.stamp for source in offer.inherited().sources if source.kind == "handover"]
            takers |= dict.fromkeys(filter(None, stamps), _author_key(offer))
    offers: dict[object, list[Candidate]] = {}
    by_age = sorted(found, key=lambda offer: (offer.kind in unclosed, offer.written, offer.kind != "carry"))
    for candidate in reversed(by_age):
        its_offers = offers.setdefault(takers.get(candidate.stamp) or _author_key(candidate), [])
        for index, offer in enumerate(its_offers):
            if _supersedes(offer, candidate):
                its_offers[index] = offer._replace(older=(*offer.older, candidate))
                break
        else:
            its_offers.append(candidate)
    return [offer for its_offers in offers.values() for offer in its_offers]


def find_candidates(
    here: Workspace, live: Sequence[Session], ended: Sequence[PastSession] = (), named: Collection[str] = ()
) -> list[Candidate]:
    """Return the candidates, newest first. Of the `ended` sessions, the unfinished and the `named` count."""
    found, branch_of = [], {}
    for workspace, branch in _worktrees(here):
        branch_of[workspace.root] = branch
        found += [*candidates_in_files(workspace), *unclosed_sessions(workspace, live, ended, named)]
    # A tracked file that several worktrees hold counts once, if possible on the branch where it was written.
    found.sort(key=lambda offer: offer.header.branch not in (None, branch_of[offer.workspace.root]))
    homes = {offer.stamp: offer.workspace.root for offer in reversed(found)}
    found = [offer for offer in found if not offer.stamp or homes[offer.stamp] == offer.workspace.root]
    found += [from_snapshot(here, offer) for offer in load_summaries(here, "offer")]
    found = with_branches(here, _newest_of_each_author(found), branch_of)
    return sorted(found, key=lambda offer: -offer.written)
