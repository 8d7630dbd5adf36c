"""Why a push should not go out unread. A push cannot be undone, so any one of these unticks it."""

from collections.abc import Iterator, Sequence

from sess.base.text import count, listing, one_line
from sess.closeout.facts import PlannedClose
from sess.closeout.leaks import find_leaks_in_commits
from sess.closeout.moves.compose import PARKED_TRAILER, committed_paths, expected_commits
from sess.closeout.plan import Plan
from sess.closeout.settled import load_held_back
from sess.ledger.ownership.authors import commit_authors
from sess.ledger.situation import Situation
from sess.ledger.workspace import CARRY_FOLDER, Workspace
from sess.repo.branches import is_long_lived
from sess.repo.github.model import QUEUE_UNKNOWN, Lookup
from sess.repo.history import Commit
from sess.repo.objects import read_entries
from sess.repo.push import Destination, commits_behind, is_on_a_remote, new_to_remote
from sess.wording.instructions import is_plain_push_request, last_push_sentence
from sess.wording.pushes import forbids_push, marks_unfinished

_SUBMODULE_MODE = "160000"
_MOST_COMMITS_READ = 1000


def about_push(
    closes: Sequence[PlannedClose],
    destination: Destination,
    commits: Sequence[Commit],
    default: str | None,
) -> list[str]:
    """Return the cautions against pushing `commits`, and those that `closes` will make, to `destination`."""
    if len(commits) > _MOST_COMMITS_READ:
        return [f"more than {_MOST_COMMITS_READ:,} commits may go out, which is too many to check"]
    cautions: list[str] = []
    for situation, _ in closes:
        cautions += _about_what_was_said(situation, destination)
    situation = closes[-1].situation
    closing = {close.situation.subject.id for close in closes}
    others = tuple(session for session in situation.live if session.id not in closing)
    cautions += _about_destination(situation.workspace, destination, default)
    cautions += about_held_back(situation.workspace, commits)
    cautions += about_commits(situation._replace(live=others), destination, commits, default)
    if not commits and not any(committed_paths(plan, plan.ticked) for _, plan in closes):
        cautions.append("there is no commit to publish, unless you pick one")
    for situation, plan in closes:
        cautions += _about_this_close(situation, plan, destination, commits, default)
    return list(dict.fromkeys(cautions))


def _about_what_was_said(situation: Situation, destination: Destination) -> Iterator[str]:
    instructions = situation.ledger.instructions
    # Inherited instructions are older than anything in the transcript.
    sentences = [last_push_sentence(instruction) for instruction in instructions]
    sentences += [turn.reading.push_sentence for turn in situation.digest.turns]
    sentences = [sentence for sentence in sentences if sentence]
    if sentences and not is_plain_push_request(sentences[-1]):
        yield _you_said(sentences[-1])
    # A request to push does not lift a standing instruction about another branch.
    names = (destination.branch, destination.remote, destination.name)
    for instruction in instructions:
        if forbids_push(instruction, names):
            yield _you_said(instruction)


def _you_said(sentence: str) -> str:
    return f'you said "{one_line(sentence, 200)}"'


def _about_destination(workspace: Workspace, destination: Destination, default: str | None) -> Iterator[str]:
    branch, follows = destination.branch, destination.follows
    if destination.guessed:
        yield f"nothing says that {destination.remote} is the remote for {branch}"
    if destination.gone:
        yield f"{destination.name} is gone, and a push would re-create it"
    if behind := commits_behind(workspace.git, destination):
        yield f"diverged: {destination.name} has {count(behind, 'commit')} that {branch} lacks"
    if follows and not destination.tip:
        # Only a feature branch that was cut from a long-lived one is sure to be meant for its own name.
        patterns = workspace.settings.long_lived
        if is_long_lived(branch, default, patterns) or not is_long_lived(follows, default, patterns):
            yield f"{branch} pulls from {destination.remote}/{follows}, which this would not update"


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


def about_held_back(workspace: Workspace, commits: Sequence[Commit]) -> list[str]:
    reasons = load_held_back(workspace)
    return [reasons[commit.id] for commit in commits if commit.id in reasons]


def about_commits(
    situation: Situation, destination: Destination, commits: Sequence[Commit], default: str | None
) -> Iterator[str]:
    """Yield the cautions against publishing these existing commits, whoever made them."""
    workspace, ids = situation.workspace, [commit.id for commit in commits]
    if not ids:
        return
    if authors := commit_authors(workspace, situation.subject, situation.live, ids):
        names = sorted({one_line(session.name, 40) for session in authors.values()})
        short_ids = [commit[:7] for commit in authors]
        yield f"it would publish {listing(short_ids)}, by live session {listing(names)}"
    if _is_default(destination, default):
        yield from _about_unfinished(commits)
    else:
        # What a merge or a rebase has brought in from the remote is public already.
        ids = new_to_remote(workspace.git, destination.remote, ids)
        # A feature branch is the place for unfinished work, unless the commit itself says otherwise.
        yield from _about_unfinished([commit for commit in commits if forbids_push(commit.subject, ())])
    if ids:
        yield from _about_contents(workspace, destination, ids, default)


def _about_unfinished(commits: Sequence[Commit]) -> Iterator[str]:
    parked, marked = [], []
    for commit in commits:
        if PARKED_TRAILER in commit.message.split("\n"):
            parked.append(_named(commit))
        elif marks_unfinished(commit.message):
            marked.append(_named(commit))
    if parked:
        yield f"it would publish parked work: {listing(parked)}"
    if marked:
        yield f"it would publish work that is marked as unfinished: {listing(marked)}"


def _about_contents(
    workspace: Workspace, destination: Destination, commits: Sequence[str], default: str | None
) -> Iterator[str]:
    if leaks := [str(leak) for leak in find_leaks_in_commits(workspace.git, commits) if leak.stops]:
        yield f"it would publish a secret in {listing(leaks)}"
    written = set()
    submodules: dict[str, str] = {}  # The newest commit of each.
    for entries in read_entries(workspace.git, commits):
        for path, entry in entries.items():
            if entry.after:
                written.add(path)
                mode, object_id = entry.after.split()
                if mode == _SUBMODULE_MODE:
                    submodules.setdefault(path, object_id)
    yield from _about_carries(workspace, destination, written, default)
    for path, commit in submodules.items():
        yield from _about_submodule(workspace, path, commit)


def _about_this_close(
    situation: Situation,
    plan: Plan,
    destination: Destination,
    commits: Sequence[Commit],
    default: str | None,
) -> Iterator[str]:
    workspace = situation.workspace
    ticked_paths = committed_paths(plan, plan.ticked)
    if missing := [path for path in plan.own_work if path not in ticked_paths]:
        yield f"it would go out without {listing(missing)}, which the session changed"

    paths = {path for commit in expected_commits(plan) for path in commit.paths}
    edits = [edit for move in plan.ticked for edit in move.edits]
    deleted = {edit.path for edit in edits if edit.delete}
    deleted |= {file.path for file in situation.checkout.dirty if file.change == "deleted"}
    written = (paths - deleted) | (paths & {edit.path for edit in edits if not edit.delete})
    yield from _about_carries(workspace, destination, written, default)
    for file in situation.checkout.dirty:
        if file.submodule and file.path in written:
            yield from _about_submodule(workspace, file.path, "HEAD")
    if plan.shape == "park":
        yield from _about_park(situation, destination, commits, paths, default)


def _about_park(
    situation: Situation,
    destination: Destination,
    commits: Sequence[Commit],
    paths: set[str],
    default: str | None,
) -> Iterator[str]:
    """Yield a caution where people would take the parked work for finished. `paths` are to be committed."""
    workspace, pr = situation.workspace, situation.pr.pr
    changes = read_entries(workspace.git, [commit.id for commit in commits])
    holds_code = not all(workspace.is_ledger(path) for path in paths.union(*changes))
    if _is_default(destination, default):
        if holds_code or paths:
            yield f"this park would publish unfinished work to the default branch, {destination.branch}"
    elif holds_code and pr and pr.state == "OPEN" and not pr.draft:
        yield f"this park would publish unfinished code to PR #{pr.number}, which is not a draft"


def _about_carries(
    workspace: Workspace, destination: Destination, written: set[str], default: str | None
) -> Iterator[str]:
    if not any(path.startswith(f"{CARRY_FOLDER}/") for path in written):
        return
    caution = "it would publish a carry, which quotes what you typed"
    if _is_default(destination, default):
        yield caution
    elif workspace.settings.carries != "push":
        yield f'{caution} (`ledger.carries = "push"` allows that)'


def _about_submodule(workspace: Workspace, path: str, commit: str) -> Iterator[str]:
    if is_on_a_remote(workspace.root / path, commit) is False:
        yield f"nobody could fetch the commit of the submodule {path}, so push that first"


def _is_default(destination: Destination, default: str | None) -> bool:
    """Where no default branch is known, any branch may be it."""
    return default is None or destination.branch == default


def _named(commit: Commit) -> str:
    return f'{commit.id[:7]} "{one_line(commit.subject, 60)}"'
