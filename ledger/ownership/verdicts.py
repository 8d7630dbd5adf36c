"""Deciding whose one dirty file is, from each author's share in it."""

from collections.abc import Callable, Sequence

from sess.base.text import listing
from sess.ledger.model import OwnedFile
from sess.ledger.ownership.contents import Contents, is_text
from sess.ledger.ownership.shares import Share
from sess.ledger.workspace import HANDOVER_FILE
from sess.repo.checkout import Dirty
from sess.repo.hunks import Hunk, apart_from, diff

PARTLY_STAGED = "it is partly staged"
OVERLAPPING = "some of this session's hunks overlap theirs"


def _names(shares: Sequence[Share]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(share.subject.name for share in shares))


def _also_changed_by(names: Sequence[str]) -> str:
    return f"also changed by {listing(names) if names else 'someone else'}"


def _in_part(
    file: Dirty, contents: Contents, hunks: Sequence[Hunk], reason: str, names: tuple[str, ...] = ()
) -> OwnedFile:
    """Return a shared file with the hunks that can be committed without the rest."""
    path = file.path
    has_lines = is_text(contents.base(path)) and is_text(contents.now(path))
    if not has_lines or contents.is_link(path) or path == HANDOVER_FILE:
        hunks = []
    return OwnedFile(file, "shared", reason, names, tuple(hunks))


def _wholly_own(file: Dirty, contents: Contents, own: Share, changed_mode: bool) -> OwnedFile:
    """Every line is the session's, but a commit of the whole file would take more than lines."""
    if file.partly_staged:
        staged = own.staged_by_others(contents.staged(file))
        if staged:
            return _in_part(file, contents, apart_from(own.hunks, staged), PARTLY_STAGED)
    if file.mode_changed and not changed_mode and not contents.is_link(file.path):
        reason = "someone else changed its mode"
    elif not own.is_inferred and contents.has_other_line_ends(file.path):
        reason = "its line ends changed too"
    else:
        return OwnedFile(file, "mine")
    return _in_part(file, contents, own.hunks, reason) if own.hunks else OwnedFile(file, "unknown")


def not_own(file: Dirty, contents: Contents, others: Sequence[Share], hint: str) -> OwnedFile:
    """Return the verdict on a file in which the session has no hunk."""
    hunks = diff(contents.base(file.path), contents.now(file.path)) if others else []
    names = _names([other for other in others if other.has_unseen_write or other.wrote_in(hunks)])
    if names:
        return OwnedFile(file, "other", f"changed by {listing(names)}", names)
    return OwnedFile(file, "unknown", f"changed {hint}" if hint else "")


def judge_for_session(
    file: Dirty, contents: Contents, own: Share, others: Callable[[], list[Share]], changed_mode: bool
) -> OwnedFile:
    """Return the verdict on a file that the session may have changed. Reading `others` is slow."""
    contested = own
    if own.is_inferred and any(other.wrote_in(own.hunks) for other in others()):
        own = own.without_inferences()
    if own.is_whole and (own.hunks or changed_mode):
        return _wholly_own(file, contents, own, changed_mode)
    changes = diff(contents.base(file.path), contents.now(file.path))
    names = _names([other for other in others() if other.has_unseen_write or other.wrote_in(changes)])
    rest = apart_from(changes, own.hunks)
    # A line that the session once removed may have come back, and been removed again by another session.
    overlaps = contested.wrote_in(rest) or (own.removed_in(rest) and not names)
    has_part = own.hunks or overlaps or own.history.moved_from or (own.has_unseen_write and names)
    if not has_part:
        return not_own(file, contents, others(), own.hint())
    reason = _also_changed_by(names)
    if not names and own.hint():
        reason = f"changed again {own.hint()}"
    elif own.hunks and overlaps:
        reason = f"{reason}, and {OVERLAPPING}"
    hunks = own.hunks
    if hunks and file.partly_staged:
        hunks = apart_from(hunks, own.staged_by_others(contents.staged(file)))
    return _in_part(file, contents, hunks, reason, names)


def judge_for_person(file: Dirty, contents: Contents, sessions: Sequence[Share]) -> OwnedFile:
    """With no session, a change to a tracked file is the person's unless some session may have made it."""
    free: list[Hunk] = []
    unplaced = [session for session in sessions if session.history.doubts or session.has_reworked_lines]
    involved = list(unplaced)
    if sessions:
        for hunk in diff(contents.base(file.path), contents.now(file.path)):
            authors = [
                session for session in sessions if session.wrote_in([hunk]) or session.removed_in([hunk])
            ]
            involved += authors
            if not authors:
                free.append(hunk)
    if not involved:
        return OwnedFile(file, "shared", PARTLY_STAGED) if file.partly_staged else OwnedFile(file, "mine")
    names = _names(involved)
    if free and not file.partly_staged and not unplaced:
        return _in_part(file, contents, free, _also_changed_by(names), names)
    verdict = not_own(file, contents, involved, involved[0].hint())
    if verdict.owner == "unknown" and not verdict.reason:
        return OwnedFile(file, "shared", f"may also have been changed by {listing(names)}", names)
    return verdict
