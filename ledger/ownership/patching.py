"""Applying a recorded patch to a version of the file that may differ from the one it was made for."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby
from typing import NamedTuple

from sess.agents.changes import PatchHunk
from sess.repo.hunks import Lines, has_words

_LEADING_TABS = re.compile(r"^\t+")
_CONTEXT = 3
_WITHOUT_STYLE = str.maketrans("", "", " \t\n'\",;")


class Splice(NamedTuple):
    """One run of changed lines, with the unchanged lines on each side of it."""

    start: int  # Where the patch found it, which is only a hint.
    above: Lines
    removed: Lines
    added: Lines
    below: Lines

    def reversed(self) -> "Splice":
        return self._replace(removed=self.added, added=self.removed)


def _with_spaces(line: str) -> str:
    if not line.startswith("\t"):
        return line
    return _LEADING_TABS.sub(lambda tabs: "  " * len(tabs[0]), line)


def _runs(hunk: PatchHunk) -> Iterator[tuple[bool, list[str]]]:
    for is_context, lines in groupby(hunk.lines, key=lambda line: line.startswith(" ")):
        yield is_context, list(lines)


def splices_of(patch: Sequence[PatchHunk]) -> list[Splice]:
    """Return the patch's runs of changed lines. Each `start` assumes that the earlier ones are applied."""
    splices: list[Splice] = []
    growth = 0
    for hunk in patch:
        position = hunk.start + growth
        above: Lines = []
        follows_change = False
        for is_context, lines in _runs(hunk):
            if is_context:
                above = [line[1:] for line in lines]
                position += len(lines)
                if follows_change:
                    splices[-1] = splices[-1]._replace(below=above[:_CONTEXT])
            else:
                removed = [line[1:] for line in lines if line.startswith("-")]
                added = [line[1:] for line in lines if line.startswith("+")]
                splices.append(Splice(position, above[-_CONTEXT:], removed, added, []))
                position += len(added)
                growth += len(added) - len(removed)
            follows_change = not is_context
    return splices


def with_tabs_restored(splices: Sequence[Splice], versions: Sequence[Lines]) -> list[Splice]:
    """Give back the leading tabs that a patch shows as spaces, going by the file's own lines."""
    tabbed = {}
    for version in versions:
        tabbed.update({_with_spaces(line): line for line in version if line.startswith("\t")})
    restored = []
    for splice in splices:
        removed = [tabbed.get(line, line) for line in splice.removed]
        added = [tabbed.get(line, line) for line in splice.added]
        restored.append(splice._replace(removed=removed, added=added))
    return restored


def _is_same(line: str, patch_line: str) -> bool:
    return _with_spaces(line).rstrip("\n") == _with_spaces(patch_line).rstrip("\n")


def _matching_context(lines: Sequence[str], context: Sequence[str]) -> int | None:
    """Count the matching lines on one side, from the change outwards. None means a wrong place.

    A patch has no context on a side only where the file ends there.
    """
    if not context:
        return None if lines else 0
    count = 0
    for line, expected in zip(lines, context, strict=False):
        if line.split() != expected.split():
            break
        count += 1
    return count or None


def _fit_at(lines: Lines, splice: Splice, start: int) -> int | None:
    """Return how many lines of context match if the splice applies at `start`."""
    end = start + len(splice.removed)
    if end > len(lines) or not all(map(_is_same, lines[start:end], splice.removed)):
        return None
    if not splice.above and not splice.below:
        return 0
    above = _matching_context(lines[max(start - _CONTEXT, 0) : start][::-1], splice.above[::-1])
    below = _matching_context(lines[end : end + _CONTEXT], splice.below)
    if above is not None and below is not None:
        return above + below
    # Someone else may have changed the next line. The removed lines and the other side still show the place.
    return (above or below or None) if any(map(has_words, splice.removed)) else None


def _candidates(lines: Lines, splice: Splice) -> list[int]:
    if splice.removed:
        anchor, offset = splice.removed[0].split(), 0
    elif splice.above:
        anchor, offset = splice.above[-1].split(), 1
    else:
        return [0] if splice.below else [min(splice.start, len(lines))]
    word = anchor[-1] if anchor else ""
    return [index + offset for index, line in enumerate(lines) if word in line and line.split() == anchor]


def _best_place(lines: Lines, splice: Splice) -> tuple[int, int] | None:
    """Return the amount of matching context and the start of the place where most of it matches."""
    if _fit_at(lines, splice, splice.start) == len(splice.above) + len(splice.below):
        return len(splice.above) + len(splice.below), splice.start
    places = []
    for start in _candidates(lines, splice):
        fit = _fit_at(lines, splice, start)
        if fit is not None:
            places.append((fit, start))
    return max(places, key=lambda place: (place[0], -abs(place[1] - splice.start)), default=None)


def apply_splices(lines: Lines, splices: Sequence[Splice]) -> tuple[Lines, bool]:
    """Return the lines with each splice that finds its place applied, and whether all of them did."""
    is_complete = True
    for splice in splices:
        place = _best_place(lines, splice)
        if place and place[0] < len(splice.above) + len(splice.below):
            # A loose fit may be chance, where the change is in fact there already.
            applied_place = _best_place(lines, splice.reversed())
            if applied_place and applied_place[0] > place[0]:
                place = None
        if place is None:
            is_complete = False
            continue
        start = place[1]
        lines = [*lines[:start], *splice.added, *lines[start + len(splice.removed) :]]
    return lines, is_complete


def _find_reformatted(lines: Lines, wanted: Lines) -> range | None:
    """Return the only place that holds the wanted lines, however they are wrapped, spaced and quoted."""
    bare = [line.translate(_WITHOUT_STYLE) for line in lines]
    text, wanted_text = "".join(bare), "".join(wanted).translate(_WITHOUT_STYLE)
    if not wanted_text or text.count(wanted_text) != 1:
        return None
    offsets = [0, *accumulate(map(len, bare))]
    start = text.index(wanted_text)
    return range(bisect_right(offsets, start) - 1, bisect_left(offsets, start + len(wanted_text)))


def undo_splices(lines: Lines, splices: Sequence[Splice]) -> Lines:
    """Return the lines as they were before the splices, as far as those can be found."""
    for splice in reversed(splices):
        lines, is_undone = apply_splices(lines, [splice.reversed()])
        place = None if is_undone else _find_reformatted(lines, splice.added)
        if place:
            lines = [*lines[: place.start], *splice.removed, *lines[place.stop :]]
    return lines
