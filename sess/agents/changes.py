"""How a change to a file is described: as a reader's event, and as the digest keeps it."""

from typing import Literal, NamedTuple

from sess.agents.positions import Position

Change = Literal["created", "edited", "deleted"]


class FileChanged(NamedTuple):
    """A file tool wrote a file. The fold itself finds what shell commands write."""

    at: float
    path: str  # Absolute.
    change: Change
    before: str | None = None  # Content fingerprints, where the client records enough to take them.
    after: str | None = None
    added: int = 0
    removed: int = 0
    near: str = ""  # The function or heading that the edit lies in.
    shift: int | None = None  # `line_sum` of the added lines less that of the removed ones.
    began: float | None = None  # When its call started.
    origin: str | None = None  # For a move, the absolute path that it had.
    call: str = ""  # The id of its call, which must not have ended yet.


class Touch(NamedTuple):
    """One change to one file."""

    at: float
    change: Change
    by: Literal["tool", "shell"]
    before: str | None = None
    after: str | None = None
    added: int = 0
    removed: int = 0
    near: str = ""
    shift: int | None = None
    began: float | None = None
    merged_from: float | None = None  # Where it stands for several, the time of the first.
    origin: str | None = None  # For a move, the absolute path that the file or folder had.
    source: str | None = None  # For a copy, the absolute path of its original.
    call_at: Position | None = None  # The record of the call. For a shell call, its text is the command.
    result_at: Position | None = None  # The record of a file tool's result.


class Run(NamedTuple):
    """A finished shell command that could have changed files."""

    command: str  # Masked, and shortened to serve as a label.
    started: float
    ended: float
    formats: bool  # A formatter or fixer, which rewrites files without naming them.
    stashes: bool = False  # It may rewrite files too, but only with what they held.
    restores: tuple[str, ...] = ()  # Absolute: the files and folders whose changes it discarded.
    command_at: Position | None = None
