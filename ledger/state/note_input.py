"""Checking a note as people and agents write it."""

import json
import posixpath
import re
from collections.abc import Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from sess.base.errors import SessError, UsageError
from sess.base.files import SMALL_LIMIT, inside, read_bytes, size_label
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
_EDIT_SHAPE = "An edit is {path, old, new} or {path, append}."


def _spelled(word: object, joint: str) -> str:
    return joint.join(re.split(r"[\s_-]+", str(word).strip().lower()))


def _kind(word: object) -> str:
    kind = _spelled(word, "-")
    kind = {"canceled": "cancelled", "watchout": "watch-out"}.get(kind, kind)
    if kind not in KINDS:
        raise UsageError(
            f"`{one_line(str(word), 40)}` is not a kind of note.", f"Use one of: {', '.join(KINDS)}."
        )
    return kind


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
    fields = {_spelled(key, "_"): part for key, part in value.items()} if isinstance(value, dict) else {}
    if set(fields) not in ({"path", "old", "new"}, {"path", "append"}) or fields.get("old") == "":
        raise UsageError("`edit` has the wrong keys.", _EDIT_SHAPE)
    path = _path(workspace, fields.pop("path"))
    texts: dict[str, Any] = {name: _text(name, part) for name, part in fields.items()}
    edit = Edit(path, **texts)
    edited(edit, read_bytes(workspace.root / path))  # Fails now rather than at the close.
    return edit


def _item_id(word: str) -> str:
    if not (match := re.fullmatch(r"[Rr]?(\d{1,6})", word)):
        raise UsageError(
            f"`{one_line(word, 40)}` is not an item ID.", "IDs look like R03; `sess status` shows them."
        )
    return item_id(int(match[1]))


def _card(workspace: Workspace, word: str) -> str:
    known = {
        card_id.casefold(): card_id for card_id in card_ids(workspace.root, workspace.settings.cards_dir)
    }
    if word.casefold() not in known:
        raise SessError(f"There is no card {one_line(word, 40)}.", "`sess card list` shows the open ones.")
    return known[word.casefold()]


def _missing_part(note: Note) -> str | None:
    """Return what a note of this kind still needs, or None if it is complete."""
    if note.id and note.kind not in ITEM_KINDS:
        return "no `id`: only a status updates an item"
    if note.kind == "outcome":
        is_complete = bool(note.card and (note.edit or note.stated_at))
        return None if is_complete else "`card`, and `edit` or `stated_at`"
    if note.kind == "doc":
        is_complete = note.edit is not None and note.row in _DOC_ROWS
        return None if is_complete else f"`edit`, and a `row` out of {', '.join(_DOC_ROWS)}"
    if not note.text and not note.id:
        return "text"
    if note.kind == "finding" and not note.edit and (note.type not in TYPES or not note.why):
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
        raise UsageError("The note has no `kind`.", f"Use one of: {', '.join(KINDS)}.")
    return fields


def _ids_in(text: str) -> list[str]:
    """Return the item IDs that make up a text such as `R01, R02`, or none if it says anything else."""
    words = text.replace(",", " ").split()
    return words if all(re.fullmatch(r"[Rr]\d{1,6}", word) for word in words) else []


def make_note(workspace: Workspace, given: Mapping[str, object]) -> Note:
    """Return the note with these fields, or raise an error that says what is wrong with them."""
    fields = _checked_fields(given)
    texts: dict[str, Any] = {
        key: safe(_text(key, fields[key])).strip() for key in _TEXT_KEYS if key in fields
    }
    note = Note(_kind(fields["kind"]), **texts)
    if note.kind in ITEM_KINDS and (ids := _ids_in(note.text)):
        if note.id or len(ids) > 1:
            raise UsageError("A note updates one item, and an ID is no text.", "Write one note for each ID.")
        note = replace(note, id=ids[0], text="")
    paths = fields.get("paths", [])
    if not isinstance(paths, list):
        paths = [paths]
    note = replace(
        note,
        id=note.id and _item_id(note.id),
        card=note.card and _card(workspace, note.card),
        type=note.type and note.type.upper(),
        row=_spelled(note.row or "doc-update", "-") if note.kind == "doc" else None,
        edit=_edit(workspace, fields["edit"]) if "edit" in fields else None,
        paths=tuple(_path(workspace, path) for path in paths),
    )
    if missing := _missing_part(note):
        raise UsageError(f"A note of the kind `{note.kind}` needs {missing}.", "See `sess note --help`.")
    return note


def notes_for_items(workspace: Workspace, given: Mapping[str, object], item_ids: Sequence[str]) -> list[Note]:
    """Return the notes of one command line: one for each ID that it names, or else one."""
    ids = [word for listed in item_ids for word in listed.split(",")]
    if _kind(given["kind"]) in ITEM_KINDS and (more := _ids_in(str(given["text"] or ""))):
        ids, given = [*ids, *more], {**given, "text": None}
    if len(ids) > 1 and given["text"]:
        raise UsageError("One text cannot rename several items.", "Leave the text out, or give one --id.")
    if not ids:
        return [make_note(workspace, given)]
    return [make_note(workspace, {**given, "id": word}) for word in ids]
