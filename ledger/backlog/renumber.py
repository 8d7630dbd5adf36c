"""Giving a card a fresh ID, and updating what refers to it."""

import os
import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from sess.base.errors import SessError
from sess.base.files import TextFile, decode, fingerprint, inside, locked, read_bytes, read_text
from sess.base.markdown import split_lines
from sess.base.notices import warn
from sess.base.text import listing
from sess.cards.counter import high_water_marks
from sess.cards.folder import card_files, card_path
from sess.cards.grammar import colliding_cards, parse_card
from sess.cards.ids import mentions, suffix_of, type_of, unpadded
from sess.cards.model import Card
from sess.ledger.backlog.card_writes import current_content, write_files
from sess.ledger.backlog.new_cards import fresh_id
from sess.ledger.files.backups import committed_bytes
from sess.ledger.files.edits import Edit, edited
from sess.ledger.model import Subject
from sess.ledger.select_session import own_subject, subject_of
from sess.ledger.state.notes import rewrite_notes
from sess.ledger.workspace import CARRY_FOLDER, Workspace
from sess.repo.branches import commit_of
from sess.repo.git import Git
from sess.repo.history import file_versions, files_containing


class _Renaming(NamedTuple):
    old_id: str
    new_id: str
    branch: str = ""  # It keeps its name, even if that holds the ID.

    def apply(self, text: str) -> str:
        """Return the text with the ID replaced. `DEBT-048/050` is spelled out."""
        if self.branch != self.old_id and self.old_id in self.branch:
            return self.branch.join(map(self._replace(branch="").apply, text.split(self.branch)))
        ids_by_span: dict[tuple[int, int], list[str]] = {}
        for card_id, start, end in mentions(text):
            ids_by_span.setdefault((start, end), []).append(card_id)
        for (start, end), ids in reversed(ids_by_span.items()):
            if self.old_id in ids and text[start].isupper():
                ids[ids.index(self.old_id)] = self.new_id
                text = text[:start] + ", ".join(ids) + text[end:]
        return text


def _retitled(raw: str, renaming: _Renaming) -> str:
    """Return the card's text with the new ID in its title, however the old one was spelled there."""
    lines = split_lines(renaming.apply(raw))
    card = parse_card(TextFile("".join(lines)).text)
    if card.title_id not in (None, renaming.new_id):
        index = card.lines["title"] - 1
        lines[index] = re.sub(r"(?i)(?:BUG|DEBT|GAP)[\W_][0-9a-z]+", renaming.new_id, lines[index], count=1)
    return "".join(lines)


def _updated_references(
    workspace: Workspace, paths: Collection[str], renaming: _Renaming, other_side: str | None
) -> Iterator[tuple[str, bytes | None]]:
    """Yield each changed file's content. In a line that came from `other_side`, the ID means another card."""
    old_id, new_id = renaming.old_id, renaming.new_id
    versions = file_versions(workspace.git, [(other_side, path) for path in paths if other_side])
    incoming = {path: content for (_, path), content in versions.items()}
    for path in paths:
        try:
            file = read_text(inside(workspace.root, path)) or TextFile()
            others_text = decode(incoming.get(path, b""), path).text
        except SessError as error:
            warn(f"{path} may still refer to {old_id}. {error}")
            continue
        others_lines = set(map(str.strip, others_text.split("\n")))
        lines = split_lines(file.raw)
        for index, line in enumerate(lines):
            is_own = type_of(old_id) in line and line.strip() not in others_lines
            if is_own and high_water_marks(line) is None:
                lines[index] = renaming.apply(line)
        if "".join(lines) != file.raw:
            new_path = re.sub(f"^{CARRY_FOLDER}/{old_id}-", f"{CARRY_FOLDER}/{new_id}-", path)
            yield new_path, file.encode("".join(lines))
            if new_path != path:
                yield path, None


def _update_notes(workspace: Workspace, author: Subject, renaming: _Renaming, moved: dict[str, str]) -> None:
    """Rewrite the notes of everyone who has worked in this worktree. Elsewhere the ID is another card's."""

    def rewrite(text: str) -> str:
        if text.lower() == renaming.old_id.lower():
            return renaming.new_id
        return moved.get(text, renaming.apply(text))

    sessions = workspace.stored_sessions(workspace.root, 0)
    for subject in (author, own_subject(workspace), *map(subject_of, sessions)):
        try:
            rewrite_notes(workspace.store, subject, rewrite)
        except SessError as error:
            warn(f"The notes of {subject.name} may still refer to {renaming.old_id}. {error}")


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
        renaming = _Renaming(card.id, new_id, git.maybe("symbolic-ref", "--quiet", "--short", "HEAD") or "")
        contents: dict[str, bytes | None] = {new_path: file.encode(_retitled(own_text, renaming))}

        files = card_files(root, cards_dir)
        namesakes = {path for path in files if unpadded(files[path]) == unpadded(card.id)}
        citing = set(files_containing(git, card.id)) - namesakes
        has_rival = len(namesakes) > 1 or other_text is not None
        is_ambiguous = has_rival and other_side is None  # In a merge, each line's side says which is meant.
        if not is_ambiguous:
            citing |= set(files_containing(git, f"/{suffix_of(card.id)}")) - namesakes  # `DEBT-048/050`
            contents.update(_updated_references(workspace, sorted(citing), renaming, other_side))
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
        _update_notes(workspace, author, renaming, {card.path: new_path})
    return new_path, [path for path in contents if contents[path] and path != new_path]
