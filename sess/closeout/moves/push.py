"""The `push` moves: the current branch, and the default branch too once the close has merged into it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from sess.base.text import count, one_line
from sess.closeout.actions.push import Push, Target
from sess.closeout.facts import Facts, PlannedClose
from sess.closeout.journal import Journal, load_journal
from sess.closeout.moves import Move, push_cautions
from sess.closeout.moves.compose import expected_commits
from sess.closeout.plan import Plan
from sess.ledger.situation import Situation
from sess.repo.branches import HEADS, commit_of, is_ancestor
from sess.repo.history import Commit
from sess.repo.push import Destination, find_destination, outgoing_commits

_LISTED_COMMITS = 20


class _Outgoing(NamedTuple):
    """What the push of one branch would send."""

    destination: Destination
    commits: Sequence[Commit]
    coming: int  # How many more this close will make.
    cautions: Sequence[str]  # Why it should not go out unread.

    @property
    def target(self) -> Target:
        return Target(self.destination.branch, self.destination.remote, self.destination.tip)

    @property
    def amount(self) -> str:
        amount = count(len(self.commits) + self.coming, "commit")
        if self.coming and self.commits:
            amount += f", {self.coming} from this close"
        elif self.coming:
            amount += " from this close"
        return f"count unknown, at most {amount}" if self.destination.untracked else amount

    @property
    def effect(self) -> str:
        verb = "updates" if self.destination.may_exist else "creates"
        return f"{verb} {self.destination.name}"


def propose(facts: Facts, plan: Plan) -> list[Move]:
    """The default branch shares the branch's move where nothing speaks against it, or else has its own."""
    default = facts.default_branch.name if facts.default_branch else None
    closes = facts.closes_here(plan)
    branch = _outgoing_branch(closes, default)
    merged = None
    if default and any(move.kind == "merge" for move in plan.moves):
        merged = _outgoing_merge(closes, default)
    if branch and merged and not merged.cautions:
        return [_push_move("push", branch, default, merged)]
    moves = []
    if branch:
        moves.append(_push_move("push", branch, default))
    if merged:
        move = _push_move(f"push:{default}", merged, default)
        moves.append(replace(move, default=False, requires=("merge",)))
    return moves


def _outgoing_branch(closes: Sequence[PlannedClose], default: str | None) -> _Outgoing | None:
    situation, plan = closes[-1]
    git = situation.workspace.git
    destination = find_destination(git, plan.branch, default) if plan.branch else None
    if destination is None:
        return None
    commits = outgoing_commits(git, destination, plan.head) if plan.head else []
    coming = sum(len(expected_commits(close.plan)) for close in closes)
    if not commits and not coming and (destination.may_exist or not plan.head):
        return None
    cautions = push_cautions.about_push(closes, destination, commits, default)
    cautions += push_cautions.about_pull_request(situation.pr, destination, default)
    return _Outgoing(destination, commits, coming, cautions)


def _outgoing_merge(closes: Sequence[PlannedClose], default: str) -> _Outgoing | None:
    situation, plan = closes[-1]
    git = situation.workspace.git
    destination, tip = find_destination(git, default, default), commit_of(git, HEADS + default)
    if not (destination and tip and plan.head):
        return None
    commits = outgoing_commits(git, destination, tip, plan.head)
    coming = sum(len(expected_commits(close.plan)) for close in closes)
    if not is_ancestor(git, tip, plan.head):
        coming += 1  # The merge commit.
    cautions = push_cautions.about_push(closes, destination, commits, default)
    return _Outgoing(destination, commits, coming, cautions)


def _push_move(move_id: str, push: _Outgoing, default: str | None, merged: _Outgoing | None = None) -> Move:
    target = push.target
    action = Push(target, default, allow_empty=not push.commits and not push.coming)
    branches, effect, lines = target.branch, push.effect, _listed(push.commits)
    if merged:
        action.after_merge = merged.target
        branches += f", and {default} if merged,"
        effect += f", and after the merge {merged.effect} ({merged.amount})"
        listed = {commit.id for commit in push.commits}
        if others := [commit for commit in merged.commits if commit.id not in listed]:
            lines += [f"With {default}:", *_listed(others)]
    return Move(
        move_id,
        f"Push {branches} to {target.remote} ({push.amount})",
        action,
        default=not push.cautions,
        evidence="; ".join(push.cautions) or None,
        blast=f"{effect}; never forced, and not undone by `sess undo`",
        draft="\n".join(lines) or None,
        refs=(HEADS + target.branch, target.tracking_ref),
    )


def _listed(commits: Sequence[Commit]) -> list[str]:
    lines = [f"{commit.id[:7]} {one_line(commit.subject, 66)}" for commit in commits[:_LISTED_COMMITS]]
    if len(commits) > _LISTED_COMMITS:
        lines.append(f"and {len(commits) - _LISTED_COMMITS:,} more")
    return lines


def recheck(situation: Situation, journal: Journal, move: Move) -> str | None:
    """Return what the PR or a commit now says against this push, and its move did not."""
    assert isinstance(move.action, Push)
    git, default = situation.workspace.git, move.action.default_branch
    # The plan has spoken for the commits that it listed, and for those that it makes.
    planned_tips = [tip for tip in journal.plan.refs.values() if tip]
    planned_commits = journal.commits()
    for closer in journal.companions:
        if companion := load_journal(situation.workspace, closer.as_subject()):
            planned_commits += companion.commits() if journal.closer in companion.companions else []
    cautions = []
    for target in move.action.targets(journal):
        destination = find_destination(git, target.branch, default)
        tip = commit_of(git, HEADS + target.branch)
        if destination is None or tip is None:
            continue
        if target.branch == situation.checkout.branch:
            cautions += push_cautions.about_pull_request(situation.pr, destination, default)
        newer = outgoing_commits(git, destination, tip, *(f"^{planned}" for planned in planned_tips))
        unplanned = [commit for commit in newer if commit.id not in planned_commits]
        cautions += push_cautions.about_held_back(situation.workspace, newer)
        cautions += push_cautions.about_commits(situation, destination, unplanned, default)
    return next((caution for caution in cautions if caution not in (move.evidence or "")), None)
