"""With no session, a change to a tracked file is the person's own work unless a session may have made it."""

from collections.abc import Callable, Sequence
from functools import cached_property
from math import inf
from operator import attrgetter

from sess.agents.changes import Run
from sess.agents.shell.intent import Intent, read_intent
from sess.agents.texts import text_at, unmasked_text_at
from sess.base.text import listing
from sess.ledger.model import OwnedFile
from sess.ledger.ownership.contents import Contents
from sess.ledger.ownership.evidence import Author
from sess.ledger.ownership.history import quoted
from sess.ledger.ownership.verdicts import PARTLY_STAGED, Share, changes_in, in_part, names_of, not_own
from sess.repo.checkout import Dirty
from sess.repo.history import last_committed


class PersonsWork:
    def __init__(
        self, contents: Contents, sessions: Sequence[Author], shares_in: Callable[[str], list[Share]]
    ) -> None:
        self._contents = contents
        self._sessions = sessions
        self._shares_in = shares_in

    def judge(self, file: Dirty) -> OwnedFile:
        """Return the verdict on a tracked file."""
        verdict = self._by_the_record(file)
        if verdict.owner != "mine" and not verdict.hunks:
            return verdict
        # The person's save hides that a command had changed the file, which only the file's time showed.
        script = self._last_script(file.path)
        if script is None or self._contents.was_clean_since(file.path, script.started):
            return verdict
        is_staged = file.staged != "."  # The index then no longer tells when the file was clean.
        if is_staged and script.ended < (last_committed(self._contents.git, file.path) or 0):
            return verdict
        command = quoted(text_at(script.command_at))
        return OwnedFile(file, "shared", f"may also have been changed by {command}")

    def _by_the_record(self, file: Dirty) -> OwnedFile:
        shares = self._shares_in(file.path)
        unplaced = [share for share in shares if share.history.doubts or share.has_reworked_lines()]
        involved = list(unplaced)
        free = []
        for hunk in changes_in(file, self._contents, shares):
            authors = [share for share in shares if share.wrote_in([hunk]) or share.removed_in([hunk])]
            involved += authors
            if not authors:
                free.append(hunk)
        if not involved:
            return OwnedFile(file, "shared", PARTLY_STAGED) if file.partly_staged else OwnedFile(file, "mine")
        names = names_of(involved)
        if free and not file.partly_staged and not unplaced:
            return in_part(file, self._contents, free, f"also changed by {listing(names)}", names)
        verdict = not_own(file, self._contents, involved, involved[0].hint())
        if verdict.reason:
            return verdict
        return OwnedFile(file, "shared", f"may also have been changed by {listing(names)}", names)

    @cached_property
    def _codemods(self) -> set[Run | None]:
        """The commands that no hook saw, and during which a tracked file changed that they do not name."""
        tracked = [path for path, file in self._contents.dirty.items() if not file.untracked]
        return {share.history.unnamed_writer for path in tracked for share in self._shares_in(path)}

    @cached_property
    def _unseen_runs(self) -> list[tuple[Run, Intent]]:
        """The commands that may have changed files while no hook watched, newest first."""
        runs = [run for session in self._sessions for run in session.runs if session.wrote_unseen(run)]
        runs.sort(key=attrgetter("ended"), reverse=True)
        return [(run, read_intent(unmasked_text_at(run.command_at), None)) for run in runs]

    def _last_script(self, path: str) -> Run | None:
        """Return the newest command before the file's last save that was a codemod, or was aimed at it."""
        saved = self._contents.modified(path) or inf
        for run, intent in self._unseen_runs:
            if run.ended >= saved:
                continue
            if run in self._codemods or intent.is_aimed_at(f"{self._contents.root}/{path}"):
                return run
        return None
