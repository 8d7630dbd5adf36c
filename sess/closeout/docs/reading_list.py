"""The docs that a change may have made untrue. Only a reader can tell."""

import posixpath
import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from sess.closeout.docs.change import Change
from sess.closeout.docs.document import covers
from sess.wording.docs import is_premise_heading

_OVERVIEW = "docs/overview.md"
_COMMON_STEMS = ("index", "main", "readme", "__init__", "mod", "lib", "test", "tests")
_LENGTH = 10


def _changed_sections(change: Change, path: str) -> set[str]:
    """Return the anchor of each section that changed or went."""
    before, after = change.before(path), change.after(path)
    old = before.sections if before else {}
    new = after.sections if after else {}
    return {anchor for anchor, text in old.items() if text.split() != new.get(anchor, "").split()}


def _leaning_on_premise(change: Change) -> Iterator[tuple[str, str]]:
    changed = _changed_sections(change, _OVERVIEW) if _OVERVIEW in change.paths else set()
    if any(is_premise_heading(anchor.replace("-", " ")) for anchor in changed):
        others = [doc for doc in change.durable_docs if doc.path != _OVERVIEW]
        citing = [doc for doc in others if posixpath.basename(_OVERVIEW) in doc.text]
        for doc in (*citing, *change.cards(path for path in change.files if "/GAP-" in path), *others):
            yield doc.path, f"the premise in {_OVERVIEW} changed"


def _linked(change: Change, changed: set[str]) -> Iterator[tuple[str, str]]:
    """Yield the docs that new text links to, and those that link to a changed file or section."""
    durable = {doc.path for doc in change.durable_docs}
    sections = {path: _changed_sections(change, path) for path in changed & durable}
    cues = {posixpath.basename(path) + ("#" if path in durable else "") for path in changed}
    for doc in change.durable_docs:
        added = change.added_lines(doc)
        if not added and not any(cue in doc.text for cue in cues):
            continue  # This spares the doc from being parsed.
        for link in doc.links:
            if link.path == doc.path:
                continue
            if link.path in changed:
                if link.path not in durable or link.anchor in sections[link.path]:
                    yield doc.path, f"links to {link.written}, which changed"
            elif link.path in durable and covers(added, link.target[0]):
                yield link.path, f"new text in {doc.path} links to it"


def _naming(change: Change, changed: set[str]) -> Iterator[tuple[str, str]]:
    """Yield the unchanged docs that name a changed file in a code span."""
    paths: dict[str, PurePosixPath] = {}
    for path in map(PurePosixPath, sorted(changed)):
        paths |= dict.fromkeys((str(path), path.name, path.stem), path)
    for doc in change.durable_docs:
        if doc.path in changed:
            continue
        for name in re.findall(r"`([^`\n]++)`", doc.text):
            if name in paths and name.lower() not in _COMMON_STEMS:
                yield doc.path, f"names {paths[name]}, which changed"


def reading_list(change: Change) -> list[dict[str, str]]:
    """Return the path of each doc to read and why, with the strongest reasons first."""
    changed = {path for path in change.paths if not change.is_ledger(path)}
    reasons: dict[str, str] = {}
    for path, why in (*_leaning_on_premise(change), *_linked(change, changed), *_naming(change, changed)):
        reasons.setdefault(path, why)
    return [{"path": path, "why": why} for path, why in reasons.items()][:_LENGTH]
