"""Replaying one author's changes to a file on HEAD, to find which of its hunks are theirs."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from sess.agents.changes import Replacement
from sess.agents.diffs import replaced
from sess.agents.hooks.observations import blob_id
from sess.ledger.ownership.contents import ABSENT, as_bytes, is_text
from sess.ledger.ownership.patching import Splice, apply_splices, undo_splices
from sess.repo.hunks import Lines, apply_hunks, diff, keep_intact_changes, rebase_hunks, split_lines

_MOST_RESTARTS = 4


class Overwrite(NamedTuple):
    """The file was given this content, whatever it held. A removal gives it `ABSENT`."""

    after: Lines


class Swap(NamedTuple):
    """The file was given this content. That counts only if it held none but the author's changes."""

    before: Lines
    after: Lines
    before_blob: str | None = None  # Its identity, where the content itself was not kept.


class Restore(NamedTuple):
    """The file was given content that was seen before. That counts only if it was the author's then."""

    after: Lines


class Rewrite(NamedTuple):
    """An edit that was recorded with the whole file before and after it."""

    before: Lines
    after: Lines


class Patch(NamedTuple):
    splices: Sequence[Splice]


class Replace(NamedTuple):
    replacements: Sequence[Replacement]


class ToolRun(NamedTuple):
    """A formatter or a package manager ran. It accounts for one kind of difference."""

    take: Callable[[Lines, Lines], Lines]  # Returns the first version with the second's such differences.
    after: Lines | None = None  # Without hooks, only the next known version shows what it did.


Action = Overwrite | Swap | Restore | Rewrite | Patch | Replace | ToolRun


class Entry(NamedTuple):
    when: tuple[float, float]  # A time, and a place among the steps of the command that ended then.
    action: Action
    # Nothing shows that the author alone made it, so it gives way to another session's record.
    is_inferred: bool = False


class Doubt(NamedTuple):
    """A change that the author made or may have made, and whose content nothing shows."""

    at: float
    command: str
    is_named: bool  # The command names the file, rather than merely running while it changed.
    started: float = 0  # When a command that names the file began.


class History(NamedTuple):
    """What one author did to one file."""

    entries: list[Entry]
    doubts: list[Doubt]
    moved_from: list[str]  # The file's earlier paths.


class Replay(NamedTuple):
    versions: list[Lines]  # The first is where it started, and the last is the result.
    failures: list[int]  # The indexes of the actions that did not apply in full.


def _holds(lines: Lines, swap: Swap) -> bool:
    if lines == swap.before:
        return True
    data = as_bytes(lines)
    return swap.before_blob in (blob_id(data), blob_id(data.replace(b"\n", b"\r\n")))


def _replace(lines: Lines, replacements: Sequence[Replacement]) -> Lines | None:
    text = "".join(lines)
    first = replacements[0]
    if first.old in first.new and first.new in text:  # An insertion that is already there.
        return None
    result = replaced(text, replacements)
    return None if result is None else split_lines(result)


def _apply(action: Action, lines: Lines, earlier: Sequence[Lines]) -> tuple[Lines, bool]:
    """Return the lines after as much of the action as applies, and whether all of it did."""
    if isinstance(action, Overwrite):
        return action.after, True
    if isinstance(action, ToolRun):
        return action.take(lines, action.after or lines), True
    if isinstance(action, Restore):
        return (action.after if action.after in earlier else lines), True
    if isinstance(action, Swap):
        return (action.after, True) if _holds(lines, action) else (lines, False)
    if isinstance(action, Rewrite):
        if lines == action.before:
            return action.after, True
        hunks = diff(action.before, action.after)
        moved = rebase_hunks(hunks, action.before, lines)
        return apply_hunks(lines, moved), len(moved) == len(hunks)
    if isinstance(action, Patch) and lines == ABSENT and not any(splice.removed for splice in action.splices):
        return apply_splices([], action.splices)
    if not is_text(lines):
        return lines, False
    if isinstance(action, Patch):
        return apply_splices(lines, action.splices)
    result = _replace(lines, action.replacements) if isinstance(action, Replace) else None
    return (lines, False) if result is None else (result, True)


def version_before(actions: Sequence[Action], final: Lines) -> Lines:
    """Work back from the final version to the one before the actions, as well as their records allow."""
    lines = final
    for action in reversed(actions):
        if isinstance(action, (Rewrite, Swap)):
            lines = action.before
        elif isinstance(action, Patch):
            lines = undo_splices(lines, action.splices)
    return lines


def _catch_up(lines: Lines, runs: Iterable[ToolRun], later_version: Lines) -> Lines:
    for take in dict.fromkeys(run.take for run in runs):
        lines = take(lines, later_version)
    return lines


def replay(start: Lines, actions: Sequence[Action], final: Lines) -> Replay:
    """Apply the actions in order, skipping whatever does not fit. `final` is the file as it is now."""
    result = Replay([start], [])
    unseen: list[ToolRun] = []  # The runs whose result no whole version has shown yet.
    is_behind = False
    for index, action in enumerate(actions):
        lines = result.versions[-1]
        if isinstance(action, ToolRun) and action.after is None:
            unseen.append(action)
            is_behind = True
            continue
        changed, is_complete = _apply(action, lines, result.versions)
        if is_behind and (isinstance(action, Rewrite) or not is_complete):
            found = action.before if isinstance(action, Rewrite) else version_before(actions[index:], final)
            lines = _catch_up(lines, unseen, found)
            result.versions.append(lines)
            changed, is_complete = _apply(action, lines, result.versions)
            is_behind = False
        if isinstance(action, (Rewrite, Overwrite)):
            unseen.clear()
        result.versions.append(changed)
        if not is_complete:
            result.failures.append(index)
    result.versions.append(_catch_up(result.versions[-1], unseen, final))
    return result


def bare_lines(lines: Iterable[str]) -> set[str]:
    """Return the lines without anything that a formatter could change."""
    return {re.sub(r"\W+", "", line) for line in lines} - {""}


def _may_explain_more(actions: Sequence[Action], own: Lines, final: Lines) -> bool:
    """Return whether a line that is still unexplained is one that the actions wrote or removed."""
    added: set[str] = set()
    gone: set[str] = set()
    for hunk in diff(own, final):
        added |= bare_lines(hunk.lines)
        gone |= bare_lines(own[hunk.start : hunk.end])
    for action in actions if added or gone else ():
        written, removed = lines_changed_by(action, own)
        if added & bare_lines(written) or gone & bare_lines(removed):
            return True
    return False


def own_version(head: Lines, actions: Sequence[Action], final: Lines, first_recent: int) -> Lines:
    """Return HEAD with the hunks that the actions account for, and that are intact in `final`.

    The actions before `first_recent` are older than the file's last commit, which has probably taken them.
    """
    first_try = replay(head, actions[first_recent:], final)
    own = keep_intact_changes(head, first_try.versions[-1], final)
    restarts = {0}
    # An edit does not fit where the ones before it were thrown away, so start again from there.
    for failure in first_try.failures[-_MOST_RESTARTS:]:
        restarts |= {first_recent + failure, first_recent + failure + 1}
    for restart in sorted(restarts - {first_recent}):
        if _may_explain_more(actions[restart:], own, final):
            own = keep_intact_changes(own, replay(own, actions[restart:], final).versions[-1], final)
    return own


def lines_changed_by(action: Action, head: Lines) -> tuple[set[str], set[str]]:
    """Return the lines that an action wrote, and those that it removed."""
    if isinstance(action, (Overwrite, Swap, Rewrite)):
        # Where the earlier content is not known, any difference from HEAD may be the action's.
        before = set(head if isinstance(action, Overwrite) or not is_text(action.before) else action.before)
        return set(action.after) - before, before - set(action.after)
    written: set[str] = set()
    removed: set[str] = set()
    if isinstance(action, Patch):
        for splice in action.splices:
            written.update(splice.added)
            removed.update(splice.removed)
    elif isinstance(action, Replace):
        for replacement in action.replacements:
            old, new = set(split_lines(f"{replacement.old}\n")), set(split_lines(f"{replacement.new}\n"))
            written |= new - old
            removed |= old - new
    return written, removed


def lines_found_by(action: Action) -> Lines:
    """Return the lines that an edit's record shows in the file before that edit."""
    if isinstance(action, Rewrite):
        return action.before
    found: Lines = []
    if isinstance(action, Patch):
        for splice in action.splices:
            found += splice.above + splice.below
    return found
