"""Which of the changes that the hooks saw across a command are the command's own."""

import posixpath

from sess.agents.hooks.observations import ObservedCommand
from sess.agents.shell.intent import QUICK_SECONDS, Intent, made_change
from sess.ledger.ownership.contents import ABSENT, Contents, is_text
from sess.ledger.ownership.evidence import Author, clock_slack
from sess.ledger.ownership.replay import Change, Overwrite, Rewrite, Swap, bare_lines
from sess.repo.hunks import Lines


def _seconds_in_doubt(command: ObservedCommand, path: str) -> float | None:
    """Return for how long someone else could have made the change, or None if it is older than the command.

    The first observation precedes any permission prompt, during which the person may save a file. A command
    may also only bring a file to light, as `git reset` or a switch to another `.gitignore` does.
    """
    state = command.after.dirty[path]
    if state.blob is None:  # Nothing tells when a file was removed.
        return command.ended - command.before.at
    # `started` is counted back from a hook that took a moment to start.
    earliest = max(command.before.at, command.started - QUICK_SECONDS)
    if state.changed_at + clock_slack(state.changed_at) < earliest:
        return None
    return command.ended - command.started


def _came_with_its_folder(command: ObservedCommand, contents: Contents, path: str, result: Lines) -> bool:
    """Return whether the command removed a clean file of this name and content. Such a move sets no time."""
    name = f"/{posixpath.basename(path)}"
    for old, state in command.after.dirty.items():
        is_removed_namesake = state.blob is None and old.endswith(name) and old not in command.before.dirty
        if is_removed_namesake and contents.committed(old, command.before.head) == result:
            return True
    return False


def _repeats_dirty_lines(contents: Contents, source: str, path: str) -> bool:
    uncommitted = bare_lines(contents.now(source)) - bare_lines(contents.in_head(source))
    return bool(uncommitted & (bare_lines(contents.now(path)) - bare_lines(contents.in_head(path))))


def _may_be_a_copy(
    author: Author, intent: Intent, command: ObservedCommand, contents: Contents, path: str, *, is_new: bool
) -> bool:
    """Return whether a command may have put the uncommitted lines of another file into this one."""
    printed = tuple(f"{place}/" for place in intent.copied)
    for source, state in command.before.dirty.items():
        if source == path or state.blob is None:
            continue
        was_read = f"{contents.root}/{source}/".startswith(printed)
        if author.may_hold_others_work(source, command.started):
            left = command.after.dirty.get(source)
            if is_new and (left is None or left.blob != state.blob):
                return True  # It may have been moved or split, and nothing shows what it held.
            was_read |= intent.is_aimed_at(f"{contents.root}/{source}")
        if was_read and _repeats_dirty_lines(contents, source, path):
            return True
    return False


def observed_change(
    author: Author, intent: Intent, command: ObservedCommand, contents: Contents, path: str
) -> Change | None:
    """Return the change that a file went through across a command, or None if it may be someone else's."""
    result = contents.observed(path, command.after.dirty[path].blob)
    was_dirty = path in command.before.dirty
    if was_dirty:
        found = contents.observed(path, command.before.dirty[path].blob)
    else:
        found = contents.committed(path, command.before.head)
    is_new = found == ABSENT and not was_dirty
    seconds = _seconds_in_doubt(command, path)
    # Nothing tells when the person answered a prompt, so they may have made any file that is not fresh.
    is_stale = command.was_held_up and command.after.dirty[path].changed_at < command.ended - QUICK_SECONDS
    is_created = is_new and not is_stale
    if seconds is None and is_new and _came_with_its_folder(command, contents, path, result):
        seconds, is_created = command.ended - command.before.at, False  # As for the removal.
    if seconds is None or not made_change(intent, path, is_created, seconds):
        return None
    if _may_be_a_copy(author, intent, command, contents, path, is_new=is_new):
        return None
    if was_dirty:
        return Swap(found, result)
    if found == result:
        return None
    if is_text(found) and is_text(result):
        return Rewrite(found, result)
    return Overwrite(result) if contents.may_overwrite(path, command.ended) else None
