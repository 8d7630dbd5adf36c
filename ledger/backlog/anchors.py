"""Which cards a session is working on."""

import math
import re
import time
from collections.abc import Iterable

from sess.agents.digest import Digest
from sess.base.state import file_key
from sess.cards.folder import card_files, load_cards
from sess.cards.ids import id_of_file, mentioned_ids, named_ids
from sess.cards.model import Card
from sess.ledger.workspace import Workspace


class FormerIds:
    """The IDs that cards of this worktree had before `sess card renumber`. Transcripts still hold them."""

    def __init__(self, workspace: Workspace) -> None:
        self._store = workspace.store
        self._document = f"worktrees/{file_key(str(workspace.root))}/former-ids"
        self.changes: dict[str, tuple[str, float]] = self._store.load(self._document)  # The new ID, and when.

    def add(self, old_id: str, new_id: str) -> None:
        self._store.save(self._document, {**self.changes, old_id: (new_id, time.time())})

    def updated(self, text: str, written_at: float) -> str:
        """Return the text with the ID that each card has now."""
        for old_id, (new_id, changed_at) in self.changes.items():
            if written_at < changed_at:
                text = re.sub(rf"(?ai)\b{old_id}\b", new_id, text)
        return text


def anchored_cards(
    workspace: Workspace, digest: Digest, branch: str | None, extra_ids: Iterable[str]
) -> tuple[Card, ...]:
    """Return the open cards that the session was asked about, that its branch names, or that it edited."""
    files = card_files(workspace.root, workspace.settings.cards_dir)
    if not files:
        return ()
    paths = {card_id: path for path, card_id in files.items()}
    former = FormerIds(workspace)
    texts = []
    for turn in digest.turns:
        words = list(turn.reading.card_ids)
        for ask in turn.asks:
            words += ask.answers or ()
        texts.append(former.updated(" ".join(words), turn.started))
    started = digest.turns[0].started if digest.turns else math.inf
    in_branch = named_ids(branch or "", [*paths, *former.changes])
    texts.append(former.updated(" ".join(in_branch), started))
    texts += extra_ids
    edited = {workspace.relative(path) for path in digest.files if id_of_file(path)}
    texts += [former.updated(card_id, started) for path, card_id in files.items() if path in edited]
    anchored = [paths[card_id] for card_id in mentioned_ids(" ".join(texts), paths)]
    return tuple(load_cards(workspace.root, anchored)) if anchored else ()
