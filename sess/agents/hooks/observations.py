"""Reading what the hooks saw of the worktree around a session's shell calls and turns."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from sess.agents.hooks.log import parse_line, read_file
from sess.agents.hooks.observing import blob_id as blob_id
from sess.agents.hooks.observing import content_file, identify, log_file
from sess.base.secrets import mask_secrets


class FileState(msgspec.Struct, frozen=True):
    # The `blob_id` of its bytes, or of a link's target. It is None for a deleted file, and starts with
    # "stat:" for one that was not read, such as a very large file or a nested repository.
    blob: str | None
    stat: str = "0:0:0:0"  # Its size, mtime, ctime and inode, with the times in nanoseconds.

    @property
    def changed_at(self) -> float:
        """Its ctime, which unlike its mtime is never set back by a copy or an archive."""
        _size, _mtime, ctime, _inode = self.stat.split(":")
        return int(ctime) / 1e9


class Observation(msgspec.Struct):
    at: float
    # Claude Code also reports a `turn_start` for a message that is typed in the middle of a turn.
    moment: Literal["turn_start", "before_command", "waiting", "after_command", "turn_end"]
    root: Path
    head: str  # Empty before the first commit.
    base: float | None  # The `at` of the observation that `changed` and `cleaned` apply to.
    changed: dict[str, FileState]
    cleaned: set[str]
    call_id: str  # Empty where the client gives none.
    command: str  # Only before a command: its start, masked.
    checksum: int  # Of the whole command. Without a `call_id`, it pairs a call's two ends.
    duration: float  # Only after a command, where the client gives it.
    dirty: dict[str, FileState] = {}  # By path from `root`. A file that is not here is clean or ignored.


class ObservedCommand(Struct, frozen=True):
    """A shell call whose worktree was observed at both ends."""

    command: str
    call_id: str
    started: float  # Later than `before.at` if a permission prompt came between, where that is known.
    ended: float
    before: Observation
    after: Observation
    was_held_up: bool  # A permission prompt came after `started`, and nothing tells when it was answered.

    @property
    def changed(self) -> list[str]:
        """The paths whose content differs across the call, or that became dirty or clean."""
        before = {(path, state.blob) for path, state in self.before.dirty.items()}
        after = {(path, state.blob) for path, state in self.after.dirty.items()}
        return sorted({path for path, _ in before ^ after})


def load_observations(agent: str, session_id: str) -> list[Observation]:
    """Return a session's observations, oldest first. One that cannot be read whole is left out."""
    observations = []
    states: dict[float | None, dict[str, FileState]] = {None: {}}
    for line in read_file(log_file(agent, session_id)).splitlines():
        try:
            seen = msgspec.convert(parse_line(line), Observation, dec_hook=lambda _, root: Path(root))
            seen.dirty = states[seen.base]
        except (msgspec.ValidationError, KeyError):
            continue
        if seen.changed or seen.cleaned:
            kept = {path: state for path, state in seen.dirty.items() if path not in seen.cleaned}
            seen.dirty = kept | seen.changed
        seen.command = mask_secrets(seen.command)
        states[seen.at] = seen.dirty
        observations.append(seen)
    return sorted(observations, key=lambda observation: observation.at)


def observed_commands(observations: Sequence[Observation]) -> list[ObservedCommand]:
    """Pair the observations before and after each shell call, in the order in which the calls ended."""
    commands = []
    waiting: dict[object, Observation] = {}
    asked_at = 0.0
    for seen in observations:
        key = seen.root, seen.call_id or seen.checksum
        if seen.moment == "before_command":
            waiting[key] = seen
        elif seen.moment == "waiting":
            asked_at = seen.at
        elif seen.moment == "after_command" and key in waiting:
            before = waiting.pop(key)
            started = max(seen.at - seen.duration, before.at) if seen.duration else before.at
            held_up = not seen.duration and asked_at > started
            command = ObservedCommand(before.command, before.call_id, started, seen.at, before, seen, held_up)
            commands.append(command)
    return commands


def file_state(path: Path) -> FileState:
    """Return the state of a file as an observation would record it now."""
    return msgspec.convert(identify(str(path)), FileState)


def saved_content(blob: str) -> bytes | None:
    """Return the content that a shell call left in a file, if the hook kept a copy of it."""
    _header, newline, content = read_file(content_file(blob)).partition(b"\n")
    return content if newline and blob_id(content) == blob else None
