"""The push row: the current branch, and the main line too once the close has merged into it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sess.base.errors import SessError
from sess.base.sentences import find
from sess.base.text import count, listing, one_line
from sess.closeout.integration_model import is_long_lived
from sess.closeout.moves import Move, Outcome, Shape
from sess.ledger.ownership.authors import commit_authors
from sess.ledger.situation import Situation
from sess.ledger.workspace import Workspace
from sess.repo.branches import HEADS, commit_of, is_ancestor
from sess.repo.github.model import QUEUE_UNKNOWN, Lookup
from sess.repo.push import (
    Commit,
    Destination,
    absent_from_remote,
    commits_behind,
    find_destination,
    outgoing_commits,
    outgoing_paths,
    push_branch,
)

NEVER_UNDONE = "a push is never taken back"
_LISTED_COMMITS = 20
_BANS_PUSH = (
    r"\b(?:never|not|don['’]?t|no|(?:ask|me)(?: first)? before)(?: ever| you|(?: \w+,?){1,2} or)? "
    r"push(?:ing)?\b(?! +(?:-|with\b|tags))"
    r"(?: (?:\w+ )?(?:to|on|onto) (?:the )?`?([\w./-]+))?"
)


class _Outgoing(NamedTuple):
    to: Destination
    commits: Sequence[Commit]
    coming: int  # Those that this close will add.
    reasons: Sequence[str]  # Why it should not go out unread.

    @property
    def amount(self) -> str:
        total = count(len(self.commits) + self.coming, "commit")
        if self.coming:
            total += f", {self.coming} from this close" if self.commits else " from this close"
        return f"count unknown, at most {total}" if self.to.untracked else total

    @property
    def effect(self) -> str:
        to = self.to
        return f"{'updates' if to.tip or to.untracked else 'creates'} {to.remote}/{to.branch}"


def push_moves(
    situation: Situation,
    shape: Shape,
    main: str | None,
    will_commit: int,
    *,
    commits_code: bool,
    merges: bool,
) -> list[Move]:
    """With a merge on offer, the main line gets a row of its own only where it cannot share the branch's."""
    branch = _branch_push(situation, shape, main, will_commit, commits_code=commits_code)
    merged = _main_push(situation, main, will_commit) if main and merges else None
    if branch and merged and not merged.reasons:
        return [_row("push", branch, main, merged)]
    rows = [_row("push", branch, main)] if branch else []
    if merged:
        rows.append(_row(f"push:{main}", merged, main)._replace(default=False, requires=("merge",)))
    return rows


def _branch_push(
    situation: Situation, shape: Shape, main: str | None, will_commit: int, *, commits_code: bool
) -> _Outgoing | None:
    git, branch, tip = situation.workspace.git, situation.checkout.branch, situation.checkout.head
    to = find_destination(git, branch, main) if branch else None
    if to is None:
        return None
    commits = outgoing_commits(git, to, tip) if tip else []
    if not (commits or will_commit or (tip and not (to.tip or to.untracked))):
        return None
    reasons = [*_remote_reasons(situation, to, tip, commits), *_pr_reasons(situation.pr, to, main)]
    reasons += _name_reasons(situation.workspace, to, main)
    audience = _audience(situation.pr, to, main) if shape == "park" else None
    if audience and (commits_code or (tip and _holds_code(situation.workspace, to, tip))):
        reasons.append(f"this park would publish unfinished code to {audience}")
    return _Outgoing(to, commits, will_commit, reasons)


def _main_push(situation: Situation, main: str, will_commit: int) -> _Outgoing | None:
    git, head = situation.workspace.git, situation.checkout.head
    to, tip = find_destination(git, main, main), commit_of(git, HEADS + main)
    if not (to and tip and head):
        return None
    commits = outgoing_commits(git, to, tip, head)
    merge_commits = 0 if is_ancestor(git, tip, head) else 1
    return _Outgoing(
        to, commits, will_commit + merge_commits, [*_remote_reasons(situation, to, tip, commits)]
    )


def _row(row_id: str, push: _Outgoing, main: str | None, merged: _Outgoing | None = None) -> Move:
    to = push.to
    branches, effect = to.branch, push.effect
    arguments = {"branch": to.branch, "remote": to.remote, "before": to.tip or "", "main": main or ""}
    lines = _listed(push.commits)
    if merged:
        branches += f", and {main} if merged,"
        effect += f", and after the merge {merged.effect} ({merged.amount})"
        arguments |= {"main_remote": merged.to.remote, "main_before": merged.to.tip or ""}
        listed = set(push.commits)
        if more := _listed([commit for commit in merged.commits if commit not in listed]):
            lines += [f"With {main}:", *more]
    return Move(
        row_id,
        "push",
        f"Push {branches} to {to.remote} ({push.amount})",
        default=not push.reasons,
        evidence="; ".join(push.reasons) or None,
        blast=f"{effect}; never forced, and not undone by `sess undo`",
        draft="\n".join(lines) or None,
        arguments=tuple(arguments.items()),
    )


def _listed(commits: Sequence[Commit]) -> list[str]:
    lines = [f"{commit.id[:7]} {one_line(commit.subject, 66)}" for commit in commits[:_LISTED_COMMITS]]
    return lines + [f"and {len(commits) - len(lines):,} more"] * (len(commits) > len(lines))


def push_news(situation: Situation, move: Move) -> str | None:
    """What the PR or the outgoing commits now say against this push, and its row did not."""
    arguments, git = dict(move.arguments), situation.workspace.git
    branch, main = arguments["branch"], arguments["main"]
    to, tip = find_destination(git, branch, main), commit_of(git, HEADS + branch)
    reasons = [*_pr_reasons(situation.pr, to, main)] if to and branch == situation.checkout.branch else []
    if to and tip and situation.live:
        reasons += _author_reasons(situation, outgoing_commits(git, to, tip))
    return next((reason for reason in reasons if reason not in (move.evidence or "")), None)


def _forbids_push(instruction: str, to: Destination) -> bool:
    """A ban on pushing to main leaves other branches free, and one on forcing leaves all of them."""
    ban = find(_BANS_PUSH, instruction)
    return ban is not None and (
        not ban[1] or ban[1].rstrip(".") in (to.branch, to.remote, f"{to.remote}/{to.branch}", "remote")
    )


def _remote_reasons(
    situation: Situation, to: Destination, tip: str | None, commits: Sequence[Commit]
) -> Iterator[str]:
    workspace, name = situation.workspace, f"{to.remote}/{to.branch}"
    if rule := next((each for each in situation.ledger.instructions if _forbids_push(each, to)), None):
        yield f'you said "{one_line(rule, 80)}"'
    if to.guessed:
        yield f"nothing says that {to.remote} is the remote for {to.branch}"
    if to.gone:
        yield f"{name} is gone, and a push would re-create it"
    if tip and (behind := commits_behind(workspace.git, to, tip)):
        yield f"diverged: {name} has {count(behind, 'commit')} that {to.branch} lacks"
    yield from _author_reasons(situation, commits)


def _author_reasons(situation: Situation, commits: Sequence[Commit]) -> Iterator[str]:
    ids = [commit.id for commit in commits]
    if ids and (authors := commit_authors(situation.workspace, situation.subject, situation.live, ids)):
        names = sorted({one_line(session.name, 40) for session in authors.values()})
        yield f"it would publish {listing([each[:7] for each in authors])}, by live session {listing(names)}"


def _name_reasons(workspace: Workspace, to: Destination, main: str | None) -> Iterator[str]:
    """Only a feature branch that was cut from a long-lived one is sure to be meant for its own name."""
    if to.follows and not to.tip:
        theirs, own = (is_long_lived(name, main, workspace.settings) for name in (to.follows, to.branch))
        if own or not theirs:
            yield f"{to.branch} pulls from {to.remote}/{to.follows}, which this would not update"


def _pr_reasons(lookup: Lookup, to: Destination, main: str | None) -> Iterator[str]:
    pr = lookup.pr or lookup.outgrown
    if pr and pr.state == "MERGED":
        yield f"PR #{pr.number} is merged, and a push would re-create or add to its branch"
    elif pr and pr.state == "OPEN" and pr.queued:
        yield f"PR #{pr.number} is queued to merge, and a push would remove it from the queue"
    elif pr and pr.state == "OPEN" and pr.queue == QUEUE_UNKNOWN:
        yield f"whether PR #{pr.number} is in a merge queue is unknown"
    # A branch that was never pushed has no PR, whatever GitHub would say.
    elif lookup.outcome == "unknown" and to.branch != main and (to.tip or to.untracked):
        yield "the PR's state is unknown, so it may be queued or merged"


def _audience(lookup: Lookup, to: Destination, main: str | None) -> str | None:
    """Where people would take pushed code for finished."""
    if to.branch == main or main is None:
        return "the main line"
    pr = lookup.pr
    return f"PR #{pr.number}, which is not a draft" if pr and pr.state == "OPEN" and not pr.draft else None


def _holds_code(workspace: Workspace, to: Destination, tip: str) -> bool:
    return not all(map(workspace.is_ledger, outgoing_paths(workspace.git, to, tip)))


class Target(NamedTuple):
    branch: str
    remote: str
    before: str  # Its tip on the remote when the plan was made.

    @property
    def tracking_ref(self) -> str:
        return f"refs/remotes/{self.remote}/{self.branch}"


def push_targets(move: Move, *, merges: bool) -> list[Target]:
    given = dict(move.arguments)
    targets = [Target(given["branch"], given["remote"], given["before"])]
    if merges and "main_remote" in given:
        targets.append(Target(given["main"], given["main_remote"], given["main_before"]))
    return targets


def run_push(workspace: Workspace, move: Move, *, interactive: bool, merges: bool) -> Outcome:
    targets = push_targets(move, merges=merges)
    outcomes = [_push(workspace, move, target, interactive=interactive) for target in targets]
    pushed = {branch: tip for outcome in outcomes for branch, tip in outcome.undo.items()}
    acted = any(outcome.acted for outcome in outcomes)
    return Outcome(" ".join(outcome.message for outcome in outcomes), pushed, acted)


def _push(workspace: Workspace, move: Move, target: Target, *, interactive: bool) -> Outcome:
    """It counts afresh, since the commit may have been declined."""
    git, branch, main = workspace.git, target.branch, dict(move.arguments)["main"]
    to, tip = find_destination(git, branch, main), commit_of(git, HEADS + branch)
    if to is None or to.remote != target.remote:
        raise SessError(f"{branch} no longer pushes to {target.remote}.", "Run `sess close` again.")
    commits = outgoing_commits(git, to, tip) if tip else []
    if not tip or (to.tip and not commits):
        # A run that was killed may have pushed it.
        went_out = (to.tip or "") != target.before
        return Outcome(f"Nothing to push: {to.remote} has all of {branch}.", acted=went_out)
    is_expected = bool(to.tip) and branch != main and not move.evidence
    # A push is given long to make progress, so an unattended one first finds out that the remote answers.
    is_absent = (is_expected or not interactive) and absent_from_remote(git, to, interactive=interactive)
    if is_expected and is_absent:
        raise SessError(
            f"{branch} was not pushed: it has been deleted on {to.remote}, and a push would re-create it.",
            "Run `git fetch --prune`, then close again.",
        )
    push_branch(git, to, interactive=interactive)
    amount = "" if to.untracked else f" ({count(len(commits), 'commit')})"
    return Outcome(f"Pushed {branch} to {to.remote}{amount}.", {branch: tip})


def undo_push(workspace: Workspace, move: Move, undo: dict[str, str]) -> tuple[bool, str]:
    """A push is never taken back. This only finds out whether there was one."""
    first = push_targets(move, merges=False)[0]
    if not undo and (commit_of(workspace.git, first.tracking_ref) or "") == first.before:
        return True, ""
    return False, NEVER_UNDONE
