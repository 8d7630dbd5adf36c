"""Whose close `sess undo` and `--continue` mean."""

from sess.agents.clients import live_sessions
from sess.cli.options import Common
from sess.cli.selection import follow_named_session, open_subject, with_index
from sess.closeout.journal import load_journal
from sess.ledger.model import Subject
from sess.ledger.select_session import SeveralSessionsError, choose_subject, own_subject
from sess.ledger.workspace import Workspace, open_workspace


def open_closer(common: Common) -> tuple[Workspace, Subject]:
    """Return the worktree and the session. Of several sessions, only those that have a close can be meant."""
    follow_named_session(common, writes=True)
    live = live_sessions()
    workspace = with_index(open_workspace(common.folder, offline=common.offline), live)
    try:
        return workspace, choose_subject(workspace, common.session, live)
    except SeveralSessionsError as several:
        closers = [subject for subject in several.candidates if _has_close(workspace, subject)]
    if len(closers) == 1:
        return workspace, closers[0]
    if not closers and common.session is None:
        return workspace, own_subject(workspace)
    workspace, subject, _ = open_subject(common)
    return workspace, subject


def _has_close(workspace: Workspace, subject: Subject) -> bool:
    journal = load_journal(workspace, subject)
    return journal is not None and journal.state != "undone"
