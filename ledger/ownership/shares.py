"""One author's share in the uncommitted changes to one file."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from functools import cached_property

from sess.base.text import clip, one_line
from sess.ledger.model import Subject
from sess.ledger.ownership.contents import Contents
from sess.ledger.ownership.replay import Entry, History, bare_lines, lines_changed_by, own_version, replay
from sess.repo.hunks import Hunk, Lines, diff, has_words

_MOST_STAGED_VERSIONS = 20


class Share:
    def __init__(self, subject: Subject, path: str, history: History, contents: Contents) -> None:
        self.subject = subject
        self.history = history
        self._path = path
        self._contents = contents
        self._head = contents.base(path)
        self._now = contents.now(path)

    @cached_property
    def version(self) -> Lines:
        """HEAD with the hunks that the author's record accounts for."""
        entries = self.history.entries
        first_recent = bisect_left(entries, True, key=self._is_recent)
        return own_version(self._head, [entry.action for entry in entries], self._now, first_recent)

    def _is_recent(self, entry: Entry) -> bool:
        return self._contents.is_recent(self._path, entry.when[0])

    @cached_property
    def hunks(self) -> list[Hunk]:
        return diff(self._head, self.version)

    @property
    def is_whole(self) -> bool:
        return self.version == self._now

    @property
    def is_inferred(self) -> bool:
        return any(entry.is_inferred for entry in self.history.entries)

    def without_inferences(self) -> "Share":
        entries = [entry for entry in self.history.entries if not entry.is_inferred]
        return Share(self.subject, self._path, self.history._replace(entries=entries), self._contents)

    @cached_property
    def _bare_head(self) -> Counter[str]:
        return Counter(bare for line in self._head for bare in bare_lines([line]))

    @cached_property
    def _written(self) -> set[str]:
        """The author's new lines, each as it was written and as a formatter may have left it."""
        lines: set[str] = set()
        for entry in self.history.entries:
            lines |= lines_changed_by(entry.action, self._head)[0]
        lines = set(filter(has_words, lines.difference(self._head)))
        return lines | {bare for bare in bare_lines(lines) if bare not in self._bare_head}

    @cached_property
    def _removed(self) -> set[str]:
        removed = set()
        for entry in self.history.entries:
            for bare in bare_lines(lines_changed_by(entry.action, self._head)[1]):
                # Where HEAD has the line twice, an old edit may have removed a third, and been committed.
                if self._bare_head[bare] == 1 or self._is_recent(entry):
                    removed.add(bare)
        return removed

    def wrote_in(self, hunks: Sequence[Hunk]) -> bool:
        """Return whether one of the hunks holds something that the author wrote."""
        for hunk in hunks:
            if self._written & {*hunk.lines, *bare_lines(hunk.lines)} or any(map(hunk.touches, self.hunks)):
                return True
        return False

    def removed_in(self, hunks: Sequence[Hunk]) -> bool:
        """Return whether one of the hunks removes a line that the author once removed."""
        return any(self._removed & bare_lines(self._head[hunk.start : hunk.end]) for hunk in hunks)

    @cached_property
    def has_reworked_lines(self) -> bool:
        """Whether an uncommitted line has passed between this author and another.

        Each then has a part in the result, which no longer shows where.
        """
        committed = bare_lines(self._contents.recently_committed_lines(self._path))
        own: set[str] = set()
        for entry in filter(self._is_recent, self.history.entries):
            written, removed = map(bare_lines, lines_changed_by(entry.action, self._head))
            if removed - written - own - committed:
                return True
            own = (own - removed) | written
        return bool(own - bare_lines(self._now) - committed)

    @property
    def has_unseen_write(self) -> bool:
        """Whether a command of the author's wrote to the file by name, and nothing shows what."""
        return any(doubt.is_named for doubt in self.history.doubts)

    def hint(self) -> str:
        """Return words such as "by `sed -i …`" or "while `make` ran", or none if no command is in doubt."""
        doubts = [doubt for doubt in self.history.doubts if doubt.command]
        if not doubts:
            return ""
        doubt = max(doubts, key=lambda doubt: (doubt.is_named, doubt.at))
        command = clip(one_line(doubt.command), 60)
        return f"by `{command}`" if doubt.is_named else f"while `{command}` ran"

    def staged_by_others(self, staged: Lines) -> list[Hunk]:
        """Return the staged hunks that are neither the author's nor an earlier state of the author's."""
        versions = replay(self._head, [entry.action for entry in self.history.entries], self._now).versions
        if staged in versions:
            return []
        own: set[tuple[int, int, tuple[str, ...]]] = set()
        for version in (*versions[-_MOST_STAGED_VERSIONS:], self.version):
            own.update((hunk.start, hunk.end, hunk.lines) for hunk in diff(self._head, version))
        return [hunk for hunk in diff(self._head, staged) if (hunk.start, hunk.end, hunk.lines) not in own]
