"""The part of the fold that records which files a session changed, and which it saw dirty."""

from bisect import insort
from operator import attrgetter
from typing import NamedTuple

from sess.agents.changes import FileChanged, Run, Touch
from sess.agents.digest import Digest
from sess.agents.events import CallOutcome
from sess.agents.fold.limits import label
from sess.agents.positions import Position
from sess.agents.records import output_ends
from sess.agents.shell.intent import Effects, Intent, restored_by
from sess.agents.shell.status import listed_as_dirty
from sess.base.files import fingerprint, is_path


class ShellCall(NamedTuple):
    """A shell command that is under way."""

    command: str
    command_at: Position
    started: float
    intent: Intent
    by_subagent: bool


class ShellResult(NamedTuple):
    """How a shell command ended."""

    at: float
    outcome: CallOutcome
    code: int
    output: str
    effects: Effects


def _add_touch(digest: Digest, path: str, touch: Touch, by_subagent: bool) -> None:
    if path not in digest.files and not (path.startswith("/") and is_path(path)):
        return
    insort(digest.files.setdefault(path, []), touch, key=attrgetter("at"))
    if not digest.turns:
        return
    # A subagent's transcript is read after its parent's, so its work is placed by time.
    turn = digest.turn_at(touch.at) if by_subagent else digest.turns[-1]
    if turn:
        turn.edited_at = max(turn.edited_at, touch.at)
        if path not in turn.files:
            turn.files += (path,)


def record_edit(
    digest: Digest, edit: FileChanged, call_at: Position | None, result_at: Position, by_subagent: bool
) -> None:
    """Record what a file tool did."""
    touch = Touch(
        edit.at,
        edit.change,
        "tool",
        before=edit.before,
        after=edit.after,
        added=edit.added,
        removed=edit.removed,
        near=label(edit.near, 80),
        shift=edit.shift,
        began=edit.began,
        origin=edit.origin,
        call_at=call_at,
        result_at=result_at,
    )
    _add_touch(digest, edit.path, touch, by_subagent)


def record_status(digest: Digest, at: float, output: str, cwd: str) -> None:
    """Record the paths that `git status` listed: the first time for each, and the last before each touch."""
    for path in filter(is_path, listed_as_dirty(output_ends(output), cwd)):
        times = digest.seen_dirty.setdefault(path, [])
        touches = digest.files.get(path)
        if len(times) > 1 and not (touches and touches[-1].at > times[-1]):
            times.pop()
        insort(times, at)


def record_backgrounded(digest: Digest, shell: ShellCall, at: float) -> None:
    """Record what a command that goes on as a job is sure to write."""
    for write in shell.intent.sure_writes:
        touch = Touch(at, write.change, "shell", call_at=shell.command_at)
        _add_touch(digest, write.path, touch, shell.by_subagent)


def record_shell(digest: Digest, shell: ShellCall, result: ShellResult) -> None:
    """Record what a finished shell command did to files, and what it showed of them."""
    intent = shell.intent
    if intent.may_write:
        # A commit's hooks refuse it when they have reformatted something.
        formats = intent.formats or (bool(intent.commits) and result.outcome == "failed")
        restores = restored_by(intent, result.code, result.output)
        command = label(shell.command, 120)
        digest.runs.append(
            Run(command, shell.started, result.at, formats, intent.stashes, restores, shell.command_at)
        )
    if intent.status_in:
        # What it lists may be what the same line goes on to commit.
        record_status(digest, shell.started if intent.commits else result.at, result.output, intent.status_in)
    for write in result.effects.writes:
        if write.empty and write.path in digest.files:
            continue
        touch = Touch(
            result.at,
            write.change,
            "shell",
            after=fingerprint("") if write.empty else None,
            began=shell.started,
            origin=write.origin,
            source=write.source,
            call_at=shell.command_at,
        )
        _add_touch(digest, write.path, touch, shell.by_subagent)
