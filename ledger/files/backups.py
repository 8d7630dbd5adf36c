"""Copies of ledger text that `sess` is about to delete or replace, and that git could not give back."""

from pathlib import Path

from sess.base.files import fingerprint, write_atomic
from sess.ledger.workspace import Workspace
from sess.repo.history import file_versions

_COPIES_PER_FOLDER = 100


def committed_bytes(workspace: Workspace, path: str) -> bytes | None:
    return file_versions(workspace.git, [("HEAD", path)]).get(("HEAD", path))


def keep_if_uncommitted(workspace: Workspace, path: str, content: bytes) -> Path | None:
    """Where the copy is; None where HEAD has this content."""
    committed = committed_bytes(workspace, path)
    if committed is not None and fingerprint(committed) == fingerprint(content):
        return None
    # By folder, so that many carries do not push out one card.
    folder = workspace.store.writable() / "kept" / Path(path).parent.name
    copy = folder / f"{Path(path).stem}-{fingerprint(content)[:8]}.md"
    write_atomic(copy, content, mode=0o600)
    for old in sorted(folder.glob("*.md"), key=lambda each: each.stat().st_mtime)[:-_COPIES_PER_FOLDER]:
        old.unlink(missing_ok=True)
    return copy
