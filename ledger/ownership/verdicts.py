"""Deciding whose one dirty file is, from each author's share in it."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

from sess.base.text import listing
from sess.ledger.model import OwnedFile
from sess.ledger.ownership.contents import Contents, is_text
from sess.ledger.ownership.evidence import Author
from sess.ledger.ownership.history import History
from sess.ledger.ownership.replay import Change, bare_lines, replay
from sess.ledger.workspace import HANDOVER_FILE
from sess.repo.checkout import Dirty
from sess.repo.hunks import Hunk, Lines, apart_from, apply_hunks, diff, has_words, keep_intact_changes

_PARTLY_STAGED = "it is partly staged"
_MOST_STAGED_VERSIONS = 20


def _without_lines(hunks: Iterable[Hunk], bare: set[str]) -> list[Hunk]:
    return [hunk for hunk in hunks if bare.isdisjoint(bare_lines(hunk.lines))]


class Share:
    """One author's share in the uncommitted changes to one file."""

    def __init__(self, author: Author, contents: Contents, path: str, *, with_inferred: bool = True) -> None:
        self.author = author
        self.history = History(author, contents, path)
        self._contents = contents
        self.path = path
        self._head = contents.base(path)
        self._now = contents.now(path)
        entries = [entry for entry in self.history.entries if with_inferred or not entry.is_inferred]
        self._changes = [entry.change for entry in entries]
        # The file's last commit has probably taken the changes that are older.
        self._recent = [entry.change for entry in entries if self.history.is_recent(entry.at)]
        self.is_inferred = any(entry.is_inferred for entry in entries)
        # A command of the author's wrote to the file by name, and nothing shows what.
        self.has_unseen_write = any(doubt.is_named for doubt in self.history.doubts)
        own, self.foreign_lines = self._replayed(self._head, self._recent)
        self.version = self._with_older_changes(own)  # HEAD with the hunks that the record accounts for.

    def _replayed(self, start: Lines, changes: Sequence[Change]) -> tuple[Lines, set[str]]:
        """Return `start` with the changes that are intact now, and the others' lines that they removed.

        A hunk that has one of those lines again only moved it, and is left out.
        """
        versions, displaced = replay(start, changes, self._now)
        result = versions[-1]
        foreign: set[str] = set()
        if displaced:
            foreign = bare_lines(displaced) - self._bare_committed
            result = apply_hunks(start, _without_lines(diff(start, result), foreign))
        return keep_intact_changes(start, result, self._now), foreign

    def _with_older_changes(self, own: Lines) -> Lines:
        """A commit by hand may have taken only some of the older changes, and a rebase takes none."""
        if own == self._now or len(self._recent) == len(self._changes):
            return own
        added = gone = ""  # As text, since an edit may replace only a part of a line.
        for hunk in diff(own, self._now):
            added += "\n".join(bare_lines(hunk.lines))
            gone += "\n".join(bare_lines(hunk.replaces(own)))
        for change in self._changes:
            wrote_some = any(part in added for part in bare_lines(change.written(own)))
            if wrote_some or any(part in gone for part in bare_lines(change.removed(own))):
                return self._replayed(own, self._changes)[0]
        return own

    @cached_property
    def hunks(self) -> list[Hunk]:
        return diff(self._head, self.version)

    @cached_property
    def _bare_head(self) -> Counter[str]:
        return Counter(bare for line in self._head for bare in bare_lines([line]))

    @cached_property
    def _bare_committed(self) -> set[str]:
        """The lines that HEAD has, and those that commits by hunk have replaced."""
        committed = set(self._bare_head)
        for commit in self._contents.partial_commits(self.path):
            committed |= bare_lines(self._contents.committed(self.path, f"{commit}^"))
        return committed

    @cached_property
    def _written(self) -> set[str]:
        """The author's new lines, each as it was written and as a formatter may have left it."""
        lines = {line for change in self._changes for line in change.written(self._head)}
        lines = set(filter(has_words, lines.difference(self._head)))
        return lines | bare_lines(lines).difference(self._bare_head)

    @cached_property
    def _removed(self) -> set[str]:
        removed = set()
        for change in self._changes:
            for bare in bare_lines(change.removed(self._head)):
                # Where HEAD has the line twice, an old edit may have removed a third, and been committed.
                if self._bare_head[bare] == 1 or change in self._recent:
                    removed.add(bare)
        return removed

    def wrote_in(self, hunks: Iterable[Hunk]) -> bool:
        """Return whether one of the hunks holds something that the author wrote."""
        for hunk in hunks:
            if self._written & {*hunk.lines, *bare_lines(hunk.lines)} or any(map(hunk.touches, self.hunks)):
                return True
        return False

    def removed_in(self, hunks: Iterable[Hunk]) -> bool:
        """Return whether one of the hunks removes a line that the author once removed."""
        return any(self._removed & bare_lines(hunk.replaces(self._head)) for hunk in hunks)

    def has_reworked_lines(self) -> bool:
        """Return whether an uncommitted line has passed between this author and another.

        Each then has a part in the result, which no longer shows where.
        """
        own: set[str] = set()
        for change in self._recent:
            written = bare_lines(change.written(self._head))
            removed = bare_lines(change.removed(self._head))
            if removed - written - own - self._bare_committed:
                return True
            own = (own - removed) | written
        return bool(own - bare_lines(self._now) - self._bare_committed)

    def hint(self) -> str:
        """Return words such as "by `sed -i …`" or "while `make` ran", or none if no command is in doubt."""
        doubts = [doubt for doubt in self.history.doubts if doubt.hint]
        return max(doubts).hint if doubts else ""

    def staged_by_others(self) -> list[Hunk]:
        """Return the staged hunks that are neither the author's nor an earlier state of the author's."""
        if not self._contents.dirty[self.path].partly_staged:
            return []
        staged = self._contents.staged(self.path)
        versions, _ = replay(self._head, self._changes, self._now)
        if staged in versions:
            return []
        own = set()
        for version in (*versions[-_MOST_STAGED_VERSIONS:], self.version):
            own |= {hunk._replace(new_start=0) for hunk in diff(self._head, version)}
        return [hunk for hunk in diff(self._head, staged) if hunk._replace(new_start=0) not in own]


def _names_of(shares: Iterable[Share]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(share.author.subject.name for share in shares))


def _changes_in(file: Dirty, contents: Contents, shares: Sequence[Share]) -> list[Hunk]:
    """Return the file's uncommitted hunks. With no share to compare them with, the file is not read."""
    return diff(contents.base(file.path), contents.now(file.path)) if shares else []


def _changers(file: Dirty, contents: Contents, shares: Sequence[Share]) -> tuple[str, ...]:
    """Return the names of the sessions that have a part in the file's uncommitted changes."""
    hunks = _changes_in(file, contents, shares)
    return _names_of(share for share in shares if share.has_unseen_write or share.wrote_in(hunks))


def _in_part(
    file: Dirty, contents: Contents, hunks: Sequence[Hunk], reason: str, names: tuple[str, ...] = ()
) -> OwnedFile:
    """Return a shared file with the hunks that can be committed without the rest."""
    has_lines = is_text(contents.base(file.path)) and is_text(contents.now(file.path))
    if not has_lines or contents.is_link(file.path) or file.path == HANDOVER_FILE:
        hunks = []
    return OwnedFile(file, "shared", reason, names, tuple(hunks))


def _wholly_own(file: Dirty, contents: Contents, own: Share, changed_mode: bool) -> OwnedFile:
    """Every line is the session's, but a commit of the whole file would take more than lines."""
    staged = own.staged_by_others()
    if staged:
        return _in_part(file, contents, apart_from(own.hunks, staged), _PARTLY_STAGED)
    is_own_mode = changed_mode or contents.is_link(file.path)
    if file.mode_changed and not is_own_mode:
        reason = "someone else changed its mode"
    elif not own.is_inferred and contents.has_other_line_ends(file.path):
        reason = "its line ends changed too"
    else:
        return OwnedFile(file, "mine")
    return _in_part(file, contents, own.hunks, reason) if own.hunks else OwnedFile(file, "unknown")


def not_own(file: Dirty, contents: Contents, others: Sequence[Share], hint: str = "") -> OwnedFile:
    """Return the verdict on a file in which the session has no hunk."""
    names = _changers(file, contents, others)
    if names:
        return OwnedFile(file, "other", f"changed by {listing(names)}", names)
    return OwnedFile(file, "unknown", f"changed {hint}" if hint else "")


def judge_for_session(
    file: Dirty, contents: Contents, claimed: Share, others: Callable[[], list[Share]]
) -> OwnedFile:
    """Return the verdict on a file that the session may have changed. Reading `others` is slow."""
    own = claimed
    now = contents.now(file.path)
    if own.is_inferred and any(other.wrote_in(own.hunks) for other in others()):
        own = Share(own.author, contents, file.path, with_inferred=False)
    changed_mode = any(entry.touch.shown == "mode" for entry in own.author.touches_of(file.path))
    if own.version == now and (own.hunks or changed_mode):
        return _wholly_own(file, contents, own, changed_mode)
    names = _changers(file, contents, others())
    hint = own.hint()
    rest = apart_from(diff(contents.base(file.path), now), own.hunks)
    overlaps = claimed.wrote_in(rest)
    # A line that the session once removed may have come back, for one of `names` to remove.
    has_a_part = own.has_unseen_write if names else own.removed_in(rest)
    if not any((own.hunks, overlaps, own.history.moved_from, has_a_part)):
        return not_own(file, contents, others(), hint)
    reason = f"also changed by {listing(names) or 'someone else'}"
    if hint and not names:
        reason = f"changed again {hint}"
    elif own.hunks and overlaps:
        reason += ", and some of this session's hunks overlap theirs"
    return _in_part(file, contents, apart_from(own.hunks, own.staged_by_others()), reason, names)


def judge_for_person(file: Dirty, contents: Contents, shares: Sequence[Share]) -> OwnedFile:
    """With no session, a change to a tracked file is the person's unless a session's record holds it."""
    unplaced = [share for share in shares if share.history.doubts or share.has_reworked_lines()]
    involved = list(unplaced)
    free = []
    for hunk in _changes_in(file, contents, shares):
        authors = [share for share in shares if share.wrote_in([hunk]) or share.removed_in([hunk])]
        involved += authors
        if not authors:
            free.append(hunk)
    if not involved:
        return OwnedFile(file, "shared", _PARTLY_STAGED) if file.partly_staged else OwnedFile(file, "mine")
    names = _names_of(involved)
    if free and not file.partly_staged and not unplaced:
        return _in_part(file, contents, free, f"also changed by {listing(names)}", names)
    verdict = not_own(file, contents, involved, involved[0].hint())
    if verdict.reason:
        return verdict
    return OwnedFile(file, "shared", f"may also have been changed by {listing(names)}", names)


def without_moved_lines(verdict: OwnedFile, contents: Contents, own: Share, source: Share) -> OwnedFile:
    """Leave out the hunks to which the session moved someone else's lines from the file of `source`."""
    ticked = own.hunks if verdict.owner == "mine" else verdict.hunks
    kept = _without_lines(ticked, source.foreign_lines)
    if len(kept) == len(ticked):
        return verdict
    return _in_part(verdict.dirty, contents, kept, f"it holds someone else's line from {source.path}")
