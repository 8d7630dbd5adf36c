"""The `push` moves: the current branch, and the default branch too once the close has merged into it.

A push cannot be undone, so any one caution unticks it.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from sess.base.text import count, listing, one_line
from sess.closeout.actions.publish import Push, Target
from sess.closeout.journal import Journal
from sess.closeout.leaks import find_leaks_in_commits
from sess.closeout.moves import Move
from sess.closeout.moves.compose import PARKED_TRAILER, committed_paths, expected_commits, expected_paths
from sess.closeout.objections import bans_on_push, doubts_about_push
from sess.closeout.plan import Facts, Plan, Review
from sess.closeout.settled import load_held_back
from sess.ledger.gather import Situation
from sess.ledger.ownership.authors import commit_authors
from sess.ledger.workspace import CARRY_FOLDER
from sess.repo.branches import HEADS, commit_of, count_commits, is_ancestor, is_long_lived
from sess.repo.github.model import QUEUE_UNKNOWN, Lookup
from sess.repo.history import Commit
from sess.repo.objects import read_entries
from sess.repo.push import Destination, find_destination, is_on_a_remote, new_to_remote, outgoing_commits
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
        cautions: list[str] = []
        for close in closes:
            cautions += doubts_about_push(close.situation) + bans_on_push(close.situation, self.destination)
        if len(self.commits) > _MOST_COMMITS_READ:
            return [*cautions, f"more than {_MOST_COMMITS_READ:,} commits may go out, too many to check"]
        cautions += self._about_destination()
        cautions += self.about_held_back()
        cautions += self.about_commits(closing={close.session_id for close in closes})
        if not self.commits and not any(committed_paths(close.plan, close.plan.ticked) for close in closes):
            cautions.append("there is no commit to publish, unless you pick one")
        for close in closes:
            cautions += self._about_close(close)
        return list(dict.fromkeys(cautions))

    def _about_destination(self) -> Iterator[str]:
        workspace, destination = self.situation.workspace, self.destination
        branch, follows = destination.branch, destination.follows
        if destination.guessed:
            yield f"nothing says that {destination.remote} is the remote for {branch}"
        if destination.gone:
            yield f"{destination.name} is gone, and a push would re-create it"
        behind = destination.tip and count_commits(workspace.git, f"{HEADS}{branch}..{destination.tip}")
        if behind:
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
        yield from self.about_messages([commit.message for commit in self.commits])
        if not self._is_default:  # What a merge or a rebase has brought in from the remote is public already.
            ids = new_to_remote(workspace.git, self.destination.remote, ids)
        if leaks := [str(leak) for leak in find_leaks_in_commits(workspace.git, ids) if leak.stops]:
            yield f"it would publish a secret in {listing(leaks)}"
        written: dict[str, str] = {}  # The newest mode and object of each path.
        for entries in reversed(read_entries(workspace.git, ids)):
            written |= {path: entry.after for path, entry in entries.items() if entry.after}
        submodules = {path: entry.split()[1] for path, entry in written.items() if entry.startswith(_GITLINK)}
        yield from self._about_files(written, submodules)

    def about_messages(self, messages: Iterable[str]) -> Iterator[str]:
        """Yield the cautions against commits, made or still to be made, that call their work unfinished."""
        subjects = defaultdict(list)
        for message in messages:
            subject, *body = message.split("\n")
            if not self._is_default and not forbids_push(subject, ()):
                continue  # A feature branch is the place for such work, unless the commit says otherwise.
            if PARKED_TRAILER in body:
                subjects["parked work"].append(f'"{one_line(subject, 60)}"')
            elif marks_unfinished(message):
                subjects["work that is marked as unfinished"].append(f'"{one_line(subject, 60)}"')
        for what, names in subjects.items():
            yield f"it would publish {what}: {listing(names)}"

    def _about_close(self, close: Review) -> Iterator[str]:
        plan, dirty = close.plan, close.situation.checkout.dirty
        ticked_paths = committed_paths(plan, plan.ticked)
        if missing := [path for path in plan.own_work if path not in ticked_paths]:
            yield f"it would go out without {listing(missing)}, which the session changed"
        paths = expected_paths(plan)
        is_deleted = {file.path: True for file in dirty if file.change == "deleted"}
        is_deleted |= {edit.path: edit.delete for move in plan.ticked for edit in move.edits}
        written = {path for path in paths if not is_deleted.get(path)}
        submodules = {file.path: "HEAD" for file in dirty if file.submodule and file.path in written}
        yield from self._about_files(written, submodules)
        if plan.parks:
            yield from self._about_park(paths)
        if not (plan.parks and self._is_default):  # That has been said.
            yield from self.about_messages(commit.message for commit in expected_commits(plan))

    def _about_park(self, paths: set[str]) -> Iterator[str]:
        """Yield a caution where people would take parked work for finished. `paths` are to be committed."""
        workspace, pr = self.situation.workspace, self.situation.pr.pr
        if self._is_default:
            yield f"this park would publish unfinished work to the default branch, {self.destination.branch}"
        elif pr and pr.state == "OPEN" and not pr.draft:
            changes = read_entries(workspace.git, [commit.id for commit in self.commits])
            if not all(map(workspace.is_ledger, paths.union(*changes))):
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
    is_new = branch and heads and not branch.destination.may_exist
    if branch and any((branch.commits, coming, is_new)):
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


def new_cautions(situation: Situation, journal: Journal, made: Collection[str]) -> list[str]:
    """Return what now speaks against the pushes that are still to run, and is not on their rows.

    A row has spoken for the commits that it lists, and for those that its close has `made`.
    """
    listed = [f"^{tip}" for tip in journal.plan.refs.values() if tip]
    shown = " ".join(move.evidence or "" for move in journal.picked if isinstance(move.action, Push))
    pushes = [step.action for step in journal.steps_left if isinstance(step.action, Push)]
    cautions = []
    for action in pushes:
        for target in journal.targets_of(action):
            tip = commit_of(situation.workspace.git, HEADS + target.branch)
            push = tip and _outgoing(situation, target.branch, action.default_branch, [tip, *listed])
            if not push:
                continue
            if target.branch == situation.checkout.branch:
                cautions += about_pull_request(situation.pr, push.destination, push.default)
            cautions += bans_on_push(situation, push.destination) + push.about_held_back()
            unplanned = [commit for commit in push.commits if commit.id not in made]
            cautions += replace(push, commits=unplanned).about_commits()
    return [caution for caution in cautions if caution not in shown]


def about_pull_request(lookup: Lookup, destination: Destination, default: str | None) -> list[str]:
    pr = lookup.pr or lookup.outgrown
    if pr and pr.state == "MERGED":
        return [f"PR #{pr.number} is merged, and a push would re-create or add to its branch"]
    if pr and pr.state == "OPEN":
        if pr.queued:
            return [f"PR #{pr.number} is queued to merge, and a push would remove it from the queue"]
        if pr.queue == QUEUE_UNKNOWN:
            return [f"whether PR #{pr.number} is in a merge queue is unknown"]
    # A branch that was never pushed has no PR, whatever GitHub would say.
    if lookup.outcome == "unknown" and destination.branch != default and destination.may_exist:
        return ["the PR's state is unknown, so it may be queued or merged"]
    return []
