"""Giving a card a fresh ID, and updating what refers to it in the worktree and in the private state."""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any

from sess.base.errors import SessError
from sess.base.files import TextFile, decode, fingerprint, inside, locked, read_bytes, read_text
from sess.base.markdown import split_lines
from sess.base.notices import warn
from sess.base.text import listing
from sess.cards.counter import high_water_marks
from sess.cards.folder import card_files, card_path
from sess.cards.grammar import colliding_cards, parse_card
from sess.cards.ids import mentions, suffix_of, unpadded
from sess.cards.model import Card
from sess.ledger.backlog.anchors import FormerIds
from sess.ledger.backlog.card_writes import current_content, write_files
from sess.ledger.backlog.new_cards import fresh_id
from sess.ledger.files.backups import committed_bytes
from sess.ledger.files.edits import Edit, edited
from sess.ledger.files.parse import carry_stamp
from sess.ledger.files.regions import scan
from sess.ledger.model import Subject
from sess.ledger.select_session import own_subject, subject_of
from sess.ledger.workspace import CARRY_FOLDER, Workspace
from sess.repo.branches import commit_of
from sess.repo.git import Git
from sess.repo.history import file_versions, files_containing

_DOCUMENTS = ("notes", "inheritance", "items", "handover")  # Those of a session that can name a card.


class _Renaming:
    """The change of one card's ID. A branch, a folder or another file with the ID in its name keeps it."""

    def __init__(self, workspace: Workspace, old_id: str, new_id: str) -> None:
        self._workspace = workspace
        self._old_id = old_id
        self._new_id = new_id
        self._replaced: dict[str, str] = {}  # Stored values that change as a whole: paths and stamps.
        git = workspace.git
        names = [str(workspace.root), *git.out("branch", "--format=%(refname:short)").split("\n")]
        for path in git.fields("ls-files", "-z", "--cached", "--others", "--exclude-standard"):
            is_renamed = path.endswith(".md") and workspace.is_ledger(path)
            if old_id in path and not is_renamed:
                names += path.split("/")
        self._lasting_names = sorted({name for name in names if old_id in name} - {old_id}, key=len)

    def in_text(self, text: str) -> str:
        """Return the text with the ID replaced. `DEBT-048/050` is spelled out."""
        for name in reversed(self._lasting_names):
            if name in text:
                return name.join(map(self.in_text, text.split(name)))
        ids_by_span: dict[tuple[int, int], list[str]] = {}
        for card_id, start, end in mentions(text):
            ids_by_span.setdefault((start, end), []).append(card_id)
        for (start, end), ids in reversed(ids_by_span.items()):
            if self._old_id in ids and text[start].isupper():
                ids[ids.index(self._old_id)] = self._new_id
                text = text[:start] + ", ".join(ids) + text[end:]
        return text

    def in_files(self, paths: Collection[str], other_side: str | None) -> Iterator[tuple[str, bytes | None]]:
        """Yield each changed file's content. In a line from `other_side`, the ID is another card's."""
        workspace = self._workspace
        versions = file_versions(workspace.git, [(other_side, path) for path in paths if other_side])
        incoming = {path: content for (_, path), content in versions.items()}
        for path in paths:
            try:
                file = read_text(inside(workspace.root, path)) or TextFile()
                raw = self._in_own_lines(file.raw, decode(incoming.get(path, b""), path).text)
            except SessError as error:
                warn(f"{path} may still refer to {self._old_id}. {error}")
                continue
            if raw == file.raw:
                continue
            new_path = re.sub(f"^{CARRY_FOLDER}/{self._old_id}-", f"{CARRY_FOLDER}/{self._new_id}-", path)
            if workspace.is_ledger(path):
                renewed = zip(_stamps(path, file.text), _stamps(new_path, TextFile(raw).text), strict=False)
                self._replaced.update(renewed)
            yield new_path, file.encode(raw)
            if new_path != path:
                yield path, None

    def _in_own_lines(self, raw: str, others_text: str) -> str:
        others_lines = set(map(str.strip, others_text.split("\n")))
        lines = split_lines(raw)
        for index, line in enumerate(lines):
            changed = self.in_text(line)
            if changed == line or line.strip() in others_lines:
                continue
            if high_water_marks(line) is None:  # The mark is raised, not replaced.
                lines[index] = changed
        return "".join(lines)

    def in_state(self, author: Subject, moved: dict[str, str]) -> None:
        """Update the state of everyone who has worked in this worktree. Elsewhere the ID is another's."""
        workspace = self._workspace
        self._replaced.update(moved)
        with suppress(SessError):
            FormerIds(workspace).add(self._old_id, self._new_id)
        sessions = workspace.stored_sessions(workspace.root, 0)
        for subject in (author, own_subject(workspace), *map(subject_of, sessions)):
            try:
                for name in _DOCUMENTS:
                    workspace.store.rewrite(subject.document(name), self._in_data)
            except SessError as error:
                warn(f"The notes of {subject.name} may still refer to {self._old_id}. {error}")

    def _in_data(self, value: Any) -> Any:
        """Return JSON data with the ID replaced in every string. The keys of items hold it too."""
        if isinstance(value, dict):
            return {self.in_text(key): self._in_data(field) for key, field in value.items()}
        if isinstance(value, list):
            return list(map(self._in_data, value))
        if not isinstance(value, str):
            return value
        if value.lower() == self._old_id.lower():
            return self._new_id
        return self._replaced.get(value, self.in_text(value))


def _stamps(path: str, text: str) -> list[str]:
    """Return the stamps by which a session knows a carry or a handover region as the one that it took."""
    return [carry_stamp(path, text), *(region.stamp for region in scan(text).regions)]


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
    upper, lower = colliding_cards(raw) or (raw, None)
    if lower and is_rebase:
        return lower, upper, other_side
    return upper, lower, other_side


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
        renaming = _Renaming(workspace, card.id, new_id)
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
