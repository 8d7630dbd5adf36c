"""What set-up or its removal would change, as data, and then the changing."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from sess.agents.install.model import Installer, is_same_program
from sess.agents.install.skills import PAGE, is_untouched, skill_pages
from sess.base.errors import SessError
from sess.base.files import TextFile, delete, read_bytes, read_utf8, write_atomic
from sess.base.notices import warn
from sess.base.state import Document, Store

# For each file: the paths that set-up `created` for it, and the parts that it found `empty`.
_RECEIPTS = "setup"


class Change(NamedTuple):
    agent: str
    kind: Literal["hooks", "skill"]
    path: Path
    before: bytes | None
    after: bytes | None
    empty_parts: dict[str, str] | None = None  # Set where hooks go into a file that has none of ours.

    @property
    def action(self) -> str:
        if self.before is None:
            return "create"
        return "delete" if self.after is None else "edit"


def installed_programs(installer: Installer) -> list[str]:
    """Return the path of `sess` that each of our hooks in this client runs."""
    file = read_utf8(installer.hooks.path)
    return installer.hooks.programs(file.raw) if file else []


def as_installed(installer: Installer, program: str) -> str:
    """Return `program` by the path that the hooks use. Another link to it is no reason to change a file."""
    for installed in installed_programs(installer):
        if is_same_program(installed, program):
            return installed
    return program


def hooks_change(installer: Installer, program: str) -> Change:
    """Return the change that brings a client's hooks up to date. It may change nothing."""
    hooks = installer.hooks
    found = read_utf8(hooks.path)
    file = found or TextFile()
    return Change(
        installer.name,
        "hooks",
        hooks.path,
        before=found.encode(found.raw) if found else None,
        after=file.encode(hooks.with_hooks(file.raw, program, file.newline)),
        empty_parts=None if hooks.programs(file.raw) else hooks.empty_parts(file.raw),
    )


def _skill_changes(installer: Installer, program: str, *, remove: bool) -> list[Change]:
    changes = []
    for name, page in skill_pages(program).items():
        path = installer.skills_folder() / name / PAGE
        before = read_bytes(path)
        if before is None or is_untouched(before):
            changes.append(Change(installer.name, "skill", path, before, None if remove else page))
        else:
            warn(f"{path} was edited or is not from sess, so it stays as it is.")
    return changes


def _hooks_removal(installer: Installer, receipts: Document) -> list[Change]:
    path = installer.hooks.path
    file = read_utf8(path)
    if file is None or not installer.hooks.programs(file.raw):
        return []
    receipt = receipts.get(str(path), {})
    text = installer.hooks.without_hooks(file.raw, receipt.get("empty", {}), file.newline)
    was_only_ours = not text and str(path) in receipt.get("created", ())
    after = None if was_only_ours else file.encode(text)
    return [Change(installer.name, "hooks", path, file.encode(file.raw), after)]


def _still_uses(installer: Installer, skills_folder: Path) -> bool:
    if installer.skills_folder().resolve() != skills_folder.resolve():
        return False
    try:
        return bool(installed_programs(installer))
    except SessError:
        return True


def _effective(changes: Sequence[Change]) -> list[Change]:
    """Return the changes that alter something, once for each file, as clients can share a skills folder."""
    by_file: dict[str, Change] = {}
    for change in changes:
        by_file.setdefault(os.path.realpath(change.path), change)
    return [change for change in by_file.values() if change.before != change.after]


def _check_place(path: Path) -> None:
    """Refuse a path through a file or a broken link, which may lead to a disk that is not mounted."""
    nearest = next(place for place in (path, *path.parents) if os.path.lexists(place))
    target = Path(os.path.realpath(nearest))
    folder = target.parent if nearest == path else target
    if folder.is_dir():
        return
    what = "is not a folder" if target.exists() else f"is a link to {target}, which does not exist"
    raise SessError(f"{nearest} {what}.", "Nothing was written. Mend or remove it, then run `sess setup`.")


def plan_install(installers: Sequence[Installer], program: str) -> list[Change]:
    changes = []
    for installer in installers:
        changes.append(hooks_change(installer, program))
        changes += _skill_changes(installer, as_installed(installer, program), remove=False)
    changes = _effective(changes)
    for change in changes:
        _check_place(change.path)
    return changes


def plan_removal(installers: Sequence[Installer], staying: Sequence[Installer]) -> list[Change]:
    receipts = Store().load(_RECEIPTS)
    changes = []
    for installer in installers:
        changes += _hooks_removal(installer, receipts)
        if not any(_still_uses(other, installer.skills_folder()) for other in staying):
            changes += _skill_changes(installer, "", remove=True)
    return _effective(changes)


def _write_receipts(changes: Sequence[Change]) -> None:
    with Store().editing(_RECEIPTS) as receipts:
        for change in changes:
            if change.before is None or change.empty_parts is not None:
                created = [str(path) for path in (change.path, *change.path.parents) if not path.exists()]
                receipts[str(change.path)] = {"created": created, "empty": change.empty_parts or {}}


def _delete(path: Path, created: set[str]) -> None:
    """Delete a file, then the folders that were made for it and now hold nothing."""
    delete(path.resolve())
    with suppress(OSError):
        for folder in path.parents:
            is_skills_own_folder = path.name == PAGE and folder == path.parent
            if str(folder) not in created and not is_skills_own_folder:
                break
            folder.rmdir()


def apply_changes(changes: Sequence[Change]) -> None:
    for change in changes:
        if read_bytes(change.path) != change.before:
            raise SessError(f"{change.path} changed meanwhile.", "Nothing was written. Run this again.")
    _write_receipts(changes)
    created = {path for receipt in Store().load(_RECEIPTS).values() for path in receipt["created"]}
    for done, change in enumerate(changes):
        try:
            if change.after is None:
                _delete(change.path, created)
            else:
                write_atomic(change.path, change.after)
        except SessError as error:
            if not done:
                raise
            rest = f"{done} of {len(changes)} changes were made; the same command makes the rest."
            raise SessError(error.message, f"{error.hint} {rest}") from error
