"""The docs that a change may have made untrue. Only a reader can tell."""

import posixpath
import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from sess.closeout.docs.change import Change
from sess.closeout.docs.document import Document, covers
from sess.wording.docs import is_premise_heading

_OVERVIEW = "docs/overview.md"
_COMMON_STEMS = frozenset({"index", "main", "readme", "__init__", "mod", "lib", "test", "tests"})
_LENGTH = 10


def reading_list(change: Change) -> list[dict[str, str]]:
    """Return the path of each doc to read and why, with the strongest reasons first."""
    reasons: dict[str, str] = {}
    for rule in (_leaning_on_premise, _linked, _naming):
        for path, why in rule(change):
            reasons.setdefault(path, why)
    return [{"path": path, "why": why} for path, why in list(reasons.items())[:_LENGTH]]


def _sections(doc: Document | None) -> dict[str, tuple[str, list[str]]]:
    """Return the heading and the words of each section, by its anchor."""
    if doc is None:
        return {}
    ends = [*(start for start, _ in doc.headings[1:]), len(doc.text)]
    return {
        slug: (heading, doc.text[start:end].split())
        for slug, (start, heading), end in zip(doc.slugs, doc.headings, ends, strict=False)
    }


def _changed_sections(change: Change, path: str) -> dict[str, str]:
    """Return the heading of each section that changed or went, by its anchor."""
    before, after = _sections(change.before(path)), _sections(change.after(path))
    return {slug: section[0] for slug, section in before.items() if after.get(slug) != section}


def _leaning_on_premise(change: Change) -> Iterator[tuple[str, str]]:
    if _OVERVIEW not in change.paths:
        return
    if not any(map(is_premise_heading, _changed_sections(change, _OVERVIEW).values())):
        return
    gaps = [card for card in change.cards(changed_only=False) if "/GAP-" in card.path]
    others = [doc for doc in change.durable_docs if doc.path != _OVERVIEW]
    citing = [doc for doc in others if posixpath.basename(_OVERVIEW) in doc.text]
    for doc in (*citing, *gaps, *others):
        yield doc.path, f"the premise in {_OVERVIEW} changed"


def _linked(change: Change) -> Iterator[tuple[str, str]]:
    """Yield the docs that new text links to, and those that link to a changed file or section."""
    durable = {doc.path for doc in change.durable_docs}
    changed = {path for path in change.paths if not change.is_ledger(path)}
    changed_sections = {path: _changed_sections(change, path) for path in changed & durable}
    cues = {posixpath.basename(path) + ("#" if path in durable else "") for path in changed}
    for doc in change.durable_docs:
        added = change.added_lines(doc)
        if not added and not any(cue in doc.text for cue in cues):
            continue  # This spares the doc from being parsed.
        for link in doc.links:
            if link.path == doc.path:
                continue
            if link.path not in changed:
                if link.path in durable and covers(added, link.target[0]):
                    yield link.path, f"new text in {doc.path} links to it"
            elif link.path not in durable or link.anchor in changed_sections[link.path]:
                yield doc.path, f"links to {link.written}, which changed"


def _naming(change: Change) -> Iterator[tuple[str, str]]:
    """Yield the unchanged docs that name a changed file in a code span."""
    paths_by_spelling = {}
    for path in sorted(change.paths):
        for spelling in (path, PurePosixPath(path).name, PurePosixPath(path).stem):
            if spelling.lower() not in _COMMON_STEMS and not change.is_ledger(path):
                paths_by_spelling[spelling] = path
    for doc in change.durable_docs:
        if doc.path in change.paths:
            continue
        for code in re.findall(r"`([^`\n]++)`", doc.text):
            if code in paths_by_spelling:
                yield doc.path, f"names {paths_by_spelling[code]}, which changed"
