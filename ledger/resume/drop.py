"""Discarding abandoned work: it is no longer offered on this machine, and it leaves this worktree."""

from pathlib import Path

from sess.base.files import fingerprint, inside, locked, read_bytes, read_text
from sess.base.state import file_key
from sess.ledger.files import regions
from sess.ledger.files.backups import keep_copy
from sess.ledger.files.edits import Edit, apply_edit
from sess.ledger.handover.write import removal_of
from sess.ledger.resume.candidate import Candidate
from sess.ledger.workspace import HANDOVER_FILE, Workspace


def _document(workspace: Workspace) -> str:
    return f"repositories/{file_key(str(workspace.common_dir))}/dropped"


def drop_key(candidate: Candidate) -> str:
    """Return what a dropped candidate is known by. Work that is parked again gets a new key."""
    return candidate.stamp or fingerprint(f"{candidate.path} {candidate.problem}")


def dropped_keys(workspace: Workspace) -> set[str]:
    return set(workspace.store.load(_document(workspace)).get("keys", ()))


def _removal(here: Workspace, candidate: Candidate) -> tuple[Edit, ...]:
    """Return the edits that take a carry or a region out of this worktree. Hand-written handovers stay."""
    if candidate.tip or candidate.path is None or candidate.workspace.root != here.root:
        return ()
    if candidate.kind == "carry":
        return (Edit(candidate.path, delete=True),)
    file = read_text(inside(here.root, HANDOVER_FILE))
    if candidate.path != HANDOVER_FILE or not candidate.stamp or file is None:
        return ()
    found = regions.checked_scan(file.raw, HANDOVER_FILE).regions
    return removal_of(file, found, [region for region in found if region.stamp == candidate.stamp])


def drop(candidate: Candidate, here: Workspace) -> dict[str, Path]:
    """Stop offering a candidate. Return the files that it was removed from, each with its copy."""
    copies = {}
    with locked(here.root):
        edits = [edit for version in candidate.with_older for edit in _removal(here, version)]
        for edit in edits:
            copies[edit.path] = keep_copy(here, edit.path, read_bytes(inside(here.root, edit.path)) or b"")
        with here.store.editing(_document(here)) as data:
            data["keys"] = sorted({*data.get("keys", ()), *map(drop_key, candidate.with_older)})
        for edit in edits:
            apply_edit(here.root, edit)
    return copies
