"""Which sessions a close, a `--continue` or an undo is about, and keeping other closes out meanwhile."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from sess.agents.clients import calling_session, live_sessions
from sess.base.errors import SessError
from sess.base.files import locked
from sess.base.notices import warn
from sess.base.state import Store
from sess.cli.options import Common
from sess.cli.output import tell
from sess.cli.selection import open_subject, open_worktree
from sess.closeout.actions.base import Context
from sess.closeout.journal import load_journal
from sess.ledger.model import Subject
from sess.ledger.select_session import SeveralSessionsError, choose_subject, own_subject, subject_of
from sess.ledger.session_place import worktree_of
from sess.ledger.workspace import Workspace, open_workspace

_LAST_RUN = "closes/last-run-for-all"


def open_closer(common: Common) -> tuple[Workspace, Subject]:
    """Return the worktree and the session. Of several sessions, only those that have a close can be meant."""
    workspace, live = open_worktree(common)
    try:
        return workspace, choose_subject(workspace, common.session, live)
    except SeveralSessionsError as several:
        journals = [(subject, load_journal(workspace, subject)) for subject in several.candidates]
    closers = [subject for subject, journal in journals if journal and journal.state != "undone"]
    if len(closers) == 1:
        return workspace, closers[0]
    if not closers and common.session is None:
        return workspace, own_subject(workspace)
    workspace, subject, _ = open_subject(common)
    return workspace, subject


def all_live(common: Common) -> list[tuple[Workspace, Subject]]:
    """Return every live session that works in a repository, with its worktree."""
    caller = calling_session()
    found = []
    for session in sorted(live_sessions(), key=lambda session: (str(session.cwd), session.name, session.id)):
        subject = subject_of(session, is_caller=caller is not None and caller.key == session.key)
        try:
            root = worktree_of(session, None)
            if root is None:
                raise SessError("Its folder is not in a git repository on this machine.")
            found.append((open_workspace(root, offline=common.offline), subject))
        except SessError as error:
            warn(f"{subject.name} is left alone. {error.message}")
    return found


def save_last_run(closes: Sequence[Context]) -> None:
    """Remember the closes of `--all`, whose sessions may have ended by the time of a `--continue`."""
    Store().save(_LAST_RUN, {close.journal.closer.id: close.journal.plan.root for close in closes})


def of_last_run(common: Common) -> list[tuple[Workspace, Subject]]:
    """Return the sessions of the last `--all`, in running order."""
    found = []
    for session_id, root in Store().load(_LAST_RUN).items():
        workspace = open_workspace(Path(root), offline=common.offline)
        found.append((workspace, choose_subject(workspace, session_id, live_sessions())))
    return found


@contextmanager
def one_close_at_a_time(sessions: Sequence[tuple[Workspace, Subject]]) -> Iterator[None]:
    """Keep other closes out of their worktrees. The order is fixed, so two calls cannot deadlock."""
    with ExitStack() as locks:
        for folder in sorted({workspace.git_dir for workspace, _ in sessions}):
            locks.enter_context(locked(folder, lambda: tell("Waiting for another close in this worktree…")))
        yield
