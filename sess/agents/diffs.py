"""A client's record of a write, as a `FileChanged`."""

import re
from collections.abc import Sequence

from sess.agents.events import FileChanged
from sess.agents.records import line_sum, whole_fingerprint

_DEFINITION = re.compile(
    r"(?s:.*)\n[ \t]{0,12}+(?:(?:export|default|async|pub|public|private|static) ){0,4}"
    r"(?:def|class|fn|function|func(?: \([^)]{0,80}\))?|interface|struct|impl) (\w{1,60})"
)
_HEADING = re.compile(r"(?s:.*)\n#{1,6} (.{1,60})")
_LOOK_BACK = 6000


def _near(path: str, lines: Sequence[str], before: object, start: int) -> str:
    """The last definition or heading that opens at or before the first change."""
    first = next((n for n, line in enumerate(lines) if line[:1] in ("+", "-")), 0)
    above = "".join(f"\n{line[1:]}" for line in lines[: first + 1])
    if isinstance(before, str) and start > 1:
        end = len(before) - len(before.split("\n", start - 1)[-1])
        above = f"\n{before[max(end - _LOOK_BACK, 0) : end]}{above}"
    found = (_HEADING if path.endswith((".md", ".mdx")) else _DEFINITION).match(above)
    return found[1] if found else ""


def created(at: float, began: float | None, path: str, content: str) -> FileChanged:
    after, size = whole_fingerprint(content), len(content.splitlines())
    return FileChanged(at, path, "created", after=after, added=size, shift=line_sum([content]), began=began)


def edited(
    at: float,
    began: float | None,
    path: str,
    lines: Sequence[str] | None,
    *,
    start: int = 0,
    before: object = None,
    after: object = None,
) -> FileChanged:
    """`lines` are the hunks', with their signs, if any were recorded. The first begins at line `start`."""
    new, old = ([line[1:] for line in lines or () if line[:1] == sign] for sign in "+-")
    return FileChanged(
        at,
        path,
        "edited",
        before=whole_fingerprint(before),
        after=whole_fingerprint(after),
        added=len(new),
        removed=len(old),
        near=_near(path, lines, before, start) if lines else "",
        shift=None if lines is None else line_sum(new) - line_sum(old),
        began=began,
    )
