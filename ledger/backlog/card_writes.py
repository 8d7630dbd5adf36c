"""Changing cards at once, outside a close. Each file becomes its author's, so that their commit takes it."""

from collections.abc import Collection, Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import NamedTuple

from sess.base.errors import SessError
from sess.base.files import (
    LEDGER_LIMIT,
    decode,
    delete,
    fingerprint,
    inside,
    locked,
    read_bytes,
    size_label,
    write_atomic,
)
from sess.base.notices import warn
from sess.base.text import one_line
from sess.cards.drafts import block_text
from sess.cards.grammar import frontmatter_problem, parse_card
from sess.cards.model import Card
from sess.ledger.backlog.card_edits import draft_card
from sess.ledger.backlog.renumber import Renumbering, plan_renumbering
from sess.ledger.files.backups import committed_bytes, keep_if_uncommitted
from sess.ledger.files.edits import Edit, edited
from sess.ledger.model import Subject
from sess.ledger.state.notes import Note, add_notes
from sess.ledger.state.session_flags import claim_writes
from sess.ledger.workspace import Workspace


class Resolution(NamedTuple):
    reason: str | None  # For the commit that records the deletion. None if git never had the card.
    copy: Path | None  # Where text that git lacks was kept.


def _write(
    workspace: Workspace,
    author: Subject,
    contents: Mapping[str, bytes | None],
    unclaimed: Collection[str] = (),
) -> None:
    """Write or delete each file in order, and claim it for the author. The caller holds the lock."""
    for path, content in contents.items():
        inside(workspace.root, path)
        if content and len(content) > LEDGER_LIMIT:
            limit = size_label(LEDGER_LIMIT)
            raise SessError(f"{path} would be larger than the limit of {limit}.", "Shorten the text.")
    claims = {}
    for path, content in contents.items():
        before = read_bytes(workspace.root / path)
        if content is None:
            delete(workspace.root / path)
        else:
            write_atomic(workspace.root / path, content)
        if path not in unclaimed:
            claims[str(workspace.root / path)] = before, content
    try:
        claim_writes(workspace.store, author.agent, author.id, claims)
    except SessError as error:
        warn(f"The change is written, but a close will not know whose it is. {error}")


def _contents_after(root: Path, edits: Sequence[Edit]) -> dict[str, bytes | None]:
    return {edit.path: edited(edit, read_bytes(inside(root, edit.path))) for edit in edits}


def _current_content(workspace: Workspace, card: Card) -> bytes:
    content = read_bytes(inside(workspace.root, card.path))
    if content is None:
        raise SessError(f"{card.id} has just been resolved.", "`sess card list` shows those that are open.")
    return content


def log_card(
    workspace: Workspace, author: Subject, card_type: str, summary: str, fields: Mapping[str, str]
) -> Card:
    """Write a new card, and return it."""
    with locked(workspace.root):
        card_id, edits = draft_card(workspace, card_type, summary, taken=(), **fields)
        # The mark goes up before the card is written: a crash between them wastes an ID, and reuses none.
        _write(workspace, author, _contents_after(workspace.root, edits[::-1]))
    return parse_card(edits[0].content or "", card_id, edits[0].path)


def append_block(workspace: Workspace, author: Subject, card: Card, kind: str, body: str) -> None:
    """Add a block with today's date at the end of a card."""
    with locked(workspace.root):
        file = decode(_current_content(workspace, card), card.path)
        block = block_text(kind, body, date.today().isoformat(), parse_card(file.text, card.id, card.path))
        _write(workspace, author, {card.path: file.appended(block)})
    if problem := frontmatter_problem(file.text):
        line, message = problem
        warn(f"{card.path}:{line}: {message}")


def resolve_card(workspace: Workspace, author: Subject, card: Card, why: str) -> Resolution:
    """Delete a card, and note the reason for the commit that will record it."""
    reason = one_line(why) or card.summary
    with locked(workspace.root):
        copy = keep_if_uncommitted(workspace, card.path, _current_content(workspace, card))
        _write(workspace, author, {card.path: None})
    if copy and committed_bytes(workspace, card.path) is None:
        return Resolution(None, copy)
    try:
        add_notes(workspace.store, author, [Note("commit", reason, card=card.id, paths=(card.path,))])
    except SessError as error:
        warn(f"The reason was not kept for the commit. {error}")
        return Resolution(None, copy)
    return Resolution(reason, copy)


def _has_uncommitted_text(workspace: Workspace, path: str) -> bool:
    content = read_bytes(workspace.root / path)
    return content is not None and fingerprint(content) != fingerprint(
        committed_bytes(workspace, path) or b""
    )


def renumber_card(workspace: Workspace, author: Subject, card: Card) -> Renumbering:
    """Give a card a fresh ID, and update what refers to it."""
    with locked(workspace.root):
        renumbering = plan_renumbering(workspace, card)
        # Claiming a file that already had changes would hand someone else's lines to the author's commit.
        outside = [path for path in renumbering.contents if not workspace.is_ledger(path)]
        unclaimed = [path for path in outside if _has_uncommitted_text(workspace, path)]
        _write(workspace, author, renumbering.contents, unclaimed)
    return renumbering
