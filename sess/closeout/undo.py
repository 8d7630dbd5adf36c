"""Reversing a close, last step first, without touching anything that has changed since."""

from typing import NamedTuple

from sess.closeout.commit_step import take_back_commit
from sess.closeout.file_step import restore_files
from sess.closeout.integration import undo_integration
from sess.closeout.journal import Journal, Step, save_journal
from sess.closeout.obstacles import check_git_writable
from sess.closeout.push import NEVER_UNDONE
from sess.closeout.run import offered_once
from sess.closeout.settled import settle
from sess.ledger.model import NO_AGENT
from sess.ledger.select_session import restore_own_id
from sess.ledger.state.session_flags import Mark, set_mark
from sess.ledger.workspace import Workspace

_FINAL = {"stop": "a stopped job is not started again", "push": NEVER_UNDONE}


class Reversal(NamedTuple):
    id: str
    what: str
    stays: str | None  # Why it is not reversed.


def preview_undo(journal: Journal) -> list[Reversal]:
    """As far as the journal alone can tell."""
    published = journal.paths_committed() if journal.has_pushed else set()
    previews = []
    for step in journal.reversible_steps():
        move = journal.move_of(step)
        is_public = journal.has_pushed if move.kind == "commit" else published.intersection(move.paths)
        previews.append(
            _reversal(journal, step, "it has been pushed" if is_public else _FINAL.get(move.kind))
        )
    return previews


def undo_close(workspace: Workspace, journal: Journal) -> list[Reversal]:
    steps = journal.reversible_steps()
    check_git_writable(workspace, [journal.move_of(step) for step in steps])
    journal.state = "undoing"
    save_journal(workspace, journal)
    reversals = [undo_step(workspace, journal, step) for step in steps]
    _reopen(workspace, journal)
    journal.state = "undone"
    save_journal(workspace, journal.replaced or journal)
    return reversals


def undo_step(workspace: Workspace, journal: Journal, step: Step) -> Reversal:
    move = journal.move_of(step)
    if move.kind == "stop":
        stays: str | None = _FINAL["stop"]
    elif move.kind == "commit":
        stays = take_back_commit(workspace, journal, step)
    elif move.edits:
        stays = restore_files(workspace, journal, step, journal.paths_committed())
    else:
        undone, message = undo_integration(workspace, move, step.facts)
        stays = None if undone else message
    if stays is None:
        settle(workspace, journal.settled_by(step), undo=True)
        step.state = "undone"
        save_journal(workspace, journal)
    return _reversal(journal, step, stays)


def _reversal(journal: Journal, step: Step, stays: str | None) -> Reversal:
    move = journal.move_of(step)
    return Reversal(move.id, step.said or move.summary, stays)


def _reopen(workspace: Workspace, journal: Journal) -> None:
    plan, (agent, session_id, _) = journal.plan, journal.closer
    if not plan.wishes.commit_only:
        marks: tuple[Mark, ...] = ("closed" if plan.shape == "done" else "parked", "dismissed")
        for mark in marks:
            set_mark(workspace.store, agent, session_id, mark, clear=True)
        settle(workspace, offered_once(plan), undo=True)
        if agent == NO_AGENT:
            restore_own_id(workspace, session_id)
