"""The docs that a change may have made untrue. Only a reader can tell."""

import posixpath
import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from sess.closeout.docs.change import Change
from sess.closeout.docs.document import Document

_OVERVIEW = "docs/overview.md"
_PREMISE = re.compile(r"(?i)\W*(?:the )?(?:problem|user)s?\b")
_COMMON_STEMS = frozenset({"index", "main", "readme", "__init__", "mod", "lib", "test", "tests"})
_LENGTH = 10


def reading_list(change: Change) -> list[dict[str, str]]:
    """The strongest reasons first."""
    reasons: dict[str, str] = {}
    for rule in (_leaning_on_premise, _linked, _naming):
        for path, why in rule(change):
            reasons.setdefault(path, why)
    return [{"path": path, "why": why} for path, why in list(reasons.items())[:_LENGTH]]


def _sections(doc: Document | None) -> dict[str, tuple[str, list[str]]]:
    """The heading and the words of each section, by its anchor."""
    if doc is None:
        return {}
    ends = [*(start for start, _ in doc.headings[1:]), len(doc.text)]
    return {
        slug: (heading, doc.text[start:end].split())
        for slug, (start, heading), end in zip(doc.slugs, doc.headings, ends, strict=False)
    }


def _changed_sections(change: Change, path: str) -> dict[str, str]:
    before, after = _sections(change.before(path)), _sections(change.after(path))
    return {slug: section[0] for slug, section in before.items() if after.get(slug) != section}


def _leaning_on_premise(change: Change) -> Iterator[tuple[str, str]]:
    if _OVERVIEW in change.paths and any(map(_PREMISE.match, _changed_sections(change, _OVERVIEW).values())):
        gaps = [card for card in change.cards(changed_only=False) if "/GAP-" in card.path]
        others = [doc for doc in change.durable_docs if doc.path != _OVERVIEW]
        citing = [doc for doc in others if posixpath.basename(_OVERVIEW) in doc.text]
        for doc in (*citing, *gaps, *others):
            yield doc.path, f"the premise in {_OVERVIEW} changed"


def _linked(change: Change) -> Iterator[tuple[str, str]]:
    durable = {doc.path for doc in change.durable_docs}
    changed = {path for path in change.paths if not change.is_ledger(path)}
    names = {posixpath.basename(path) + ("#" if path in durable else "") for path in changed}
    sections = {path: _changed_sections(change, path) for path in changed & durable}
    for doc in change.durable_docs:
        added = change.added_lines(doc)
        for link in doc.links if added or any(name in doc.text for name in names) else ():
            if link.path == doc.path:
                continue
            if link.path in durable - changed and any(start <= link.target[0] < end for start, end in added):
                yield link.path, f"new text in {doc.path} links to it"
            elif link.path in changed and (link.path not in durable or link.anchor in sections[link.path]):
                yield doc.path, f"links to {link.written}, which changed"


def _naming(change: Change) -> Iterator[tuple[str, str]]:
    spellings = {
        spelling: path
        for path in sorted(change.paths)
        if not change.is_ledger(path)
        for spelling in (path, PurePosixPath(path).name, PurePosixPath(path).stem)
        if spelling.lower() not in _COMMON_STEMS
    }
    for doc in change.durable_docs:
        named = (spellings[span] for span in re.findall(r"`([^`\n]++)`", doc.text) if span in spellings)
        if doc.path not in change.paths and (path := next(named, None)):
            yield doc.path, f"names {path}, which changed"
