"""Checking edits against the files, for a client that does not record whether an edit worked."""

import os

from sess.agents.changes import Replacement, Touch
from sess.agents.diffs import edit_of
from sess.agents.digest import Digest
from sess.agents.lines import LINE_LIMIT


def _squashed(text: str) -> str:
    return "".join(text.split())


def _shows(content: str, replacement: Replacement) -> bool:
    """Return whether squashed content has every line that an edit adds, or else lacks what it removes."""
    added = set(replacement.new.splitlines()) - set(replacement.old.splitlines())
    if not _squashed("".join(added)) and _squashed(replacement.old) != _squashed(replacement.new):
        return _squashed(replacement.old) not in content
    return all(_squashed(line) in content for line in added)


def _is_borne_out(path: str, touches: list[Touch]) -> bool:
    """Return whether a file shows any of these changes. A later one may have undone the others."""
    if not os.path.isfile(path):
        return touches[-1].change == "deleted"
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            content = _squashed(file.read(LINE_LIMIT))
    except OSError:
        return False
    for touch in reversed(touches):
        edit = edit_of(touch, path)
        replacements = edit.replacements if edit.after is None else [Replacement("", edit.after)]
        if any(_shows(content, replacement) for replacement in replacements):
            return True
    return False


def drop_unconfirmed_files(digest: Digest) -> None:
    """Take out of a digest the files that the session only tried to change, as far as they show now."""
    dropped = set()
    for path, touches in digest.files.items():
        if all(touch.is_unconfirmed for touch in touches) and not _is_borne_out(path, touches):
            dropped.add(path)
    if dropped:
        digest.files = {path: touches for path, touches in digest.files.items() if path not in dropped}
        for turn in digest.turns:
            turn.files = tuple(path for path in turn.files if path not in dropped)
