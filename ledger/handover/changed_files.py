"""The files that a session changed, each described in a phrase."""

import os
from collections.abc import Sequence
from pathlib import Path

from sess.agents.digest import Digest, Touch
from sess.base.text import code, one_line
from sess.ledger.model import OwnedFile
from sess.ledger.summary import FileNote
from sess.ledger.workspace import HANDOVER_FILE, Workspace
from sess.repo.checkout import worktree_root

_VERBS = {"new": "created", "modified": "edited"}


def _shown_path(workspace: Workspace, digest: Digest, path: str) -> str:
    """Return `path` relative to the worktree, or as it is if it lies outside."""
    home = digest.cwd
    if home and not os.path.isdir(home):  # The transcript comes from another machine, perhaps Windows.
        prefix, path = home.replace("\\", "/") + "/", path.replace("\\", "/")
        if path.startswith(prefix) or not os.path.isabs(path):
            return path.removeprefix(prefix)
    return workspace.relative(path) or path


def _describe(touches: Sequence[Touch]) -> str:
    if touches[-1].change == "deleted":
        phrase = "deleted"
    elif touches[0].change == "created":
        phrase = "created"
    else:
        phrase = "edited"
    is_edit = phrase == "edited"
    if all(touch.by == "shell" for touch in touches):
        phrase += " by a shell command"
    added, removed = sum(touch.added for touch in touches), sum(touch.removed for touch in touches)
    if is_edit and (added or removed):
        phrase += f" (+{added} -{removed})"
    return phrase


def _newest_first(digest: Digest) -> list[tuple[str, list[Touch]]]:
    return sorted(digest.files.items(), key=lambda pair: pair[1][-1].at, reverse=True)


def last_edit(workspace: Workspace, digest: Digest) -> str | None:
    """Return the file in this worktree that was changed last, and the function if it is known."""
    for path, touches in _newest_first(digest):
        file = FileNote(_shown_path(workspace, digest, path), "")
        if file.is_outside:
            continue
        if touches[-1].near:
            return f"{code(file.path)}, in {code(one_line(touches[-1].near, 60))}"
        return code(file.path)
    return None


def changed_files(workspace: Workspace, digest: Digest, files: Sequence[OwnedFile]) -> list[FileNote]:
    """Return the uncommitted files, then the others in this worktree, then those outside it."""
    notes = {}
    for file in files:
        if file.owner in ("mine", "shared"):
            change = _VERBS.get(file.dirty.change, file.dirty.change)
            notes[file.path] = FileNote(file.path, change, uncommitted=True)
    plan_files = {plan.path for turn in digest.turns for plan in turn.plans}
    for absolute, touches in _newest_first(digest):
        path = _shown_path(workspace, digest, absolute)
        was_scratch = touches[0].change == "created" and touches[-1].change == "deleted"
        is_work = not (was_scratch or absolute in plan_files or "/.git/" in absolute)
        if path != HANDOVER_FILE and (is_work or path in notes):
            notes[path] = FileNote(path, _describe(touches), uncommitted=path in notes)
    return sorted(notes.values(), key=lambda note: note.is_outside)


def outside_folders(files: Sequence[FileNote], home: str) -> list[str]:
    """Return where the files outside the worktree are: their own worktrees, or else folders near `home`."""
    worktrees, folders = [], []
    for file in files:
        if not file.is_outside:
            continue
        folder = Path(file.path).parent
        root = worktree_root(folder)
        if root:
            worktrees.append(str(root))
            continue
        # The top of the branch that leaves the path to `home`.
        while folder != folder.parent and not Path(home.replace("\\", "/")).is_relative_to(folder.parent):
            folder = folder.parent
        folders.append(str(folder))
    return list(dict.fromkeys(worktrees + folders))
