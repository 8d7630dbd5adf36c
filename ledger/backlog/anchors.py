"""Which cards a session is working on."""

import os
import posixpath
from collections.abc import Collection, Iterable, Iterator

from sess.agents.digest import Digest
from sess.cards.folder import card_files, load_cards
from sess.cards.ids import id_of_file, mentioned_ids, named_ids
from sess.cards.model import Card
from sess.ledger.workspace import Workspace


def _asked_about(digest: Digest, known: Collection[str]) -> Iterator[str]:
    for turn in digest.turns:
        answers = [answer for ask in turn.asks for answer in ask.answers or ()]
        yield from mentioned_ids("\n".join([turn.prompt, *answers]), known)


def _edited(workspace: Workspace, digest: Digest) -> Iterator[str]:
    for path in digest.files:
        if card_id := id_of_file(os.path.basename(path)):
            relative = workspace.relative(path)
            if relative and (posixpath.dirname(relative) or ".") == workspace.settings.cards_dir:
                yield card_id


def anchored_cards(
    workspace: Workspace, digest: Digest, branch: str | None, extra_ids: Iterable[str]
) -> tuple[Card, ...]:
    """The open cards that the session was asked about, that its branch names, or that it edited."""
    files = {file.id: file for file in card_files(workspace.root, workspace.settings.cards_dir)}
    if not files:
        return ()
    ids = [
        *_asked_about(digest, files),
        *named_ids(branch or "", files),
        *mentioned_ids(" ".join(extra_ids), files),
        *_edited(workspace, digest),
    ]
    return tuple(load_cards(workspace.root, (files[each] for each in dict.fromkeys(ids) if each in files)))
