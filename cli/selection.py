"""From the common options to the worktree and the session that a command is about."""

from sess.agents.client import Session
from sess.agents.clients import live_sessions
from sess.base.errors import SessError
from sess.base.notices import warn
from sess.base.text import one_line
from sess.cli.options import Common
from sess.cli.prompts import Choice, can_prompt, choose_one
from sess.ledger.model import Subject
from sess.ledger.select_session import (
    SeveralSessionsError,
    choose_subject,
    find_session,
    names_own_work,
    own_subject,
    subject_of,
    worktree_of,
)
from sess.ledger.workspace import Workspace, empty_worktree, open_workspace
from sess.repo.checkout import worktree_root


def _ask_which(common: Common, several: SeveralSessionsError, *others: Choice[Subject]) -> Subject:
    if not can_prompt(common):
        raise several
    choices = [
        Choice(f"{subject.name} ({subject.agent} {subject.short_id})", subject)
        for subject in several.candidates
    ]
    return choose_one("Which session?", [*choices, *others])


def follow_named_session(common: Common, *, writes: bool) -> None:
    """Make `common.folder` the worktree of the session that `--session` names, unless `-C` was given.

    `writes` says whether the command may change the worktree. If so, the session's own must be here.
    """
    if common.session is None or common.directory is not None:
        return
    current = worktree_root(common.folder)
    if names_own_work(common.session, current):
        return
    try:
        session = find_session(common.session, live_sessions(), current or common.folder)
    except SeveralSessionsError as several:
        chosen = _ask_which(common, several)
        assert chosen.session is not None
        session, common.session = chosen.session, chosen.id
    root = worktree_of(session, current)
    if root is None:
        folder = one_line(str(session.cwd or "unknown"))
        problem = f"The folder of {subject_of(session).name} ({folder}) is not a worktree on this machine."
        if writes:
            raise SessError(problem, "Nothing was changed. Pass -C DIR to say which repository to write to.")
        if current:
            warn(f"{problem} The branch and the uncommitted files shown are those of {current}.")
        else:
            warn(f"{problem} Its branch and its uncommitted files are unknown.")
        root = current or empty_worktree()
    if root != current:
        common.directory = str(root)
        if common.session.strip().casefold() == session.name.casefold():
            common.session = session.id  # A name may mean another session there.


def open_subject(common: Common, *, writes: bool = True) -> tuple[Workspace, Subject, list[Session]]:
    """Return the worktree and the subject that a command is about, and every live session."""
    follow_named_session(common, writes=writes)
    workspace = open_workspace(common.folder, offline=common.offline)
    live = live_sessions()
    try:
        subject = choose_subject(workspace, common.session, live)
    except SeveralSessionsError as several:
        subject = _ask_which(common, several, Choice("None: my own work", own_subject(workspace)))
    return workspace, subject, live
