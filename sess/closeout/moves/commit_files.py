"""Which dirty files a close may commit."""

from collections.abc import Sequence

from sess.base.notices import warn
from sess.closeout.paths import covers
from sess.closeout.plan import Wishes
from sess.ledger.model import OwnedFile
from sess.ledger.situation import Situation
from sess.ledger.workspace import CARRY_FOLDER, HANDOVER_FILE, Workspace
from sess.repo.commit import why_uncommittable


def offered_files(situation: Situation, wishes: Wishes) -> list[OwnedFile]:
    """Return the files that some move may commit. `--include` and `--exclude` overrule their owners."""
    files = {file.path: file for file in situation.files}
    for dirty in situation.checkout.dirty:
        files.setdefault(dirty.path, OwnedFile(dirty, "other"))
    offered = []
    for path, file in files.items():
        included, excluded = _specificity(wishes.include, path), _specificity(wishes.exclude, path)
        if included > excluded:
            file = file._replace(owner="mine")
        elif excluded >= 0 or file.owner == "other":
            continue
        if is_private(situation.workspace, path) and file.dirty.change != "deleted":
            continue
        if path == HANDOVER_FILE and file.dirty.untracked and path not in wishes.include:
            continue
        if file.dirty.submodule and file.dirty.untracked and file.owner != "mine":
            continue  # Such as the worktrees that clients keep inside the checkout.
        if reason := why_uncommittable(situation.workspace.git, file.dirty):
            warn(f"{path} is left out of the commit: {reason}.")
        else:
            offered.append(file)
    return offered


def is_private(workspace: Workspace, path: str) -> bool:
    """Return whether the setting `ledger.carries` keeps the file's text out of every commit."""
    return workspace.settings.carries == "private" and covers([CARRY_FOLDER, HANDOVER_FILE], path)


def _specificity(names: Sequence[str], path: str) -> int:
    """Return the length of the longest name that covers the path, or -1 where none does.

    That way `--exclude src --include src/a.py` means what it says.
    """
    return max((len(name) for name in names if covers([name], path)), default=-1)
