"""Changing cards at once, outside a close. Each file becomes its author's, so that their commit takes it."""

from collections.abc import Collection, Mapping
from datetime import date
from pathlib import Path

from sess.base import files
from sess.base.errors import SessError
from sess.base.notices import warn
from sess.base.text import one_line
from sess.cards.drafts import block_text
from sess.cards.grammar import parse_card
from sess.cards.model import Card
from sess.ledger.backlog.new_cards import draft_card
from sess.ledger.files.backups import committed_bytes, keep_if_uncommitted
from sess.ledger.files.edits import edited
from sess.ledger.model import Subject
from sess.ledger.state.notes import Note, add_notes
from sess.ledger.state.session_flags import claim_writes
from sess.ledger.workspace import Workspace


def write_files(
    workspace: Workspace,
    author: Subject,
    contents: Mapping[str, bytes | None],
    unclaimed: Collection[str] = (),
) -> None:
    """Write or delete each file in order, and claim it for the author. The caller holds the lock."""
    for path, content in contents.items():
        files.inside(workspace.root, path)
        if content and len(content) > files.LEDGER_LIMIT:
            limit = files.size_label(files.LEDGER_LIMIT)
            raise SessError(f"{path} would be larger than the limit of {limit}.", "Shorten the text.")
    claims = {}
    for path, content in contents.items():
        file = workspace.root / path
        if path not in unclaimed:
            claims[str(file)] = files.read_bytes(file), content
        if content is None:
            files.delete(file)
        else:
            files.write_atomic(file, content)
    try:
        claim_writes(workspace.store, author.agent, author.id, claims)
    except SessError as error:
        warn(f"The change is written, but a close will not know whose it is. {error}")


def current_content(workspace: Workspace, card: Card) -> bytes:
    """Read a card again under the lock, since another session may have changed it."""
    content = files.read_bytes(files.inside(workspace.root, card.path))
    if content is None:
        raise SessError(f"{card.id} has just been resolved.", "`sess card list` shows those that are open.")
    return content


def log_card(workspace: Workspace, author: Subject, card_type: str, summary: str, **fields: str) -> Card:
    """Write a new card, and return it."""
    with files.locked(workspace.root):
        card_id, edits = draft_card(workspace, card_type, summary, **fields)
        # The mark goes up before the card is written: a crash between them wastes an ID, and reuses none.
        contents = {}
        for edit in reversed(edits):
            contents[edit.path] = edited(edit, files.read_bytes(files.inside(workspace.root, edit.path)))
        write_files(workspace, author, contents)
    return parse_card(edits[0].content or "", card_id, edits[0].path)


def append_block(workspace: Workspace, author: Subject, card: Card, kind: str, body: str) -> None:
    """Add a block with today's date at the end of a card."""
    with files.locked(workspace.root):
        file = files.decode(current_content(workspace, card), card.path)
        block = block_text(kind, body, date.today().isoformat(), parse_card(file.text))
        write_files(workspace, author, {card.path: file.appended(block)})


def resolve_card(
    workspace: Workspace, author: Subject, card: Card, why: str
) -> tuple[str | None, Path | None]:
    """Delete a card. Return the reason that its commit will give, and the copy of any text that git lacks."""
    reason = one_line(why) or card.summary
    with files.locked(workspace.root):
        copy = keep_if_uncommitted(workspace, card.path, current_content(workspace, card))
        write_files(workspace, author, {card.path: None})
    if copy and committed_bytes(workspace, card.path) is None:
        return None, copy
    try:
        add_notes(workspace.store, author, [Note("commit", reason, card=card.id, paths=(card.path,))])
    except SessError as error:
        warn(f"The reason was not kept for the commit. {error}")
        return None, copy
    return reason, copy
