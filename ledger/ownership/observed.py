"""Which of the changes that the hooks saw across a command are the command's own."""

from sess.agents.hooks.observations import ObservedCommand
from sess.agents.shell.intent import QUICK_SECONDS, Intent, made_change
from sess.ledger.ownership.contents import ABSENT, Contents, is_text
from sess.ledger.ownership.evidence import clock_slack
from sess.ledger.ownership.replay import Change, Overwrite, Rewrite, Swap, bare_lines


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


def _copies_dirty_lines(intent: Intent, command: ObservedCommand, contents: Contents, path: str) -> bool:
    """Return whether a command printed uncommitted lines of another file into this one."""
    printed = tuple(f"{place}/" for place in intent.copied)
    for source in command.before.dirty.keys() - {path}:
        if f"{contents.root}/{source}/".startswith(printed):
            uncommitted = bare_lines(contents.now(source)) - bare_lines(contents.in_head(source))
            if uncommitted & (bare_lines(contents.now(path)) - bare_lines(contents.in_head(path))):
                return True
    return False


def observed_change(intent: Intent, command: ObservedCommand, contents: Contents, path: str) -> Change | None:
    """Return the change that a file went through across a command, or None if it may be someone else's."""
    result = contents.observed(path, command.after.dirty[path].blob)
    was_dirty = path in command.before.dirty
    if was_dirty:
        found = contents.observed(path, command.before.dirty[path].blob)
    else:
        found = contents.committed(path, command.before.head)
    is_new = found == ABSENT and not was_dirty
    seconds = _seconds_in_doubt(command, path)
    if seconds is None or not made_change(intent, path, is_new, seconds):
        return None
    if _copies_dirty_lines(intent, command, contents, path):
        return None
    if was_dirty:
        return Swap(found, result)
    if found == result:
        return None
    if is_text(found) and is_text(result):
        return Rewrite(found, result)
    return Overwrite(result) if contents.may_overwrite(path, command.ended) else None
