"""One author's history of one file: its evidence, turned into actions that can be replayed."""

import os
import posixpath
import re
from collections.abc import Sequence
from functools import partial
from itertools import chain
from math import inf
from operator import attrgetter
from pathlib import Path

from sess.agents.changes import Edit, Run, Touch
from sess.agents.diffs import edit_of, with_indent_restored
from sess.agents.positions import Position
from sess.agents.shell.steps import steps_of
from sess.agents.shell.writes import content_written
from sess.agents.texts import text_at, unmasked_text_at
from sess.base.files import fingerprint
from sess.ledger.ownership.contents import ABSENT, Contents, as_bytes, as_lines, is_text
from sess.ledger.ownership.dependencies import changed_lines, mentions_any, take_packages
from sess.ledger.ownership.evidence import Author, FileTouch, run_at
from sess.ledger.ownership.formatting import formatter_for, take_own_formatting
from sess.ledger.ownership.observed import add_observed
from sess.ledger.ownership.patching import splices_of, with_tabs_restored
from sess.ledger.ownership.replay import (
    Action,
    Doubt,
    Entry,
    History,
    Overwrite,
    Patch,
    Replace,
    Rewrite,
    Swap,
    ToolRun,
    bare_lines,
    lines_changed_by,
    lines_found_by,
    version_before,
)

_FORMAT_ON_EDIT_SECONDS = 10
_LINE_NUMBER = re.compile(r"(?m)^ *\d+[\t→:|]")  # As a client's reading tool or `nl` prints it.


def _command_at(position: Position | None) -> str:
    return text_at(position) if position and position.part == "command" else ""


def _formatted_places(formats: Sequence[str]) -> tuple[str, ...]:
    """Return what a formatter was pointed at, each with a final slash. With no path, that is its folder."""
    folder, *operands = formats
    places = [operand for operand in operands if os.path.exists(operand)] or [folder]
    return tuple(os.path.join(os.path.realpath(place), "") for place in places)


class Historian:
    """Writes the histories of one author."""

    def __init__(self, root: Path, author: Author, contents: Contents) -> None:
        self._root = root
        self._contents = contents
        self.author = author
        self._places: dict[tuple[str, ...], tuple[str, ...]] = {}
        tool_runs = [run for run in author.runs if run.formats or run.installs]
        self._unobserved_tool_runs = [run for run in tool_runs if not author.was_observed(run)]

    def has_evidence(self, path: str) -> bool:
        """Return whether anything ties the author to the file. This reads no content."""
        author = self.author
        if path in author.claims or path in author.observed or author.touches_of(path):
            return True
        name = posixpath.basename(path)
        for run in self._unobserved_tool_runs:
            if any(name == install.manifest or name in install.locks for install in run.installs):
                return True
        return self._last_writer(path) is not None

    def _last_writer(self, path: str) -> Run | None:
        """Return the command that ran when the file was last written. That is a hint, and never a claim."""
        details = self._contents.details(path)
        return run_at(self.author.runs, details.st_mtime) if details else None

    def history(self, path: str) -> History:
        history = self._recorded(path, None, path)
        self._add_claims(history, path)
        self._add_tool_runs(history, path)
        self._add_format_on_edit(history, path)
        history.entries.sort(key=attrgetter("when"))
        run = self._last_writer(path)
        if run and not run.only_checks and not self.author.was_observed(run):
            history.doubts.append(Doubt(run.ended, _command_at(run.command_at), is_named=False))
        return history._replace(doubts=self._unsettled(history.doubts, path))

    def _unsettled(self, doubts: Sequence[Doubt], path: str) -> list[Doubt]:
        """Return the doubts whose changes may still be uncommitted. A commit by hand may take half a file."""
        unsettled = []
        for doubt in doubts:
            if self._contents.is_recent(path, doubt.at):
                unsettled.append(doubt)
            elif doubt.started and not self._contents.was_clean_since(path, doubt.started):
                unsettled.append(doubt._replace(is_named=False))
        return unsettled

    def _recorded(self, path: str, move: Touch | None, final_path: str) -> History:
        """Return the edits and observed changes to `path`, up to the move or copy that led on from there."""
        until = (move.at, move.step) if move else (inf, 0)
        history = History([], [], [])
        arrived = 0.0
        origins = []
        for entry in self.author.touches_of(path):
            touch = entry.touch
            if (touch.at, touch.step) >= until:
                break
            if entry.origin and self._contents.may_overwrite(path, touch.at):
                history = self._recorded(entry.origin, touch, final_path)
                start = Overwrite(self._contents.committed(entry.origin))
                # The origin's history happened before the move, but it reaches this path only now.
                actions = [Entry((0, 0), start, is_inferred=True), *history.entries]
                arrived = self._start_of(touch)
                history.entries[:] = [earlier._replace(when=(arrived, 0)) for earlier in actions]
                history.moved_from[:] = [] if touch.is_copy else [*history.moved_from, entry.origin]
                origins.append(entry.origin)
            self._add_touch(history, entry, path, final_path)
        for command in self.author.observed.get(path, ()):
            if arrived <= command.ended < (self._start_of(move) if move else inf):
                add_observed(history, self.author, self._contents, command, path, origins)
        history.entries.sort(key=attrgetter("when"))
        return history

    def _run_of(self, touch: Touch) -> Run | None:
        return self.author.run_of(touch.call_at.key) if touch.call_at else None

    def _start_of(self, touch: Touch) -> float:
        run = self._run_of(touch)
        return run.started if run else touch.at

    def _add_touch(self, history: History, entry: FileTouch, path: str, final_path: str) -> None:
        touch = entry.touch
        if touch.shown == "mode":
            return
        run = self._run_of(touch)
        is_gone = touch.change == "deleted" and self._contents.now(final_path) == ABSENT
        if run and path == final_path and not is_gone and self.author.was_observed(run):
            return  # The observation says more than the command's text does.
        action = self._action_of(entry, final_path)
        if action is None or (touch.shown == "content" and self._retypes(action, touch, history, path)):
            command = _command_at(touch.call_at)
            history.doubts.append(Doubt(touch.at, command, is_named=True, started=self._start_of(touch)))
        elif not isinstance(action, Overwrite):
            history.entries.append(Entry((touch.at, touch.step), action, touch.by == "observed"))
        elif self._contents.may_overwrite(path, touch.at):
            is_inferred = touch.change == "edited" or (touch.by == "shell" and touch.change == "created")
            history.entries.append(Entry((touch.at, touch.step), action, is_inferred))

    def _retypes(self, action: Action, touch: Touch, history: History, path: str) -> bool:
        """Return whether a shell write holds uncommitted lines that the record shows were there before it."""
        seen = set(_LINE_NUMBER.sub("", unmasked_text_at(touch.read_at)).splitlines())
        head = self._contents.committed(path)
        own = set(head)
        for entry in history.entries:
            seen.update(lines_found_by(entry.action))
            own |= lines_changed_by(entry.action, head)[0]
        written = lines_changed_by(action, head)[0]
        return bool(bare_lines(written) & bare_lines(seen) - bare_lines(own))

    def _action_of(self, entry: FileTouch, path: str) -> Action | None:
        touch = entry.touch
        if touch.change == "deleted":
            return Overwrite(ABSENT)
        if touch.shown == "touch":
            return Swap(ABSENT, [])
        if touch.shown == "content":
            steps = steps_of(unmasked_text_at(touch.call_at), "/")
            content = content_written(steps, touch.step) if touch.step < len(steps) else None
            return None if content is None else Overwrite(as_lines(path, content))
        return self._action_of_edit(edit_of(touch, entry.recorded_path), path)

    def _action_of_edit(self, edit: Edit, path: str) -> Action | None:
        if edit.before is not None and edit.after is not None:
            return Rewrite(as_lines(path, edit.before), as_lines(path, edit.after))
        if edit.patch:
            versions = [self._contents.base(path), self._contents.now(path)]
            patch = with_indent_restored(edit.patch, chain(*versions)) if edit.is_dedented else edit.patch
            splices = splices_of(patch)
            if edit.tabs_as_spaces:
                splices = with_tabs_restored(splices, versions)
            return Patch(splices)
        if edit.after is not None:
            return Overwrite(as_lines(path, edit.after))
        return Replace(edit.replacements) if edit.replacements else None

    def _add_claims(self, history: History, path: str) -> None:
        """A claim holds only a fingerprint. Its content is the file now, or what the next edit found."""
        now = self._contents.now(path)
        for claim in sorted(self.author.claims.get(path, ()), key=attrgetter("at"), reverse=True):
            history.entries.sort(key=attrgetter("when"))
            later = [entry.action for entry in history.entries if entry.when[0] > claim.at]
            claimed = version_before(later, now)
            if claim.content is None:
                claimed = ABSENT
            elif self._contents.has_fingerprint(path, claim.content):
                claimed = now
            elif fingerprint(as_bytes(claimed)) != claim.content:
                history.doubts.append(Doubt(claim.at, "", is_named=True))
                continue
            is_append = claim.kept and is_text(claimed)
            action = Rewrite(claimed[: claim.kept], claimed) if is_append else Overwrite(claimed)
            history.entries.append(Entry((claim.at, 0), action))

    def _was_pointed_at(self, formatter: Run, path: str) -> bool:
        if formatter.formats not in self._places:
            self._places[formatter.formats] = _formatted_places(formatter.formats)
        return f"{self._root}/{path}/".startswith(self._places[formatter.formats])

    def _add_tool_runs(self, history: History, path: str) -> None:
        """Add the runs of formatters and package managers that no hook saw."""
        is_edited = bool(history.entries)
        last_writer = self._last_writer(path)
        format_times = list(self.author.hook_rewrites) if is_edited else []
        for run in self._unobserved_tool_runs:
            if run.formats and (is_edited or run is last_writer) and self._was_pointed_at(run, path):
                format_times.append(run.ended)
            if run.installs:
                self._add_installs(history, path, run)
        for at in format_times:
            if self._contents.is_recent(path, at):
                history.entries.append(Entry((at, inf), ToolRun(formatter_for(path))))

    def _add_format_on_edit(self, history: History, path: str) -> None:
        """Allow for a formatter that the client runs after each edit, which leaves no record."""
        details = self._contents.details(path)
        edits = [entry.touch for entry in self.author.touches_of(path) if entry.touch.by == "tool"]
        last_change = max((entry.when[0] for entry in history.entries), default=0)
        if details and details.st_mtime <= last_change + _FORMAT_ON_EDIT_SECONDS:
            run = ToolRun(partial(take_own_formatting, path, self._contents.base(path)))
            history.entries.extend(Entry((edit.at, inf), run) for edit in edits)

    def _add_installs(self, history: History, path: str, run: Run) -> None:
        name = posixpath.basename(path)
        for install in run.installs:
            if name not in (install.manifest, *install.locks) or not self._contents.is_recent(
                path, run.ended
            ):
                continue
            history.doubts.append(Doubt(run.ended, _command_at(run.command_at), is_named=False))
            if name == install.manifest:
                history.entries.append(
                    Entry((run.ended, inf), ToolRun(partial(take_packages, install.packages)))
                )
                continue
            now = self._contents.now(path)
            changed = changed_lines(self._contents.base(path), now)
            if self._last_writer(path) or mentions_any(changed, install.packages):
                history.entries.append(Entry((run.ended, inf), Overwrite(now)))
