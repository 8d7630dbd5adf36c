"""The `sess-read` program: `sess` for the commands that only read.

Copilot CLI can allow a program but not one of its subcommands, so its skills allow this one.
"""

import sys
from collections.abc import Sequence

from sess.base.errors import UsageError
from sess.cli import main as sess
from sess.cli.output import tell

# The words that a command must begin with, and the options that may follow. None stands for any.
_READING = {
    "status": None,
    "show": None,
    "find": None,
    "card list": None,
    "card show": None,
    "list": ("--json", "--format", "--recent", "--since"),
    "needs": ("--json",),
    "resume --peek": ("--json",),
    "close --dry-run": ("--json", "--done", "--park"),
}


def only_reads(arguments: Sequence[str]) -> bool:
    for command, allowed in _READING.items():
        words = command.split()
        if list(arguments[: len(words)]) == words:
            options = [word for word in arguments[len(words) :] if word.startswith("-")]
            return allowed is None or set(options).issubset(allowed)
    return False


def main() -> int:
    if only_reads(sys.argv[1:]):
        return sess.main()
    tell("error: sess-read runs only these commands. Use `sess` for any other.")
    for command, allowed in _READING.items():
        options = "".join(f" [{option}]" for option in allowed or ())
        tell(f"  sess-read {command}{options}")
    return UsageError.exit_code
