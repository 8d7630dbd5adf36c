"""The `merge` move: the current branch into the default branch."""

from sess.base.text import count, listing
from sess.closeout.actions.refs import Merge
from sess.closeout.moves import Move, unticked
from sess.closeout.moves.compose import expected_paths
from sess.closeout.plan import Facts, Plan
from sess.ledger.gather import Situation
from sess.repo.branches import HEADS, DefaultBranch, count_commits, is_ancestor, is_long_lived, read_refs
from sess.repo.landed import find_landings
from sess.repo.merge import predict_conflicts
from sess.repo.worktrees import checked_out_in


def propose(facts: Facts, plan: Plan) -> list[Move]:
    """Offer the merge of a feature branch that has work which the default branch lacks."""
    situation, default = facts.situation, facts.default_branch
    workspace, git = situation.workspace, situation.workspace.git
    branch, tip = plan.branch, plan.head
    if default is None or default.local is None or tip is None:
        return []
    if branch is None or is_long_lived(branch, default.name, workspace.settings.long_lived):
        return []
    plans = [close.plan for close in facts.closes_here(plan)]
    paths = set().union(*map(expected_paths, plans))
    commits_code = not all(workspace.is_ledger(path) for path in paths)
    if plan.shape == "park" and not paths:
        return []
    if not commits_code and _has_landed(situation, tip, default):
        return []

    ahead = count_commits(git, f"{default.local}..{tip}")
    amount = [count(ahead, "commit")] if ahead else []
    if commits_code:
        amount.append("this close's commit")
    worktree = checked_out_in(git, default.name)
    blast = f"moves {default.name}"
    if worktree:
        blast += f" and updates its files in {worktree}"
    uncommitted = [path for other in plans for path in other.basis.work]
    conflicts = predict_conflicts(git, workspace.common_dir, default.local, tip, uncommitted)
    remarks = [f"will conflict in {listing(conflicts, 10)}" if conflicts else "merges cleanly"]
    if conflicts is None:
        remarks = ["conflicts unknown: git finds no common history, or is older than 2.38"]
    action, pr = Merge(branch, default.name), situation.pr.pr
    if obstacle := action.obstacle(workspace, worktree, situation.subject.id):
        remarks.append(f"cannot run while {obstacle}")
    if pr and pr.state == "OPEN":
        remarks.append(f"bypasses the open PR #{pr.number}")
    if git.maybe("config", "merge.ff") == "only" and not is_ancestor(git, default.local, tip):
        remarks.append(f"will fail: merge.ff is `only`, so rebase onto {default.name} first")
    if any(other.shape == "park" for other in plans):
        remarks.append("the session is unfinished")
    summary = f"Merge {branch} into {default.name} ({listing(amount)})"
    move = Move("merge", summary, action, blast=blast, refs=(HEADS + branch, *default.refs))
    return [unticked(move, "; ".join(remarks))]


def _has_landed(situation: Situation, tip: str, default: DefaultBranch) -> bool:
    workspace, pr = situation.workspace, situation.pr.pr
    if pr and pr.state == "MERGED":
        return True
    tips = read_refs(workspace.git, *default.refs).values()
    return any(find_landings(workspace.git, workspace.common_dir, [tip], commit) for commit in tips)
