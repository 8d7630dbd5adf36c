"""Getting to a carry that is on another branch, by a switch or in a new worktree."""

from collections.abc import Sequence

from sess.agents.client import Session
from sess.agents.reading import read_digest
from sess.base.errors import SessError
from sess.base.files import locked
from sess.base.text import code
from sess.ledger.model import Subject
from sess.ledger.resume.candidate import Candidate
from sess.ledger.resume.candidates import find_candidates
from sess.ledger.select_session import subject_of
from sess.ledger.session_place import works_in
from sess.ledger.workspace import Workspace, open_workspace
from sess.repo.branch_files import Tip
from sess.repo.branches import HEADS
from sess.repo.history import file_versions
from sess.repo.switching import (
    DivergedError,
    add_worktree,
    reason_not_to_switch,
    start_point,
    switch,
    worktree_path,
)
from sess.repo.worktrees import checked_out_in, list_worktrees


def reason_to_stay(workspace: Workspace, live: Sequence[Session], taker: Subject | None) -> str | None:
    """Return why a worktree must not be switched, as the end of a sentence about it."""
    for session in live:
        is_the_taker = taker is not None and session.id == taker.id
        if not is_the_taker and works_in(session, workspace.root):
            turns = read_digest(session).turns
            if turns and turns[-1].state == "running" and not turns[-1].sess_calls:
                return f"is where the session {subject_of(session).name} is working"
    return reason_not_to_switch(workspace.git, workspace.checkout())


def _start_point(here: Workspace, tip: Tip, path: str) -> str:
    """A local branch that has diverged from the fetched one will do if it holds the same carry."""
    try:
        return start_point(here.git, here.common_dir, tip)
    except DivergedError:
        local = HEADS + tip.branch
        versions = file_versions(here.git, [(local, path), (tip.commit, path)])
        if versions.get((local, path)) != versions.get((tip.commit, path)):
            raise
        return local


def arrive(
    candidate: Candidate, tip: Tip, live: Sequence[Session], taker: Subject | None, *, in_new_worktree: bool
) -> Candidate:
    """Check out the branch of a carry, or fast-forward its worktree. Return the carry as it is there."""
    here = candidate.workspace
    with locked(here.common_dir):
        start = _start_point(here, tip, candidate.path or "")
        root = checked_out_in(here.git, tip.branch)
        if in_new_worktree and root is None:
            root = worktree_path(list_worktrees(here.git)[0].path, tip.branch)
            add_worktree(here.git, root, tip.branch, start)
        else:
            target = open_workspace(root) if root else here
            if in_new_worktree and target.root == here.root:
                hint = "Use --switch to fast-forward it."
                raise SessError(f"{code(tip.branch)} is checked out here.", hint)
            if reason := reason_to_stay(target, live, taker):
                hint = "Resume again when it is clean and idle."
                if root is None:
                    hint = "Use --worktree, which leaves it alone."
                raise SessError(f"Nothing was switched, because {target.root} {reason}.", hint)
            switch(target.git, tip.branch, start)
    workspace = open_workspace(root or here.root, offline=here.settings.offline)
    workspace = workspace._replace(stored_sessions=here.stored_sessions)
    for found in find_candidates(workspace, live, with_dropped=True):
        is_the_carry = any(version.path == candidate.path for version in found.with_older)
        if is_the_carry and found.tip is None and found.workspace.root == workspace.root:
            return found._replace(news=candidate.news)
    raise SessError(
        f"{workspace.root} is now on {code(tip.branch)}, but {code(candidate.path or '')} is not there.",
        "`sess resume --peek` lists what there is.",
    )
