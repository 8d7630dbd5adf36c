"""One author's history of one file: its evidence, turned into changes that can be replayed.

The shell's reader is imported only where a command's text is read, since most files need none of it.
"""

import posixpath
import re
from collections.abc import Iterable, Sequence
from functools import partial
from math import inf
from operator import attrgetter
from typing import TYPE_CHECKING, NamedTuple

from sess.agents.changes import Edit, Install, PatchHunk, Position, Run, Touch
from sess.agents.diffs import with_indent_restored
from sess.agents.hooks.observations import ObservedCommand
from sess.agents.texts import edit_of, text_at, unmasked_text_at
from sess.base.files import fingerprint
from sess.ledger.ownership.contents import ABSENT, Contents, as_bytes, as_lines, is_text
from sess.ledger.ownership.dependencies import changes_name_any, take_packages
from sess.ledger.ownership.evidence import Author, FileTouch, run_at
from sess.ledger.ownership.formatting import take_formatting, take_own_formatting
from sess.ledger.ownership.replay import (
    Change,
    Excerpt,
    Overwrite,
    Replace,
    Restore,
    Rewrite,
    Swap,
    ToolRun,
    bare_lines,
    versions_before,
)
from sess.repo.hunks import Lines

if TYPE_CHECKING:
    from sess.agents.shell.intent import Intent

_FORMAT_ON_EDIT_SECONDS = 10
_LINE_NUMBER = r"(?m)^ *\d+[\t→:|]"  # As a client's reading tool or `nl` prints it.


class Entry(NamedTuple):
    when: tuple[float, float]  # A time, and a place among the steps of the command that ended then.
    change: Change
    # Nothing shows that the author alone made it, so it gives way to another session's record.
    is_inferred: bool = False


class Doubt(NamedTuple):
    """A change that the author made or may have made, and whose content nothing shows."""

    is_named: bool  # The command names the file, rather than merely running while it changed.
    at: float
    command: str


def command_at(position: Position | None) -> str:
    return text_at(position) if position and position.part == "command" else ""


def _last_writer(author: Author, contents: Contents, path: str) -> Run | None:
    """Return the command that ran when the file was last written. That is a hint, and never a claim."""
    modified = contents.modified(path)
    return None if modified is None else run_at(author.runs, modified)


def has_evidence(author: Author, contents: Contents, path: str) -> bool:
    """Return whether anything ties the author to the file. This reads no content."""
    if path in author.claims or path in author.observed or author.touches_of(path):
        return True
    return posixpath.basename(path) in author.installs or _last_writer(author, contents, path) is not None


def _with_tabs_restored(patch: Iterable[PatchHunk], file_lines: Lines) -> list[PatchHunk]:
    """Give back the leading tabs that a patch shows as spaces, going by the file's own lines."""
    tabbed = {}
    for line in file_lines:
        text = line.lstrip("\t")
        if text != line:
            tabbed["  " * (len(line) - len(text)) + text] = line
    restored = []
    for hunk in patch:
        lines = [line[0] + tabbed.get(line[1:], line[1:]) for line in hunk.lines]
        restored.append(hunk._replace(lines=tuple(lines)))
    return restored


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
        self._take_formatting = partial(take_formatting, path)
        writer = _last_writer(author, contents, path)
        self._add_record(path, None)
        self._add_claims()
        self._add_formatters(writer)
        for run, install in author.installs.get(posixpath.basename(path), ()):
            self._add_install(run, install, writer)
        self._add_format_on_edit()
        self.entries.sort(key=attrgetter("when"))
        if writer and not writer.only_checks and not author.was_observed(writer):
            is_only_evidence = not self.entries and not self.doubts
            if is_only_evidence and not writer.stashes:
                self.unnamed_writer = writer
            self._add_doubt(writer.ended, command_at(writer.command_at))

    def _is_recent(self, at: float) -> bool:
        return self._contents.is_recent(self._path, at)

    def _add_doubt(self, at: float, command: str, *, is_named: bool = False) -> None:
        if self._is_recent(at):
            self.doubts.append(Doubt(is_named, at, command))

    def _add_record(self, path: str, move_on: Touch | None) -> None:
        """Add the edits and observed changes to `path`, up to the move or copy that led on from there."""
        touches = self._author.touches_of(path)
        arrived, left = 0.0, inf
        if move_on:
            touches = [entry for entry in touches if entry.when < (move_on.at, move_on.step)]
            left = self._author.start_of(move_on)
        moves = [entry for entry in touches if entry.origin]
        moves = [move for move in moves if self._contents.may_overwrite(path, move.touch.at)]
        if moves and not self._is_from_scratch_file(moves[-1]):
            move = moves[-1]
            touches = touches[touches.index(move) :]
            arrived = self._author.start_of(move.touch)
            start = Overwrite(self._contents.in_head(move.origin))
            self.entries.append(Entry((0, 0), start, is_inferred=True))
            self._add_record(move.origin, move.touch)
            # The origin's history happened before the move, but it reaches this path only now.
            self.entries = [entry._replace(when=(arrived, 0)) for entry in self.entries]
            self.moved_from = [] if move.touch.is_copy else [*self.moved_from, move.origin]
        for entry in touches:
            self._add_touch(entry, path)
        for command in self._author.observed.get(path, ()):
            if arrived <= command.ended < left and path in command.after.dirty:
                self._add_observed(command, path, [move.origin for move in moves])
        self.entries.sort(key=attrgetter("when"))

    def _was_observed(self, touch: Touch) -> bool:
        run = self._author.run_of(touch)
        return run is not None and self._author.was_observed(run)

    def _is_from_scratch_file(self, move: FileTouch) -> bool:
        """Return whether an observed command moved its own output into place, as in `jq … > t; mv t a`."""
        if not self._was_observed(move.touch) or self._contents.in_head(move.origin) != ABSENT:
            return False
        for entry in self._author.touches_of(move.origin):
            if entry.touch.call_at == move.touch.call_at:
                return entry.touch.change == "edited"
        return False

    def _add_touch(self, entry: FileTouch, path: str) -> None:
        touch = entry.touch
        is_gone = touch.change == "deleted" and self._now == ABSENT
        if touch.shown == "mode":
            return
        if path == self._path and self._was_observed(touch) and not is_gone:
            return  # The observation says more than the command's text does.
        changes = self._changes_of(entry)
        if not changes or self._retypes(changes[0], touch, path):
            # A commit by hand may have taken half of the file, so the doubt lasts until git saw it clean.
            is_recent = self._is_recent(touch.at)
            if is_recent or not self._contents.was_clean_since(self._path, self._author.start_of(touch)):
                self.doubts.append(Doubt(is_recent, touch.at, command_at(touch.call_at)))
        elif not isinstance(changes[0], Overwrite):
            self.entries += [Entry(entry.when, change, touch.by == "observed") for change in changes]
        elif self._contents.may_overwrite(path, touch.at):
            is_created_by_shell = touch.by == "shell" and touch.change == "created"
            is_inferred = is_created_by_shell or touch.change == "edited"
            self.entries.append(Entry(entry.when, changes[0], is_inferred))

    def _changes_of(self, entry: FileTouch) -> Sequence[Change]:
        touch = entry.touch
        if touch.change == "deleted":
            return [Overwrite(ABSENT, as_lines(self._path, edit_of(touch, entry.recorded_path).before))]
        if touch.shown == "touch":
            return [Excerpt.of(PatchHunk(0, ()))]  # The patch that creates an empty file.
        if touch.shown == "content":
            from sess.agents.shell.writes import content_written

            edit = Edit(after=content_written(unmasked_text_at(touch.call_at), touch.step))
        else:
            edit = edit_of(touch, entry.recorded_path)
        if edit.before is not None and edit.after is not None:
            return [Rewrite(as_lines(self._path, edit.before), as_lines(self._path, edit.after))]
        patch: Sequence[PatchHunk] = edit.patch
        if patch and edit.is_dedented:
            patch = with_indent_restored(patch, self._head + self._now)
        if patch and edit.tabs_as_spaces:
            patch = _with_tabs_restored(patch, self._head + self._now)
        if patch:
            return [Excerpt.of(hunk) for hunk in reversed(patch)]  # From the end, the line numbers hold.
        if edit.after is not None:
            return [Overwrite(as_lines(self._path, edit.after))]
        return [Replace(replacement) for replacement in edit.replacements]

    def _retypes(self, write: Change, touch: Touch, path: str) -> bool:
        """Return whether a shell write holds uncommitted lines that the record shows were there before it."""
        if touch.shown != "content":
            return False
        seen = set(re.sub(_LINE_NUMBER, "", unmasked_text_at(touch.read_at)).splitlines())
        head = self._contents.in_head(path)
        own = set(head)
        for entry in self.entries:
            seen.update(entry.change.before)
            own |= entry.change.written(head)
        foreign = bare_lines(seen) - bare_lines(own)
        return bool(foreign & bare_lines(write.written(head)))

    def _copies_dirty_lines(self, intent: "Intent", command: ObservedCommand, path: str) -> bool:
        """Return whether a command printed uncommitted lines of another file into this one."""
        contents = self._contents
        for source in command.before.dirty.keys() - {path}:
            if f"{contents.root}/{source}" in intent.copied:
                uncommitted = bare_lines(contents.now(source)) - bare_lines(contents.in_head(source))
                if uncommitted & (bare_lines(self._now) - bare_lines(self._head)):
                    return True
        return False

    def _observed_change(
        self, intent: "Intent", command: ObservedCommand, path: str, result: Lines
    ) -> Change | None:
        """Return the change that left `result` in a file, if it is taken to be the command's."""
        from sess.agents.shell.intent import made_change

        contents = self._contents
        was_dirty = path in command.before.dirty
        if was_dirty:
            found = contents.observed(path, command.before.dirty[path].blob)
        else:
            found = contents.committed(path, command.before.head)
        is_new = found == ABSENT and not was_dirty
        if not made_change(intent, path, is_new, command.ended - command.started):
            return None
        if self._copies_dirty_lines(intent, command, path):
            return None
        if was_dirty:
            return Swap(found, result)
        if is_text(found) and is_text(result):
            return Rewrite(found, result)
        return Overwrite(result) if contents.may_overwrite(path, command.ended) else None

    def _add_observed(self, command: ObservedCommand, path: str, origins: Sequence[str]) -> None:
        """Add what the hooks saw a command do. `origins` are the paths that the file has ever come from."""
        from sess.agents.shell.intent import read_intent

        contents = self._contents
        intent = read_intent(self._author.text_of(command), str(contents.root))
        blob = command.after.dirty[path].blob
        result = contents.observed(path, blob)
        change: Change | None = None
        if blob and result and self._author.first_seen[blob] < command.after.at:
            change = Restore(result, result)  # What some dirty file held before is a copy or a backup.
        elif command.before.dirty.keys().isdisjoint(origins):
            change = self._observed_change(intent, command, path, result)

        when = (command.ended, inf)
        if change:
            self.entries.append(Entry(when, change, is_inferred=True))
        elif intent.writers and not intent.stashes:
            self._add_doubt(command.ended, command.command)
        takes = [self._take_formatting] if intent.formats or intent.commits else []  # Git hooks may reformat.
        for install in intent.installs:
            if install.manifest == posixpath.basename(path):
                takes.append(partial(take_packages, install.packages))
        if contents.is_recent(path, command.ended):
            self.entries += [Entry(when, ToolRun(take, result)) for take in takes]

    def _add_claims(self) -> None:
        """A claim holds only a fingerprint. Its content is the file now, or what the next edit found."""
        for claim in sorted(self._author.claims.get(self._path, ()), key=attrgetter("at"), reverse=True):
            later = [entry.change for entry in self.entries if entry.when[0] > claim.at]
            claimed = versions_before(later, self._now)[0]
            data = self._contents.bytes_now(self._path)
            if claim.content is None:
                claimed = ABSENT
            elif data is not None and fingerprint(data) == claim.content:
                claimed = self._now
            elif fingerprint(as_bytes(claimed)) != claim.content:
                self._add_doubt(claim.at, "", is_named=True)
                continue
            is_append = claim.kept and is_text(claimed)
            change = Rewrite(claimed[: claim.kept], claimed) if is_append else Overwrite(claimed)
            self.entries.append(Entry((claim.at, 0), change))
            self.entries.sort(key=attrgetter("when"))

    def _add_formatters(self, writer: Run | None) -> None:
        """Add the runs of formatters that no hook saw, on a file that was edited or that they wrote last."""
        times = list(self._author.hook_rewrites) if self.entries else []
        for run, places in self._author.formatters:
            was_pointed_at = f"{self._contents.root}/{self._path}/".startswith(places)
            if was_pointed_at and (self.entries or run is writer):
                times.append(run.ended)
        for at in filter(self._is_recent, times):
            self.entries.append(Entry((at, inf), ToolRun(self._take_formatting)))

    def _add_install(self, run: Run, install: Install, writer: Run | None) -> None:
        """Add what a package manager that no hook saw did to its manifest or its lock file."""
        if not self._is_recent(run.ended):
            return
        self._add_doubt(run.ended, command_at(run.command_at))
        if posixpath.basename(self._path) == install.manifest:
            self.entries.append(Entry((run.ended, inf), ToolRun(partial(take_packages, install.packages))))
        elif writer or changes_name_any(self._contents, self._path, install.packages):
            self.entries.append(Entry((run.ended, inf), Overwrite(self._now)))

    def _add_format_on_edit(self) -> None:
        """Allow for a formatter that the client runs after each edit, which leaves no record."""
        modified = self._contents.modified(self._path)
        last_change = max((entry.when[0] for entry in self.entries), default=0)
        if modified is not None and modified <= last_change + _FORMAT_ON_EDIT_SECONDS:
            run = ToolRun(partial(take_own_formatting, self._path, self._head))
            edits = [entry.touch for entry in self._author.touches_of(self._path) if entry.touch.by == "tool"]
            self.entries += [Entry((edit.at, inf), run) for edit in edits]
