"""Checks on frontmatter, and on the markers of a handover's regions."""

import re
from collections.abc import Iterator

from sess.base.frontmatter import find_frontmatter
from sess.cards.grammar import frontmatter_problem
from sess.ledger.files.header import FORMAT, header_from
from sess.ledger.files.index import split_name
from sess.ledger.lint.files import LintedFile, Problem
from sess.ledger.lint.stored import Keys

_SINGLE_VALUES = ("sess", "kind", "session", "agent", "updated", "branch", "head", "pr")


def _repeated_keys(keys: Keys) -> Iterator[Problem]:
    seen = set()
    for key, line in keys.key_lines:
        if key in seen:
            yield Problem(line, f"`{key}` is given twice. Keep one.")
        seen.add(key)


def _wrong_values(keys: Keys, kind: str) -> Iterator[Problem]:
    header = header_from(keys.values, "")
    faults = {}
    if not re.fullmatch(rf"[“‘]?{FORMAT}(?:\.0)?[”’]?", str(keys.values.get("sess", ""))):
        faults["sess"] = f"`sess` must give the format's version. Write `sess: {FORMAT}`."
    if header.kind != kind:
        faults["kind"] = f"`kind` must say what this file is. Write `kind: {kind}`."
    if not header.session:
        faults["session"] = "`session` is missing. Give the id of the session that wrote it."
    if header.updated and header.written_at is None:
        faults["updated"] = "`updated` is not a time. Write it like 2026-01-31T09:30:00Z."
    for key in _SINGLE_VALUES:
        if isinstance(keys.values.get(key), list | dict):
            faults[key] = f"`{key}` takes a single value. Remove the nesting, or quote it."
    for key, message in faults.items():
        yield Problem(keys.line_of(key), message)


def _opens_like_frontmatter(file: LintedFile) -> bool:
    first_key = "sess" if file.kind == "handover" else r"[\w-]+"  # Other keys there are the person's own.
    return bool(re.match(rf"\s*+---[ \t]*+\n{first_key} ?:", file.text))


def _in_stored_file(file: LintedFile) -> Iterator[Problem]:
    stored = file.stored
    if error := stored.error:
        yield Problem(error.line, f"{error.problem[0].upper()}{error.problem[1:]}. {error.hint}")
    elif file.kind == "carry" and not stored.headers and find_frontmatter(file.text):
        yield Problem(1, "The frontmatter has no `sess`, `kind` or `session`. Add them.")
    for line in stored.damaged_markers:
        message = (
            "This region marker is unreadable or has lost its partner. Restore it, or delete the region."
        )
        yield Problem(line, message)
    for keys in stored.headers:
        yield from _repeated_keys(keys)
        yield from _wrong_values(keys, file.kind)


def malformed(file: LintedFile) -> Iterator[Problem]:
    if _opens_like_frontmatter(file) and find_frontmatter(file.text) is None:
        yield Problem(1, "The frontmatter is never closed. End it with a `---` line.")
    if file.kind != "card":
        yield from _in_stored_file(file)
    elif problem := frontmatter_problem(file.text):
        yield Problem(*problem)


def missing(carry: LintedFile) -> Iterator[Problem]:
    if find_frontmatter(carry.text) is None and not _opens_like_frontmatter(carry):
        _, session = split_name(carry.path)
        rename = "" if session else "End its name with the session's short id. "
        yield Problem(1, f"The carry has no frontmatter. {rename}Run `sess lint --fix`.")
