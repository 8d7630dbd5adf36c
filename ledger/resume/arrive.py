"""Getting to work that is on another branch, by a switch or in a new worktree."""

from collections.abc import Sequence

from sess.agents.client import Session
from sess.agents.reading import read_digest
from sess.base.errors import SessError
from sess.base.files import locked
from sess.base.text import code
from sess.ledger.model import Subject
from sess.ledger.resume.candidate import Candidate
from sess.ledger.resume.candidates import find_candidates, open_beside
from sess.ledger.select_session import subject_of
from sess.ledger.session_place import works_in
from sess.ledger.workspace import Workspace, open_workspace
from sess.repo.branch_files import Tip, branch_tips
from sess.repo.branches import HEADS
from sess.repo.switching import add_worktree, reason_not_to_switch, start_point, switch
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


def branch_left_behind(candidate: Candidate) -> Tip | None:
    """Return the branch of work that no commit holds, such as a private carry, if no worktree has it."""
    git, branch = candidate.workspace.git, candidate.header.branch
    if candidate.author or not branch or checked_out_in(git, branch):
        return None
    return next((tip for tip in branch_tips(git) if tip.ref == HEADS + branch), None)


def arrive(
    candidate: Candidate, tip: Tip, live: Sequence[Session], taker: Subject | None, *, in_new_worktree: bool
) -> Candidate:
    """Check out the work's branch, or fast-forward its worktree. Return the candidate as it is there."""
    here = candidate.workspace
    with locked(here.common_dir):
        start = start_point(here.git, here.common_dir, tip, candidate.path or "")
        root = checked_out_in(here.git, tip.branch)
        target = open_workspace(root) if root else here
        needs_a_worktree = candidate.tip is not None and root is None
        if in_new_worktree and needs_a_worktree:
            root = add_worktree(here.git, list_worktrees(here.git)[0].path, tip.branch, start)
        elif in_new_worktree and target.root == here.root:
            hint = f"Use --switch to bring it to {code(tip.short_ref)}."
            raise SessError(f"{candidate.name} belongs to the worktree {here.root}.", hint)
        elif reason := reason_to_stay(target, live, taker):
            hint = "Resume again when it is clean and idle."
            if needs_a_worktree:
                hint = "Use --worktree, which leaves it alone."
            raise SessError(f"Nothing was switched, because {target.root} {reason}.", hint)
        else:
            switch(target.git, tip.branch, start)
    if candidate.tip is None:
        return candidate
    workspace = open_beside(here, root or here.root)
    for found in find_candidates(workspace, live):
        is_the_carry = any(version.path == candidate.path for version in found.with_older)
        if is_the_carry and found.tip is None and found.workspace.root == workspace.root:
            return found._replace(news=candidate.news)
    problem = f"{workspace.root} is now on {code(tip.branch)}, but {candidate.name} is not there."
    raise SessError(problem, "`sess resume --peek` lists what there is.")
