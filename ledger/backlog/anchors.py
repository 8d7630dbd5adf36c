"""Which cards a session is working on."""

import os
from collections.abc import Collection, Iterable, Iterator

from sess.agents.digest import Digest
from sess.cards.folder import CardFile, card_files, load_cards
from sess.cards.ids import id_of_file, mentioned_ids, named_ids
from sess.cards.model import Card
from sess.ledger.workspace import Workspace


def _asked_about(digest: Digest, known: Collection[str]) -> Iterator[str]:
    for turn in digest.turns:
        yield from (card_id for card_id in turn.reading.card_ids if card_id in known)
        for ask in turn.asks:
            yield from mentioned_ids("\n".join(ask.answers or ()), known)


def _edited(workspace: Workspace, digest: Digest, files: Collection[CardFile]) -> list[str]:
    paths = {workspace.relative(path) for path in digest.files if id_of_file(os.path.basename(path))}
    return [file.id for file in files if file.path in paths]


def anchored_cards(
    workspace: Workspace, digest: Digest, branch: str | None, extra_ids: Iterable[str]
) -> tuple[Card, ...]:
    """Return the open cards that the session was asked about, that its branch names, or that it edited."""
    files = {file.id: file for file in card_files(workspace.root, workspace.settings.cards_dir)}
    if not files:
        return ()
    ids = [
        *_asked_about(digest, files),
        *named_ids(branch or "", files),
        *mentioned_ids(" ".join(extra_ids), files),
        *_edited(workspace, digest, files.values()),
    ]
    return tuple(load_cards(workspace.root, [files[card_id] for card_id in dict.fromkeys(ids)]))
