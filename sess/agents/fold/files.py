"""The part of the fold that records which files a session changed."""

from bisect import insort
from collections.abc import Iterable
from operator import attrgetter

from msgspec import Struct

from sess.agents.changes import FileChanged, Run, Touch
from sess.agents.digest import Digest
from sess.agents.events import CallOutcome
from sess.agents.masking import label
from sess.agents.positions import Position
from sess.agents.shell.intent import Effects, Intent, made_change
from sess.agents.shell.writes import Write
from sess.base.files import is_path


class ShellCall(Struct, frozen=True):
    """A shell command that is under way."""

    command: str
    command_at: Position
    started: float
    intent: Intent
    by_subagent: bool


class ShellResult(Struct, frozen=True):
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
    near = label(edit.near, 80) if edit.near else ""
    touch = Touch(
        edit.at,
        edit.change,
        "tool",
        edit.added,
        edit.removed,
        near,
        edit.origin,
        call_at=call_at,
        result_at=result_at,
        is_unconfirmed=edit.is_unconfirmed,
    )
    _add_touch(digest, edit.path, touch, by_subagent)


def record_reads(digest: Digest, paths: Iterable[str], output_at: Position) -> None:
    """Record that a call's output showed these files."""
    for path in paths:
        if path.startswith("/") and is_path(path):
            digest.last_read[path] = output_at


def record_observed(digest: Digest, shell: ShellCall, edit: FileChanged, result_at: Position) -> None:
    """Record a change that the client saw after a shell command, if it is likely to be the command's."""
    intent = shell.intent
    if intent.formats:  # A formatter accounts only for formatting.
        return
    if made_change(intent, edit.path, edit.change == "created", edit.at - shell.started):
        touch = Touch(
            edit.at,
            edit.change,
            "observed",
            edit.added,
            edit.removed,
            call_at=shell.command_at,
            result_at=result_at,
        )
        _add_touch(digest, edit.path, touch, shell.by_subagent)


def _record_writes(digest: Digest, shell: ShellCall, writes: list[Write], at: float) -> None:
    for write in writes:
        touch = Touch(
            at,
            write.change,
            "shell",
            origin=write.origin,
            is_copy=write.is_copy,
            shown=write.shown,
            step=write.step,
            call_at=shell.command_at,
            read_at=digest.last_read.get(write.path),
        )
        _add_touch(digest, write.path, touch, shell.by_subagent)


def record_backgrounded(digest: Digest, shell: ShellCall, at: float) -> None:
    """Record what a command that goes on as a job is sure to write."""
    _record_writes(digest, shell, shell.intent.sure_writes, at)


def record_shell(digest: Digest, shell: ShellCall, result: ShellResult) -> None:
    """Record what a finished shell command did to files."""
    intent = shell.intent
    if not intent.may_write:
        return
    formats = tuple(filter(is_path, intent.formats))
    if intent.commits and not result.effects.commits:
        formats = ("/",)  # A commit's hooks refuse it when they have reformatted something.
    only_checks = not intent.writers and not intent.commits
    digest.runs.append(
        Run(
            shell.started,
            result.at,
            shell.command_at,
            formats,
            tuple(intent.installs),
            intent.stashes,
            only_checks,
        )
    )
    _record_writes(digest, shell, result.effects.writes, result.at)
