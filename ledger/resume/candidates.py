"""Finding everything that can be resumed, in every worktree and on every branch of the repository."""

import os
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from sess.agents.client import Session
from sess.base.errors import SessError
from sess.base.notices import warn
from sess.ledger.model import Subject
from sess.ledger.past_session import PastSession
from sess.ledger.resume.candidate import Candidate
from sess.ledger.resume.drop import drop_key, dropped_keys
from sess.ledger.resume.from_branches import with_branches
from sess.ledger.resume.from_files import candidates_in_files
from sess.ledger.resume.from_state import offered, unclosed_sessions
from sess.ledger.state.inheritance import Inheritance, load_inheritance
from sess.ledger.state.session_flags import load_marks
from sess.ledger.workspace import Workspace, open_workspace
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


def inherited_by_author(candidate: Candidate) -> Inheritance:
    """Return what the session that wrote the candidate had itself taken over."""
    header = candidate.header
    return load_inheritance(candidate.workspace.store, Subject(header.agent, header.session, "", ""))


def predates_last_take(candidate: Candidate) -> bool:
    """Whether it was written before its session last took work over, and so cannot hold that work."""
    header, inheritance = candidate.header, inherited_by_author(candidate)
    if candidate.kind == "carry":  # A take renames a carry, and leaves its text alone.
        authors = {source.session for source in inheritance.sources if source.stamp == candidate.stamp}
        return bool(authors - {header.session})
    # `written` may be in whole seconds, and the mark is exact.
    handed_over = load_marks(candidate.workspace.store, header.agent, header.session).last("handed_over")
    return max(candidate.written, handed_over) < inheritance.at


def _author_key(candidate: Candidate) -> object:
    """Return a key that is equal for all that one session left in one worktree."""
    root = candidate.workspace.root
    if candidate.problem or not candidate.header.session or candidate.kind == "deferred":
        return root, candidate.path, candidate.stamp
    sources = inherited_by_author(candidate).sources
    if sources and sources[-1].kind == "launch":  # It took its carry before its client chose its id.
        return root, sources[-1].session
    return root, candidate.header.session


def _supersedes(newer: Candidate, older: Candidate) -> bool:
    """Whether `newer` holds the work of `older`. Their session may merely have taken a carry."""
    if newer.kind == "carry":
        return older.kind != "carry" and not predates_last_take(newer)
    return not (older.kind == "carry" and predates_last_take(older) and predates_last_take(newer))


def _newest_of_each_author(found: Sequence[Candidate]) -> list[Candidate]:
    groups: list[list[Candidate]] = []
    groups_by_author: dict[object, list[list[Candidate]]] = {}
    for candidate in sorted(found, key=lambda entry: (entry.written, entry.kind != "carry"), reverse=True):
        its_groups = groups_by_author.setdefault(_author_key(candidate), [])
        for group in its_groups:
            if _supersedes(group[0], candidate):
                group.append(candidate)
                break
        else:
            groups.append([candidate])
            its_groups.append(groups[-1])
    return [newest._replace(older=tuple(older)) for newest, *older in groups]


def _without_taken(candidates: Sequence[Candidate]) -> list[Candidate]:
    """Fold a handover into the offer of the session that took it, since that offer holds its work."""
    handovers = {candidate.stamp: candidate for candidate in candidates if candidate.kind == "handover"}
    taken: set[str] = set()
    folded = []
    for candidate in candidates:
        is_unclosed = candidate.kind in ("snapshot", "session")
        if is_unclosed and (candidate.ended or not predates_last_take(candidate)):
            sources = inherited_by_author(candidate).sources
            stamps = [source.stamp for source in sources if source.stamp and source.stamp in handovers]
            taken.update(stamps)
            its_handovers = [handovers[stamp] for stamp in stamps]
            candidate = candidate._replace(older=(*candidate.older, *its_handovers))
        folded.append(candidate)
    return [candidate for candidate in folded if candidate.stamp not in taken]


def find_candidates(
    here: Workspace,
    live: Sequence[Session],
    ended: Sequence[PastSession] = (),
    named: Collection[tuple[str, str]] = (),
    *,
    with_dropped: bool = False,
) -> list[Candidate]:
    """Return the candidates, newest first. A tracked file that several worktrees hold counts once.

    Of the `ended` sessions, those count that are unfinished or whose key is among `named`.
    """
    on_own_branch, elsewhere = list(offered(here)), []
    branch_of: dict[Path, str | None] = {}
    for workspace, branch in _worktrees(here):
        branch_of[workspace.root] = branch
        for candidate in [*candidates_in_files(workspace), *unclosed_sessions(workspace, live, ended, named)]:
            if candidate.header.branch in (None, branch):
                on_own_branch.append(candidate)
            else:
                elsewhere.append(candidate)
    homes: dict[str, Path] = {}
    distinct = []
    for candidate in on_own_branch + elsewhere:
        root = candidate.workspace.root
        if not candidate.stamp or homes.setdefault(candidate.stamp, root) == root:
            distinct.append(candidate)
    dropped = set() if with_dropped else dropped_keys(here)
    candidates = with_branches(here, _without_taken(_newest_of_each_author(distinct)), branch_of)
    candidates.sort(key=lambda candidate: candidate.written, reverse=True)
    return [candidate for candidate in candidates if drop_key(candidate) not in dropped]
