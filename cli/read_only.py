"""The `sess-read` program: `sess` for the commands that only read.

Copilot CLI can allow a program but not one of its subcommands, so its skills allow this one.
"""

import sys

from sess.base.errors import UsageError
from sess.cli.boundary import run
from sess.cli.output import tell

_READING = "status, show, find, list, needs, card list, card show, resume --peek, close --dry-run"
_ACTING = ("--act", "--answer", "--watch")  # `resume` and `close` refuse theirs beside the flags above.
_HELP = {"--help", "-h"}


def as_reading(arguments: list[str]) -> list[str] | None:
    """Return the arguments to give `sess`, or None if they may write."""
    for command in _READING.split(", "):
        words, name = command.split(), command.partition(" --")[0].split()
        is_asked_for = set(words).issubset(arguments) or _HELP.intersection(arguments)
        if arguments[: len(name)] == name and is_asked_for:
            # The flag is repeated in front, where it cannot be taken for the value of another option.
            return words + arguments[len(name) :] if set(_ACTING).isdisjoint(arguments) else None
    return None


def main() -> int:
    if arguments := as_reading(sys.argv[1:]):
        return run(arguments)
    tell(f"sess-read runs only these commands of `sess`: {_READING}.")
    tell(f"Options go after the command, and it refuses {', '.join(_ACTING)}. Use `sess` for the rest.")
    return 0 if _HELP.intersection(sys.argv) else UsageError.exit_code
