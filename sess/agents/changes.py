"""How a change to a file is described: as a reader's event, in the digest, and in full."""

from typing import Literal, NamedTuple

from msgspec import Struct

from sess.agents.positions import Position

Change = Literal["created", "edited", "deleted"]

# How much the text of a shell command shows of a write:
#   content  all that the file now holds, as a here-document does
#   touch    that the file exists, and is empty if it did not
#   mode     that only its permissions changed
#   name     no more than which file it was, or where it came from
Shown = Literal["content", "touch", "mode", "name"]


class FileChanged(NamedTuple):
    """The client recorded that a call changed a file. The fold itself reads the text of shell commands."""

    at: float
    path: str  # Absolute.
    change: Change
    added: int = 0
    removed: int = 0
    near: str = ""  # The function or heading that the edit lies in.
    origin: str | None = None  # For a move, the absolute path that the file had.
    call: str = ""  # The id of its call, which must not have ended yet.
    is_unconfirmed: bool = False  # The client records what was asked for, and not whether it worked.


class Touch(Struct, frozen=True, gc=False):
    """One change to one file. Its content stays in the client's record."""

    at: float
    change: Change
    by: Literal["tool", "shell", "observed"]  # `observed`: the client saw a shell command make it.
    added: int = 0
    removed: int = 0
    near: str = ""
    origin: str | None = None  # For a move or a copy, the absolute path of the original file or folder.
    is_copy: bool = False
    shown: Shown = "name"
    step: int = 0  # Which simple command of a shell call made it.
    call_at: Position | None = None  # The record of the call. For a shell call, its text is the command.
    result_at: Position | None = None  # The record of the result, where that holds the edit.
    is_unconfirmed: bool = False
    read_at: Position | None = None  # For a shell write, the output that last showed the file before it.


class Install(NamedTuple):
    """A package manager's command that changes the project's dependencies."""

    manifest: str  # A file name, such as `package.json`.
    locks: tuple[str, ...]
    packages: tuple[str, ...]  # Those that the command names.


class Run(Struct, frozen=True, gc=False):
    """A finished shell command that could have changed files."""

    started: float
    ended: float
    command_at: Position
    formats: tuple[str, ...] = ()  # Absolute: the folder that a formatter ran in, and then its operands.
    installs: tuple[Install, ...] = ()
    stashes: bool = False
    only_checks: bool = False


class PatchHunk(NamedTuple):
    """One hunk of a unified diff."""

    start: int  # The index of its first line in the old version.
    lines: tuple[str, ...]  # Each begins with " ", "-" or "+", and ends as it does in the file.


class Replacement(NamedTuple):
    old: str
    new: str
    everywhere: bool = False
    takes_line_end: bool = False  # A deletion also removes the line end after it, as Claude Code's does.


class Edit(NamedTuple):
    """What a client recorded of the content of an edit. Any part may be missing."""

    before: str | None = None
    after: str | None = None
    patch: tuple[PatchHunk, ...] = ()
    replacements: tuple[Replacement, ...] = ()
    tabs_as_spaces: bool = False  # The patch shows each leading tab as two spaces.
    is_dedented: bool = False  # The patch lacks the indentation that all of its lines share.
