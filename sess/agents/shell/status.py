"""Which files the output of `git status` lists as changed, in its long form or its short one."""

import re

from sess.agents.shell.writes import resolve
from sess.base.text import plain

# A deleted file is left out: nothing of it can be in a later write.
_CHANGED = re.compile(
    r"(?m)^(?:(?:[MARU][ MU]| [MA]|\?\?|M(?= \S)) |\t(?:modified|new file|renamed|both \w+): ++)"
    r"(?:[^\n]{1,500}? -> )?([^\n]{1,500})$"
)
_UNTRACKED = re.compile(r"(?m)^Untracked files:\n(?:  \(.*\n)?((?:\t.+\n?)+)")


def _unquoted(name: str) -> str:
    """git writes an unusual name as a C string."""
    if not name.startswith('"'):
        return name
    try:
        return name[1:-1].encode().decode("unicode_escape").encode("latin-1").decode()
    except UnicodeError:
        return name


def listed_as_dirty(output: str, cwd: str) -> tuple[str, ...]:
    """Absolute paths. An untracked folder stands for its files."""
    output = plain(output)
    untracked = (line[1:] for section in _UNTRACKED.findall(output) for line in section.splitlines())
    return tuple(resolve(_unquoted(name), cwd) for name in (*_CHANGED.findall(output), *untracked))
