"""Running and undoing one commit."""

from collections.abc import Callable, Container, Iterator, Sequence
from typing import NamedTuple

from sess.base.errors import SessError
from sess.base.notices import warn
from sess.base.text import count, listing
from sess.closeout.journal import Journal, Step
from sess.closeout.leaks import find_leaks
from sess.closeout.plan import changed_since, content_id
from sess.closeout.rewrites import claiming_rewrites
from sess.ledger.model import Subject
from sess.ledger.ownership.authors import record_commit
from sess.ledger.workspace import Workspace
from sess.repo import commit as commits
from sess.repo.branches import commit_of, is_ancestor
from sess.repo.checkout import Checkout, Dirty
from sess.repo.index import index_entries, reset_paths, restore_index, wait_for_index
from sess.repo.recency import authored


class Conditions(NamedTuple):
    """How this run of a close may behave. They are not saved: `--continue` brings its own."""

    echo: commits.Echo | None = None  # Set when a person is at the terminal.
    allow_secrets: bool = False
    continues: bool = False  # Then files go as they are: the person may have fixed what a hook refused.


def make_commit(
    workspace: Workspace, journal: Journal, step: Step, conditions: Conditions, save: Callable[[], None]
) -> str | None:
    """Says what was committed; None where no change was left."""
    git, facts, closer = workspace.git, step.facts, journal.closer
    wait_for_index(workspace.git_dir)
    if not _landed(workspace, step):
        if not conditions.continues:
            _check_as_picked(workspace, journal, step)
        content = _prepare(workspace, step, conditions)
        if content is None:
            return None
        check = _unchanged_check(workspace, content.paths)
        save()
        try:
            with claiming_rewrites(workspace, journal, content.paths):
                made = commits.commit_only(git, content, facts["message"], conditions.echo, check)
        except SessError:
            del facts["attempt"]
            raise
        if not made:
            del facts["attempt"]
            return None
        facts["commit"] = _find(workspace, step) or commit_of(git, "HEAD")
        save()
    author = Subject(closer.agent, closer.id, closer.id, closer.name)
    record_commit(workspace.store, author, authored(git, [facts["commit"]])[0])
    return _tidy(workspace, step)


def _changed_meanwhile(what: str) -> SessError:
    return SessError(f"{what} changed while the close ran.", "Look at what changed first.")


def _check_as_picked(workspace: Workspace, journal: Journal, step: Step) -> None:
    """The steps before it, such as another commit's hooks, may have taken long."""
    written = {edit.path for move in journal.picked for edit in move.edits}
    paths = set(step.facts["paths"]) - written - set(step.facts["riders"])
    if changed := changed_since(journal.plan, paths):
        raise _changed_meanwhile(listing(changed))


def _unchanged_check(workspace: Workspace, paths: Sequence[str]) -> Callable[[], None]:
    """By the time that a lost race is tried again, someone may have saved a file or switched branch."""

    def branch() -> str | None:
        return workspace.git.maybe("symbolic-ref", "-q", "HEAD")

    picked_on, contents = branch(), {path: content_id(workspace.root / path) for path in paths}

    def check() -> None:
        changed = [path for path in paths if content_id(workspace.root / path) != contents[path]]
        if changed:
            raise _changed_meanwhile(listing(changed))
        if branch() != picked_on:
            raise _changed_meanwhile("The branch")

    return check


def _prepare(workspace: Workspace, step: Step, conditions: Conditions) -> commits.Content | None:
    """What there is to commit by now. The step's facts get all that undoing the attempt needs."""
    facts, checkout = step.facts, workspace.checkout()
    files = _committable(workspace, checkout.dirty, facts["paths"], facts.get("removals", ()))
    if all(file.path in facts["riders"] for file in files):
        return None
    if not conditions.allow_secrets:
        _stop_on_secrets(workspace, files)
    paths = sorted({path for file in files for path in (file.path, file.path_in_head)})
    new = [file.path for file in files if file.untracked]
    facts["attempt"] = {
        "parent": checkout.head,
        "paths": paths,
        "new": new,
        "index": index_entries(workspace.git, paths, files),
        "staged_by_others": sorted(_staged(checkout) - set(paths)),
    }
    present = {file.path for file in files if file.change != "deleted"}
    return commits.Content(paths, new, [path for path in paths if path not in present])


def take_back_commit(workspace: Workspace, journal: Journal, step: Step) -> str | None:
    """None once the commit is gone, with its changes back in the worktree; else why it stays."""
    git = workspace.git
    wait_for_index(workspace.git_dir)
    if not _landed(workspace, step):
        return None
    commit, attempt, checkout = step.facts["commit"], step.facts["attempt"], workspace.checkout()
    holders = set(commits.refs_holding(git, commit)) - {f"refs/heads/{journal.plan.branch}"}
    if journal.has_pushed or any(ref.startswith("refs/remotes/") for ref in holders):
        return "it has been pushed"
    if holders:
        return f"{min(holders).split('/', 2)[2]} holds it"
    if checkout.operation or checkout.branch != journal.plan.branch:
        return "its branch is no longer checked out as it was"
    if checkout.head == commit:
        commits.uncommit(git, commit)
    elif checkout.head != commit_of(git, f"{commit}^"):
        return (
            "it has been built upon" if is_ancestor(git, commit, "HEAD") else "its branch has been rewritten"
        )
    # An empty entry stages a removal again, such as the old name of a `git mv`.
    absent = dict.fromkeys(attempt["paths"], f"0 {'0' * len(commit)}")
    restore_index(git, commit, commits.paths_of(git, commit), absent | attempt["index"])
    return None


def _find(workspace: Workspace, step: Step) -> str | None:
    attempt, subject = step.facts["attempt"], step.facts["message"].split("\n")[0].strip()
    return commits.find_commit(workspace.git, attempt["parent"], attempt["paths"], subject)


def _landed(workspace: Workspace, step: Step) -> bool:
    """Whether the commit exists. A run that was killed may have made it, or only begun to."""
    facts = step.facts
    if "attempt" in facts and "commit" not in facts:
        if found := _find(workspace, step):
            facts["commit"] = found
        else:
            marked = {each.path for each in workspace.checkout().dirty if each.unstaged in "AR"}
            reset_paths(workspace.git, sorted(marked & set(facts.pop("attempt")["new"])))
    return "commit" in facts


def _committable(
    workspace: Workspace, dirty: Sequence[Dirty], wanted: Sequence[str], removals: Sequence[str]
) -> list[Dirty]:
    """Read after the writes: by now a path may be ignored, back to how it was, or gone altogether."""
    paths, gone = set(wanted), set(removals)
    # A staged removal with a file in its place is listed twice. The plan says which of the two is meant.
    twice = {each.path for each in dirty if each.untracked} & {
        each.path_in_head for each in dirty if not each.untracked
    }
    files = [
        each
        for each in _with_old_names(dirty, paths)
        if each.path in paths and (each.path not in twice or each.untracked != (each.path in gone))
    ]
    refused = {each.path: why for each in files if (why := commits.why_uncommittable(workspace.git, each))}
    for path, why in refused.items():
        warn(f"{path} is left out of the commit: {why}.")
    return [each for each in files if each.path not in refused]


def _with_old_names(dirty: Sequence[Dirty], paths: Container[str]) -> Iterator[Dirty]:
    """A rename of which only one end is wanted, as its two ends."""
    for each in dirty:
        if (each.path in paths) == (each.path_in_head in paths):
            yield each
        else:
            yield from each.ends()


def _staged(checkout: Checkout) -> set[str]:
    staged = (each for each in checkout.dirty if each.staged not in ".?")
    return {path for each in staged for path in (each.path, each.path_in_head)}


def _stop_on_secrets(workspace: Workspace, files: Sequence[Dirty]) -> None:
    if leaks := [str(leak) for leak in find_leaks(workspace.git, files) if leak.stops]:
        raise SessError(
            f"The commit would add a secret: {listing(leaks, 5)}.",
            "Remove it, or pass --allow-secrets if it is a dummy.",
        )


def _tidy(workspace: Workspace, step: Step) -> str:
    """A hook that rewrites or adds files does so in a temporary index, and leaves the real one behind."""
    git, facts = workspace.git, step.facts
    committed = set(commits.paths_of(git, facts["commit"]))
    facts["committed"], facts["extras"] = (
        sorted(committed),
        sorted(committed - set(facts["attempt"]["paths"])),
    )
    ours = committed - set(facts["attempt"]["staged_by_others"])
    reset_paths(git, sorted(ours & _staged(workspace.checkout())))
    subject = facts["message"].split("\n")[0]
    return f"Committed {count(len(committed), 'file')} as {facts['commit'][:7]}: {subject}"
