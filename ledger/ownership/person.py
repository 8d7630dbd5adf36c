"""With no session, a change to a tracked file is the person's own work unless a session may have made it."""

from collections.abc import Collection, Sequence
from functools import cache
from math import inf
from typing import TYPE_CHECKING

from sess.agents.changes import Run
from sess.agents.texts import text_at, unmasked_text_at
from sess.base.text import listing
from sess.ledger.model import OwnedFile
from sess.ledger.ownership.contents import Contents
from sess.ledger.ownership.history import quoted
from sess.ledger.ownership.verdicts import PARTLY_STAGED, Share, changes_in, in_part, names_of, not_own
from sess.repo.checkout import Dirty
from sess.repo.history import last_committed

if TYPE_CHECKING:
    from sess.agents.shell.intent import Intent


@cache
def _intent_of(run: Run) -> "Intent":
    from sess.agents.shell.intent import read_intent  # Slow to import, and seldom needed.

    return read_intent(unmasked_text_at(run.command_at), "/*")  # Its globs may start from any folder.


def suspect_script(file: Dirty, contents: Contents, runs: Sequence[Run], codemods: Collection[Run]) -> str:
    """Return the last of `runs` that may have changed the file, quoted, or an empty string.

    Without hooks only a file's time shows that. A later save hides it, and a removed file has no time.
    """
    clean, saved = contents.last_clean(file.path), contents.modified(file.path) or inf
    path, is_gone = f"{contents.root}/{file.path}", file.change == "deleted"
    for run in reversed(runs):
        if run.started <= clean or run.ended >= saved:
            continue
        if run in codemods or _intent_of(run).is_aimed_at(path, is_gone=is_gone):
            # Once a file is staged, the index no longer tells when it was clean.
            committed = last_committed(contents.git, file.path) if file.staged != "." else None
            if committed and run.ended < committed:
                break
            return quoted(text_at(run.command_at))
    return ""


def judge_for_person(file: Dirty, contents: Contents, shares: Sequence[Share]) -> OwnedFile:
    """Return the verdict on a tracked file, by what the sessions' records hold of it."""
    unplaced = [share for share in shares if share.history.doubts or share.has_reworked_lines()]
    involved = list(unplaced)
    free = []
    for hunk in changes_in(file, contents, shares):
        authors = [share for share in shares if share.wrote_in([hunk]) or share.removed_in([hunk])]
        involved += authors
        if not authors:
            free.append(hunk)
    if not involved:
        return OwnedFile(file, "shared", PARTLY_STAGED) if file.partly_staged else OwnedFile(file, "mine")
    names = names_of(involved)
    if free and not file.partly_staged and not unplaced:
        return in_part(file, contents, free, f"also changed by {listing(names)}", names)
    verdict = not_own(file, contents, involved, involved[0].hint())
    if verdict.reason:
        return verdict
    return OwnedFile(file, "shared", f"may also have been changed by {listing(names)}", names)
