"""The files that a session changed, each in a phrase."""

import os
from collections.abc import Sequence

from sess.agents.digest import Digest, Touch
from sess.base.text import code, one_line
from sess.ledger.model import OwnedFile
from sess.ledger.state.summary import FileNote
from sess.ledger.workspace import HANDOVER_FILE, Workspace

_VERBS = {"new": "created", "modified": "edited"}


def _project_path(workspace: Workspace, digest: Digest, path: str) -> str | None:
    """None for a plan or scratch file outside the project. A transcript from elsewhere has its own root."""
    home = digest.cwd
    if home and path.startswith(f"{home}/") and not os.path.isdir(home):
        return path[len(home) + 1 :]
    relative = workspace.relative(path)
    return None if relative is None or relative.startswith(".git/") else relative


def _describe(touches: Sequence[Touch]) -> str:
    first, last = touches[0], touches[-1]
    verb = "deleted" if last.change == "deleted" else "created" if first.change == "created" else "edited"
    added, removed = sum(each.added for each in touches), sum(each.removed for each in touches)
    near = next((each.near for each in reversed(touches) if each.near), "")
    size = f" (+{added} -{removed})" if verb == "edited" and (added or removed) else ""
    by = " by a shell command" if all(each.by == "shell" for each in touches) else ""
    return verb + by + size + (f", in {code(one_line(near, 60))}" if near and verb == "edited" else "")


def last_edit(workspace: Workspace, digest: Digest) -> str | None:
    for path, touches in sorted(digest.files.items(), key=lambda pair: -pair[1][-1].at):
        if relative := _project_path(workspace, digest, path):
            near = touches[-1].near
            return code(relative) + (f", in {code(one_line(near, 60))}" if near else "")
    return None


def changed_files(workspace: Workspace, digest: Digest, files: Sequence[OwnedFile]) -> list[FileNote]:
    """Uncommitted ones first."""
    own = {each.path: each for each in files if each.owner in ("mine", "shared")}
    notes = {
        path: FileNote(path, _VERBS.get(each.dirty.change, each.dirty.change), uncommitted=True)
        for path, each in own.items()
    }
    for path, touches in digest.files.items():
        relative = _project_path(workspace, digest, path)
        was_scratch = touches[0].change == "created" and touches[-1].change == "deleted"
        if relative and relative != HANDOVER_FILE and (relative in own or not was_scratch):
            notes[relative] = FileNote(relative, _describe(touches), uncommitted=relative in own)
    return list(notes.values())
