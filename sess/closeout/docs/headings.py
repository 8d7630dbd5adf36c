"""Which heading a section has after a change. A section is known by its words, not by its place."""

import re
from collections.abc import Collection
from difflib import SequenceMatcher

from sess.closeout.docs.document import Document


def _repeats(slugs: Collection[str], anchor: str) -> list[str]:
    """Return the slugs of all headings that read like this one: `options`, `options-1` and so on."""
    stem = re.sub(r"-\d+$", "", anchor)
    return [slug for slug in slugs if re.sub(r"-\d+$", "", slug) == stem] if stem in slugs else []


def _in_its_place(before: Document, after: Document, anchor: str) -> str | None:
    old, new = before.slugs, after.slugs
    for action, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        if action == "replace" and end - start == new_end - new_start and anchor in old[start:end]:
            return new[new_start + old.index(anchor) - start]
    return None


def successor(before: Document, after: Document, anchor: str) -> str | None:
    """Return the slug of the one section that shares half of its words with what `anchor` led to."""
    words = before.sections.get(anchor)
    if words is None:
        return None
    if not words:  # A heading straight above another has only its place to go by.
        return _in_its_place(before, after, anchor)
    repeats = _repeats(before.sections, anchor)
    shares = {
        slug: len(words & new_words) / max(len(words), len(new_words))
        for slug, new_words in after.sections.items()
        if slug not in before.sections or slug in repeats
    }
    best = max([0.5, *shares.values()])
    closest = [slug for slug, share in shares.items() if share == best]
    return closest[0] if len(closest) == 1 else None


def is_renumbered(before: Document, after: Document, anchor: str) -> bool:
    """Return whether `anchor` now leads to what was another section with the same heading."""
    new_words = after.sections.get(anchor)
    if not new_words or new_words == before.sections.get(anchor):
        return False
    return any(before.sections[slug] == new_words for slug in _repeats(before.sections, anchor))
