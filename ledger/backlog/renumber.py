"""Giving a card a fresh ID, and updating what refers to it."""

import os
import re
from collections.abc import Collection, Iterator

from sess.base.errors import SessError
from sess.base.files import TextFile, decode, fingerprint, inside, locked, read_bytes, read_text
from sess.base.markdown import split_lines
from sess.base.notices import warn
from sess.base.text import listing
from sess.cards.folder import card_files, card_path
from sess.cards.grammar import colliding_cards, parse_card
from sess.cards.ids import high_water_marks, mentions, raised, suffix_of, unpadded
from sess.cards.model import Card
from sess.ledger.backlog.card_writes import current_content, write_files
from sess.ledger.backlog.new_cards import fresh_id
from sess.ledger.files.backups import committed_bytes
from sess.ledger.model import Subject
from sess.ledger.select_session import own_subject, subject_of
from sess.ledger.state.notes import rewrite_notes
from sess.ledger.workspace import CARRY_FOLDER, Workspace
from sess.repo.branches import commit_of
from sess.repo.history import file_versions, files_containing


def _with_new_id(line: str, old_id: str, new_id: str, branch: str = "") -> str:
    """Return a line with the ID replaced. The branch keeps its name, and `DEBT-048/050` is spelled out."""
    branch_starts = [match.start() for match in re.finditer(re.escape(branch), line)] if branch else []
    ids_by_span: dict[tuple[int, int], list[str]] = {}
    for mention in mentions(line):
        ids_by_span.setdefault((mention.start, mention.end), []).append(mention.id)
    for (start, end), ids in reversed(ids_by_span.items()):
        in_branch_name = any(at <= start < at + len(branch) for at in branch_starts)
        if old_id in ids and line[start].isupper() and not in_branch_name:
            spelled = ", ".join(new_id if card_id == old_id else card_id for card_id in ids)
            line = line[:start] + spelled + line[end:]
    return line


def _retitled(raw: str, old_id: str, new_id: str) -> str:
    """Return the card's text with the new ID in its title, however the old one was spelled there."""
    lines = split_lines(_with_new_id(raw, old_id, new_id))
    card = parse_card(TextFile("".join(lines)).text)
    if card.title_id not in (None, new_id):
        index = card.lines["title"] - 1
        lines[index] = re.sub(r"(?i)(?:BUG|DEBT|GAP)[\W_][0-9a-z]+", new_id, lines[index], count=1)
    return "".join(lines)


def _updated_references(
    workspace: Workspace, paths: Collection[str], old_id: str, new_id: str, other_side: str | None
) -> Iterator[tuple[str, bytes | None]]:
    """Yield each changed file's content. In a line that came from `other_side`, the ID means another card."""
    branch = workspace.git.maybe("symbolic-ref", "--quiet", "--short", "HEAD") or ""
    incoming = file_versions(workspace.git, [(other_side, path) for path in paths if other_side])
    for path in paths:
        try:
            file = read_text(inside(workspace.root, path)) or TextFile()
            others_text = decode(incoming.get((other_side or "", path), b""), path).text
        except SessError as error:
            warn(f"{path} may still refer to {old_id}. {error}")
            continue
        others_lines = set(map(str.strip, others_text.split("\n")))
        lines = []
        for line in split_lines(file.raw):
            if line.strip() not in others_lines and old_id[:3] in line and high_water_marks(line) is None:
                line = _with_new_id(line, old_id, new_id, "" if branch == old_id else branch)
            lines.append(line)
        if "".join(lines) != file.raw:
            new_path = re.sub(f"^{CARRY_FOLDER}/{old_id}-", f"{CARRY_FOLDER}/{new_id}-", path)
            yield new_path, file.encode("".join(lines))
            if new_path != path:
                yield path, None


def _update_notes(workspace: Workspace, author: Subject, card: Card, new_id: str, new_path: str) -> None:
    """Rewrite the notes of everyone who has worked in this worktree. Elsewhere the ID is another card's."""
    renamed = {card.id.lower(): new_id, card.path.lower(): new_path}

    def rewrite(text: str) -> str:
        return renamed.get(text.lower()) or _with_new_id(text, card.id, new_id)

    sessions = workspace.stored_sessions(workspace.root, 0)
    for subject in (author, own_subject(workspace), *map(subject_of, sessions)):
        try:
            rewrite_notes(workspace.store, subject, rewrite)
        except SessError as error:
            warn(f"The notes of {subject.name} may still refer to {card.id}. {error}")


def _has_uncommitted_text(workspace: Workspace, path: str) -> bool:
    content = read_bytes(workspace.root / path) or b""
    return fingerprint(content) != fingerprint(committed_bytes(workspace, path) or b"")


def renumber_card(workspace: Workspace, author: Subject, card: Card) -> tuple[str, list[str]]:
    """Return the card's new path, and the other files that were updated.

    If a merge has left two cards in the file, this clone's card moves and the other stays.
    """
    root, git, cards_dir = workspace.root, workspace.git, workspace.settings.cards_dir
    with locked(root):
        file = decode(current_content(workspace, card), card.path)
        new_id, counter_path = fresh_id(workspace, card.type, card.summary)
        new_path = card_path(cards_dir, f"{new_id}.md")

        # In a rebase git swaps the sides: HEAD is the other clone's work, and stands above the `=======`.
        is_rebase = any(os.path.isdir(git.own_path(name)) for name in ("rebase-merge", "rebase-apply"))
        other_side = commit_of(git, "HEAD" if is_rebase else "MERGE_HEAD")
        own_text, left_behind = file.raw, None
        if sides := colliding_cards(file.raw):
            own_text, other_text = sides[::-1] if is_rebase else sides
            left_behind = file.encode(other_text)
        contents: dict[str, bytes | None] = {new_path: file.encode(_retitled(own_text, card.id, new_id))}

        files = card_files(root, cards_dir)
        namesakes = {path for path in files if unpadded(files[path]) == unpadded(card.id)}
        citing = set(files_containing(git, card.id)) - namesakes
        is_clear = other_side or (len(namesakes) == 1 and not sides)
        if is_clear:
            citing |= set(files_containing(git, f"/{suffix_of(card.id)}")) - namesakes  # `DEBT-048/050`
            contents.update(_updated_references(workspace, sorted(citing), card.id, new_id, other_side))
        elif unclear := listing(sorted(citing - {counter_path}), 10):
            warn(f"{card.id} may mean either card in {unclear}. Change it to {new_id} where needed.")
        if counter_path:
            readme = decode(
                contents.get(counter_path) or read_bytes(root / counter_path) or b"", counter_path
            )
            contents[counter_path] = readme.encode(raised(readme.raw, new_id))
        contents[card.path] = left_behind

        # Claiming a file that already had changes would hand someone else's lines to the author's commit.
        outside = [path for path in contents if not workspace.is_ledger(path)]
        unclaimed = [path for path in outside if _has_uncommitted_text(workspace, path)]
        write_files(workspace, author, contents, unclaimed)
    if is_clear:
        _update_notes(workspace, author, card, new_id, new_path)
    return new_path, [path for path in contents if contents[path] and path != new_path]
