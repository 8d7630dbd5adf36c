"""Which dirty files a close may commit."""

import os
import re
from collections.abc import Sequence

from sess.base.files import size_label
from sess.base.notices import warn
from sess.closeout.paths import covers
from sess.closeout.plan import Wishes
from sess.ledger.model import OwnedFile
from sess.ledger.situation import Situation
from sess.ledger.workspace import CARRY_FOLDER, HANDOVER_FILE, Workspace
from sess.repo.checkout import why_uncommittable
from sess.repo.objects import filtered_among

_LARGEST_FILE = 10 * 1024 * 1024
# Matched against the whole path of a new file.
_UNFIT_NAMES = {
    "a backup": re.compile(r".*(?:\.(?:bak|backup|orig|rej|old|tmp|sw[op])|~)", re.IGNORECASE),
    "a log": re.compile(r".*\.log(?:\.\d+)?(?:\.gz)?|(?:.*/)?nohup\.out", re.IGNORECASE),
    "a dump": re.compile(
        r".*\.(?:dump|dmp|hprof|heapsnapshot|har|db|sqlite3?)|(?:.*/)?core\.\d+"
        r"|(?:.*[/._-])?(?:\w*dump|backup)s?(?:[._-][^/]*)?\.(?:sql|csv|json|gz|tgz|tar|zip)",
        re.IGNORECASE,
    ),
    "a tool's output": re.compile(
        r"(?:.*/)?(?:(?:node_modules|__pycache__|\.venv)/.*|\.DS_Store|\.coverage)"
    ),
}
_KEPT_ON_PURPOSE = re.compile(r"(?:^|/)(?:testdata|_*fixtures_*|migrations|migrate)/")


def offered_files(situation: Situation, wishes: Wishes) -> list[OwnedFile]:
    """Return the files that some move may commit. `--include` and `--exclude` overrule their owners."""
    files = {file.path: file for file in situation.files}
    for dirty in situation.checkout.dirty:
        files.setdefault(dirty.path, OwnedFile(dirty, "other"))
    offered = []
    for path, file in files.items():
        included, excluded = _specificity(wishes.include, path), _specificity(wishes.exclude, path)
        if included > excluded:
            file = file._replace(owner="mine", hunks=())
        elif excluded >= 0 or file.owner == "other":
            continue
        if is_private(situation.workspace, path) and file.dirty.change != "deleted":
            continue
        if path == HANDOVER_FILE and file.dirty.untracked and path not in wishes.include:
            continue
        if file.dirty.submodule and file.dirty.untracked and file.owner != "mine":
            continue  # Such as the worktrees that clients keep inside the checkout.
        reason = why_uncommittable(situation.workspace.git, file.dirty)
        if reason:
            warn(f"{path} is left out of the commit: {reason}.")
        else:
            offered.append(file)
    return offered


def _why_unfit(workspace: Workspace, file: OwnedFile) -> str | None:
    if file.dirty.change == "new" and not _KEPT_ON_PURPOSE.search(file.path):
        for kind, name in _UNFIT_NAMES.items():
            if name.fullmatch(file.path):
                return f"it looks like {kind}"
    place = workspace.root / file.path
    if file.dirty.change not in ("new", "modified") or not os.path.lexists(place):
        return None
    # A filter such as LFS keeps a large file out of the repository.
    if place.lstat().st_size > _LARGEST_FILE and not filtered_among(workspace.git, [file.path]):
        return f"it is larger than {size_label(_LARGEST_FILE)}"
    return None


def unfit_files(workspace: Workspace, offered: Sequence[OwnedFile], wishes: Wishes) -> list[OwnedFile]:
    """Return the dumps, backups, logs and very large files, with the reason. Naming one overrules this."""
    unfit = []
    for file in offered:
        reason = None if file.path in wishes.include else _why_unfit(workspace, file)
        if reason:
            unfit.append(file._replace(reason=reason))
    return unfit


def is_private(workspace: Workspace, path: str) -> bool:
    """Return whether the setting `ledger.carries` keeps the file's text out of every commit."""
    return workspace.settings.carries == "private" and covers([CARRY_FOLDER, HANDOVER_FILE], path)


def _specificity(names: Sequence[str], path: str) -> int:
    """Return the length of the longest name that covers the path, or -1 where none does.

    That way `--exclude src --include src/a.py` means what it says.
    """
    return max((len(name) for name in names if covers([name], path)), default=-1)
