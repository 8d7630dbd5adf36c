"""Reading what the hooks saw of the worktree around a session's shell calls and turns."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec

from sess.agents.hooks.log import parse_line, read_file
from sess.agents.hooks.observing import blob_id, content_file, identify, log_file
from sess.base.secrets import mask_secrets

__all__ = [
    "FileState",
    "Moment",
    "Observation",
    "ObservedCommand",
    "blob_id",
    "file_state",
    "load_observations",
    "observed_commands",
    "saved_content",
]

# Claude Code also reports a `turn_start` for a message that is typed in the middle of a turn.
Moment = Literal["turn_start", "before_command", "after_command", "turn_end"]


class FileState(NamedTuple):
    # The `blob_id` of its bytes, or of a link's target. It is None for a deleted file, and starts with
    # "stat:" for one that was not read, such as a very large file or a nested repository.
    blob: str | None
    modified: float = 0


class Observation(NamedTuple):
    at: float
    moment: Moment
    root: Path
    head: str  # Empty before the first commit.
    dirty: Mapping[str, FileState]  # By path from `root`. A file that is not here is clean or ignored.
    call_id: str = ""  # Empty where the client gives none.
    command: str = ""  # Only before a command: its start, masked.
    duration: float | None = None  # Only after a command, where the client gives it.
    command_key: str = ""  # Without a `call_id`, this is the same before and after one command.


class ObservedCommand(NamedTuple):
    """A shell call whose worktree was observed at both ends."""

    command: str
    call_id: str
    started: float  # Later than `before.at` if a permission prompt came between, where that is known.
    ended: float
    before: Observation
    after: Observation

    @property
    def changed(self) -> list[str]:
        """The paths whose content differs across the call, or that became dirty or clean."""
        before = {(path, state.blob) for path, state in self.before.dirty.items()}
        after = {(path, state.blob) for path, state in self.after.dirty.items()}
        return sorted({path for path, _ in before ^ after})


class _StoredFile(msgspec.Struct):
    blob: str | None
    modified: float = 0


class _Line(msgspec.Struct):
    at: float
    moment: Moment
    root: str
    head: str
    base: float | None  # The `at` of the line that `changed` and `cleaned` apply to.
    changed: dict[str, _StoredFile]
    cleaned: list[str]
    call: str = ""
    key: str = ""
    command: str = ""
    duration: float | None = None


def _applied(line: _Line, base: Mapping[str, FileState]) -> Mapping[str, FileState]:
    if not line.changed and not line.cleaned:
        return base
    dirty = dict(base)
    for path in line.cleaned:
        dirty.pop(path, None)
    for path, stored in line.changed.items():
        dirty[path] = FileState(stored.blob, stored.modified)
    return dirty


def load_observations(agent: str, session_id: str) -> list[Observation]:
    """Return a session's observations, oldest first. One that cannot be read whole is left out."""
    observations = []
    states: dict[float | None, Mapping[str, FileState]] = {None: {}}
    for raw in read_file(log_file(agent, session_id)).splitlines():
        try:
            line = msgspec.convert(parse_line(raw), _Line)
        except msgspec.ValidationError:
            continue
        if line.base not in states:
            continue
        dirty = states[line.at] = _applied(line, states[line.base])
        seen = Observation(line.at, line.moment, Path(line.root), line.head, dirty)
        command = mask_secrets(line.command) if line.command else ""
        observations.append(
            seen._replace(call_id=line.call, command=command, duration=line.duration, command_key=line.key)
        )
    return sorted(observations, key=lambda observation: observation.at)


def observed_commands(observations: Sequence[Observation]) -> list[ObservedCommand]:
    """Pair the observations before and after each shell call, in the order in which the calls ended."""
    commands = []
    waiting: dict[str, Observation] = {}
    for observation in observations:
        key = observation.call_id or observation.command_key
        if observation.moment == "before_command":
            waiting[key] = observation
        elif observation.moment == "after_command" and key in waiting:
            before, after = waiting.pop(key), observation
            started = max(after.at - after.duration, before.at) if after.duration else before.at
            if before.root == after.root:
                commands.append(
                    ObservedCommand(before.command, before.call_id, started, after.at, before, after)
                )
    return commands


def file_state(path: Path) -> FileState:
    """Return the state of a file as an observation would record it now."""
    stored = msgspec.convert(identify(str(path)), _StoredFile)
    return FileState(stored.blob, stored.modified)


def saved_content(blob: str) -> bytes | None:
    """Return the content that a shell call left in a file, if the hook kept a copy of it."""
    stored = read_file(content_file(blob))
    _header, _, content = stored.partition(b"\n")
    return content if stored and blob_id(content) == blob else None
