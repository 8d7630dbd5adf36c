"""Replaying one author's changes to a file on HEAD, to find which of its hunks are theirs.

A replay adds and removes only lines that the record holds, and its result is checked against the file as it
is now. So a change that is applied in the wrong place costs the author a hunk, and gains nobody else's.
"""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate

from sess.agents.changes import PatchHunk, Replacement
from sess.agents.diffs import replaced
from sess.ledger.ownership.contents import ABSENT, identities, is_text
from sess.repo.hunks import Hunk, Lines, apply_hunks, diff, keep_intact_changes, rebase_hunks, split_lines

# Returns the first version with one kind of the second's differences, such as formatting.
Take = Callable[[Lines, Lines], Lines]

# A patch with context lacks it only where the file ends, so these stand for the lines beyond each end.
_TOP, _BOTTOM = "\1<", "\1>"
_WITHOUT_STYLE = str.maketrans("", "", " \t\n'\",;")


def bare_lines(lines: Iterable[str]) -> set[str]:
    """Return the lines without anything that a formatter could change."""
    return {re.sub(r"\W+", "", line) for line in lines} - {""}


def _with_spaces(lines: Iterable[str]) -> Lines:
    """Return the lines with two spaces for each tab, so that they compare equal to those of any patch."""
    return [line.replace("\t", "  ") for line in lines]


def _carry_over(hunks: Sequence[Hunk], before: Lines, lines: Lines) -> list[Hunk]:
    """Return the hunks of `before` that also fit `lines`, but for any that only moves another's line."""
    removed = {line for hunk in hunks for line in before[hunk.start : hunk.end]}
    foreign = bare_lines(removed.difference(lines))
    return [hunk for hunk in rebase_hunks(hunks, before, lines) if foreign.isdisjoint(bare_lines(hunk.lines))]


class Change:
    """Something that an author did to a file, with the lines that the record shows before and after it."""

    def __init__(self, before: Lines, after: Lines) -> None:
        self.before, self.after = before, after

    def apply(self, versions: Sequence[Lines]) -> tuple[Lines, bool]:
        """Return the author's last version with as much of the change as fits, and whether all of it did."""
        raise NotImplementedError

    def undo(self, lines: Lines) -> Lines:
        """Return what the file held before the change, as well as the record allows."""
        return lines

    def written(self, head: Lines) -> set[str]:
        """Return the new lines. Where the earlier content is not known, any that HEAD lacks may be new."""
        return set(self.after).difference(self.before if is_text(self.before) else head)

    def removed(self, head: Lines) -> set[str]:
        return set(self.before if is_text(self.before) else head).difference(self.after)


class Rewrite(Change):
    """An edit that was recorded with the whole file before and after it."""

    def apply(self, versions: Sequence[Lines]) -> tuple[Lines, bool]:
        if self.before in (versions[0], versions[-1]):  # The first, where earlier edits were thrown away.
            return self.after, True
        hunks = diff(self.before, self.after)
        fitting = _carry_over(hunks, self.before, versions[-1])
        return apply_hunks(versions[-1], fitting), len(fitting) == len(hunks)

    def undo(self, lines: Lines) -> Lines:
        return self.before if is_text(self.before) else lines


class Swap(Rewrite):
    """A command's change to a dirty file. It counts only if the file held none but the author's changes."""

    def apply(self, versions: Sequence[Lines]) -> tuple[Lines, bool]:
        fits = self.before in (versions[-1], *identities(versions[-1]))
        return self.after if fits else versions[-1], fits


class Restore(Rewrite):
    """The file was given content that was seen before. That counts only if it was the author's then."""

    def apply(self, versions: Sequence[Lines]) -> tuple[Lines, bool]:
        return self.after if self.after in versions else versions[-1], True


class Overwrite(Rewrite):
    """The file was given this content, whatever it held. A removal gives it `ABSENT`."""

    def __init__(self, after: Lines) -> None:
        super().__init__(ABSENT, after)

    def apply(self, versions: Sequence[Lines]) -> tuple[Lines, bool]:
        return self.after, True


class Excerpt(Change):
    """One hunk of a patch: a few lines before and after the edit, which began near the line `start`."""

    def __init__(self, before: Lines, after: Lines, start: int) -> None:
        super().__init__(before, after)
        self._start = start

    @classmethod
    def of(cls, hunk: PatchHunk) -> "Excerpt":
        before = [line[1:] for line in hunk.lines if not line.startswith("+")]
        after = [line[1:] for line in hunk.lines if not line.startswith("-")]
        signs = "".join(line[0] for line in hunk.lines)
        shows_ends = " " in signs or not (before or hunk.start)
        top = [_TOP] if shows_ends and not signs.startswith(" ") else []
        bottom = [_BOTTOM] if shows_ends and not signs.endswith(" ") else []
        return cls(top + before + bottom, top + after + bottom, hunk.start + 1 - len(top))

    def _place(self, before: Lines, lines: Lines) -> int:
        """Return the start at which the most lines match, and among several the nearest to the record's."""
        if _with_spaces(lines[self._start : self._start + len(before)]) == before:
            return self._start
        offsets: dict[str, list[int]] = {}
        for offset, line in enumerate(before):
            offsets.setdefault(line, []).append(offset)
        votes: Counter[int] = Counter()
        for index, line in enumerate(_with_spaces(lines)):
            for offset in offsets.get(line, ()):
                votes[index - offset] += 1
        return max(votes, key=lambda start: (votes[start], -abs(start - self._start)), default=0)

    def apply(self, versions: Sequence[Lines]) -> tuple[Lines, bool]:
        lines = [] if versions[-1] == ABSENT and self.before == [_TOP, _BOTTOM] else versions[-1]
        lines, before = [_TOP, *lines, _BOTTOM], _with_spaces(self.before)
        place = self._place(before, lines)
        start, end = max(place, 0), place + len(before)
        hunks = diff(self.before, self.after)
        fitting = _carry_over(hunks, before, _with_spaces(lines[start:end]))
        lines[start:end] = apply_hunks(lines[start:end], fitting)
        return lines[1:-1], len(fitting) == len(hunks)

    def undo(self, lines: Lines) -> Lines:
        undone, fits = Excerpt(self.after, self.before, self._start).apply([lines])
        if fits:
            return undone
        # A formatter may have wrapped, spaced and quoted the new lines differently since.
        lines = [_TOP, *lines, _BOTTOM]
        bare = [line.translate(_WITHOUT_STYLE) for line in lines]
        for hunk in reversed(diff(self.before, self.after)):
            wanted, text = "".join(hunk.lines).translate(_WITHOUT_STYLE), "".join(bare)
            if wanted and text.count(wanted) == 1:
                offsets = [0, *accumulate(map(len, bare))]
                start = bisect_right(offsets, text.index(wanted)) - 1
                end = bisect_left(offsets, text.index(wanted) + len(wanted))
                lines[start:end] = self.before[hunk.start : hunk.end]
        return lines[1:-1]


class Replace(Change):
    """An edit that is known only by its old and its new text."""

    def __init__(self, replacement: Replacement) -> None:
        super().__init__(split_lines(f"{replacement.old}\n"), split_lines(f"{replacement.new}\n"))
        self._replacement = replacement

    def apply(self, versions: Sequence[Lines]) -> tuple[Lines, bool]:
        text, replacement = "".join(versions[-1]), self._replacement
        is_there = replacement.old in replacement.new and replacement.new in text
        result = replaced(text, [replacement])
        if result is None or is_there or not is_text(versions[-1]):
            return versions[-1], False
        return split_lines(result), True

    def undo(self, lines: Lines) -> Lines:
        old, new = self._replacement.old, self._replacement.new
        return split_lines("".join(lines).replace(new, old, 1)) if new else lines


class ToolRun(Change):
    """A formatter or a package manager ran. Without hooks, only a later version shows what it did."""

    def __init__(self, take: Take, result: Lines | None = None) -> None:
        super().__init__([], [])
        self.take, self.result = take, result

    def apply(self, versions: Sequence[Lines]) -> tuple[Lines, bool]:
        return self.take(versions[-1], self.result or versions[-1]), True


def versions_before(changes: Sequence[Change], final: Lines) -> list[Lines]:
    """Work back from the final version, and return the file before each change, and then the final one."""
    versions = [final]
    for change in reversed(changes):
        versions.append(change.undo(versions[-1]))
    return versions[::-1]


def _catch_up(lines: Lines, takes: Iterable[Take], later_version: Lines) -> Lines:
    for take in takes:
        lines = take(lines, later_version)
    return lines


def replay(start: Lines, changes: Sequence[Change], final: Lines) -> list[Lines]:
    """Return the author's versions, from `start` on. `final` is the file as it is now."""
    versions = [start]
    unseen: dict[Take, None] = {}  # The tools that have run since the last version which showed their work.
    for change, found in zip(changes, versions_before(changes, final), strict=False):
        if isinstance(change, ToolRun) and change.result is None:
            unseen[change.take] = None
            continue
        lines, fits = change.apply(versions)
        if unseen and (isinstance(change, Rewrite) or not fits):
            versions.append(_catch_up(versions[-1], unseen, found))
            unseen.clear()
            lines, fits = change.apply(versions)
        if not fits:
            # The edits before this one may have been thrown away.
            retried, fits = change.apply([keep_intact_changes(start, versions[-1], found)])
            lines = retried if fits else lines
        versions.append(lines)
    return [*versions, _catch_up(versions[-1], unseen, final)]
