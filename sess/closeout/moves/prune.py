"""The `prune` moves: local branches that are proven to have landed, and their worktrees."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from sess.base.errors import NewerFormatError
from sess.base.files import fingerprint
from sess.base.notices import warn
from sess.base.text import listing, one_line
from sess.closeout.actions.refs import DeleteBranch, RemoveWorktree, why_worktree_stays
from sess.closeout.moves import Move, unticked
from sess.closeout.plan import Facts, Plan
from sess.ledger.gather import Situation
from sess.ledger.workspace import Workspace
from sess.repo.branches import HEADS, REMOTES, DefaultBranch, branches_in_operation, is_long_lived, read_refs
from sess.repo.github.lookup import lookup_branches, open_pr_bases
from sess.repo.landed import count_merges, prove_landed
from sess.repo.pruning import KEPT_DAYS, PRUNED, branch_configs, expire_kept_refs
from sess.repo.worktrees import Worktree, list_worktrees

_LOG_MOVE = "log:prune"
_CLOSES_IN_A_ROW = 3


def propose(facts: Facts, plan: Plan) -> list[Move]:
    situation, default = facts.situation, facts.default_branch
    workspace, git = situation.workspace, situation.workspace.git
    if default is None:
        return []
    refs = read_refs(git, HEADS, REMOTES)
    tips = _candidates(situation, default, refs)
    if not tips:
        return []
    published = {ref.split("/", 3)[-1] for ref in refs if ref.startswith(REMOTES)} & tips.keys()
    proofs, undecided = prove_landed(git, workspace.common_dir, tips, default, refs)
    ended_by_pr = set()
    in_doubt = sorted(undecided | (published & proofs.keys()))
    for branch, lookup in lookup_branches(git, in_doubt, workspace.settings).items():
        pr, long_lived = lookup.pr, workspace.settings.long_lived
        if pr and pr.state == "MERGED" and is_long_lived(pr.base, default.name, long_lived):
            proofs[branch] = f"PR #{pr.number} was merged into {pr.base} with all of its commits"
            ended_by_pr.add(branch)
    if not proofs:
        return []

    worktrees = list_worktrees(git)
    free = sorted(proofs.keys() - {worktree.branch for worktree in worktrees})
    pr_bases = open_pr_bases(git, free, workspace.settings)
    merges, configs = count_merges(git, default, tips), branch_configs(git)
    moves = []
    for branch in free:
        if pr_bases and branch in pr_bases:
            continue
        move = Move(
            f"prune:{branch}",
            f"Delete the local branch {branch} ({tips[branch][:7]})",
            DeleteBranch(branch, tips[branch], configs.get(branch, {})),
            evidence=proofs[branch],
            blast=f"its tip is kept under {PRUNED} for {KEPT_DAYS} days",
            refs=(HEADS + branch, *default.refs),
        )
        if merges[branch] > 1:
            move = unticked(move, f"it may live on, as it has been merged {merges[branch]} times")
        elif branch in published and branch not in ended_by_pr:
            move = unticked(move, "it may live on, as it is still on the remote and no merged PR ended it")
        elif branch in published and pr_bases is None:
            move = unticked(move, "whether an open PR is based on it is unknown")
        moves.append(move)
    return [*moves, *_worktree_moves(situation, worktrees, proofs), *_recurrence(facts, moves)]


def _candidates(situation: Situation, default: DefaultBranch, refs: Mapping[str, str]) -> dict[str, str]:
    """Return the tip of each local branch that is neither long-lived nor being worked on here."""
    workspace = situation.workspace
    in_use = {situation.checkout.branch, *branches_in_operation(workspace.common_dir)}
    local = {ref.removeprefix(HEADS) for ref in refs if ref.startswith(HEADS)}
    kept = {branch for branch in local if is_long_lived(branch, default.name, workspace.settings.long_lived)}
    return {branch: refs[HEADS + branch] for branch in sorted(local - in_use - kept)}


def _worktree_moves(
    situation: Situation, worktrees: Sequence[Worktree], proofs: Mapping[str, str]
) -> Iterator[Move]:
    """Offer to remove each linked worktree whose branch has landed, or warn why it stays."""
    for worktree in worktrees:
        branch = worktree.branch
        if branch is None or branch not in proofs or (worktree.path / ".git").is_dir():
            continue
        if obstacle := why_worktree_stays(worktree, situation.live):
            warn(one_line(f"{branch} has landed, but its worktree {worktree.path} stays: it {obstacle}."))
            continue
        effect = "its folder is already gone" if worktree.missing else "deletes that folder"
        yield Move(
            f"prune:worktree:{branch}",
            f"Remove the worktree {worktree.path}",
            RemoveWorktree(str(worktree.path), branch, worktree.head or ""),
            default=False,
            evidence=f"{branch}: {proofs[branch]}",
            blast=f"{effect}; {branch} stays until the next close",
            refs=(HEADS + branch,),
        )


def _recurrence(facts: Facts, moves: Sequence[Move]) -> Iterator[Move]:
    """Offer a card about the workflow, once landed branches have piled up close after close."""
    workspace = facts.situation.workspace
    try:
        earlier = workspace.store.load(_streak_document(workspace)).get("streak", [])
    except NewerFormatError:
        return
    closes = len(_extend_streak(earlier, moves))
    if closes < _CLOSES_IN_A_ROW:
        return
    branches = listing([deletion.branch for deletion in _deletions(moves)])
    found = f"{closes} closes in a row found branches to prune, now {branches}"
    summary = "Merged branches are left behind for each close to prune"
    problem = f"{found}; whatever merges them does not delete them"
    if move := facts.backlog.log_debt(_LOG_MOVE, summary, problem=problem, area="branch workflow"):
        yield move


def after_close(workspace: Workspace, plan: Plan) -> None:
    """Drop the kept tips that have expired, and count this close if it found branches to prune."""
    expire_kept_refs(workspace.git)
    with suppress(NewerFormatError), workspace.store.editing(_streak_document(workspace)) as stored:
        streak = _extend_streak(stored.get("streak", []), plan.moves)
        if any(move.id == _LOG_MOVE for move in plan.moves):
            streak = []
        if streak or stored:
            stored["streak"] = streak[-_CLOSES_IN_A_ROW:]


def _streak_document(workspace: Workspace) -> str:
    return f"prunes/{fingerprint(bytes(workspace.common_dir))}"


def _deletions(moves: Sequence[Move]) -> list[DeleteBranch]:
    return [move.action for move in moves if isinstance(move.action, DeleteBranch)]


def _extend_streak(earlier: list[list[str]], moves: Sequence[Move]) -> list[list[str]]:
    """Return the tips that each of the last closes in a row found. Finding the same again adds nothing."""
    tips = sorted(deletion.tip for deletion in _deletions(moves))
    if not tips:
        return []
    return [*earlier, tips] if set(tips).difference(*earlier) else earlier
