"""Copies of ledger text that `sess` is about to delete or replace, and that git could not give back."""

from pathlib import Path

from sess.base.files import fingerprint, write_atomic
from sess.ledger.workspace import Workspace
from sess.repo.history import file_versions


def committed_bytes(workspace: Workspace, path: str) -> bytes | None:
    """Return the file's content at HEAD, or None if HEAD has no such file."""
    return file_versions(workspace.git, [("HEAD", path)]).get(("HEAD", path))


def keep_if_uncommitted(workspace: Workspace, path: str, content: bytes) -> Path | None:
    """Copy `content` to the state folder and return the copy's path, or None if HEAD has this content."""
    committed = committed_bytes(workspace, path)
    if committed is not None and fingerprint(committed) == fingerprint(content):
        return None
    folder = workspace.store.writable() / "kept" / Path(path).parent.name
    copy = folder / f"{Path(path).stem}-{fingerprint(content)[:8]}.md"
    write_atomic(copy, content, mode=0o600)
    return copy
