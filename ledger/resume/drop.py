"""Dropping a candidate, so that this machine no longer offers it."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from sess.base.files import fingerprint, inside, locked, read_bytes
from sess.base.state import file_key
from sess.ledger.files import regions
from sess.ledger.files.backups import keep_copy
from sess.ledger.files.edits import Edit, apply_edit
from sess.ledger.model import Subject
from sess.ledger.resume.candidate import Candidate
from sess.ledger.select_session import own_subject
from sess.ledger.state.inheritance import load_inheritance, save_inheritance
from sess.ledger.state.session_flags import claim_files
from sess.ledger.workspace import HANDOVER_FILE, Workspace


def _record(here: Workspace) -> str:
    return f"repositories/{file_key(str(here.common_dir))}/dropped"


def _key(candidate: Candidate) -> str:
    """Return what a dropped candidate is known by. Work that is parked again gets a new key."""
    return candidate.stamp or fingerprint(f"{candidate.path} {candidate.problem}")


def without_dropped(here: Workspace, candidates: Sequence[Candidate]) -> list[Candidate]:
    dropped = set(here.store.load(_record(here)).get("keys", ()))
    return [candidate for candidate in candidates if _key(candidate) not in dropped]


def _disinherit(subject: Subject, candidate: Candidate) -> None:
    """Take the work out of the subject's ledger if they had taken it, or their close would park it again."""
    inheritance = load_inheritance(candidate.workspace.store, subject)
    if any(source.stamp in candidate.stamps for source in inheritance.sources):
        texts, cards = {item.text for item in candidate.summary.open_items}, candidate.summary.cards
        held = inheritance.summary
        items = tuple(item for item in held.open_items if item.text not in texts and item.card not in cards)
        other_cards = tuple(card for card in held.cards if card not in cards)
        held = replace(held, open_items=items, cards=other_cards, next_action="")
        save_inheritance(candidate.workspace.store, subject, inheritance._replace(summary=held))


def drop(candidate: Candidate, here: Workspace, agent: Subject | None) -> dict[str, Path]:
    """Stop offering a candidate, and take its carries and regions out of this worktree. Return the copies."""
    dropper = agent or own_subject(here)
    local = [found for found in candidate.with_older if not found.tip and found.workspace.root == here.root]
    carries = [found.path for found in local if found.kind == "carry" and found.path]
    stamps = {found.stamp for found in local if found.path == HANDOVER_FILE and found.stamp}
    with locked(here.root):
        edits = [Edit(path, delete=True) for path in carries]
        if stamps:
            file, found = regions.read_handover(here.root)
            edits += regions.removal(file, [region for region in found if region.stamp in stamps])
        paths = [edit.path for edit in edits]
        copies = {path: keep_copy(here, path, read_bytes(inside(here.root, path)) or b"") for path in paths}
        with here.store.editing(_record(here)) as data:
            data["keys"] = sorted({*data.get("keys", ()), *map(_key, candidate.with_older)})
        for edit in edits:
            apply_edit(here.root, edit)
    # The dropper's next close commits the removal, which would otherwise be nobody's.
    claim_files(here.store, dropper.agent, dropper.id, {str(here.root / path): None for path in carries})
    for subject in (dropper, own_subject(candidate.workspace)):
        _disinherit(subject, candidate)
    return copies
