"""The fields at the top of a card, such as `**Problem:** It drips.`"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from sess.base.markdown import CODE_SPAN, without_escapes

USUAL_FIELDS = ("Logged", "Source", "Problem", "Area", "Prior")
_USUAL = f"(?i:{'|'.join(USUAL_FIELDS)})"
_BOLD = r"(?:\*\*|__)"
_LINE_START = r"^[ \t]*+(?:[-*+][ \t]++)?"
# A bold label counts anywhere in a line, because a formatter that wraps prose runs the fields together.
_BOLD_LABEL = rf"{_BOLD}(?<![\w\\]..)(?P<bold>[^\W_][\w\s-]{{0,30}}?)(?:[:：] ?{_BOLD}|{_BOLD}\s?[:：])"
# The usual names are known with less markup: `Area:`, `*Area:*`, `**Area** —` and `| Area | … |`.
_PLAIN_LABEL = (
    rf"(?:{_LINE_START}|[·•|] (?!{_BOLD}))[*_]{{0,2}}(?P<plain>{_USUAL})"
    rf"(?:[*_]?\s?[:：](?:[*_](?!\S))?|{_BOLD}(?:\s[—–-])?(?!\S))"
)
_TABLE_LABEL = rf"^[ \t]*+\|[ *_]*+(?P<row>{_USUAL})[ *_:]*+\|"
# The opening group only saves time: it rules out most places in a line at once.
LABEL = rf"(?:^|(?=[*_·•|]))(?:(?:{_LINE_START})?{_BOLD_LABEL}|{_TABLE_LABEL}|{_PLAIN_LABEL})"


class Field(NamedTuple):
    line: int
    value: str


def _searchable(line: str, prose: str) -> str:
    """Return a line of the same length in which code and quotations can hold no label."""
    if not prose or prose.startswith(">"):
        return "." * len(line)
    if "`" not in line:
        return line
    return re.sub(CODE_SPAN, lambda span: "." * len(span[0]), line)


def read_fields(lines: Sequence[str], prose: Sequence[str], first_line: int) -> dict[str, Field]:
    """Return the fields by name. A value runs on to the next label, and of a repeated name the first counts.

    `prose` is `lines` with fenced code and comments emptied.
    """
    text = "\n".join(lines)
    labels = list(re.finditer(LABEL, "\n".join(map(_searchable, lines, prose)), re.MULTILINE))
    ends = [label.start() for label in labels[1:]] + [len(text)]
    fields: dict[str, Field] = {}
    index, counted_to = 0, 0
    for label, end in zip(labels, ends, strict=False):
        index += text.count("\n", counted_to, label.end())
        counted_to = label.end()
        name = " ".join((label["bold"] or label["plain"] or label["row"]).split()).capitalize()
        written = text[label.end() : end].rstrip().removesuffix("|" if label["row"] else "")
        written = written.removesuffix("·").removesuffix("•")  # Between two fields on one line.
        if name == "Logged":
            written = written.rstrip("|,;—–-")
        shown = [
            without_escapes(line) if prose[index + offset] else line
            for offset, line in enumerate(written.split("\n"))
        ]
        fields.setdefault(name, Field(first_line + index, "\n".join(shown).strip()))
    return fields
