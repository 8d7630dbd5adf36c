"""Checking notes as people and agents write them, singly or in a batch."""

import json
import posixpath
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, cast

from sess.base.errors import SessError, UsageError
from sess.base.files import SMALL_LIMIT, inside, read_bytes, size_label
from sess.base.plain_yaml import YamlError, load_yaml, refuse_losses
from sess.base.text import listing, one_line, safe
from sess.cards.folder import card_ids
from sess.ledger.files.edits import Edit, edited
from sess.ledger.model import STATUSES
from sess.ledger.state.item_ids import item_id
from sess.ledger.state.notes import KINDS, Note
from sess.ledger.workspace import Workspace

_TEXT_KEYS = ("text", "id", "why", "stream", "card", "owner", "to", "type", "row", "stated_at")
_KEYS = ("kind", *_TEXT_KEYS, "edit", "paths")
_DOC_ROWS = ("doc-update", "register", "terminology", "restatement", "volatile-id", "park-doc")
_CARD_TYPES = ("BUG", "DEBT", "GAP")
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
    return workspace.relative(path) or path if path.startswith("/") else posixpath.normpath(path)


def _edit(workspace: Workspace, value: object) -> Edit:
    fields = {_spelled(key, "_"): each for key, each in value.items()} if isinstance(value, dict) else {}
    if set(fields) not in ({"path", "old", "new"}, {"path", "append"}) or fields.get("old") == "":
        raise UsageError("`edit` has the wrong keys.", _EDIT_SHAPE)
    path = _path(workspace, fields.pop("path"))
    texts: dict[str, Any] = {name: _text(name, each) for name, each in fields.items()}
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
    known = {each.casefold(): each for each in card_ids(workspace.root, workspace.settings.cards_dir)}
    if word.casefold() not in known:
        raise SessError(f"There is no card {one_line(word, 40)}.", "`sess card list` shows the open ones.")
    return known[word.casefold()]


def _lack(note: Note) -> str | None:
    """What a note of this kind still needs."""
    if note.id and note.kind not in (*STATUSES, "waiting"):
        return "no `id`: only a status updates an item"
    if note.kind == "outcome":
        return None if note.card and (note.edit or note.stated_at) else "`card`, and `edit` or `stated_at`"
    if note.kind == "doc":
        return (
            None
            if note.edit and note.row in _DOC_ROWS
            else f"`edit`, and a `row` out of {', '.join(_DOC_ROWS)}"
        )
    if not note.text and not note.id:
        return "text"
    if note.kind == "finding" and not note.edit and (note.type not in _CARD_TYPES or not note.why):
        return "`edit`; or `type` (BUG, DEBT or GAP) and `why` it cannot be finished now"
    return "`to`" if note.kind == "relay" and not note.to else None


def make_note(workspace: Workspace, given: Mapping[str, object]) -> Note:
    fields = {_spelled(key, "_"): value for key, value in given.items() if value not in (None, "", [])}
    # YAML's words for nothing arrive as text.
    fields = {key: value for key, value in fields.items() if key == "text" or value not in ("null", "~")}
    if len(json.dumps(fields, ensure_ascii=False, default=str).encode(errors="replace")) > SMALL_LIMIT + 64:
        raise SessError(f"The note is larger than the limit of {size_label(SMALL_LIMIT)}.", "Shorten it.")
    if strangers := [f"`{one_line(key, 30)}`" for key in fields if key not in _KEYS]:
        raise UsageError(f"A note has no key {listing(strangers)}.", f"Its keys are: {', '.join(_KEYS)}.")
    if "kind" not in fields:
        raise UsageError("The note has no `kind`.", f"Use one of: {', '.join(KINDS)}.")
    texts: dict[str, Any] = {
        key: safe(_text(key, fields[key])).strip() for key in _TEXT_KEYS if key in fields
    }
    note, paths = Note(_kind(fields["kind"]), **texts), fields.get("paths", [])
    if note.kind in STATUSES and not note.id and re.fullmatch(r"[Rr]\d{1,4}", note.text):
        note = note._replace(id=note.text, text="")
    note = note._replace(
        id=note.id and _item_id(note.id),
        card=note.card and _card(workspace, note.card),
        type=note.type and note.type.upper(),
        row=_spelled(note.row or "doc-update", "-") if note.kind == "doc" else None,
        edit=_edit(workspace, fields["edit"]) if "edit" in fields else None,
        paths=tuple(_path(workspace, each) for each in (paths if isinstance(paths, list) else [paths])),
    )
    if lack := _lack(note):
        raise UsageError(f"A `{note.kind}` note needs {lack}.", "See `sess note --help`.")
    return note


def _as_json(text: str) -> object | None:
    """Also with the curly quotes of a word processor, or as one object to a line."""
    straight = text if '"' in text else re.sub("[“”]", '"', text)
    lines = ",".join(filter(str.strip, straight.split("\n")))
    for spelling in (straight, f"[{lines}]"):
        with suppress(ValueError, RecursionError):
            return cast(object, json.loads(spelling))
    return None


def _as_yaml(text: str) -> object:
    """Indents are repaired only where YAML refuses them, since an edit's own text may have tabs."""
    try:
        loaded = load_yaml(text)
    except YamlError:
        text = re.sub(
            r"(?m)^[ \t\xa0-]++(?=\w+:)", lambda gap: gap[0].expandtabs(2).replace("\xa0", " "), text
        )
        loaded = load_yaml(text)
    refuse_losses(text)
    return loaded


def _loaded(text: str, name: str) -> object:
    """A batch may come as it was copied from a chat: in a code fence, and with no-break spaces."""
    opening, _, rest = text.strip().partition("\n")
    if opening.startswith("```") and rest.endswith("\n```"):
        text = "\n" + rest.removesuffix("```")
    try:
        return _as_json(text) or _as_yaml(re.sub(r"(:|^-)\xa0", r"\1 ", text, flags=re.MULTILINE))
    except YamlError as error:
        raise SessError(f"{name}:{error.line}: it is not JSON, and {error.problem}.", error.hint) from error


def parse_batch(workspace: Workspace, text: str, name: str) -> list[Note]:
    """All the notes in a JSON or YAML list, or an error that names the first bad one."""
    entries = _loaded(text, name)
    if isinstance(entries, dict):
        entries = entries["notes"] if list(entries) == ["notes"] else [entries]
    if not isinstance(entries, Sequence) or isinstance(entries, str):
        raise SessError(f"{name} is not a list of notes.", 'Write it like [{"kind": "next", "text": "..."}].')
    notes = []
    for number, entry in enumerate(entries, 1):
        try:
            if not isinstance(entry, dict):
                raise SessError("It is not a set of keys.", 'Write it like {"kind": "next", "text": "..."}.')
            notes.append(make_note(workspace, entry))
        except SessError as error:
            raise SessError(
                f"{name}, note {number}: {error.message}", f"{error.hint} No note was stored."
            ) from error
    return notes
