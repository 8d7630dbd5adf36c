"""Choosing an ID that no card has, here or on any branch that this clone knows."""

import os
import posixpath
from collections.abc import Collection
from contextlib import suppress
from typing import NamedTuple

from sess.base.errors import SessError
from sess.base.files import decode, inside, read_text
from sess.cards.counter import find_high_water, next_counted_id
from sess.cards.folder import card_ids, readme_path
from sess.cards.ids import id_of_file, random_id
from sess.ledger.workspace import Workspace
from sess.repo.git import Git
from sess.repo.history import BRANCHES, ever_used, file_changes, folder_pathspec, versions_on_branches


class FreshId(NamedTuple):
    id: str
    counter_path: str | None  # The README whose high-water mark must be raised. None for a random ID.


def _logged_on_other_branches(git: Git, cards_dir: str) -> list[str]:
    added = file_changes(git, "A", [*BRANCHES, "--not", "HEAD"], [folder_pathspec(cards_dir)])
    ids = [id_of_file(posixpath.basename(change.path)) for change in added]
    return [card_id for card_id in ids if card_id]


def _marks_on_branches(git: Git, readme: str) -> list[str]:
    marks = []
    for content in versions_on_branches(git, readme):
        with suppress(SessError):
            if high_water := find_high_water(decode(content, readme).raw):
                marks += [mark.id for mark in high_water.marks.values()]
    return marks


def _unused_random_id(workspace: Workspace, card_type: str, summary: str, used: Collection[str]) -> str:
    """Return a random ID that is the same each time a close shows its plan, and different in each clone."""
    from random import Random

    seed = f"{workspace.root} {workspace.git_dir.stat().st_ino} {os.uname().nodename} {summary}"
    draw = Random(seed).randbytes
    while True:
        card_id = random_id(card_type, draw)
        if card_id not in used and not ever_used(workspace.git, card_id):
            return card_id


def fresh_id(workspace: Workspace, card_type: str, summary: str, taken: Collection[str] = ()) -> FreshId:
    """Return the next counted ID if the folder's README counts, or else a random one. It avoids `taken`."""
    root, cards_dir = workspace.root, workspace.settings.cards_dir
    used = [*taken, *card_ids(root, cards_dir), *_logged_on_other_branches(workspace.git, cards_dir)]
    readme = readme_path(root, cards_dir)
    file = read_text(inside(root, readme)) if readme else None
    high_water = find_high_water(file.raw) if file else None
    if readme and high_water:
        used += _marks_on_branches(workspace.git, readme)
        return FreshId(next_counted_id(high_water, card_type, used), readme)
    return FreshId(_unused_random_id(workspace, card_type, summary, used), None)
