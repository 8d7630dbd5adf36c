"""A plan: all that one close would do. It is saved when shown, so a later call runs those drafts."""

import hashlib
import json
import os
import stat
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from sess.base.state import Document, Store, to_stored
from sess.closeout.message import Style
from sess.closeout.moves import Move, Shape
from sess.ledger.files.edits import Edit
from sess.ledger.model import Subject

_PLANS_KEPT = 8


class Wishes(NamedTuple):
    """The flags that shape a plan, as opposed to those that pick from it."""

    commit_only: bool = False
    shape: Shape | None = None
    next_action: str | None = None
    include: tuple[str, ...] = ()  # Files or folders, relative to the repository's root.
    exclude: tuple[str, ...] = ()
    message: str | None = None


class Commit(NamedTuple):
    message: str
    paths: tuple[str, ...]
    notes: tuple[str, ...] = ()  # The keys of the `commit` notes that it uses up.


class CommitBasis(NamedTuple):
    """What the commits are composed from, once it is known which rows were picked."""

    style: Style = Style()
    work: tuple[str, ...] = ()  # The dirty files of the `commit` row.
    work_message: str = ""
    noted: tuple[Commit, ...] = ()
    left_out: tuple[str, ...] = ()  # Written by some row, yet ignored, excluded or holding another's changes.
    riders: tuple[str, ...] = ()  # Join a commit, but never cause one.
    resolved: tuple[Commit, ...] = ()  # The reason for each card that `sess card resolve` deleted.
    removals: tuple[str, ...] = ()  # To be committed as gone, even where a file is on disk.


class Undelivered(NamedTuple):
    open: Sequence[str]
    expected: str
    options: Sequence[str] = ("Finish it", "Park it (--park)", "Accept that and close anyway (--anyway)")


class Plan(NamedTuple):
    root: str
    wishes: Wishes
    shape: Shape
    reason: str | None = None  # Why it parks.
    branch: str | None = None
    head: str | None = None
    moves: tuple[Move, ...] = ()
    basis: CommitBasis = CommitBasis()
    undelivered: Undelivered | None = None
    label: str = ""  # What `sess resume` takes after a park.
    docs_checked: int = 0
    reading_list: Sequence[Mapping[str, Any]] = ()
    foreign: Sequence[str] = ()  # Dirty files that no row may claim for the session.
    settles: Mapping[str, Sequence[str]] = {}  # By move id: the keys of the notes that it uses up.
    refs: Mapping[str, str] = {}
    contents: Mapping[str, str | None] = {}

    @property
    def hash(self) -> str:
        return hashlib.sha256(json.dumps(self, sort_keys=True).encode()).hexdigest()[:8]


def content_id(path: Path) -> str | None:
    """Changes with every byte, and with whatever else git records of a path. None for no file."""
    try:
        mode = path.lstat().st_mode
        if stat.S_ISLNK(mode):
            return f"link to {os.readlink(path)}"
        if not stat.S_ISREG(mode):
            return "no regular file"
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest() + ("x" if mode & stat.S_IXUSR else "")
    except (FileNotFoundError, NotADirectoryError):
        return None
    except PermissionError:
        return "unreadable"


def changed_since(plan: Plan, paths: Iterable[str]) -> list[str]:
    return [path for path in sorted(paths) if content_id(Path(plan.root, path)) != plan.contents.get(path)]


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value


def _fields(stored: Document) -> Document:
    return {name: _frozen(value) for name, value in stored.items()}


def plan_from_stored(stored: Document) -> Plan:
    moves = [
        Move(**_fields(move))._replace(edits=tuple(Edit(**edit) for edit in move["edits"]))
        for move in stored["moves"]
    ]
    basis = CommitBasis(**_fields(stored["basis"]))._replace(
        style=Style(**_fields(stored["basis"]["style"])),
        noted=tuple(Commit(**_fields(each)) for each in stored["basis"]["noted"]),
        resolved=tuple(Commit(**_fields(each)) for each in stored["basis"].get("resolved", ())),
    )
    return Plan(**_fields(stored))._replace(
        wishes=Wishes(**_fields(stored["wishes"])),
        moves=tuple(moves),
        basis=basis,
        undelivered=stored["undelivered"] and Undelivered(**_fields(stored["undelivered"])),
    )


def _merge(copies: Sequence[Document]) -> Document:
    return {name: plan for copy in copies for name, plan in copy.items()}


def save_plan(store: Store, subject: Subject, plan: Plan) -> None:
    with store.editing(subject.document("plans"), _merge) as plans:
        plans.pop(plan.hash, None)
        plans[plan.hash] = to_stored(plan)
        for old in list(plans)[:-_PLANS_KEPT]:
            del plans[old]


def load_plan(store: Store, subject: Subject, wanted: str) -> Plan | None:
    stored = store.load(subject.document("plans"), _merge).get(wanted.strip().lower())
    return plan_from_stored(stored) if stored else None
