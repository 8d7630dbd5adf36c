"""The header of a carry or a handover: the keys that say who wrote it, when and where."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, NamedTuple

from sess.base import frontmatter
from sess.base.errors import NewerFormatError, SessError
from sess.base.frontmatter import Frontmatter, key_of
from sess.base.text import one_line
from sess.cards.dates import find_date
from sess.wording.card_ids import mentions

FORMAT = 1
_QUOTES = "\"'“”‘’"


class FormatError(SessError):
    """A stored file that cannot be read. `problem` and `line` are for lint."""

    def __init__(self, name: object, line: int, problem: str, hint: str) -> None:
        super().__init__(f"{name}:{line}: {problem}.", hint)
        self.line, self.problem = line, problem


class Header(NamedTuple):
    kind: str = ""
    session: str = ""
    agent: str = ""
    updated: str = ""
    branch: str | None = None
    head: str | None = None
    cards: tuple[str, ...] = ()
    pr: str | None = None
    label: str = ""  # Only `sess` writes this key, so a file without it was written by hand.

    @property
    def written_at(self) -> float | None:
        """`updated` as a time, in UTC unless it names a zone. None if it names no clear date."""
        spellings = [self.updated.upper().removesuffix("UTC").strip()]
        if not re.match(r"\d{4}-\d\d-\d\dT", self.updated):  # A person typed it.
            day = find_date(self.updated) or ""
            spellings += [f"{day}T{clock.zfill(5)}" for clock in re.findall(r"\b\d\d?:\d\d", self.updated)]
            spellings.append(day)
        for spelling in spellings:
            with suppress(ValueError, OverflowError):
                moment = datetime.fromisoformat(spelling)
                return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        return None

    def keys(self) -> dict[str, object]:
        return {"sess": FORMAT, **self._asdict(), "cards": list(self.cards)}


def find_header(raw: str) -> Frontmatter | None:
    """Return the file's frontmatter if it has keys of a header, and None if it is the person's own."""
    block = frontmatter.find_frontmatter(raw)
    return block if block and block.keys & {"sess", "kind", "session"} else None


def raw_value(block: Frontmatter, key: str) -> str:
    """Return one key's value without loading the YAML, which may be broken or in a newer format."""
    for line in block.lines:
        if key_of(line) == key:
            return line.partition(":")[2].partition(" #")[0].strip().strip(_QUOTES)
    return ""


def refuse_newer(version: object, name: object) -> None:
    """Raise `NewerFormatError` if `version` is a format that this release does not know."""
    digits = re.match(r"v?(\d{1,9})", str(version))
    if digits and int(digits[1]) > FORMAT:
        raise NewerFormatError(name, one_line(str(version), 20))


def load_fields(block: Frontmatter, name: object) -> dict[str, object]:
    """Return the block's values by lower-case key. `name` is the file, for error messages."""
    refuse_newer(raw_value(block, "sess"), name)
    try:
        return frontmatter.load_frontmatter(block)
    except frontmatter.YamlError as error:
        problem = f"the frontmatter {error.problem}"
        raise FormatError(name, block.line + error.line, problem, error.hint) from error


def _as_text(value: object) -> str:
    if not isinstance(value, str | int):
        return ""
    text = one_line(str(value)).strip(_QUOTES[2:])
    return "" if text.lower() in ("null", "~") else text


def _card_ids(value: object) -> tuple[str, ...]:
    """Return the IDs in a YAML list or in a typed line such as `bug-1, BUG-2`, in their usual spelling."""
    words = map(_as_text, value) if isinstance(value, list) else re.split("[, ]", _as_text(value))
    return tuple(next((mention.id for mention in mentions(word)), word) for word in words if word)


def header_from(fields: Mapping[str, object], name: object) -> Header:
    """Return the header that frontmatter or a region's marker spells out. An empty key keeps its default."""
    refuse_newer(fields.get("sess"), name)
    texts: dict[str, Any] = {key: _as_text(fields.get(key)) for key in Header._fields}
    header = Header(**{key: text for key, text in texts.items() if text})
    cards = _card_ids(fields.get("cards"))
    return header._replace(kind=header.kind.lower(), agent=header.agent.lower(), cards=cards)


def with_values(block: Frontmatter, values: Mapping[str, object] | None, newline: str) -> str:
    """Return the block's text with these keys set where they stand, or for None with no key of a header.

    A person's own keys and comments stay as they are. A block with nothing left is the empty string.
    """
    new_lines = {}
    if values:  # `status` only takes keys out, and is spared the import of YAML.
        lines = frontmatter.dump_frontmatter(values).split("\n")
        new_lines = {key_of(line): line + newline for line in lines if key_of(line)}
    replaced = values or Header().keys()
    text = ""
    key = None
    for line in block.lines:
        if not line.startswith((" ", "\t", "-")):  # Such a line belongs to the key above.
            key = key_of(line)
        text += new_lines.pop(key, "") if key in replaced else line
    text += "".join(new_lines.values())
    return f"---{newline}{text}---{newline}" if text else ""
