"""Comparing two versions of a file line by line, and moving hunks from one version to another."""

from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

Lines = list[str]  # Each line keeps its "\n". Only the last one may lack it.

# difflib's exact mode is quadratic on repeated lines, so it only refines blocks up to this size.
_MOST_LINE_PAIRS = 2_000_000


class Hunk(NamedTuple):
    """The replacement of the old lines `start:end` by `lines`, which begin at `new_start` in the result."""

    start: int
    end: int
    lines: tuple[str, ...]
    new_start: int = 0

    @property
    def new_end(self) -> int:
        return self.new_start + len(self.lines)

    def replaces(self, old: Lines) -> Lines:
        return old[self.start : self.end]

    def touches(self, other: "Hunk") -> bool:
        """Return whether the two overlap or adjoin in the old version. git calls both a conflict."""
        return self.start <= other.end and other.start <= self.end

    def overlaps(self, other: "Hunk") -> bool:
        """Return whether the two replace a common line, or one inserts among the lines of the other."""
        return self.start < other.end and other.start < self.end


def split_lines(text: str | bytes) -> Lines:
    """Split text as git does, and drop what an editor may add unseen: carriage returns and a BOM."""
    if isinstance(text, bytes):
        text = text.decode(errors="surrogateescape")
    *lines, last = text.removeprefix("\ufeff").replace("\r\n", "\n").split("\n")
    lines = [f"{line}\n" for line in lines]
    if last:
        lines.append(last)
    return lines


def _changed_blocks(old: Lines, new: Lines, block: Hunk, *, exact: bool) -> list[Hunk]:
    matcher = SequenceMatcher(None, block.replaces(old), block.lines, autojunk=not exact)
    hunks = []
    for tag, start, end, new_start, new_end in matcher.get_opcodes():
        if tag == "equal":
            continue
        lines = block.lines[new_start:new_end]
        hunk = Hunk(block.start + start, block.start + end, lines, block.new_start + new_start)
        if not exact and 1 < (end - start) * len(lines) <= _MOST_LINE_PAIRS:
            hunks += _changed_blocks(old, new, hunk, exact=True)
        else:
            hunks.append(hunk)
    return hunks


def diff(old: Lines, new: Lines) -> list[Hunk]:
    """Return the hunks that turn `old` into `new`, in order and without context."""
    shorter = min(len(old), len(new))
    start = 0
    while start < shorter and old[start] == new[start]:
        start += 1
    tail = 0
    while tail < shorter - start and old[-1 - tail] == new[-1 - tail]:
        tail += 1
    middle = Hunk(start, len(old) - tail, tuple(new[start : len(new) - tail]), start)
    return _changed_blocks(old, new, middle, exact=False)


def apply_hunks(old: Lines, hunks: Iterable[Hunk]) -> Lines:
    """Return `old` with the hunks applied. They must not overlap."""
    result: Lines = []
    position = 0
    for hunk in sorted(hunks):
        result += old[position : hunk.start]
        result += hunk.lines
        position = hunk.end
    return result + old[position:]


def apart_from(hunks: Iterable[Hunk], others: Sequence[Hunk]) -> list[Hunk]:
    """Return the hunks that touch none of `others`. Both are changes to the same version."""
    return [hunk for hunk in hunks if not any(hunk.touches(other) for other in others)]


def rebase_hunks(hunks: Iterable[Hunk], old_base: Lines, new_base: Lines) -> list[Hunk]:
    """Move hunks from one version onto another, leaving out those whose place differs between the two.

    An insertion beside a difference is left out too, since it may continue the lines that differ.
    """
    differences = diff(old_base, new_base)
    moved = []
    for hunk in hunks:
        is_edit = any(map(has_words, hunk.replaces(old_base)))
        if any(map(hunk.overlaps if is_edit else hunk.touches, differences)):
            continue
        shift = 0
        for difference in differences:
            if difference.end <= hunk.start:
                shift = difference.new_end - difference.end
        moved.append(hunk._replace(start=hunk.start + shift, end=hunk.end + shift))
    return moved


def has_words(line: str) -> bool:
    """Return whether a line holds more than white space and punctuation."""
    return any(character.isalnum() for character in line)


def _passages(hunks: Sequence[Hunk], old: Lines) -> list[list[Hunk]]:
    """Group the hunks that only a blank line or a bracket separates. Such a match is often chance."""
    passages: list[list[Hunk]] = []
    for hunk in hunks:
        if passages and not any(map(has_words, old[passages[-1][-1].end : hunk.start])):
            passages[-1].append(hunk)
        else:
            passages.append([hunk])
    return passages


def _is_intact(passage: Sequence[Hunk], later: Sequence[Hunk], base: Lines, changed: Lines) -> bool:
    """Return whether the later hunks, which are changes to `changed`, leave a passage as it was written."""
    span = Hunk(passage[0].new_start, passage[-1].new_end, ())
    written = set(filter(has_words, span.replaces(changed)))
    replaced = set(filter(has_words, base[passage[0].start : passage[-1].end]))
    for hunk in filter(span.touches, later):
        # Among repeated lines, a diff may show the undoing of a change as a hunk beside it.
        undoes = written.intersection(hunk.replaces(changed)) or replaced.intersection(hunk.lines)
        if not written or undoes or span.overlaps(hunk):
            return False
    return True


def keep_intact_changes(base: Lines, changed: Lines, final: Lines) -> Lines:
    """Return `base` with those of the changes in `changed` that `final` holds untouched."""
    if changed in (base, final):
        return changed
    later = diff(changed, final)
    intact = []
    for passage in _passages(diff(base, changed), base):
        if _is_intact(passage, later, base, changed):
            intact += passage
    return apply_hunks(base, intact)


def holds_changes(version: bytes, base: bytes, changed: bytes) -> bool:
    """Return whether `version` has, untouched, every change that leads from `base` to `changed`."""
    changed_lines = split_lines(changed)
    return keep_intact_changes(split_lines(base), changed_lines, split_lines(version)) == changed_lines
