"""The keys that say whose a carry or a handover is, and their form as frontmatter."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple

from sess.base.errors import NewerFormatError, SessError
from sess.base.files import SMALL_LIMIT, size_label
from sess.base.plain_yaml import YamlError, load_yaml
from sess.base.text import one_line
from sess.cards.dates import find_date
from sess.cards.ids import mentions

FORMAT = 1
Kind = Literal["carry", "handover", "snapshot"]

_LINE = r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+"
_KEY = r"""[ \t]*["']?([A-Za-z_][\w-]*)["']?[ \t]*:"""
_SEQUENCE = "tag:yaml.org,2002:seq"
_CURLY_QUOTES = "“”‘’"
_TITLE_LINES = 8  # How far down a title or a date may have pushed the frontmatter.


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
    label: str = ""

    @property
    def written_at(self) -> float | None:
        """`updated` as a time, which is UTC unless it says otherwise. None where it names no clear date."""
        spellings = [self.updated.upper().removesuffix("UTC").strip()]
        if not re.match(r"\d{4}-\d\d-\d\dT", self.updated) and (day := find_date(self.updated)):
            clocks = re.findall(r"\b\d\d?:\d\d", self.updated)
            spellings += [*(f"{day}T{clock.zfill(5)}" for clock in clocks), day]
        for spelling in spellings:
            with suppress(ValueError, OverflowError):
                moment = datetime.fromisoformat(spelling)
                return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        return None

    def keys(self) -> dict[str, object]:
        return {"sess": FORMAT, **self._asdict(), "cards": list(self.cards)}


class Frontmatter(NamedTuple):
    """Where the block lies in a file's text, its two `---` lines included."""

    start: int
    end: int
    line: int
    lines: tuple[str, ...]  # Between the `---` lines, with their line ends.

    def scalar(self, key: str) -> str:
        """One plain value without loading YAML, which is slow to import."""
        values = (line.partition(":")[2] for line in self.lines if _key_of(line) == key)
        return next(values, "").partition(" #")[0].strip().strip(f"\"'{_CURLY_QUOTES}")


def timestamp() -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())


def split_lines(raw: str) -> list[str]:
    """With their line ends. Unlike `str.splitlines`, a form feed or U+2028 ends no line."""
    return re.findall(_LINE, raw)


def _key_of(line: str) -> str | None:
    match = re.match(_KEY, line)
    return match[1].lower() if match else None


def find_frontmatter(raw: str) -> Frontmatter | None:
    """The opening block, if it has keys of ours. Prose between two rules is not frontmatter."""
    if "---" not in raw[:SMALL_LIMIT]:
        return None
    lines = split_lines(raw)
    rules = [number for number, line in enumerate(lines) if line.strip() == "---"][:2]
    if len(rules) < 2 or rules[0] > _TITLE_LINES:
        return None
    above, inner = "".join(lines[: rules[0]]), lines[rules[0] + 1 : rules[1]]
    keys = set(map(_key_of, inner))
    if "```" in above or not ("sess" in keys or (not above.strip() and keys & {"kind", "session"})):
        return None
    return Frontmatter(len(above), len("".join(lines[: rules[1] + 1])), rules[0] + 1, tuple(inner))


def refuse_newer(version: object, name: object) -> None:
    digits = re.match(r"v?(\d{1,9})", str(version))
    if digits and int(digits[1]) > FORMAT:
        raise NewerFormatError(name, one_line(str(version), 20))


def load_fields(block: Frontmatter, name: object) -> dict[str, Any]:
    """Keys in lower case."""
    refuse_newer(block.scalar("sess"), name)
    text = "".join(block.lines).replace("\N{NO-BREAK SPACE}", " ").expandtabs(2)
    text = re.sub(r"(?m)^(\w+):(?=[^\s/])", r"\1: ", text)  # YAML reads `kind:carry` as one word.
    if len(text.encode()) > SMALL_LIMIT:
        problem = f"the frontmatter is larger than the limit of {size_label(SMALL_LIMIT)}"
        raise FormatError(name, block.line, problem, "Move the text below it.")
    try:
        fields = load_yaml(text)
    except YamlError as error:
        raise FormatError(
            name, block.line + error.line, f"the frontmatter {error.problem}", error.hint
        ) from error
    if not isinstance(fields, dict):
        raise FormatError(name, block.line, "the frontmatter has no keys", "Write `key: value` lines.")
    return {str(key).strip().lower(): value for key, value in fields.items()}


def _value(value: object) -> str:
    text = one_line(str(value)).strip(_CURLY_QUOTES) if isinstance(value, str | int) else ""
    return "" if text.lower() in ("null", "~") else text


def header_from(fields: Mapping[str, object], name: object) -> Header:
    refuse_newer(fields.get("sess"), name)
    text = {key: _value(fields.get(key)) for key in Header._fields}
    cards = fields.get("cards")
    listed = map(_value, cards) if isinstance(cards, list) else text["cards"].replace(",", " ").split()
    return Header(
        kind=text["kind"].lower(),
        session=text["session"],
        agent=text["agent"].lower(),
        updated=text["updated"],
        branch=text["branch"] or None,
        head=text["head"] or None,
        cards=tuple(next((each.id for each in mentions(card)), card) for card in listed if card),
        pr=text["pr"] or None,
        label=text["label"],
    )


def dump_frontmatter(keys: Mapping[str, object]) -> str:
    """One line for each key, between `---` lines."""
    import frontmatter
    import yaml

    class Dumper(yaml.SafeDumper):
        pass

    def quote_unless_word(dumper: yaml.SafeDumper, text: str) -> yaml.Node:
        # PyYAML leaves 12e45678 bare, which a YAML 1.2 reader takes for a number.
        is_word = re.fullmatch(r"[A-Za-z][\w/-]*", text) and not re.fullmatch(r"[0-9a-f-]{8,}", text)
        return dumper.represent_scalar("tag:yaml.org,2002:str", text, style=None if is_word else '"')

    Dumper.add_representer(str, quote_unless_word)
    Dumper.add_representer(list, lambda dumper, items: dumper.represent_sequence(_SEQUENCE, items, True))
    post = frontmatter.Post("")
    post.metadata.update(keys)
    return f"{frontmatter.dumps(post, sort_keys=False, width=10**6, Dumper=Dumper)}\n"


def other_lines(block: Frontmatter, keys: Mapping[str, object]) -> list[str]:
    """The lines that belong to none of `keys`: a person's own keys and comments."""
    kept, skipping = [], False
    for line in block.lines:
        if not line.startswith((" ", "\t", "-")):
            skipping = _key_of(line) in keys
        if not skipping:
            kept.append(line)
    return kept


def with_values(block: Frontmatter, keys: Mapping[str, object], newline: str) -> str:
    """The block with these keys set where they stand, and every other line as it was."""
    fresh = {_key_of(line): line.replace("\n", newline) for line in split_lines(dump_frontmatter(keys))[1:-1]}
    lines, replaced = [], False
    for line in block.lines:
        if not line.startswith((" ", "\t", "-")):
            replaced = _key_of(line) in keys
            lines.append(fresh.pop(_key_of(line), "") if replaced else line)
        elif not replaced:
            lines.append(line)
    return "".join(["---", newline, *lines, *fresh.values(), "---", newline])
