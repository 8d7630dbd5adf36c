"""The action that writes files. Their earlier bytes are in the journal before any of them is touched."""

import hashlib
import os
import stat
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sess.base.errors import SessError
from sess.base.files import delete, fingerprint, inside, locked, read_bytes, write_atomic
from sess.base.notices import warn
from sess.base.text import listing
from sess.closeout.actions.base import CLOSE_AFRESH, Action, Context, Outcome
from sess.closeout.actions.commit import PUSHED, Commit
from sess.closeout.drafts import Contents, changed_files, covers, try_out, written_paths
from sess.ledger.files.backups import keep_if_uncommitted
from sess.ledger.files.edits import Edit
from sess.ledger.handover.write import hide_ledgers
from sess.ledger.state.session_flags import claim_files
from sess.ledger.workspace import CARRY_FOLDER


@dataclass(frozen=True)
class Backup:
    """One file as the action found it."""

    before: bytes | None  # None where there was no file.
    after: str | None  # The SHA-256 of what the action writes, or None where it deletes the file.
    mode: int | None
    link: str | None
    new_folders: tuple[str, ...]


class WriteFiles(Action, tag="files"):
    needs_git = False

    edits: tuple[Edit, ...]
    backups: dict[str, Backup] = {}  # noqa: RUF012 - msgspec copies it

    def run(self, context: Context) -> Outcome:
        root = context.workspace.root
        with locked(root):
            if self.backups:
                self._remove_temporary_files(root)
            else:
                self._back_up(context)
            contents = try_out(root, self.edits, self._earlier_contents())
            if changed := self.changed_by_others(root):
                raise SessError(f"{listing(changed)} has changed since the close stopped.", CLOSE_AFRESH)
            _claim(context, contents)
            if any(covers([CARRY_FOLDER], path) for path in contents):
                hide_ledgers(context.workspace)
            for path, content in contents.items():
                _write(root, path, content)
        return Outcome()

    def undo(self, context: Context) -> str | None:
        """Put every file back, or none."""
        root = context.workspace.root
        if self._is_committed(context):
            return "it is part of a commit that stays"
        with locked(root):
            self._remove_temporary_files(root)
            if changed := self.changed_by_others(root):
                return f"{listing(changed)} changed since"
            _claim(context, self._earlier_contents())
            for path, backup in self.backups.items():
                _restore(root, path, backup)
        return None

    def has_begun(self) -> bool:
        return bool(self.backups)

    def planned_files(self) -> Collection[str]:
        return written_paths(self.edits)

    def why_it_stays(self, context: Context) -> str | None:
        return PUSHED if context.journal.has_pushed and self._is_committed(context) else None

    def _is_committed(self, context: Context) -> bool:
        commits = context.journal.actions(Commit)
        return any(path in self.backups for action in commits if action.commit for path in action.paths)

    def _back_up(self, context: Context) -> None:
        workspace, journal = context.workspace, context.journal
        replaced = [edit.path for edit in self.edits if edit.is_whole]
        # A splice or an append suits a file that has moved on, but replacing the file would lose work.
        untouched = set(replaced) - journal.paths_written()
        if changed := changed_files(workspace.root, journal.plan.contents, untouched):
            raise SessError(f"{listing(changed)} has changed since the plan was made.", CLOSE_AFRESH)
        # The journal holds these bytes too, but only until the session's next close.
        for path in replaced:
            content = read_bytes(inside(workspace.root, path))
            if content and (copy := keep_if_uncommitted(workspace, path, content)):
                warn(f"{path} had text that was never committed. A copy is in {copy}")
        contents = try_out(workspace.root, self.edits)
        self.backups = {path: _backup(workspace.root, path, content) for path, content in contents.items()}
        context.save()

    def _earlier_contents(self) -> Contents:
        return {path: backup.before for path, backup in self.backups.items()}

    def changed_by_others(self, root: Path) -> list[str]:
        """Return the files that are neither as the action found them nor as it leaves them."""
        changed = []
        for path, backup in self.backups.items():
            content = read_bytes(inside(root, path))
            if content != backup.before and _sha256(content) != backup.after:
                changed.append(path)
        return changed

    def _remove_temporary_files(self, root: Path) -> None:
        """A kill in the middle of an atomic write leaves its temporary file behind."""
        for path in self.backups:
            for temporary in inside(root, path).parent.glob(".sess-????????????.tmp"):
                temporary.unlink(missing_ok=True)


def _backup(root: Path, path: str, new_content: bytes | None) -> Backup:
    file = inside(root, path)
    before = read_bytes(file)
    return Backup(
        before=before,
        after=_sha256(new_content),
        mode=None if before is None else stat.S_IMODE(file.stat().st_mode),
        link=os.readlink(file) if file.is_symlink() else None,
        new_folders=tuple(str(folder) for folder in Path(path).parents if not (root / folder).exists()),
    )


def _sha256(content: bytes | None) -> str | None:
    return None if content is None else hashlib.sha256(content).hexdigest()


def _claim(context: Context, contents: Contents) -> None:
    """Record the files as the session's own, so that they stay so if the commit is declined."""
    workspace, journal = context.workspace, context.journal
    claims = {}
    for path, content in contents.items():
        if path not in journal.plan.foreign:
            claims[str(workspace.root / path)] = None if content is None else fingerprint(content)
    claim_files(workspace.store, journal.closer.agent, journal.closer.id, claims)


def _write(root: Path, path: str, content: bytes | None) -> None:
    file = inside(root, path)
    if content is None:
        delete(file)
        if file.parent == root / CARRY_FOLDER:
            _remove_if_empty(file.parent)
    elif read_bytes(file) != content:
        write_atomic(file, content)


def _restore(root: Path, path: str, backup: Backup) -> None:
    file = root / path
    if backup.link and not os.path.lexists(file):
        file.symlink_to(backup.link)
    _write(root, path, backup.before)
    if backup.after is None and backup.mode is not None:
        file.chmod(backup.mode)
    for folder in backup.new_folders:
        _remove_if_empty(root / folder)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
