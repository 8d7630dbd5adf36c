"""Which cards a session is working on."""

from collections.abc import Iterable

from sess.agents.digest import Digest
from sess.cards.folder import card_files, load_cards
from sess.cards.ids import id_of_file, mentioned_ids, named_ids
from sess.cards.model import Card
from sess.ledger.workspace import Workspace


def anchored_cards(
    workspace: Workspace, digest: Digest, branch: str | None, extra_ids: Iterable[str]
) -> tuple[Card, ...]:
    """Return the open cards that the session was asked about, that its branch names, or that it edited."""
    files = card_files(workspace.root, workspace.settings.cards_dir)
    if not files:
        return ()
    paths = {card_id: path for path, card_id in files.items()}
    words: list[str] = []
    for turn in digest.turns:
        words += turn.reading.card_ids
        for ask in turn.asks:
            words += ask.answers or ()
    words += [*named_ids(branch or "", paths), *extra_ids]
    edited = {workspace.relative(path) for path in digest.files if id_of_file(path)}
    words += [card_id for path, card_id in files.items() if path in edited]
    anchored = [paths[card_id] for card_id in mentioned_ids(" ".join(words), paths)]
    return tuple(load_cards(workspace.root, anchored)) if anchored else ()
