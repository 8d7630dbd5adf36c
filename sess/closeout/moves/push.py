"""The `push` moves: the current branch, and the default branch too once the close has merged into it."""

from collections.abc import Sequence
from dataclasses import replace

from sess.base.text import count, one_line
from sess.closeout.actions.publish import Push, Target
from sess.closeout.journal import Journal, load_journal
from sess.closeout.moves import Move
from sess.closeout.moves.compose import expected_commits
from sess.closeout.moves.push_cautions import Outgoing, about_pull_request
from sess.closeout.plan import Facts, Plan
from sess.ledger.situation import Situation
from sess.repo.branches import HEADS, commit_of, is_ancestor
from sess.repo.history import Commit
from sess.repo.push import find_destination, outgoing_commits

_LISTED_COMMITS = 20


def propose(facts: Facts, plan: Plan) -> list[Move]:
    """The default branch shares the branch's move where nothing speaks against it, or else has its own."""
    situation, closes = facts.situation, facts.closes_here(plan)
    default = facts.default_branch.name if facts.default_branch else None
    coming = sum(len(expected_commits(close.plan)) for close in closes)
    heads = [plan.head] if plan.head else []
    moves = []
    branch = _outgoing(situation, plan.branch, default, heads, coming)
    if branch and (branch.commits or coming or (heads and not branch.destination.may_exist)):
        cautions = branch.cautions(closes) + about_pull_request(situation.pr, branch.destination, default)
        moves.append(_push_move("push", branch, cautions))
    if not default or not any(move.kind == "merge" for move in plan.moves):
        return moves

    if not is_ancestor(situation.workspace.git, HEADS + default, "HEAD"):
        coming += 1  # The merge commit.
    merged = _outgoing(situation, default, default, [HEADS + default, *heads], coming)
    if merged is None:
        return moves
    cautions_for_default = merged.cautions(closes)
    if branch and moves and not cautions_for_default:
        return [_push_move("push", branch, cautions, merged)]
    move = _push_move(f"push:{default}", merged, cautions_for_default)
    return [*moves, replace(move, default=False, requires=("merge",))]


def _outgoing(
    situation: Situation, branch: str | None, default: str | None, revisions: Sequence[str], coming: int = 0
) -> Outgoing | None:
    git = situation.workspace.git
    destination = find_destination(git, branch, default) if branch else None
    if destination is None:
        return None
    commits = outgoing_commits(git, destination, *revisions) if revisions else []
    return Outgoing(situation, destination, default, commits, coming)


def _push_move(move_id: str, push: Outgoing, cautions: Sequence[str], merged: Outgoing | None = None) -> Move:
    target = _target(push)
    action = Push(target, push.default, allow_empty=not push.commits and not push.coming)
    branches, effect, lines = target.branch, _effect(push), _listed(push.commits)
    if merged:
        action.after_merge = _target(merged)
        branches += f", and {push.default} if merged,"
        effect += f", and after the merge {_effect(merged)} ({_amount(merged)})"
        listed = {commit.id for commit in push.commits}
        if others := [commit for commit in merged.commits if commit.id not in listed]:
            lines += [f"With {push.default}:", *_listed(others)]
    return Move(
        move_id,
        f"Push {branches} to {target.remote} ({_amount(push)})",
        action,
        default=not cautions,
        evidence="; ".join(cautions) or None,
        blast=f"{effect}; never forced, and not undone by `sess undo`",
        draft="\n".join(lines) or None,
        refs=(HEADS + target.branch, target.tracking_ref),
    )


def _target(push: Outgoing) -> Target:
    return Target(push.destination.branch, push.destination.remote, push.destination.tip)


def _effect(push: Outgoing) -> str:
    return f"{'updates' if push.destination.may_exist else 'creates'} {push.destination.name}"


def _amount(push: Outgoing) -> str:
    amount = count(len(push.commits) + push.coming, "commit")
    if push.coming:
        amount += f", {push.coming} from this close" if push.commits else " from this close"
    return f"count unknown, at most {amount}" if push.destination.untracked else amount


def _listed(commits: Sequence[Commit]) -> list[str]:
    lines = [f"{commit.id[:7]} {one_line(commit.subject, 66)}" for commit in commits[:_LISTED_COMMITS]]
    if len(commits) > _LISTED_COMMITS:
        lines.append(f"and {len(commits) - _LISTED_COMMITS:,} more")
    return lines


def recheck(situation: Situation, journal: Journal, move: Move) -> str | None:
    """Return what the PR or a commit now says against this push, and its move did not."""
    assert isinstance(move.action, Push)
    default = move.action.default_branch
    # The plan has spoken for the commits that it listed, and for those that it makes.
    listed = [f"^{tip}" for tip in journal.plan.refs.values() if tip]
    made = journal.commits()
    for closer in journal.companions:
        companion = load_journal(situation.workspace, closer.as_subject())
        if companion and journal.closer in companion.companions:
            made += companion.commits()
    cautions = []
    for target in move.action.targets(journal):
        tip = commit_of(situation.workspace.git, HEADS + target.branch)
        push = _outgoing(situation, target.branch, default, [tip, *listed]) if tip else None
        if push is None:
            continue
        if target.branch == situation.checkout.branch:
            cautions += about_pull_request(situation.pr, push.destination, default)
        cautions += push.about_held_back()
        unplanned = replace(push, commits=[commit for commit in push.commits if commit.id not in made])
        cautions += unplanned.about_commits()
    return next((caution for caution in cautions if caution not in (move.evidence or "")), None)
