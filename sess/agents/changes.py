"""How a change to a file is described: by a reader, in the digest by its position, and in full."""

from typing import Literal, NamedTuple

from msgspec import Struct

Change = Literal["created", "edited", "deleted"]
# One record can hold several texts. A `command` and its `output` belong to a shell call.
TextPart = Literal["prompt", "reply", "summary", "plan", "feedback", "command", "output"]

# How much the text of a shell command shows of a write:
#   content  all that the file now holds, as a here-document does
#   touch    that the file exists, and is empty if it did not
#   mode     that only its permissions changed
#   index    that it left git's index, and stayed on disk
#   name     no more than which file it was, or where it came from
Shown = Literal["content", "touch", "mode", "index", "name"]


class Position(Struct, frozen=True, gc=False):
    """Where a record, or a text within it, lies in a client's own files. Only that client can read it."""

    client: str
    file: str  # A transcript, or a database.
    offset: int  # Where the record starts in a file of JSON lines, or its row in a database.
    part: TextPart | None = None  # None stands for the record as a whole.
    key: str = ""  # The id of the message or call, where a record can hold several.

    def of(self, part: TextPart | None, key: str) -> "Position":
        """Return the position of one text, or of one call, within this record."""
        return Position(self.client, self.file, self.offset, part, key)


class FileChange(Struct, frozen=True, gc=False):
    """A change that a client recorded. The fold itself reads the text of shell commands."""

    path: str  # Absolute.
    change: Change
    origin: str | None = None  # For a move, the absolute path that the file had.


class Touch(Struct, frozen=True, gc=False):
    """One change to one file. Its content stays in the client's record."""

    at: float
    change: Change
    by: Literal["tool", "shell", "observed"]  # `observed`: the client saw a shell command make it.
    origin: str | None = None  # For a move or a copy, the absolute path of the original file or folder.
    is_copy: bool = False
    shown: Shown = "name"
    step: int = 0  # Which simple command of a shell call made it.
    call_at: Position | None = None  # The record of the call. For a shell call, its text is the command.
    result_at: Position | None = None  # The record of the result, where that holds the edit.
    read_at: Position | None = None  # For a write of the whole file, the output that last showed the file.


class Install(Struct, frozen=True):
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


class Edit(Struct, frozen=True):
    """What a client recorded of the content of an edit. Any part may be missing."""

    before: str | None = None
    after: str | None = None
    patch: tuple[PatchHunk, ...] = ()
    replacements: tuple[Replacement, ...] = ()
    tabs_as_spaces: bool = False  # The patch shows each leading tab as two spaces.
    is_dedented: bool = False  # The patch lacks the indentation that all of its lines share.
