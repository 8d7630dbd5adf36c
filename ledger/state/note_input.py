"""Reading and checking notes as agents write them and people paste them, one by one or as a batch."""

import json
import posixpath
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from sess.base.errors import SessError, UsageError
from sess.base.files import SMALL_LIMIT, inside, read_bytes, size_label
from sess.base.frontmatter import YamlError, load_yaml, refuse_losses
from sess.base.text import listing, one_line, safe
from sess.cards.folder import card_ids
from sess.cards.ids import TYPES
from sess.ledger.files.edits import Edit, edited
from sess.ledger.state.item_ids import item_id
from sess.ledger.state.notes import ITEM_KINDS, KINDS, Note
from sess.ledger.workspace import Workspace

_TEXT_KEYS = ("text", "id", "why", "stream", "card", "owner", "to", "type", "row", "stated_at")
_KEYS = ("kind", *_TEXT_KEYS, "edit", "paths")
_DOC_ROWS = ("doc-update", "register", "terminology", "restatement", "volatile-id", "park-doc")
_INDENT = r"(?m)^[ \t\xa0-]++(?=\w+:)"
_KINDS_HINT = f"Use one of: {', '.join(KINDS)}."


def _spelled(word: object, joint: str) -> str:
    """Return a name in lower case with `joint` between its words, as `in-progress` for "In progress"."""
    return joint.join(re.split(r"[\s_-]+", str(word).strip().lower()))


def _text(name: str, value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise UsageError(f"`{name}` must be text.", "Put it in quotes.")
    return str(value)


def _path(workspace: Workspace, value: object) -> str:
    path = _text("path", value).strip()
    inside(workspace.root, path)
    if path.startswith("/"):
        return workspace.relative(path) or path
    return posixpath.normpath(path)


def _edit(workspace: Workspace, value: object) -> Edit:
    given = value if isinstance(value, dict) else {}
    texts: dict[str, Any] = {_spelled(key, "_"): _text(key, part) for key, part in given.items()}
    if set(texts) not in ({"path", "old", "new"}, {"path", "append"}) or texts.get("old") == "":
        raise UsageError("`edit` has the wrong keys.", "An edit is {path, old, new} or {path, append}.")
    edit = Edit(_path(workspace, texts.pop("path")), **texts)
    edited(edit, read_bytes(workspace.root / edit.path))  # Fails now rather than at the close.
    return edit


def _item_id(word: str) -> str:
    if not re.fullmatch(r"[Rr]?\d{1,6}", word):
        hint = "IDs look like R03; `sess status` shows them."
        raise UsageError(f"`{one_line(word, 40)}` is not an item ID.", hint)
    return item_id(int(word.lstrip("Rr")))


def _card(workspace: Workspace, word: str) -> str:
    for card_id in card_ids(workspace.root, workspace.settings.cards_dir):
        if card_id.casefold() == word.casefold():
            return card_id
    raise SessError(f"There is no card {one_line(word, 40)}.", "`sess card list` shows the open ones.")


def _missing_part(note: Note) -> str | None:
    """Return what a note of this kind still needs, or None if it is complete."""
    if note.id:
        return None if note.kind in ITEM_KINDS else "no `id`: only a status updates an item"
    if note.kind == "outcome":
        says_where = note.edit or note.stated_at
        return None if note.card and says_where else "`card`, and `edit` or `stated_at`"
    if note.kind == "doc":
        is_complete = note.edit and note.row in _DOC_ROWS
        return None if is_complete else f"`edit`, and a `row` out of {', '.join(_DOC_ROWS)}"
    if not note.text:
        return "text"
    can_become_a_card = note.type in TYPES and note.why
    if note.kind == "finding" and not (note.edit or can_become_a_card):
        return "`edit`; or `type` (BUG, DEBT or GAP) and `why` it cannot be finished now"
    if note.kind == "relay" and not note.to:
        return "`to`"
    return None


def _checked_fields(given: Mapping[str, object]) -> dict[str, object]:
    """Return the fields that have a value, under their usual names. Refuse unknown ones and a huge note."""
    fields = {}
    for spelling, value in given.items():
        key = _spelled(spelling, "_")
        is_yaml_nothing = key != "text" and value in ("null", "~")  # Every YAML scalar arrives as text.
        if value not in (None, "", []) and not is_yaml_nothing:
            fields[key] = value
    if len(json.dumps(fields, ensure_ascii=False, default=str).encode(errors="replace")) > SMALL_LIMIT + 64:
        raise SessError(f"The note is larger than the limit of {size_label(SMALL_LIMIT)}.", "Shorten it.")
    if unknown := [f"`{one_line(key, 30)}`" for key in fields if key not in _KEYS]:
        raise UsageError(f"A note has no key {listing(unknown)}.", f"Its keys are: {', '.join(_KEYS)}.")
    if "kind" not in fields:
        raise UsageError("The note has no `kind`.", _KINDS_HINT)
    return fields


def make_notes(workspace: Workspace, given: Mapping[str, object]) -> list[Note]:
    """Return a note with these fields for each item ID that they name, or else just one."""
    fields = _checked_fields(given)
    text_keys = [key for key in _TEXT_KEYS if key in fields]
    texts: dict[str, Any] = {key: safe(_text(key, fields[key])).strip() for key in text_keys}
    kind = _spelled(fields["kind"], "-").replace("canceled", "cancelled").replace("watchout", "watch-out")
    if kind not in KINDS:
        raise UsageError(f"`{one_line(str(fields['kind']), 40)}` is not a kind of note.", _KINDS_HINT)
    note = Note(kind, **texts)
    paths = fields.get("paths", [])
    if not isinstance(paths, list):
        paths = [paths]
    if note.kind in ITEM_KINDS and re.fullmatch(r"(?:[Rr]\d{1,6}[, ]*)+", note.text):  # An ID is no text.
        note = replace(note, id=f"{note.id or ''} {note.text}", text="")
    ids = [_item_id(word) for word in re.findall(r"[^,\s]+", note.id or "")]
    if len(ids) > 1 and note.text:
        raise UsageError("One text cannot rename several items.", "Leave the text out, or give one --id.")
    note = replace(
        note,
        id=ids[0] if ids else None,
        card=_card(workspace, note.card) if note.card else None,
        type=note.type.upper() if note.type else None,
        row=_spelled(note.row or "doc-update", "-") if note.kind == "doc" else None,
        edit=_edit(workspace, fields["edit"]) if "edit" in fields else None,
        paths=tuple(_path(workspace, path) for path in paths),
    )
    if missing := _missing_part(note):
        raise UsageError(f"A note of the kind `{note.kind}` needs {missing}.", "See `sess note --help`.")
    return [note, *(replace(note, id=other_id) for other_id in ids[1:])]


def _load_batch(text: str) -> Any:
    """Return the data in JSON or YAML. Copied from a chat, it may be fenced, or have curly quotes."""
    text = re.sub(r"(?s)\A\s*```[^\n]*(\n.*\n)```\s*\Z", r"\1", text)
    straight = text if '"' in text else re.sub("[“”]", '"', text)
    one_to_a_line = ",".join(filter(str.strip, straight.split("\n")))
    for spelling in (straight, f"[{one_to_a_line}]"):
        with suppress(ValueError, RecursionError):
            return json.loads(spelling)
    text = re.sub(r"(?m)(:|^-)\xa0", r"\1 ", text)
    try:
        loaded = load_yaml(text)
    except YamlError:  # Indents are repaired only where YAML refuses them.
        text = re.sub(_INDENT, lambda gap: gap[0].expandtabs(2).replace("\xa0", " "), text)
        loaded = load_yaml(text)
    refuse_losses(text)
    return loaded


def parse_batch(workspace: Workspace, text: str, name: str) -> list[Note]:
    """Return the notes in a JSON or YAML list, or raise an error that names the first bad one."""
    try:
        entries = _load_batch(text)
    except YamlError as error:
        raise SessError(f"{name}:{error.line}: it is not JSON, and {error.problem}.", error.hint) from error
    if isinstance(entries, dict):
        entries = entries["notes"] if list(entries) == ["notes"] else [entries]
    is_list = isinstance(entries, list) and all(isinstance(entry, dict) for entry in entries)
    if not is_list or not text.strip():
        raise SessError(f"{name} is not a list of notes.", 'Write it like [{"kind": "next", "text": "..."}].')
    notes = []
    for number, entry in enumerate(entries, 1):
        try:
            notes += make_notes(workspace, entry)
        except SessError as error:
            problem = f"{name}, note {number}: {error.message}"
            raise SessError(problem, f"{error.hint} No note was stored.") from error
    return notes
