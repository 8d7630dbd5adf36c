"""Carries as file names: finding and naming them without reading any."""

import os
import re
from glob import glob
from pathlib import Path, PurePosixPath

from sess.ledger.model import Subject
from sess.ledger.workspace import CARRY_FOLDER, HANDOVER_FILE

LEGACY_CARRY = f"{CARRY_FOLDER}.md"
_NOT_CARRIES = ("readme.md", "template.md")


def is_carry(path: str) -> bool:
    """Whether a file at this relative path is a carry. A single SESSION-STATE.md at the root is one."""
    folder, _, name = path.rpartition("/")
    if folder != CARRY_FOLDER:
        return path == LEGACY_CARRY
    return name.lower().endswith(".md") and name.lower() not in _NOT_CARRIES and not name.startswith(".")


def list_carries(root: Path) -> list[str]:
    """Return the relative path of each carry in a worktree."""
    paths = [*sorted(glob(f"{CARRY_FOLDER}/*", root_dir=root)), LEGACY_CARRY]
    return [path for path in paths if is_carry(path) and os.path.isfile(root / path)]


def is_handover_name(name: str) -> bool:
    """Whether a file is called HANDOVER.md or HANDOFF.md, in any case."""
    return name.upper() in (HANDOVER_FILE.upper(), "HANDOFF.MD")


def list_handovers(root: Path) -> list[str]:
    return sorted(filter(is_handover_name, os.listdir(root)))


def is_ledger(path: str) -> bool:
    """Whether `path` is a carry or the handover file."""
    return path in (HANDOVER_FILE, LEGACY_CARRY) or path.startswith(f"{CARRY_FOLDER}/")


def split_name(path: str) -> tuple[str, str]:
    """Return the label and the short id in a carry's name. A name such as `login-fix.md` has no id."""
    stem = PurePosixPath(path).stem
    label, _, last = stem.rpartition("-")
    # A word has no digit, and no capital past its first letter.
    is_id = re.fullmatch(r"[0-9a-f]{8}|[0-9]{6}|(?=.*[0-9]|.+[A-Z])\w{8}", last)
    return (label, last) if label and is_id else (stem, "")


def carry_path(label: str, short_id: str) -> str:
    name = re.sub(r"[^\w.]+", "-", f"{label[:60] or 'work'}-{short_id}")
    return f"{CARRY_FOLDER}/{name.strip('-.')}.md"


def is_own_carry(path: str, subject: Subject) -> bool:
    return is_carry(path) and named_for(path, subject.short_id)


def named_for(path: str, short_id: str) -> bool:
    return path.lower().endswith(f"-{short_id.lower()}.md")
