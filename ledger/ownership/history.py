"""One author's history of one file: its evidence, as changes that can be replayed and as doubts.

The shell's reader is imported only where a command's text is read, since most files need none of it.
"""

import os
import posixpath
from collections.abc import Callable, Collection, Sequence
from functools import cache, partial
from math import inf
from operator import attrgetter
from typing import NamedTuple

from sess.agents.changes import Install, Run, Touch
from sess.agents.hooks.observations import ObservedCommand
from sess.agents.texts import text_at, unmasked_text_at
from sess.base.files import fingerprint
from sess.base.text import clip, one_line
from sess.ledger.ownership.contents import ABSENT, Contents, as_bytes, is_text
from sess.ledger.ownership.dependencies import changes_name_any, take_packages
from sess.ledger.ownership.edits import changes_of
from sess.ledger.ownership.evidence import Author, FileTouch, run_at
from sess.ledger.ownership.formatting import take_formatting, take_own_formatting
from sess.ledger.ownership.replay import Change, Overwrite, Retype, Rewrite, Swap, ToolRun, versions_before
from sess.repo.checkout import Dirty
from sess.repo.history import last_committed

_FORMAT_ON_EDIT_SECONDS = 10


class Entry(NamedTuple):
    at: float
    step: float  # Its place among the steps of the command that ended then.
    change: Change
    # Nothing shows that the author alone made it, so it gives way to another session's record.
    is_inferred: bool = False


class Doubt(NamedTuple):
    """A change that the author made or may have made, and whose content nothing shows."""

    is_named: bool  # The author wrote to the file by name, rather than ran something while it changed.
    at: float
    hint: str  # Words that follow "changed", such as "while `make` ran".


def quoted(command: str) -> str:
    return f"`{clip(one_line(command), 60)}`"


def _last_writer(author: Author, contents: Contents, path: str) -> Run | None:
    """Return the command that ran when the file was last written. That is a hint, and never a claim."""
    modified = contents.modified(path)
    return None if modified is None else run_at(author.runs, modified)


def has_evidence(author: Author, contents: Contents, path: str) -> bool:
    """Return whether anything ties the author to the file. This reads no content."""
    if path in author.claims or path in author.observed or author.touches_of(path):
        return True
    return posixpath.basename(path) in author.installs or _last_writer(author, contents, path) is not None


@cache
def _aim_of(run: Run) -> Callable[..., bool]:
    from sess.agents.shell.intent import read_intent

    return read_intent(unmasked_text_at(run.command_at), "/*").is_aimed_at  # Globs may start in any folder.


def last_script(file: Dirty, contents: Contents, runs: Sequence[Run], codemods: Collection[Run] = ()) -> str:
    """Return the last of the unobserved `runs` that may have changed the file, quoted, or an empty string.

    Only a file's time shows such a change. A later save hides it, and a removed file has no time.
    """
    clean, saved = contents.last_clean(file.path), contents.modified(file.path) or inf
    path, is_gone = f"{contents.root}/{file.path}", file.change == "deleted"
    for run in reversed(runs):
        if run.started <= clean or run.ended >= saved:
            continue
        if run in codemods or _aim_of(run)(path, is_gone=is_gone):
            # Once a file is staged, the index no longer tells when it was clean.
            committed = last_committed(contents.git, file.path) if file.staged != "." else None
            return "" if committed and run.ended < committed else quoted(text_at(run.command_at))
    return ""


class History:
    """What one author did to one dirty file."""

    def __init__(self, author: Author, contents: Contents, path: str) -> None:
        self.entries: list[Entry] = []
        self.doubts: list[Doubt] = []
        self.moved_from: list[str] = []  # The file's earlier paths.
        self.unnamed_writer: Run | None = None  # An unobserved command that is all the evidence there is.
        self._author = author
        self._contents = contents
        self._path = path
        self._head = contents.base(path)
        self._now = contents.now(path)
        self._touches = author.touches_of(path)
        self._found: set[str] = set()  # These two are as in `Retype`.
        self._known: set[str] = set()
        self._take_formatting = partial(take_formatting, path)
        writer = _last_writer(author, contents, path)
        self._add_record(path, None)
        self._add_claims()
        self._add_formatters(writer)
        for run, install in author.installs.get(posixpath.basename(path), ()):
            self._add_install(run, install, writer)
        self._add_format_on_edit()
        self._sort()
        if writer and not writer.only_checks and not author.was_observed(writer):
            self._add_last_writer(writer)

    def is_recent(self, at: float) -> bool:
        """Return whether a step of the author's may be newer than the file's last commit."""
        return self._contents.is_recent(self._path, self._author.latest(at))

    def _may_overwrite(self, path: str, touch: Touch) -> bool:
        return self._contents.may_overwrite(path, self._author.latest(touch.at))

    def _sort(self) -> None:
        self.entries.sort(key=attrgetter("at", "step"))

    def _suspect(self, at: float, command: str) -> None:
        """Add the doubt that a command which ended at this time changed the file."""
        if self.is_recent(at):
            self.doubts.append(Doubt(False, at, command and f"while {quoted(command)} ran"))

    def _add_last_writer(self, writer: Run) -> None:
        if not any((self.entries, self.doubts, writer.stashes)):
            self.unnamed_writer = writer
        shown_by = {entry.touch.call_at for entry in self._touches if entry.touch.shown == "content"}
        # A command whose text shows the content is no hint at the rest.
        self._suspect(writer.ended, "" if writer.command_at in shown_by else text_at(writer.command_at))

    def _add_record(self, path: str, move_on: FileTouch | None) -> None:
        """Add the edits and observed changes to `path`, up to the move or copy that led on from there."""
        touches = self._author.touches_of(path)
        arrived, left = 0.0, inf
        if move_on:
            touches = [entry for entry in touches if entry.when < move_on.when]
            left = move_on.started
        moves = [entry for entry in touches if entry.origin and self._may_overwrite(path, entry.touch)]
        if moves and not self._is_from_scratch_file(moves[-1]):
            touches = touches[touches.index(moves[-1]) :]
            arrived = moves[-1].started
            self._add_origin(moves[-1])
        for entry in touches:
            self._add_touch(entry, path)
        for command in self._author.observed.get(path, ()):
            if arrived <= command.ended < left and path in command.after.dirty:
                self._add_observed(command, path, [move.origin for move in moves])
        self._sort()

    def _add_origin(self, move: FileTouch) -> None:
        """Add the history of the file that was moved or copied. All of it reaches the new path at once."""
        self.entries.append(Entry(0, 0, Overwrite(self._contents.in_head(move.origin)), is_inferred=True))
        self._add_record(move.origin, move)
        self.entries = [entry._replace(at=move.started, step=0) for entry in self.entries]
        self.moved_from = [] if move.touch.is_copy else [*self.moved_from, move.origin]

    def _is_from_scratch_file(self, move: FileTouch) -> bool:
        """Return whether an observed command moved its own output into place, as in `jq … > t; mv t a`."""
        touches = [entry.touch for entry in self._author.touches_of(move.origin)]
        first = next((touch.change for touch in touches if touch.call_at == move.touch.call_at), None)
        return move.was_observed and first == "edited" and self._contents.in_head(move.origin) == ABSENT

    def _goes_by_its_text(self, entry: FileTouch, path: str) -> bool:
        """Return whether a touch tells of the content, and no observation of its command tells more."""
        touch = entry.touch
        is_gone = touch.change == "deleted" and self._now == ABSENT
        if touch.shown == "mode":
            return False
        if touch.shown == "index" and not (is_gone and os.path.lexists(self._contents.root / path)):
            return False  # `git rm --cached` leaves the file, so it does not explain one that is missing.
        if path != self._path or not entry.was_observed:
            return True
        return is_gone and path in self._author.observed  # Else it was gone before the command.

    def _add_touch(self, entry: FileTouch, path: str) -> None:
        touch = entry.touch
        if not self._goes_by_its_text(entry, path):
            return
        changes = changes_of(entry, self._path, self._head + self._now)
        shown = self._found if self.is_recent(touch.at) else self._known
        for change in changes:
            if isinstance(change, Retype):
                self._inform(change)
            shown.update(change.before)
            self._known |= change.written([])
        if not changes or self._may_retype_unread(changes[0], touch, path):
            self._add_unknown_write(touch, entry.started)
        elif not isinstance(changes[0], Overwrite):
            self.entries += [Entry(*entry.when, change, touch.by == "observed") for change in changes]
        elif self._contents.is_recent(path, self._author.latest(touch.at)):
            changes[0].is_replayed = self._may_overwrite(path, touch)
            is_known_new = touch.change == "created" and touch.by != "shell"
            is_certain = is_known_new or touch.change == "deleted"
            self.entries.append(Entry(*entry.when, changes[0], is_inferred=not is_certain))

    def _inform(self, write: Retype) -> None:
        """Tell a write what the author's earlier edits showed of the file."""
        write.found, write.known = self._found.copy(), self._known.copy()
        for entry in self.entries[-1:]:
            if entry.change.after == ABSENT and is_text(entry.change.before):
                write.read = entry.change.before  # Codex records all that a file held when it deletes it.

    def _may_retype_unread(self, change: Change, touch: Touch, path: str) -> bool:
        """Return whether a write replaced someone else's save. The author may have been sent its lines."""
        if not isinstance(change, Retype) or change.read:
            return False
        return any(at < touch.at and self.is_recent(at) for at in self._author.saves_of(path))

    def _add_unknown_write(self, touch: Touch, started: float) -> None:
        """A commit by hand may have taken half of the file, so this doubt lasts until git saw it clean."""
        is_recent = self.is_recent(touch.at)
        if is_recent or self._contents.last_clean(self._path) < started:
            cause = "an edit whose hunks the transcript does not show"
            if touch.by != "tool":
                cause = quoted(text_at(touch.call_at))
            self.doubts.append(Doubt(is_recent, touch.at, f"by {cause}"))

    def _add_observed(self, command: ObservedCommand, path: str, origins: Sequence[str]) -> None:
        """Add what the hooks saw a command do. `origins` are the paths that the file has ever come from."""
        from sess.agents.shell.intent import read_intent
        from sess.ledger.ownership.observed import observed_change

        intent = read_intent(self._author.text_of(command), str(self._contents.root))
        blob = command.after.dirty[path].blob
        result = self._contents.observed(path, blob)
        change = None
        if blob and result and self._author.first_seen[blob] <= command.before.at:
            # What some dirty file held before is a copy or a backup, and is the author's only if it was then.
            self.entries.append(Entry(command.ended, inf, Swap(result, result), is_inferred=True))
        elif command.before.dirty.keys().isdisjoint(origins):
            change = observed_change(self._author, intent, command, self._contents, path)
        if change:
            self.entries.append(Entry(command.ended, inf, change, is_inferred=True))
        elif intent.writers and not intent.stashes:
            self._suspect(command.ended, command.command)
        if not self._contents.is_recent(path, command.ended):
            return
        if intent.formats or intent.commits:  # Git hooks may reformat.
            self.entries.append(Entry(command.ended, inf, ToolRun(self._take_formatting, result)))
        for install in intent.installs:
            if install.manifest == posixpath.basename(path):
                take = partial(take_packages, install.packages)
                self.entries.append(Entry(command.ended, inf, ToolRun(take, result)))

    def _add_claims(self) -> None:
        """A claim holds only a fingerprint. Its content is the file now, or what the next edit found."""
        for claim in sorted(self._author.claims.get(self._path, ()), key=attrgetter("at"), reverse=True):
            later = [entry.change for entry in self.entries if entry.at > claim.at]
            claimed = versions_before(later, self._now)[0]
            data = self._contents.bytes_now(self._path)
            if claim.content is None:
                claimed = ABSENT
            elif data is not None and fingerprint(data) == claim.content:
                claimed = self._now
            elif fingerprint(as_bytes(claimed)) != claim.content:
                if self.is_recent(claim.at):
                    self.doubts.append(Doubt(True, claim.at, ""))
                continue
            change: Change = Overwrite(claimed)
            if claim.kept and is_text(claimed):
                change = Rewrite(claimed[: claim.kept], claimed)
            self.entries.append(Entry(claim.at, 0, change))
            self._sort()

    def _add_formatters(self, writer: Run | None) -> None:
        """Add the runs of formatters that no hook saw, on a file that was edited or that they wrote last."""
        times = list(self._author.hook_rewrites) if self.entries else []
        for run, places in self._author.formatters:
            was_pointed_at = f"{self._contents.root}/{self._path}/".startswith(places)
            if was_pointed_at and (self.entries or run is writer):
                times.append(run.ended)
        self.entries += [Entry(at, inf, ToolRun(self._take_formatting)) for at in times if self.is_recent(at)]

    def _add_install(self, run: Run, install: Install, writer: Run | None) -> None:
        """Add what a package manager that no hook saw did to its manifest or its lock file."""
        if not self.is_recent(run.ended):
            return
        self._suspect(run.ended, text_at(run.command_at))
        if posixpath.basename(self._path) == install.manifest:
            self.entries.append(Entry(run.ended, inf, ToolRun(partial(take_packages, install.packages))))
        elif writer or changes_name_any(self._contents, self._path, install.packages):
            self.entries.append(Entry(run.ended, inf, Overwrite(self._now)))

    def _add_format_on_edit(self) -> None:
        """Allow for a formatter that the client runs after each edit, which leaves no record."""
        modified = self._contents.modified(self._path) or inf
        last_change = max((entry.at for entry in self.entries), default=0)
        if modified <= self._author.latest(last_change) + _FORMAT_ON_EDIT_SECONDS:
            run = ToolRun(partial(take_own_formatting, self._path, self._head))
            for entry in self._touches:
                if entry.touch.by == "tool":
                    self.entries.append(Entry(entry.touch.at, inf, run))
