"""Running and undoing a move that writes files. Their bytes are in the journal before any is touched."""

import base64
import hashlib
import os
import stat
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from sess.base.errors import SessError
from sess.base.files import delete, fingerprint, inside, locked, read_bytes, write_atomic
from sess.base.notices import warn
from sess.base.state import Document
from sess.base.text import listing
from sess.closeout.drafts import Overlay
from sess.closeout.journal import Journal, Step
from sess.closeout.moves import Move
from sess.closeout.plan import content_id
from sess.ledger.files.backups import keep_if_uncommitted
from sess.ledger.state.session_flags import claim_files
from sess.ledger.workspace import CARRY_FOLDER, Workspace


def write_files(workspace: Workspace, journal: Journal, step: Step, save: Callable[[], None]) -> None:
    move, root = journal.move_of(step), workspace.root
    with locked(root):
        if step.facts:
            _sweep_up(root, step)
        else:
            _check_replaced_files(root, journal, move)
            _keep_copies(workspace, move)
            step.facts = {
                path: _record(root, path, after) for path, after in Overlay(root).try_out(move).items()
            }
            save()
        overlay = Overlay(root, {path: _before(record) for path, record in step.facts.items()})
        contents = overlay.try_out(move)
        for path, record in step.facts.items():
            if _has_changed(root, path, record):
                raise SessError(f"{path} has changed since the close stopped.", "Run `sess close` afresh.")
        _claim(workspace, journal, contents)
        for path, content in contents.items():
            _put(root, path, content)


def restore_files(workspace: Workspace, journal: Journal, step: Step, fixed: set[str]) -> str | None:
    """Put every file of the step back, or none and say why. `fixed` paths are in a commit that stays."""
    root = workspace.root
    if fixed & set(step.facts):
        return "it is part of a commit that stays"
    with locked(root):
        _sweep_up(root, step)
        changed = [path for path, record in step.facts.items() if _has_changed(root, path, record)]
        if changed:
            return f"{listing(changed)} changed since"
        _claim(workspace, journal, {path: _before(record) for path, record in step.facts.items()})
        for path, record in step.facts.items():
            _put_back(root, path, record)
    return None


def _check_replaced_files(root: Path, journal: Journal, move: Move) -> None:
    """A splice or an append suits a file that has moved on; replacing or deleting it would lose work."""
    written = {path for step in journal.steps if journal.move_of(step).edits for path in step.facts}
    for edit in move.edits:
        whole = edit.is_whole and edit.path not in written
        if whole and content_id(root / edit.path) != journal.plan.contents.get(edit.path):
            raise SessError(f"{edit.path} has changed since the plan was made.", "Run `sess close` afresh.")


def _keep_copies(workspace: Workspace, move: Move) -> None:
    """The journal has these bytes too, but only until the next close."""
    for path in (edit.path for edit in move.edits if edit.is_whole):
        content = read_bytes(inside(workspace.root, path))
        copy = keep_if_uncommitted(workspace, path, content) if content else None
        if copy and move.kind == "resolve":
            warn(f"{path} had text that was never committed. A copy is in {copy}")


def _record(root: Path, path: str, after: bytes | None) -> Document:
    place = inside(root, path)
    before = read_bytes(place)
    return {
        "before": None if before is None else base64.b64encode(before).decode(),
        "after": _digest(after),
        "mode": None if before is None else stat.S_IMODE(place.stat().st_mode),
        "link": os.readlink(place) if place.is_symlink() else None,
        "new_folders": [str(each) for each in Path(path).parents if not (root / each).exists()],
    }


def _before(record: Document) -> bytes | None:
    return None if record["before"] is None else base64.b64decode(record["before"])


def _has_changed(root: Path, path: str, record: Document) -> bool:
    """Whether it is neither as the step found it nor as the step leaves it."""
    return _digest(read_bytes(inside(root, path))) not in (record["after"], _digest(_before(record)))


def _digest(content: bytes | None) -> str | None:
    return None if content is None else hashlib.sha256(content).hexdigest()


def _claim(workspace: Workspace, journal: Journal, contents: Mapping[str, bytes | None]) -> None:
    claims = {
        str(workspace.root / path): None if content is None else fingerprint(content)
        for path, content in contents.items()
        if path not in journal.plan.foreign
    }
    claim_files(workspace.store, journal.closer.agent, journal.closer.id, claims)


def _put(root: Path, path: str, content: bytes | None) -> None:
    place = inside(root, path)
    if content is None:
        delete(place)
        if place.parent == root / CARRY_FOLDER:
            _remove_if_empty(place.parent)
    elif read_bytes(place) != content:
        write_atomic(place, content)


def _put_back(root: Path, path: str, record: Document) -> None:
    place = root / path
    if record["link"] and not os.path.lexists(place):
        place.symlink_to(record["link"])
    _put(root, path, _before(record))
    if record["after"] is None and record["mode"] is not None:
        place.chmod(record["mode"])
    for folder in record["new_folders"]:
        _remove_if_empty(root / folder)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def _sweep_up(root: Path, step: Step) -> None:
    """A kill in the middle of an atomic write leaves its temporary file behind."""
    if step.state == "started":
        for path in step.facts:
            for temporary in inside(root, path).parent.glob(".sess-????????????.tmp"):
                temporary.unlink(missing_ok=True)
