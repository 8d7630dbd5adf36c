"""From the common options to the worktree and the session that a command is about, and naming it."""

import os
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from sess.agents.client import Session
from sess.agents.clients import LiveSessions, calling_session, client, live_sessions
from sess.base.errors import SessError
from sess.base.notices import warn
from sess.base.text import clip, one_line
from sess.cli.options import Common
from sess.cli.output import tell
from sess.ledger.model import NO_AGENT, Subject
from sess.ledger.select_session import (
    SeveralSessionsError,
    choose_subject,
    find_session,
    names_own_work,
    own_subject,
    subject_of,
)
from sess.ledger.session_place import current_folder, worktree_of
from sess.ledger.workspace import Workspace, empty_worktree, open_workspace
from sess.repo.checkout import NotARepositoryError


def _ask_which(common: Common, several: SeveralSessionsError, own: Subject | None = None) -> Subject:
    from sess.cli.prompts import Choice, can_prompt, choose_one

    if not can_prompt(common):
        raise several
    choices = []
    for one in several.candidates:
        folder = one.session.cwd if one.session else None
        choices.append(Choice(f"{one.name} ({one.agent} {one.short_id})", one, detail=str(folder or "")))
    if own:
        choices.append(Choice("None: my own work", own))
    return choose_one("Which session?", choices)


# The index is imported only when it is asked, since most commands are about a live session.
def _sessions_titled(live: Sequence[Session], phrase: str) -> list[Session]:
    from sess.history.lookup import sessions_titled

    return sessions_titled(live, phrase)


def _sessions_in(live: Sequence[Session], root: Path, since: float) -> list[Session]:
    from sess.history.lookup import sessions_in

    return sessions_in(live, root, since)


def with_index(workspace: Workspace, live: Sequence[Session]) -> Workspace:
    """Return the workspace, set to look up ended sessions in the index."""
    return workspace._replace(stored_sessions=partial(_sessions_in, live))


def named_session(common: Common, selector: str, live: Sequence[Session]) -> Session:
    """Return the live or ended session that a selector names, from any folder. If it names several, ask."""
    near = None
    with suppress(SessError):  # The current folder may have been deleted.
        near = common.worktree or common.folder
    try:
        return find_session(selector, live, near, partial(_sessions_titled, live))
    except SeveralSessionsError as several:
        return find_session(_ask_which(common, several).id, live)


def live_session(common: Common, selector: str, live: Sequence[Session]) -> Session:
    """Return the live session that a selector names. If it names several, ask which."""
    try:
        fitting = [subject_of(find_session(selector, live))]
    except SeveralSessionsError as several:
        fitting = several.candidates
    keys = {(subject.agent, subject.id) for subject in fitting}
    running = [session for session in live if session.key in keys]
    if not running:
        raise SessError(f"{fitting[0].name} is not running.", "`sess list` shows the live sessions.")
    if len(running) > 1:
        return find_session(_ask_which(common, SeveralSessionsError(running)).id, live)
    return running[0]


def caller_key(common: Common) -> tuple[str, str] | None:
    """Return the agent and id of the calling session, or of the one that `--session` puts in its place."""
    if common.session is None:
        caller = calling_session()
        return caller.key if caller else None
    if common.session.strip().lower() == NO_AGENT:
        return None
    named = find_session(common.session, live_sessions())
    tell(f"{subject_of(named).name} is left out, as the session that calls.")
    return named.key


def follow_named_session(common: Common, *, writes: bool) -> Sequence[Session]:
    """Make `common.folder` the worktree of the session that `--session` names, unless `-C` was given.

    `writes` says whether the command may change the worktree. If so, the session's own must be here.
    Return the live sessions, so that they are looked for only once.
    """
    live = LiveSessions()
    if common.session is None:
        return live
    current = common.worktree
    if names_own_work(common.session, current):
        return live
    session = named_session(common, common.session, live)
    if not os.path.isfile(os.path.expanduser(common.session)):
        common.session = session.id  # A name may mean another session in another folder.
    if common.directory is not None:
        current_folder(session, current)  # If it was renamed to this folder, its files are its own here.
        return live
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
    return live


def _open_own_worktree(common: Common) -> Workspace:
    """Open the current worktree. A session that calls from above its worktrees gets the one that it edits."""
    try:
        return open_workspace(common.folder, offline=common.offline)
    except NotARepositoryError:
        caller = calling_session() if common.directory is None else None
        root = worktree_of(caller, None) if caller else None
        if root is None or not root.is_relative_to(os.path.realpath(common.folder)):
            raise
        common.directory = str(root)
        return open_workspace(root, offline=common.offline)


def open_worktree(common: Common, *, writes: bool = True) -> tuple[Workspace, Sequence[Session]]:
    """Return the worktree that a command is about, and every live session."""
    live = follow_named_session(common, writes=writes)
    return with_index(_open_own_worktree(common), live), live


def open_subject(common: Common, *, writes: bool = True) -> tuple[Workspace, Subject, Sequence[Session]]:
    """Return the worktree and the subject that a command is about, and every live session."""
    workspace, live = open_worktree(common, writes=writes)
    try:
        subject = choose_subject(workspace, common.session, live)
    except SeveralSessionsError as several:
        subject = _ask_which(common, several, own_subject(workspace))
    return workspace, subject, live


def distinct_names(sessions: Sequence[Session], limit: int = 80) -> dict[tuple[str, str], str]:
    """Return, by key, each session's name, followed by its id if another has the same name."""
    subjects = {session.key: subject_of(session) for session in sessions}
    names = {key: clip(subject.name, limit) for key, subject in subjects.items()}
    uses = Counter(name.casefold() for name in names.values())
    for key, subject in subjects.items():
        if uses[names[key].casefold()] > 1:
            names[key] += f" [{subject.short_id}]"
    return names


def identity_json(session: Session) -> dict[str, object]:
    return {"id": session.id, "agent": session.agent, "name": subject_of(session).name}


def subject_line(subject: Subject, unless_named: str = "") -> str:
    """Return words such as `Codex session api (1f3a9c2e, live)`, less a name that is `unless_named`."""
    if subject.session is None:
        return "your own work (no session)"
    name = "" if subject.name in (subject.short_id, unless_named) else f" {subject.name}"
    state = "live" if subject.live else "ended"
    return f"{client(subject.agent).title} session{name} ({subject.short_id}, {state})"
