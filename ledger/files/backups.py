"""Copies of ledger text that `sess` is about to delete or replace, and that git could not give back."""

import re
from pathlib import Path

from sess.base.files import fingerprint, write_atomic
from sess.ledger.files.index import LEGACY_CARRY, is_carry
from sess.ledger.workspace import CARRY_FOLDER, Workspace
from sess.repo.history import file_versions


def committed_bytes(workspace: Workspace, path: str) -> bytes | None:
    """Return the file's content at HEAD, or None if HEAD has no such file."""
    return file_versions(workspace.git, [("HEAD", path)]).get(("HEAD", path))


def keep_copy(workspace: Workspace, path: str, content: bytes) -> Path:
    """Copy `content` to the state folder, and return the copy's path."""
    folder = workspace.store.writable() / "kept" / Path(path).parent.name
    copy = folder / f"{Path(path).stem}-{fingerprint(content)[:8]}.md"
    write_atomic(copy, content, mode=0o600)
    return copy


def _without_taker(content: bytes) -> str:
    """A take gives a carry another name, session and agent, which are not worth a copy."""
    return fingerprint(re.sub(rb"(?m)^(?:session|agent): .*", b"", content, count=2))


def keep_if_uncommitted(workspace: Workspace, path: str, content: bytes) -> Path | None:
    """Keep a copy of `content` and return its path, or None if HEAD has this content."""
    paths = [path]
    if is_carry(path):
        listed = workspace.git.maybe("ls-tree", "-rz", "--name-only", "HEAD", CARRY_FOLDER, LEGACY_CARRY)
        paths = (listed or "").split("\0")[:-1]
    committed = file_versions(workspace.git, [("HEAD", name) for name in paths]).values()
    stamp = _without_taker if is_carry(path) else fingerprint
    return None if stamp(content) in map(stamp, committed) else keep_copy(workspace, path, content)
