"""Replaying one author's changes to a file on HEAD, to find which of its hunks are theirs.

A replay adds and removes only lines that the record holds, and its result is checked against the file as it
is now. So a change that is applied in the wrong place costs the author a hunk, and gains nobody else's.
"""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate, product

from msgspec import Struct

from sess.agents.changes import PatchHunk, Replacement
from sess.agents.diffs import replaced
from sess.ledger.ownership.contents import ABSENT, identities, is_text
from sess.repo.hunks import Hunk, Lines, apply_hunks, diff, keep_intact_changes, rebase_hunks, split_lines

# Returns the first version with one kind of the second's differences, such as formatting.
Take = Callable[[Lines, Lines], Lines]

# A patch with context lacks it only where the file ends, so these stand for the lines beyond each end.
_TOP, _BOTTOM = "\1<", "\1>"
_CONTEXT = 3  # In lines.
_WITHOUT_STYLE = str.maketrans("", "", " \t\n'\",;")


def bare_lines(lines: Iterable[str]) -> set[str]:
    """Return the lines without anything that a formatter could change."""
    return {re.sub(r"\W+", "", line) for line in lines} - {""}


def _with_spaces(lines: Iterable[str]) -> Lines:
    """Return the lines with two spaces for each tab, so that they compare equal to those of any patch."""
    return [line.replace("\t", "  ") for line in lines]


class Outcome(Struct):
    """The author's version with as much of a change as fits."""

    lines: Lines
    fits: bool = True  # All of the change does.
    displaced: Iterable[str] = ()  # The lines that it removed from the file, and that the version lacked.


def _apply_what_fits(hunks: Sequence[Hunk], before: Lines, lines: Lines) -> Outcome:
    """Apply hunks that were made on `before` to `lines`. Tabs count as spaces, as they do in a patch."""
    old, new = _with_spaces(before), _with_spaces(lines)
    fitting = rebase_hunks(hunks, old, new)
    if len(fitting) == len(hunks):
        return Outcome(apply_hunks(lines, fitting))
    displaced = []
    for hunk, difference in product(hunks, diff(old, new)):
        displaced += before[max(hunk.start, difference.start) : min(hunk.end, difference.end)]
    return Outcome(apply_hunks(lines, fitting), fits=False, displaced=displaced)


class Change:
    """Something that an author did to a file, with the lines that the record shows before and after it."""

    is_replayed = True  # One that would undo a later commit is not, but its lines are still the author's.

    def __init__(self, before: Lines, after: Lines) -> None:
        self.before, self.after = before, after

    def apply(self, versions: Sequence[Lines]) -> Outcome:
        """Make the change to the last of the author's versions."""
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

    def apply(self, versions: Sequence[Lines]) -> Outcome:
        if self.before == versions[-1]:
            return Outcome(self.after)
        return _apply_what_fits(diff(self.before, self.after), self.before, versions[-1])

    def undo(self, lines: Lines) -> Lines:
        return self.before if is_text(self.before) else lines


class Swap(Rewrite):
    """A command's change to a dirty file. It counts only if the file held one of the author's versions."""

    def apply(self, versions: Sequence[Lines]) -> Outcome:
        for version in reversed(versions):
            if self.before == version or self.before in identities(version):
                return Outcome(self.after)
        return Outcome(versions[-1], fits=False)


class Overwrite(Rewrite):
    """The file was given this content, whatever it held. A removal gives it `ABSENT`."""

    def __init__(self, after: Lines, before: Lines = ABSENT) -> None:
        super().__init__(before, after)

    def apply(self, versions: Sequence[Lines]) -> Outcome:
        return Outcome(self.after, displaced=set(self.before).difference(versions[-1], ABSENT))


class Retype(Overwrite):
    """A write whose record lacks the earlier content. What it only typed again keeps its owner."""

    def __init__(self, after: Lines, read: Lines) -> None:
        super().__init__(after)
        self.read = read  # The output that last showed the file, or a part of it.
        self.found: set[str] = set()  # The lines that the author's uncommitted edits found in the file.
        self.known: set[str] = set()  # Those that it wrote itself, or that were committed with its edits.

    def apply(self, versions: Sequence[Lines]) -> Outcome:
        read, kept, known = bare_lines(self.read), bare_lines(self.after), bare_lines(self.known)
        retyped = (kept & (read | bare_lines(self.found))) - known - bare_lines(set().union(*versions))
        unread = bare_lines(versions[0]) - read - known
        old = next(filter(is_text, reversed(versions)), [])
        hunks = []
        for hunk in diff(old, self.after):
            # Where the read showed this place without these lines, someone else had removed them.
            around = kept & bare_lines(old[max(hunk.start - _CONTEXT, 0) : hunk.end + _CONTEXT])
            was_shown = bool(around) and around <= read
            if not was_shown or unread.isdisjoint(bare_lines(hunk.replaces(old))):
                hunks.append(hunk)
        return Outcome(apply_hunks(old, hunks), displaced=retyped)

    def undo(self, lines: Lines) -> Lines:
        return self.read or lines

    def written(self, head: Lines) -> set[str]:
        return super().written(head).difference(self.read, self.found)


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
        creates_file = not before and hunk.start == 0
        start = hunk.start + 1  # `_TOP` comes first.
        if " " in signs or creates_file:
            if not signs.startswith(" "):
                before.insert(0, _TOP)
                after.insert(0, _TOP)
                start -= 1
            if not signs.endswith(" "):
                before.append(_BOTTOM)
                after.append(_BOTTOM)
        return cls(before, after, start)

    def _place(self, lines: Lines) -> int:
        """Return the start at which the most lines match, and among several the nearest to the record's."""
        before = _with_spaces(self.before)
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

    def apply(self, versions: Sequence[Lines]) -> Outcome:
        lines = [_TOP, *versions[-1], _BOTTOM]
        if versions[-1] == ABSENT and self.before == [_TOP, _BOTTOM]:
            lines = [_TOP, _BOTTOM]
        start = self._place(lines)
        window = slice(max(start, 0), start + len(self.before))
        outcome = _apply_what_fits(diff(self.before, self.after), self.before, lines[window])
        lines[window] = outcome.lines
        outcome.lines = lines[1:-1]
        return outcome

    def undo(self, lines: Lines) -> Lines:
        undone = Excerpt(self.after, self.before, self._start).apply([lines])
        if undone.fits:
            return undone.lines
        # A formatter may have wrapped, spaced and quoted the new lines differently since.
        lines = [_TOP, *lines, _BOTTOM]
        bare = [line.translate(_WITHOUT_STYLE) for line in lines]
        text = "".join(bare)
        for hunk in reversed(diff(self.before, self.after)):
            wanted = "".join(hunk.lines).translate(_WITHOUT_STYLE)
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

    def apply(self, versions: Sequence[Lines]) -> Outcome:
        text = "".join(versions[-1])
        old, new = self._replacement.old, self._replacement.new
        is_inserted_already = old in new and new in text
        result = replaced(text, [self._replacement])
        if result is None or is_inserted_already or not is_text(versions[-1]):
            return Outcome(versions[-1], fits=False, displaced=self.removed([]).difference(versions[-1]))
        return Outcome(split_lines(result))

    def undo(self, lines: Lines) -> Lines:
        old, new = self._replacement.old, self._replacement.new
        return split_lines("".join(lines).replace(new, old, 1)) if new else lines


class ToolRun(Change):
    """A formatter or a package manager ran. Without hooks, only a later version shows what it did."""

    def __init__(self, take: Take, result: Lines | None = None) -> None:
        super().__init__([], [])
        self.take, self.result = take, result

    def apply(self, versions: Sequence[Lines]) -> Outcome:
        return Outcome(self.take(versions[-1], self.result or versions[-1]))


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


def replay(start: Lines, changes: Sequence[Change], final: Lines) -> tuple[list[Lines], Lines]:
    """Return the author's versions from `start` on, and the lines that the changes displaced.

    `final` is the file as it is now.
    """
    versions = [start]
    displaced: Lines = []
    unseen: dict[Take, None] = {}  # The tools that have run since the last version which showed their work.
    for change, found in zip(changes, versions_before(changes, final), strict=False):
        if isinstance(change, ToolRun) and change.result is None:
            unseen[change.take] = None
            continue
        if not change.is_replayed:
            continue
        if found == start:  # Any earlier edits were thrown away.
            versions.append(start)
        outcome = change.apply(versions)
        if unseen and (isinstance(change, Rewrite) or not outcome.fits):
            versions.append(_catch_up(versions[-1], unseen, found))
            unseen.clear()
            outcome = change.apply(versions)
        if not outcome.fits:
            # Some of the edits before this one may have been thrown away.
            retried = change.apply([keep_intact_changes(start, versions[-1], found)])
            if retried.fits:
                outcome = retried
        versions.append(outcome.lines)
        displaced += outcome.displaced
    versions.append(_catch_up(versions[-1], unseen, final))
    return versions, displaced
