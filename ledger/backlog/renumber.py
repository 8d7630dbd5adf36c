"""Working out the files that change when a card takes a fresh ID."""

import os
import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from sess.base.errors import SessError
from sess.base.files import TextFile, decode, inside, read_bytes, read_text
from sess.base.markdown import split_lines
from sess.base.notices import warn
from sess.base.text import listing
from sess.cards.conflicts import colliding_cards
from sess.cards.counter import find_high_water, raised
from sess.cards.folder import card_files, card_path
from sess.cards.grammar import outline
from sess.cards.ids import mentions, unpadded
from sess.cards.model import Card
from sess.ledger.backlog.fresh_ids import fresh_id
from sess.ledger.workspace import CARRY_FOLDER, Workspace
from sess.repo.branches import commit_of
from sess.repo.history import file_versions, files_containing


class Renumbering(NamedTuple):
    id: str
    path: str
    contents: dict[str, bytes | None]  # By path, in the order to write them. None deletes the file.
    was_conflicted: bool


def _with_new_id(line: str, old_id: str, new_id: str, branch: str) -> str:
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


def _retitled(raw: str, card: Card, new_id: str) -> str:
    """Return the card's text with the new ID in its title, however the old one was spelled there."""
    lines = [_with_new_id(line, card.id, new_id, "") for line in split_lines(raw)]
    title = outline(TextFile("".join(lines)).text).title
    if title and title.id and title.id != new_id:
        spelled_id = r"(?i)(?:BUG|DEBT|GAP)[\W_][0-9a-z]+"
        lines[title.line - 1] = re.sub(spelled_id, new_id, lines[title.line - 1], count=1)
    return "".join(lines)


def _lines_on_other_side(workspace: Workspace, other_side: str | None, path: str) -> set[str]:
    """Return the lines that came with the commit being merged. In them the ID means the other card."""
    if other_side is None:
        return set()
    content = file_versions(workspace.git, [(other_side, path)]).get((other_side, path))
    return {line.strip() for line in split_lines(decode(content, path).raw)} if content else set()


def _moved_carry(path: str, old_id: str, new_id: str) -> str:
    """Return the new path of a carry that is named for the card. Any other path stays."""
    prefix = f"{CARRY_FOLDER}/{old_id}-"
    return f"{CARRY_FOLDER}/{new_id}-{path.removeprefix(prefix)}" if path.startswith(prefix) else path


def _updated_references(
    workspace: Workspace, paths: Collection[str], old_id: str, new_id: str, other_side: str | None
) -> Iterator[tuple[str, bytes | None]]:
    branch = workspace.git.maybe("symbolic-ref", "--quiet", "--short", "HEAD") or ""
    for path in paths:
        try:
            file = read_text(inside(workspace.root, path)) or TextFile()
            others_lines = _lines_on_other_side(workspace, other_side, path)
        except SessError as error:
            warn(f"{path} may still refer to {old_id}. {error}")
            continue
        lines = []
        for line in split_lines(file.raw):
            if line.strip() not in others_lines and old_id[:3] in line and not find_high_water(line):
                line = _with_new_id(line, old_id, new_id, "" if branch == old_id else branch)
            lines.append(line)
        if "".join(lines) != file.raw:
            new_path = _moved_carry(path, old_id, new_id)
            yield new_path, file.encode("".join(lines))
            if new_path != path:
                yield path, None


def plan_renumbering(workspace: Workspace, card: Card) -> Renumbering:
    """Return the contents of every file that changes. Nothing is written.

    If a merge has left two cards in the file, this clone's card moves and the other stays.
    """
    root, git, cards_dir = workspace.root, workspace.git, workspace.settings.cards_dir
    file = read_text(inside(root, card.path))
    if file is None:
        raise SessError(f"{card.id} has just been resolved.", "`sess card list` shows those that are open.")
    new_id, counter_path = fresh_id(workspace, card.type, card.summary)
    new_path = card_path(cards_dir, f"{new_id}.md")

    # In a rebase git swaps the sides: HEAD is the other clone's work, and stands above the `=======`.
    is_rebase = any(os.path.isdir(git.own_path(name)) for name in ("rebase-merge", "rebase-apply"))
    other_side = commit_of(git, "HEAD" if is_rebase else "MERGE_HEAD")
    own_text, left_behind = file.raw, None
    if sides := colliding_cards(file.raw):
        own_text, other_text = sides[::-1] if is_rebase else sides
        left_behind = file.encode(other_text)
    contents: dict[str, bytes | None] = {new_path: file.encode(_retitled(own_text, card, new_id))}

    cards = card_files(root, cards_dir)
    namesakes = {other.path for other in cards if unpadded(other.id) == unpadded(card.id)}
    # `DEBT-048/050` holds only the suffix of DEBT-050.
    words = (card.id, f"/{card.id.partition('-')[2]}")
    citing = sorted({path for word in words for path in files_containing(git, word)} - namesakes)
    if other_side or (len(namesakes) == 1 and not sides):
        contents.update(_updated_references(workspace, citing, card.id, new_id, other_side))
    elif unclear := [
        path for path in files_containing(git, card.id) if path not in {*namesakes, counter_path}
    ]:
        warn(f"{card.id} may mean either card in {listing(unclear, 10)}. Change it to {new_id} where needed.")

    if counter_path:
        readme = decode(contents.get(counter_path) or read_bytes(root / counter_path) or b"", counter_path)
        contents[counter_path] = readme.encode(raised(readme.raw, new_id))
    contents[card.path] = left_behind
    return Renumbering(new_id, new_path, contents, was_conflicted=sides is not None)
