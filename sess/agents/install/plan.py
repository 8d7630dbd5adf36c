"""What set-up or its removal would change, as data, and then the changing.

An installed skill ends in a seal, the fingerprint of the rest, which an edited or foreign one lacks.
"""

import json
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from sess.agents.install.model import Installer, all_installers, is_same_program
from sess.base.errors import SessError
from sess.base.files import delete, fingerprint, read_bytes, write_atomic
from sess.base.notices import warn
from sess.base.state import Store

_RECEIPTS = "setup"  # For each file: the paths that set-up `created` for it, and the parts that were `empty`.
_SKILLS = Path(__file__).parent.with_name("skills")
_PAGE = "SKILL.md"
_SEAL = "<!-- Written by `sess setup`, which leaves it alone once edited: {} -->"


class Change(NamedTuple):
    agent: str
    kind: Literal["hooks", "skill"]
    path: Path
    before: bytes | None
    after: bytes | None = None
    empty_parts: dict[str, str] | None = None  # Set where hooks go into a file that has none of ours.

    @property
    def action(self) -> str:
        if self.before is None:
            return "create"
        return "delete" if self.after is None else "edit"

    @property
    def is_page(self) -> bool:
        """Whether the file is a skill itself. A policy for the skills has the same `kind`."""
        return self.path.name == _PAGE

    @property
    def is_own_skill(self) -> bool:
        """Whether the skill or policy that is there now is the person's: edited, or not from set-up."""
        if self.kind != "skill" or self.before is None:
            return False
        seal = re.search(_SEAL.format(r"(\w+)").encode() + rb"\s*\Z", self.before)
        return seal is None or fingerprint(self.before[: seal.start()]) != seal[1].decode()


def _sealed(text: str) -> bytes:
    return f"{text}{_SEAL.format(fingerprint(text))}\n".encode()


def skill_pages(sess: str, reader: str) -> dict[str, bytes]:
    """Return each page by its skill's name. `reader` is the program of the commands that only read."""
    in_yaml = json.dumps(sess, ensure_ascii=False)[1:-1]  # In the frontmatter it stands in double quotes.
    pages = {}
    for source in sorted(_SKILLS.glob(f"*/{_PAGE}")):
        frontmatter, divider, body = source.read_text("utf-8").partition("\n---\n")
        body = body.replace("{sess}", sess).replace("{read}", reader)
        pages[source.parent.name] = _sealed(frontmatter.replace("{sess}", in_yaml) + divider + body + "\n")
    return pages


def _skill_files(installer: Installer, program: str) -> dict[Path, bytes | None]:
    sess, reader = installer.names_in_skills(program)
    folder, pages = installer.skills_folders[0], skill_pages(sess, reader)
    files: dict[Path, bytes | None] = {Path(folder, name, _PAGE): page for name, page in pages.items()}
    return files | {path: _sealed(text) if text else None for path, text in installer.policies(sess).items()}


def skill_changes(installer: Installer, program: str) -> list[Change]:
    """Return a change for each skill and policy. They may name `program` by any link that some hooks use."""
    links = []
    for other in all_installers():  # Several clients share one skills folder.
        with suppress(SessError):
            links += [path for path in other.installed_programs() if is_same_program(path, program)]
    versions = [_skill_files(installer, path) for path in dict.fromkeys([*links, program])]
    installed = {path: read_bytes(path) for path in versions[0]}
    closest = max(versions, key=lambda files: len(files.items() & installed.items()))
    return [Change(installer.name, "skill", path, installed[path], after) for path, after in closest.items()]


def hooks_change(installer: Installer, program: str) -> Change:
    """Return the change that brings a client's hooks up to date. It may change nothing."""
    file = installer.read()
    before = file.encode(file.raw) if installer.path.exists() else None
    after = file.encode(installer.with_hooks(file.raw, program, file.newline))
    empty_parts = None if installer.programs(file.raw) else installer.empty_parts(file.raw)
    return Change(installer.name, "hooks", installer.path, before, after, empty_parts)


def plan_install(installers: Sequence[Installer], program: str) -> list[Change]:
    changes = []
    for installer in installers:
        changes += [hooks_change(installer, program), *skill_changes(installer, program)]
    others = [other for other in all_installers() if _is_set_up(other)]
    changes = _effective(changes + _unused_skills(installers, [*installers, *others]))
    for change in changes:
        _check_place(change.path)
    return changes


def plan_removal(installers: Sequence[Installer], staying: Sequence[Installer]) -> list[Change]:
    receipts = Store().load(_RECEIPTS)
    changes = []
    for installer in installers:
        file, receipt = installer.read(), receipts.get(str(installer.path), {})
        if installer.programs(file.raw):
            text = installer.without_hooks(file.raw, receipt.get("empty", {}), file.newline)
            was_only_ours = not text and str(installer.path) in receipt.get("created", ())
            after = None if was_only_ours else file.encode(text)
            changes.append(Change(installer.name, "hooks", installer.path, file.encode(file.raw), after))
        changes += [
            Change(installer.name, "skill", path, read_bytes(path)) for path in installer.policies("")
        ]
    return _effective(changes + _unused_skills(installers, list(filter(_is_set_up, staying))))


def _unused_skills(installers: Sequence[Installer], users: Sequence[Installer]) -> list[Change]:
    """Return the deletion of these clients' skills from each folder that none of the `users` needs."""
    needed = {os.path.realpath(user.skills_folders[0]) for user in users}
    changes = []
    for installer in sorted(installers, key=_is_set_up, reverse=True):  # The plan names the first of them.
        for folder in installer.skills_folders:
            if os.path.realpath(folder) not in needed:
                paths = [Path(folder, name, _PAGE) for name in skill_pages("", "")]
                changes += [Change(installer.name, "skill", path, read_bytes(path)) for path in paths]
    return changes


def apply_changes(changes: Sequence[Change]) -> None:
    for change in changes:
        if read_bytes(change.path) != change.before:
            raise SessError(f"{change.path} changed meanwhile.", "Nothing was written. Run this again.")
    with Store().editing(_RECEIPTS) as receipts:
        for change in changes:
            if change.before is None or change.empty_parts is not None:
                missing = [str(path) for path in (change.path, *change.path.parents) if not path.exists()]
                receipts[str(change.path)] = {"created": missing, "empty": change.empty_parts or {}}
    created = {path for receipt in receipts.values() for path in receipt["created"]}
    for done, change in enumerate(changes):
        try:
            if change.after is None:
                _delete(change, created)
            else:
                write_atomic(change.path, change.after)
        except SessError as error:
            rest = f" {done} of {len(changes)} changes were made; the same command makes the rest."
            raise SessError(error.message, f"{error.hint}{rest if done else ''}") from error


def _is_set_up(installer: Installer) -> bool:
    with suppress(SessError):
        return bool(installer.installed_programs())
    return True


def _effective(changes: Sequence[Change]) -> list[Change]:
    """Return the changes that alter something, once for each file, as clients can share a skills folder."""
    by_file: dict[str, Change] = {}
    for change in changes:
        if change.is_own_skill:
            warn(f"{change.path} was edited or is not from sess, so it stays as it is.")
        else:
            by_file.setdefault(os.path.realpath(change.path), change)
    return [change for change in by_file.values() if change.before != change.after]


def _check_place(path: Path) -> None:
    """Refuse a path through a file or a broken link, which may lead to a disk that is not mounted."""
    nearest = next(place for place in (path, *path.parents) if os.path.lexists(place))
    target = Path(os.path.realpath(nearest))
    if (target.parent if nearest == path else target).is_dir():
        return
    what = "is not a folder" if target.exists() else f"is a link to {target}, which does not exist"
    raise SessError(f"{nearest} {what}.", "Nothing was written. Mend or remove it, then run `sess setup`.")


def _delete(change: Change, created: set[str]) -> None:
    """Delete a file, then the folders that were made for it and now hold nothing."""
    delete(change.path.resolve())
    if change.is_page:
        created.add(str(change.path.parent))
    with suppress(OSError):
        for folder in change.path.parents:
            if str(folder) not in created:
                break
            folder.rmdir()
