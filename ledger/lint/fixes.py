"""The repairs that need no judgment. They only add, and none of them touches a card."""

import os
from collections.abc import Sequence
from datetime import UTC, datetime

from sess.base.errors import SessError
from sess.base.files import TextFile, inside, locked, write_atomic
from sess.base.markdown import dump_frontmatter
from sess.base.notices import warn
from sess.cards.counter import raised
from sess.cards.folder import card_path, readme_path
from sess.ledger.files.header import FORMAT
from sess.ledger.files.index import split_name
from sess.ledger.lint.card_checks import file_id
from sess.ledger.lint.content import conflicts
from sess.ledger.lint.linter import last_touched
from sess.ledger.lint.rules import Finding, Rule
from sess.ledger.lint.targets import Project, read_target


def _rewrite(project: Project, path: str, file: TextFile, raw: str) -> bool:
    if raw == file.raw or any(conflicts(file.text)):
        return False
    write_atomic(inside(project.root, path), file.encode(raw))
    return True


def _raise_mark(project: Project, card: str) -> str | None:
    folder = os.path.dirname(card) or "."
    path = card_path(folder, readme_path(project.root / folder, ".") or "README.md")
    file = read_target(project, path)
    return path if file and _rewrite(project, path, file, raised(file.raw, file_id(card))) else None


def _add_frontmatter(project: Project, path: str) -> str | None:
    """It is dated as the carry was, so that a stale one stays stale."""
    file, session = read_target(project, path), split_name(path)[1]
    if not file or not session or not file.text.strip():
        return None
    updated = datetime.fromtimestamp(last_touched(project, path), UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    block = dump_frontmatter({"sess": FORMAT, "kind": "carry", "session": session, "updated": updated})
    return path if _rewrite(project, path, file, file.localise(f"{block}\n") + file.raw) else None


_REPAIRS = {Rule.ABOVE_HIGH_WATER: _raise_mark, Rule.NO_FRONTMATTER: _add_frontmatter}


def fix(project: Project, findings: Sequence[Finding]) -> list[str]:
    """The paths that were changed."""
    changed = set()
    with locked(project.root):
        # The highest number first, which leaves the other cards of its type nothing to write.
        for finding in reversed(findings):
            try:
                if repair := _REPAIRS.get(finding.rule):
                    changed.add(repair(project, finding.path))
            except SessError as error:
                warn(f"{finding.path} was not fixed. {error}")
    return sorted(filter(None, changed))
