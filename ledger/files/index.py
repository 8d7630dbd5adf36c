"""Carries as file names: finding and naming them without reading any."""

import os
import re
from pathlib import Path, PurePosixPath

from sess.ledger.model import Subject
from sess.ledger.workspace import CARRY_FOLDER, HANDOVER_FILE

LEGACY_CARRY = f"{CARRY_FOLDER}.md"
_NOT_CARRIES = ("readme.md", "template.md")


def list_carries(root: Path) -> list[str]:
    """Relative paths, the single root file of the older convention included."""
    try:
        names = sorted(os.listdir(root / CARRY_FOLDER))
    except OSError:
        names = []
    paths = [
        f"{CARRY_FOLDER}/{name}"
        for name in names
        if name.lower().endswith(".md") and name.lower() not in _NOT_CARRIES and not name.startswith(".")
    ]
    return [path for path in (*paths, LEGACY_CARRY) if os.path.isfile(root / path)]


def is_handover_name(name: str) -> bool:
    """`HANDOVER.md`, and the other names that people give it."""
    return name.upper() in (HANDOVER_FILE.upper(), "HANDOFF.MD")


def list_handovers(root: Path) -> list[str]:
    return sorted(filter(is_handover_name, os.listdir(root)))


def is_ledger(path: str) -> bool:
    return path in (HANDOVER_FILE, LEGACY_CARRY) or path.startswith(f"{CARRY_FOLDER}/")


def split_name(path: str) -> tuple[str, str]:
    """The label and the short id. The id is empty where the name has none, as in `login-fix.md`."""
    stem = PurePosixPath(path).stem
    label, _, last = stem.rpartition("-")
    is_id = re.fullmatch(r"[0-9a-f]{8}|[0-9]{6}|(?=.*[0-9])\w{8}", last)
    return (label, last) if label and is_id else (stem, "")


def carry_path(label: str, short_id: str) -> str:
    name = re.sub(r"[^\w.]+", "-", f"{label[:60]}-{short_id}" if label else f"work-{short_id}")
    return f"{CARRY_FOLDER}/{name.strip('-.')}.md"


def is_own_carry(path: str, subject: Subject) -> bool:
    return (
        bool(subject.short_id) and path.startswith(f"{CARRY_FOLDER}/") and named_for(path, subject.short_id)
    )


def named_for(path: str, short_id: str) -> bool:
    return path.lower().endswith(f"-{short_id.lower()}.md")
