"""Finding a resolved card in git history."""

import glob
import posixpath
from typing import NamedTuple

from sess.base.files import decode
from sess.cards.folder import card_path
from sess.cards.grammar import parse_card
from sess.cards.ids import id_of_file
from sess.cards.model import Card
from sess.repo.git import Git
from sess.repo.history import BRANCHES, FileChange, file_changes, file_versions


class ResolvedCard(NamedTuple):
    """A card as it last stood."""

    card: Card
    text: str
    deletion: FileChange | None  # None until the deletion is committed.


def _card_at(git: Git, revision: str, path: str, deletion: FileChange | None) -> ResolvedCard | None:
    content = file_versions(git, [(revision, path)]).get((revision, path))
    card_id = id_of_file(posixpath.basename(path))
    if content is None or card_id is None:
        return None
    text = decode(content, path).text
    return ResolvedCard(parse_card(text, card_id, path), text, deletion)


def find_resolved(git: Git, cards_dir: str, card_id: str) -> ResolvedCard | None:
    """Return the deleted card with this ID, from this branch's history or else from any other branch's."""
    stem = card_path(cards_dir, card_id)
    if uncommitted := _card_at(git, "HEAD", f"{stem}.md", None):
        return uncommitted
    pathspecs = [f":(top,icase){glob.escape(stem)}{ending}" for ending in (".md", "[-_ .]*.md")]
    for revisions in (["HEAD"], BRANCHES):
        for deletion in file_changes(git, "D", revisions, pathspecs):
            if resolved := _card_at(git, f"{deletion.commit}^", deletion.path, deletion):
                return resolved
    return None
