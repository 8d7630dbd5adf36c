"""What set-up or its removal would change, as data, and then the changing."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from sess.agents.install.hooks import Hook, empty_parts, our_hooks, parse_settings, with_hooks, without_hooks
from sess.agents.install.model import Installer
from sess.agents.install.skills import PAGE, is_untouched, skill_pages
from sess.base.errors import SessError
from sess.base.files import TextFile, delete, read_bytes, read_text, write_atomic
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
    empty: dict[str, str] | None = None  # Set where hooks go into a file that has none of ours.

    @property
    def action(self) -> str:
        return "create" if self.before is None else "delete" if self.after is None else "edit"


def installed_hooks(installer: Installer) -> list[Hook]:
    file = read_text(installer.hooks_file)
    return our_hooks(installer, parse_settings(installer, file.raw)) if file else []


def as_installed(program: str, hooks: Sequence[Hook]) -> str:
    """Reaching the same program through another link is no reason to change a file."""
    same = (hook.program for hook in hooks if os.path.realpath(hook.program) == os.path.realpath(program))
    return next(same, program)


def _skill_changes(installer: Installer, program: str, *, remove: bool) -> Iterator[Change]:
    for name, page in skill_pages(program).items():
        path = installer.skills_folder() / name / PAGE
        before = read_bytes(path)
        if before is None or is_untouched(before):
            yield Change(installer.name, "skill", path, before, None if remove else page)
        else:
            warn(f"{path} was edited or is not from sess, so it stays as it is.")


def _installing(installer: Installer, program: str) -> Iterator[Change]:
    found, hooks = read_text(installer.hooks_file), installed_hooks(installer)
    file, program = found or TextFile(), as_installed(program, hooks)
    yield Change(
        installer.name,
        "hooks",
        installer.hooks_file,
        before=found.encode(found.raw) if found else None,
        after=file.encode(with_hooks(installer, file.raw, program, file.newline)),
        empty=None if hooks else empty_parts(installer, file.raw),
    )
    yield from _skill_changes(installer, program, remove=False)
    with suppress(SessError):  # A file that set-up does not change is the doctor's matter.
        if obstacle := installer.obstacle(parse_settings(installer, file.raw), []):
            warn(f"{installer.title} will run no hook: {obstacle.what}. {obstacle.fix}")


def _removing_hooks(installer: Installer, receipts: Document) -> Iterator[Change]:
    path = installer.hooks_file
    if (file := read_text(path)) and installed_hooks(installer):
        receipt = receipts.get(str(path), {})
        text = without_hooks(installer, file.raw, receipt.get("empty", {}), file.newline)
        is_ours = not text and str(path) in receipt.get("created", ())
        yield Change(
            installer.name, "hooks", path, file.encode(file.raw), None if is_ours else file.encode(text)
        )


def _still_uses(installer: Installer, folder: Path) -> bool:
    if installer.skills_folder().resolve() != folder.resolve():
        return False
    try:
        return bool(installed_hooks(installer))
    except SessError:
        return True


def _distinct(changes: Sequence[Change]) -> list[Change]:
    """Clients can share a skills folder."""
    first = {os.path.realpath(change.path): change for change in reversed(changes)}
    return [
        each for each in changes if each.before != each.after and first[os.path.realpath(each.path)] is each
    ]


def _check_place(path: Path) -> None:
    """A link into a folder that is gone may be one into a disk that is not mounted, so none is made there."""
    nearest = next(each for each in (path, *path.parents) if os.path.lexists(each))
    target = Path(os.path.realpath(nearest))
    if (target.parent if nearest == path else target).is_dir():
        return
    what = "is not a folder" if target.exists() else f"is a link to {target}, which does not exist"
    raise SessError(f"{nearest} {what}.", "Nothing was written. Mend or remove it, then run `sess setup`.")


def plan_install(installers: Sequence[Installer], program: str) -> list[Change]:
    changes = _distinct([change for each in installers for change in _installing(each, program)])
    for change in changes:
        _check_place(change.path)
    return changes


def plan_removal(installers: Sequence[Installer], staying: Sequence[Installer]) -> list[Change]:
    receipts, changes = Store().load(_RECEIPTS), list[Change]()
    for installer in installers:
        changes += _removing_hooks(installer, receipts)
        if not any(_still_uses(other, installer.skills_folder()) for other in staying):
            changes += _skill_changes(installer, "", remove=True)
    return _distinct(changes)


def _record(changes: Sequence[Change]) -> None:
    with Store().editing(_RECEIPTS) as receipts:
        for change in changes:
            if change.before is None or change.empty is not None:
                created = [str(path) for path in (change.path, *change.path.parents) if not path.exists()]
                receipts[str(change.path)] = {"created": created, "empty": change.empty or {}}


def _delete(path: Path, created: set[str]) -> None:
    """The file, then the folders that were made for it and now hold nothing."""
    delete(path.resolve())
    with suppress(OSError):
        for folder in path.parents:
            if str(folder) not in created and (folder != path.parent or path.name != PAGE):
                break
            folder.rmdir()


def apply_changes(changes: Sequence[Change]) -> None:
    for change in changes:
        if read_bytes(change.path) != change.before:
            raise SessError(f"{change.path} changed meanwhile.", "Nothing was written. Run this again.")
    _record(changes)
    created = {path for receipt in Store().load(_RECEIPTS).values() for path in receipt["created"]}
    for done, change in enumerate(changes):
        try:
            if change.after is None:
                _delete(change.path, created)
            else:
                write_atomic(change.path, change.after)
        except SessError as error:
            rest = f" {done} of {len(changes)} changes were made; the same command makes the rest."
            raise SessError(error.message, error.hint + rest * bool(done)) from error
