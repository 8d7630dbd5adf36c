"""The repairs that need no judgment. They only add, and none of them touches a card."""

import os
from collections.abc import Sequence

from sess.base.errors import SessError
from sess.base.files import TextFile, inside, locked, write_atomic
from sess.base.frontmatter import dump_frontmatter
from sess.base.notices import warn
from sess.base.text import timestamp
from sess.cards.counter import raised
from sess.cards.folder import card_path, readme_path
from sess.cards.ids import id_of_file
from sess.ledger.files.header import FORMAT
from sess.ledger.files.index import split_name
from sess.ledger.lint.checks.content import conflict_lines
from sess.ledger.lint.rules import Finding
from sess.ledger.lint.targets import Project, last_touched, read_target


def _rewrite(project: Project, path: str, file: TextFile, raw: str) -> str | None:
    """Write the file's new text and return its path. Return None if it is unchanged or has a conflict."""
    if raw == file.raw or conflict_lines(file.text):
        return None
    write_atomic(inside(project.root, path), file.encode(raw))
    return path


def _raise_mark(project: Project, card: str) -> str | None:
    folder, name = os.path.split(card)
    path = card_path(folder or ".", readme_path(project.root / folder, ".") or "README.md")
    file, card_id = read_target(project, path), id_of_file(name)
    if file is None or card_id is None:
        return None
    return _rewrite(project, path, file, raised(file.raw, card_id))


def _add_frontmatter(project: Project, path: str) -> str | None:
    file = read_target(project, path)
    _, session = split_name(path)
    if not file or not session or not file.text.strip():
        return None
    # It is dated as the carry was, so that a stale one stays stale.
    updated = timestamp(last_touched(project, path))
    block = dump_frontmatter({"sess": FORMAT, "kind": "carry", "session": session, "updated": updated})
    return _rewrite(project, path, file, file.localise(f"{block}\n") + file.raw)


_REPAIRS = {"above-high-water": _raise_mark, "no-frontmatter": _add_frontmatter}


def fix(project: Project, findings: Sequence[Finding]) -> list[str]:
    """Repair the findings that can be repaired, and return the paths that changed."""
    changed = set()
    with locked(project.root):
        # The highest number comes first, which leaves the other cards of its type nothing to write.
        for finding in reversed(findings):
            repair = _REPAIRS.get(finding.rule.name)
            try:
                if repair and (path := repair(project, finding.path)):
                    changed.add(path)
            except SessError as error:
                warn(f"{finding.path} was not fixed. {error}")
    return sorted(changed)
