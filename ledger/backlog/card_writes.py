"""Changing cards at once, outside a close. Each file becomes its author's, so that their commit takes it."""

from collections.abc import Mapping, Sequence
from datetime import date
from pathlib import Path

from sess.base.errors import SessError
from sess.base.files import LEDGER_LIMIT, fingerprint, inside, locked, read_bytes, size_label
from sess.base.notices import warn
from sess.base.text import one_line
from sess.cards.drafts import block_text
from sess.cards.grammar import parse_card
from sess.cards.model import Card
from sess.ledger.backlog.card_edits import draft_card
from sess.ledger.files.backups import committed_bytes, keep_if_uncommitted
from sess.ledger.files.edits import Edit, apply_edit, edited
from sess.ledger.model import Subject
from sess.ledger.state.notes import Note, add_notes
from sess.ledger.state.session_flags import claim_files
from sess.ledger.workspace import Workspace


def _apply(workspace: Workspace, author: Subject, edits: Sequence[Edit]) -> None:
    """The caller holds the lock. Every edit is tried in memory before any is written."""
    claims = {}
    for edit in edits:
        result = edited(edit, read_bytes(inside(workspace.root, edit.path)))
        if result and len(result) > LEDGER_LIMIT:
            limit = size_label(LEDGER_LIMIT)
            raise SessError(f"{edit.path} would be larger than the limit of {limit}.", "Shorten the text.")
        claims[str(workspace.root / edit.path)] = None if result is None else fingerprint(result)
    # The mark goes up before the card is written: a crash between them wastes an ID, and reuses none.
    for edit in reversed(edits):
        apply_edit(workspace.root, edit)
    try:
        claim_files(workspace.store, author.agent, author.id, claims)
    except SessError as error:
        warn(f"The change is written, but a close will not know whose it is. {error}")


def log_card(
    workspace: Workspace, author: Subject, card_type: str, summary: str, fields: Mapping[str, str]
) -> Card:
    with locked(workspace.root):
        card_id, edits = draft_card(workspace, card_type, summary, taken=(), **fields)
        _apply(workspace, author, edits)
    return parse_card(edits[0].content or "", card_id, edits[0].path)


def _content(workspace: Workspace, card: Card) -> bytes:
    content = read_bytes(inside(workspace.root, card.path))
    if content is None:
        raise SessError(f"{card.id} has just been resolved.", "`sess card list` shows those that are open.")
    return content


def append_block(workspace: Workspace, author: Subject, card: Card, kind: str, body: str) -> None:
    with locked(workspace.root):
        _content(workspace, card)
        _apply(workspace, author, [Edit(card.path, append=block_text(kind, body, date.today().isoformat()))])


def resolve_card(
    workspace: Workspace, author: Subject, card: Card, why: str
) -> tuple[str | None, Path | None]:
    """The reason for its commit, if git has the card, and a copy, if git lacks some of its text."""
    reason = one_line(why) or card.summary
    with locked(workspace.root):
        copy = keep_if_uncommitted(workspace, card.path, _content(workspace, card))
        _apply(workspace, author, [Edit(card.path, delete=True)])
    if copy and committed_bytes(workspace, card.path) is None:
        return None, copy
    try:
        add_notes(workspace.store, author, [Note("commit", reason, card=card.id, paths=(card.path,))])
    except SessError as error:
        warn(f"The reason was not kept for the commit. {error}")
        return None, copy
    return reason, copy
