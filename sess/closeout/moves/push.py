"""The `push` moves: the current branch, and the default branch too once the close has merged into it.

A push cannot be undone, so any one caution unticks it.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from sess.base.text import count, listing, one_line
from sess.closeout.actions.publish import Push, Target
from sess.closeout.journal import Journal, load_journal
from sess.closeout.leaks import find_leaks_in_commits
from sess.closeout.moves import Move
from sess.closeout.moves.compose import PARKED_TRAILER, committed_paths, expected_commits
from sess.closeout.objections import bans_on_push, doubts_about_push
from sess.closeout.plan import Facts, Plan, Review
from sess.closeout.settled import load_held_back
from sess.ledger.ownership.authors import commit_authors
from sess.ledger.situation import Situation
from sess.ledger.workspace import CARRY_FOLDER
from sess.repo.branches import HEADS, commit_of, is_ancestor, is_long_lived
from sess.repo.github.model import QUEUE_UNKNOWN, Lookup
from sess.repo.history import Commit
from sess.repo.objects import read_entries
from sess.repo.push import (
    Destination,
    commits_behind,
    find_destination,
    is_on_a_remote,
    new_to_remote,
    outgoing_commits,
)
from sess.wording.pushes import forbids_push, marks_unfinished

_LISTED_COMMITS = 20
_GITLINK = "160000"  # The mode of a submodule.
_MOST_COMMITS_READ = 1000


@dataclass(frozen=True)
class Outgoing:
    """What the push of one branch would send."""

    situation: Situation
    destination: Destination
    default: str | None
    commits: Sequence[Commit]
    coming: int  # How many more the close will make.

    @property
    def target(self) -> Target:
        return Target(self.destination.branch, self.destination.remote, self.destination.tip)

    @property
    def effect(self) -> str:
        return f"{'updates' if self.destination.may_exist else 'creates'} {self.destination.name}"

    @property
    def amount(self) -> str:
        amount = count(len(self.commits) + self.coming, "commit")
        if self.coming:
            amount += f", {self.coming} from this close" if self.commits else " from this close"
        return f"count unknown, at most {amount}" if self.destination.untracked else amount

    @property
    def _is_default(self) -> bool:
        """Where no default branch is known, any branch may be it."""
        return self.default in (None, self.destination.branch)

    def cautions(self, closes: Sequence[Review]) -> list[str]:
        """Return the cautions against pushing the commits, and those that `closes` will make."""
        if len(self.commits) > _MOST_COMMITS_READ:
            return [f"more than {_MOST_COMMITS_READ:,} commits may go out, which is too many to check"]
        cautions: list[str] = []
        for close in closes:
            cautions += doubts_about_push(close.situation) + self.bans(close.situation)
        cautions += self._about_destination()
        cautions += self.about_held_back()
        cautions += self.about_commits(closing={close.session_id for close in closes})
        if not self.commits and not any(committed_paths(close.plan, close.plan.ticked) for close in closes):
            cautions.append("there is no commit to publish, unless you pick one")
        for close in closes:
            cautions += self._about_close(close)
        return list(dict.fromkeys(cautions))

    def bans(self, situation: Situation) -> list[str]:
        destination = self.destination
        return bans_on_push(situation, (destination.branch, destination.remote, destination.name))

    def _about_destination(self) -> Iterator[str]:
        workspace, destination = self.situation.workspace, self.destination
        branch, follows = destination.branch, destination.follows
        if destination.guessed:
            yield f"nothing says that {destination.remote} is the remote for {branch}"
        if destination.gone:
            yield f"{destination.name} is gone, and a push would re-create it"
        if behind := commits_behind(workspace.git, destination):
            yield f"diverged: {destination.name} has {count(behind, 'commit')} that {branch} lacks"
        if follows and not destination.tip:
            # Only a feature branch that was cut from a long-lived one is sure to be meant for its own name.
            kept = workspace.settings.long_lived
            if is_long_lived(branch, self.default, kept) or not is_long_lived(follows, self.default, kept):
                yield f"{branch} pulls from {destination.remote}/{follows}, which this would not update"

    def about_held_back(self) -> list[str]:
        reasons = load_held_back(self.situation.workspace)
        return [reasons[commit.id] for commit in self.commits if commit.id in reasons]

    def about_commits(self, closing: Collection[str] = ()) -> Iterator[str]:
        """Yield the cautions against the existing commits. `closing` are the ids of sessions that end."""
        workspace = self.situation.workspace
        ids = [commit.id for commit in self.commits]
        if not ids:
            return
        others = [session for session in self.situation.live if session.id not in closing]
        if authors := commit_authors(workspace, self.situation.subject, others, ids):
            names = sorted({one_line(session.name, 40) for session in authors.values()})
            short_ids = [commit[:7] for commit in authors]
            yield f"it would publish {listing(short_ids)}, by live session {listing(names)}"
        if self._is_default:
            yield from _about_unfinished(self.commits)
        else:
            # What a merge or a rebase has brought in from the remote is public already.
            ids = new_to_remote(workspace.git, self.destination.remote, ids)
            # A feature branch is the place for unfinished work, unless the commit itself says otherwise.
            forbidden = [commit for commit in self.commits if forbids_push(commit.subject, ())]
            yield from _about_unfinished(forbidden)
        if leaks := [str(leak) for leak in find_leaks_in_commits(workspace.git, ids) if leak.stops]:
            yield f"it would publish a secret in {listing(leaks)}"
        written: dict[str, str] = {}  # The newest mode and object of each path.
        for entries in reversed(read_entries(workspace.git, ids)):
            written |= {path: entry.after for path, entry in entries.items() if entry.after}
        submodules = {path: entry.split()[1] for path, entry in written.items() if entry[:6] == _GITLINK}
        yield from self._about_files(written, submodules)

    def _about_close(self, close: Review) -> Iterator[str]:
        plan, dirty = close.plan, close.situation.checkout.dirty
        ticked_paths = committed_paths(plan, plan.ticked)
        if missing := [path for path in plan.own_work if path not in ticked_paths]:
            yield f"it would go out without {listing(missing)}, which the session changed"
        paths = {path for commit in expected_commits(plan) for path in commit.paths}
        is_deleted = {file.path: True for file in dirty if file.change == "deleted"}
        is_deleted |= {edit.path: edit.delete for move in plan.ticked for edit in move.edits}
        written = {path for path in paths if not is_deleted.get(path)}
        submodules = {file.path: "HEAD" for file in dirty if file.submodule and file.path in written}
        yield from self._about_files(written, submodules)
        if plan.parks:
            yield from self._about_park(paths)

    def _about_park(self, paths: set[str]) -> Iterator[str]:
        """Yield a caution where people would take parked work for finished. `paths` are to be committed."""
        workspace, pr, branch = self.situation.workspace, self.situation.pr.pr, self.destination.branch
        changes = read_entries(workspace.git, [commit.id for commit in self.commits])
        holds_code = not all(workspace.is_ledger(path) for path in paths.union(*changes))
        if self._is_default:
            if holds_code or paths:
                yield f"this park would publish unfinished work to the default branch, {branch}"
        elif holds_code and pr and pr.state == "OPEN" and not pr.draft:
            yield f"this park would publish unfinished code to PR #{pr.number}, which is not a draft"

    def _about_files(self, written: Collection[str], submodules: dict[str, str]) -> Iterator[str]:
        """`submodules` has the commit that would go out for each submodule among the written paths."""
        workspace = self.situation.workspace
        if any(path.startswith(f"{CARRY_FOLDER}/") for path in written):
            caution = "it would publish a carry, which quotes what you typed"
            if self._is_default:
                yield caution
            elif workspace.settings.carries != "push":
                yield f'{caution} (`ledger.carries = "push"` allows that)'
        for path, commit in submodules.items():
            if is_on_a_remote(workspace.root / path, commit) is False:
                yield f"nobody could fetch the commit of the submodule {path}, so push that first"


def propose(facts: Facts, plan: Plan) -> list[Move]:
    """The default branch shares the branch's move where nothing speaks against it, or else has its own."""
    situation = facts.situation
    closes = facts.closes_here(plan)
    default = facts.default_branch.name if facts.default_branch else None
    coming = sum(len(expected_commits(close.plan)) for close in closes)
    heads = [plan.head] if plan.head else []
    moves = []
    branch = _outgoing(situation, plan.branch, default, heads, coming)
    is_new = branch is not None and bool(heads) and not branch.destination.may_exist
    if branch and (branch.commits or coming or is_new):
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
    target = push.target
    action = Push(target, push.default, allow_empty=not push.commits and not push.coming)
    branches, effect, lines = target.branch, push.effect, _listed(push.commits)
    if merged:
        action.after_merge = merged.target
        branches += f", and {push.default} if merged,"
        effect += f", and after the merge {merged.effect} ({merged.amount})"
        listed = {commit.id for commit in push.commits}
        if others := [commit for commit in merged.commits if commit.id not in listed]:
            lines += [f"With {push.default}:", *_listed(others)]
    return Move(
        move_id,
        f"Push {branches} to {target.remote} ({push.amount})",
        action,
        default=not cautions,
        evidence="; ".join(cautions) or None,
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
    """Return what the person, the PR or a commit now says against this push, and its move did not."""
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
        cautions += push.bans(situation) + push.about_held_back()
        unplanned = replace(push, commits=[commit for commit in push.commits if commit.id not in made])
        cautions += unplanned.about_commits()
    return next((caution for caution in cautions if caution not in (move.evidence or "")), None)


def about_pull_request(lookup: Lookup, destination: Destination, default: str | None) -> list[str]:
    pr = lookup.pr or lookup.outgrown
    if pr and pr.state == "MERGED":
        return [f"PR #{pr.number} is merged, and a push would re-create or add to its branch"]
    if pr and pr.state == "OPEN" and pr.queued:
        return [f"PR #{pr.number} is queued to merge, and a push would remove it from the queue"]
    if pr and pr.state == "OPEN" and pr.queue == QUEUE_UNKNOWN:
        return [f"whether PR #{pr.number} is in a merge queue is unknown"]
    # A branch that was never pushed has no PR, whatever GitHub would say.
    if lookup.outcome == "unknown" and destination.branch != default and destination.may_exist:
        return ["the PR's state is unknown, so it may be queued or merged"]
    return []


def _about_unfinished(commits: Sequence[Commit]) -> Iterator[str]:
    parked = [commit for commit in commits if PARKED_TRAILER in commit.message.split("\n")]
    marked = [commit for commit in commits if marks_unfinished(commit.message) and commit not in parked]
    for what, found in (("parked work", parked), ("work that is marked as unfinished", marked)):
        if names := [f'{commit.id[:7]} "{one_line(commit.subject, 60)}"' for commit in found]:
            yield f"it would publish {what}: {listing(names)}"
