"""What a successful call to one of Gemini CLI's file tools did."""

from collections.abc import Iterator

from sess.agents.events import FileChanged
from sess.agents.records import Record, line_sum, text, whole_fingerprint
from sess.agents.surroundings import enclosing_name

_LINES_ABOVE = 200


def _near(path: str, before: object, header: str, lines: list[str]) -> str:
    first = next((n for n, line in enumerate(lines) if line[:1] != " "), 0)
    start = max(int(number) - 1, 0) if (number := header.partition(",")[0]).isdecimal() else 0
    above = before.split("\n", start)[:-1][-_LINES_ABOVE:] if isinstance(before, str) else []
    return enclosing_name(path, "\n".join(["", *above, *(line[1:] for line in lines[: first + 1])]))


def file_changes(
    at: float, began: float, path: str, given: Record, shown: Record, is_new: bool
) -> Iterator[FileChanged]:
    before, after = shown.get("originalContent"), shown.get("newContent", given.get("content"))
    if isinstance(after, str) and is_new:
        added, total = len(after.splitlines()), line_sum([after])
        yield FileChanged(at, path, "created", None, whole_fingerprint(after), added, 0, "", total, began)
        return
    header, *lines = text(shown, "fileDiff").partition("\n@@ -")[2].split("\n")
    new, old = ([line[1:] for line in lines if line[:1] == sign] for sign in "+-")
    yield FileChanged(
        at,
        path,
        "edited",
        before=whole_fingerprint(before),
        after=whole_fingerprint(after),
        added=len(new),
        removed=len(old),
        near=_near(path, before, header, lines),
        shift=line_sum(new) - line_sum(old) if lines else None,
        began=began,
    )
