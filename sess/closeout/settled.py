"""What earlier closes have dealt with, so that no row comes back: used notes and evidence already offered."""

import os
from collections.abc import Collection, Sequence

from sess.base.files import fingerprint
from sess.base.state import Document
from sess.ledger.workspace import Workspace

_KEYS_KEPT = 5000


def _document(workspace: Workspace) -> str:
    return f"closes/settled-{fingerprint(os.fsencode(workspace.common_dir))}"


def _merge(copies: Sequence[Document]) -> Document:
    return {key: settled for copy in copies for key, settled in copy.items()}


def load_settled(workspace: Workspace) -> set[str]:
    return {key for key, settled in workspace.store.load(_document(workspace), _merge).items() if settled}


def settle(workspace: Workspace, keys: Collection[str], *, undo: bool = False) -> None:
    if keys:
        with workspace.store.editing(_document(workspace), _merge) as data:
            data.update(dict.fromkeys(keys, not undo))
            for old in list(data)[:-_KEYS_KEPT]:
                del data[old]
