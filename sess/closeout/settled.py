"""What earlier closes in this repository leave for later ones to know."""

from collections.abc import Collection, Sequence

from sess.base.files import fingerprint
from sess.base.state import Document
from sess.ledger.workspace import Workspace


def _document(workspace: Workspace, name: str) -> str:
    return f"closes/{name}-{fingerprint(bytes(workspace.common_dir))}"


def united(copies: Sequence[Document]) -> Document:
    return {key: value for copy in copies for key, value in copy.items()}


def load_settled(workspace: Workspace) -> set[str]:
    """Return the keys of the notes and the evidence that have had their move, and get no other."""
    stored = workspace.store.load(_document(workspace, "settled"), united)
    return {key for key, is_settled in stored.items() if is_settled}


def settle(workspace: Workspace, keys: Collection[str], *, undo: bool = False) -> None:
    if keys:
        with workspace.store.editing(_document(workspace, "settled"), united) as stored:
            stored.update(dict.fromkeys(keys, not undo))


def load_held_back(workspace: Workspace) -> dict[str, str]:
    """Return, by commit id, the reason why no ticked push may publish that commit."""
    return workspace.store.load(_document(workspace, "held-back"), united)


def hold_back(workspace: Workspace, commit: str, reason: str) -> None:
    with workspace.store.editing(_document(workspace, "held-back"), united) as stored:
        stored[commit] = reason
