"""Running and undoing one commit."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from sess.base.errors import SessError
from sess.base.notices import warn
from sess.base.text import count, listing
from sess.closeout.journal import Closer, Journal, Step
from sess.closeout.leaks import find_leaks
from sess.ledger.authors import record_commit
from sess.ledger.model import Subject
from sess.ledger.workspace import Workspace
from sess.repo import commit as commits
from sess.repo.branches import commit_of
from sess.repo.checkout import Dirty
from sess.repo.recency import authored


class Conditions(NamedTuple):
    """How this run of a close may behave. They are not saved: `--continue` brings its own."""

    echo: commits.Echo | None = None  # Set when a person is at the terminal.
    allow_secrets: bool = False


def make_commit(
    workspace: Workspace, closer: Closer, step: Step, conditions: Conditions, save: Callable[[], None]
) -> str | None:
    """Says what was committed; None where no change was left."""
    git, facts = workspace.git, step.facts
    commits.wait_for_index(workspace.git_dir)
    if not _landed(workspace, step):
        checkout = workspace.checkout()
        files = _committable(workspace, checkout.dirty, facts["paths"])
        if all(file.path in facts["riders"] for file in files):
            return None
        if not conditions.allow_secrets:
            _stop_on_secrets(workspace, files)
        paths = [path for file in files for path in (file.path, file.renamed_from) if path]
        staged = [each.path for each in checkout.dirty if each.staged not in ".?"]
        facts["attempt"] = {
            "parent": checkout.head,
            "paths": paths,
            "new": [file.path for file in files if file.untracked],
            "index": commits.index_entries(git, paths, files),
            "staged_by_others": sorted(set(staged) - set(paths)),
        }
        save()
        try:
            commits.commit_only(git, paths, facts["attempt"]["new"], facts["message"], conditions.echo)
        except SessError:
            del facts["attempt"]
            raise
        facts["commit"] = _find(workspace, step) or commit_of(git, "HEAD")
        save()
    author = Subject(closer.agent, closer.id, closer.id, closer.name)
    record_commit(workspace.store, author, authored(git, [facts["commit"]])[0])
    return _tidy(workspace, step)


def take_back_commit(workspace: Workspace, journal: Journal, step: Step) -> str | None:
    """None once the commit is gone, with its changes back in the worktree; else why it stays."""
    git = workspace.git
    commits.wait_for_index(workspace.git_dir)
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
        return "it has been built upon"
    # An empty entry stages a removal again, such as the old name of a `git mv`.
    absent = dict.fromkeys(attempt["paths"], f"0 {'0' * len(commit)}")
    commits.restore_index(git, commit, absent | attempt["index"], attempt["paths"])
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
            marked = {each.path for each in workspace.checkout().dirty if each.unstaged == "A"}
            commits.reset_paths(workspace.git, sorted(marked & set(facts.pop("attempt")["new"])))
    return "commit" in facts


def _committable(workspace: Workspace, dirty: Sequence[Dirty], wanted: Sequence[str]) -> list[Dirty]:
    """Read after the writes: by now a path may be ignored, back to how it was, or gone altogether."""
    paths = set(wanted)
    files = [each for each in dirty if each.path in paths]
    refused = {each.path: why for each in files if (why := commits.why_uncommittable(workspace.git, each))}
    for path, why in refused.items():
        warn(f"{path} is left out of the commit: {why}.")
    return [
        each if each.renamed_from in paths else each._replace(renamed_from=None)
        for each in files
        if each.path not in refused
    ]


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
    behind = [
        each.path for each in workspace.checkout().dirty if each.path in ours and each.staged not in ".?"
    ]
    commits.reset_paths(git, behind)
    subject = facts["message"].split("\n")[0]
    return f"Committed {count(len(committed), 'file')} as {facts['commit'][:7]}: {subject}"
