"""Reading a batch of notes, as agents write them and people paste them."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import cast

from sess.base.errors import SessError
from sess.base.frontmatter import YamlError, load_yaml, refuse_losses
from sess.ledger.state.note_input import make_note
from sess.ledger.state.notes import Note
from sess.ledger.workspace import Workspace


def _as_json(text: str) -> object | None:
    """Return the text as JSON, which may have curly quotes or one object to a line. None if it is no JSON."""
    straight = text if '"' in text else re.sub("[“”]", '"', text)
    lines = ",".join(filter(str.strip, straight.split("\n")))
    for spelling in (straight, f"[{lines}]"):
        with suppress(ValueError, RecursionError):
            return cast(object, json.loads(spelling))
    return None


def _as_yaml(text: str) -> object:
    """Return the text as YAML. Indents are repaired only where YAML refuses them."""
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
    """Return the data of a batch, which may be copied from a chat: fenced, and with no-break spaces."""
    opening, _, rest = text.strip().partition("\n")
    if opening.startswith("```") and rest.endswith("\n```"):
        text = "\n" + rest.removesuffix("```")
    try:
        return _as_json(text) or _as_yaml(re.sub(r"(:|^-)\xa0", r"\1 ", text, flags=re.MULTILINE))
    except YamlError as error:
        raise SessError(f"{name}:{error.line}: it is not JSON, and {error.problem}.", error.hint) from error


def parse_batch(workspace: Workspace, text: str, name: str) -> list[Note]:
    """Return the notes in a JSON or YAML list, or raise an error that names the first bad one."""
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
