"""The header of a carry or a handover: the keys that say who wrote it, when and where."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import Literal, NamedTuple

from sess.base.errors import NewerFormatError, SessError
from sess.base.frontmatter import (
    Frontmatter,
    YamlError,
    dump_frontmatter,
    find_frontmatter,
    key_of,
    load_frontmatter,
)
from sess.base.markdown import split_lines
from sess.base.text import one_line
from sess.cards.dates import find_date
from sess.cards.ids import mentions

FORMAT = 1
Kind = Literal["carry", "handover", "snapshot"]

_CURLY_QUOTES = "“”‘’"
_CONTINUATION = (" ", "\t", "-")  # A line of YAML that starts so belongs to the key above it.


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
        is_iso = re.match(r"\d{4}-\d\d-\d\dT", self.updated)
        day = None if is_iso else find_date(self.updated)
        if day:
            for clock in re.findall(r"\b\d\d?:\d\d", self.updated):
                spellings.append(f"{day}T{clock.zfill(5)}")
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
    block = find_frontmatter(raw)
    if block and block.keys & {"sess", "kind", "session"}:
        return block
    return None


def raw_value(block: Frontmatter, key: str) -> str:
    """Return one key's value without loading the YAML, which may be broken or in a newer format."""
    for line in block.lines:
        if key_of(line) == key:
            value = line.partition(":")[2].partition(" #")[0]
            return value.strip().strip(f"\"'{_CURLY_QUOTES}")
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
        return load_frontmatter(block)
    except YamlError as error:
        problem = f"the frontmatter {error.problem}"
        raise FormatError(name, block.line + error.line, problem, error.hint) from error


def _as_text(value: object) -> str:
    if not isinstance(value, str | int):
        return ""
    text = one_line(str(value)).strip(_CURLY_QUOTES)
    return "" if text.lower() in ("null", "~") else text


def _card_ids(value: object) -> tuple[str, ...]:
    """Return the IDs in a YAML list or in a typed line such as `bug-1, BUG-2`, in their usual spelling."""
    if isinstance(value, list):
        words = [_as_text(entry) for entry in value]
    else:
        words = _as_text(value).replace(",", " ").split()
    card_ids = []
    for word in words:
        mention = next(iter(mentions(word)), None)
        if word:
            card_ids.append(mention.id if mention else word)
    return tuple(card_ids)


def header_from(fields: Mapping[str, object], name: object) -> Header:
    """Return the header that frontmatter or a region's marker spells out."""
    refuse_newer(fields.get("sess"), name)
    text = {key: _as_text(fields.get(key)) for key in Header._fields}
    return Header(
        kind=text["kind"].lower(),
        session=text["session"],
        agent=text["agent"].lower(),
        updated=text["updated"],
        branch=text["branch"] or None,
        head=text["head"] or None,
        cards=_card_ids(fields.get("cards")),
        pr=text["pr"] or None,
        label=text["label"],
    )


def other_lines(block: Frontmatter, values: Mapping[str, object]) -> list[str]:
    """Return the lines that belong to none of the keys in `values`: a person's own keys and comments."""
    kept = []
    is_ours = False
    for line in block.lines:
        if not line.startswith(_CONTINUATION):
            is_ours = key_of(line) in values
        if not is_ours:
            kept.append(line)
    return kept


def with_values(block: Frontmatter, values: Mapping[str, object], newline: str) -> str:
    """Return the block's text with these keys set where they stand, and every other line unchanged."""
    new_lines = {}
    for line in split_lines(dump_frontmatter(values))[1:-1]:
        new_lines[key_of(line)] = line.replace("\n", newline)
    lines = []
    is_replaced = False
    for line in block.lines:
        if not line.startswith(_CONTINUATION):
            is_replaced = key_of(line) in values
            if is_replaced:
                lines.append(new_lines.pop(key_of(line), ""))
        if not is_replaced:
            lines.append(line)
    return "".join(["---", newline, *lines, *new_lines.values(), "---", newline])
