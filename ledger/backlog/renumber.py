"""Giving a card a fresh ID, and updating what refers to it."""

import os
import re

from sess.base.files import TextFile, decode, fingerprint, locked, read_bytes
from sess.base.markdown import split_lines
from sess.base.notices import warn
from sess.base.text import listing
from sess.cards.collisions import colliding_cards
from sess.cards.folder import card_files, card_path
from sess.cards.grammar import parse_card
from sess.cards.ids import suffix_of, unpadded
from sess.cards.model import Card
from sess.ledger.backlog.card_writes import current_content, write_files
from sess.ledger.backlog.new_cards import fresh_id
from sess.ledger.backlog.references import Renaming
from sess.ledger.files.backups import committed_bytes
from sess.ledger.files.edits import Edit, edited
from sess.ledger.model import Subject
from sess.ledger.workspace import Workspace
from sess.repo.branches import commit_of
from sess.repo.git import Git
from sess.repo.history import files_containing


def _retitled(raw: str, new_id: str) -> str:
    """Return a card's text with the new ID in its title, however the old one was spelled there."""
    lines = split_lines(raw)
    card = parse_card(TextFile(raw).text)
    if card.title_id not in (None, new_id):
        index = card.lines["title"] - 1
        lines[index] = re.sub(r"(?i)(?:BUG|DEBT|GAP)[\W_][0-9a-z]+", new_id, lines[index], count=1)
    return "".join(lines)


def _sides(git: Git, raw: str) -> tuple[str, str | None, str | None]:
    """Return this clone's card, the other card if a conflict holds two, and the commit being merged."""
    # In a rebase git swaps the sides: HEAD is the other clone's work, and stands above the `=======`.
    is_rebase = any(os.path.isdir(git.own_path(name)) for name in ("rebase-merge", "rebase-apply"))
    other_side = commit_of(git, "HEAD" if is_rebase else "MERGE_HEAD")
    sides = colliding_cards(raw)
    if sides is None:
        return raw, None, other_side
    own_text, other_text = sides[::-1] if is_rebase else sides
    return own_text, other_text, other_side


def _has_others_text(workspace: Workspace, path: str) -> bool:
    """Return whether a project file had changes. Claiming it would hand them to the author's commit."""
    if workspace.is_ledger(path):
        return False
    content, committed = read_bytes(workspace.root / path), committed_bytes(workspace, path)
    return fingerprint(content or b"") != fingerprint(committed or b"")


def renumber_card(workspace: Workspace, author: Subject, card: Card) -> tuple[str, list[str]]:
    """Return the card's new path, and the other files that were updated.

    If a merge has left two cards in the file, this clone's card moves and the other stays.
    """
    root, git, cards_dir = workspace.root, workspace.git, workspace.settings.cards_dir
    with locked(root):
        file = decode(current_content(workspace, card), card.path)
        own_text, other_text, other_side = _sides(git, file.raw)
        new_id, readme = fresh_id(workspace, card.type, card.summary)
        new_path = card_path(cards_dir, f"{new_id}.md")
        renaming = Renaming(workspace, card.id, new_id)
        own_text = _retitled(renaming.in_text(own_text), new_id)
        contents: dict[str, bytes | None] = {new_path: file.encode(own_text)}

        files = card_files(root, cards_dir)
        namesakes = {path for path in files if unpadded(files[path]) == unpadded(card.id)}
        citing = set(files_containing(git, card.id)) - namesakes
        has_rival = len(namesakes) > 1 or other_text is not None
        is_ambiguous = has_rival and other_side is None  # In a merge, each line's side says which is meant.
        if not is_ambiguous:
            citing |= set(files_containing(git, f"/{suffix_of(card.id)}")) - namesakes  # `DEBT-048/050`
            contents.update(renaming.in_files(sorted(citing), other_side))
        elif citing - {readme}:
            unclear = listing(sorted(citing - {readme}), 10)
            warn(f"{card.id} may mean either card in {unclear}. Change it to {new_id} where needed.")
        if readme:
            current = contents.get(readme, read_bytes(root / readme))
            contents[readme] = edited(Edit(readme, raise_mark=new_id), current)
        contents[card.path] = None if other_text is None else file.encode(other_text)
        unclaimed = [path for path in contents if _has_others_text(workspace, path)]
        write_files(workspace, author, contents, unclaimed)
    if not is_ambiguous:
        renaming.in_state(author, {card.path: new_path})
    return new_path, [path for path in contents if contents[path] and path != new_path]
