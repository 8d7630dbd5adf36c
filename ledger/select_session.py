"""Deciding whose work a command is about."""

import os
import time
from collections.abc import Sequence
from pathlib import Path

from sess.agents import clients
from sess.agents.client import Session
from sess.agents.reading import read_digest
from sess.base.errors import DecisionNeededError, SessError
from sess.base.files import fingerprint, is_same_folder
from sess.base.state import file_key
from sess.base.text import count, listing, one_line
from sess.ledger.model import NO_AGENT, Subject
from sess.ledger.state.session_flags import load_marks
from sess.ledger.workspace import Workspace, store_for
from sess.repo.checkout import is_worktree, worktree_root

_DAY = 24 * 60 * 60


class SeveralSessionsError(DecisionNeededError):
    def __init__(self, sessions: Sequence[Session]) -> None:
        self.candidates = [subject_of(session) for session in sessions]
        lines = [f"{count(len(sessions), 'session')} fit:"]
        listed = []
        for subject in self.candidates:
            lines.append(f"  {subject.short_id}  {subject.name} ({subject.agent})")
            listed.append(
                {"id": subject.id, "agent": subject.agent, "name": subject.name, "live": subject.live}
            )
        hint = "Choose one with --session ID, or your own work with --session none."
        super().__init__("\n".join(lines), hint, {"candidates": listed})


class UnknownSessionError(SessError):
    def __init__(self, selector: str, live: Sequence[Session], *, ended_allowed: bool) -> None:
        names = [f"{session.name} ({subject_of(session).short_id})" for session in live]
        if names:
            hint = f"Live now: {listing(names, 10)}."
        elif ended_allowed:
            hint = "None is live; name an ended one by id."
        else:
            hint = "None is live."
        super().__init__(f"No session matches `{one_line(selector, 80)}`.", hint)


def subject_of(session: Session, is_caller: bool = False) -> Subject:
    short_id = clients.client(session.agent).short_id(session.id)
    name = one_line(session.name, 80) or short_id
    return Subject(session.agent, session.id, short_id, name, session, is_caller)


def _own_document(root: Path) -> str:
    return f"worktrees/{file_key(str(root))}/own"


def own_subject(workspace: Workspace) -> Subject:
    """Return the person as a subject. Their id is made once for a worktree, and lasts until a done-close."""
    own_id = workspace.store.load(_own_document(workspace.root)).get("id")
    if not own_id:
        try:
            with workspace.store.editing(_own_document(workspace.root)) as data:
                own_id = data.setdefault("id", os.urandom(4).hex())
        except SessError:
            own_id = fingerprint(os.fsencode(workspace.root))[:8]
    return Subject(NO_AGENT, own_id, own_id, "your own work")


def restore_own_id(workspace: Workspace, own_id: str) -> None:
    workspace.store.save(_own_document(workspace.root), {"id": own_id})


def retire_own_id(workspace: Workspace) -> None:
    restore_own_id(workspace, os.urandom(4).hex())


def _only_one(sessions: Sequence[Session]) -> Session:
    distinct = list({session.key: session for session in sessions}.values())
    if len(distinct) > 1:
        raise SeveralSessionsError(distinct)
    return distinct[0]


def _with_liveness(session: Session, live: Sequence[Session]) -> Session:
    for running in live:
        if running.key == session.key:
            return running._replace(transcript=session.transcript or running.transcript)
    return session


def _from_transcript(path: Path) -> Session:
    if not path.is_file():
        raise SessError(f"There is no transcript at {path}.", "Check the path.")
    for client in clients.all_clients():
        session = client.from_transcript(path)
        if session:
            return session
    titles = ", ".join(client.title for client in clients.all_clients())
    raise SessError(f"{path} is not a transcript in a supported version.", f"sess reads those of {titles}.")


def _has_id(session: Session, wanted: str) -> bool:
    return session.id.startswith(wanted) or clients.client(session.agent).short_id(session.id) == wanted


def find_session(selector: str, live: Sequence[Session], near: Path | None = None) -> Session:
    """Return the session with this transcript path, name or id.

    An ended session is known by name only if it worked in the worktree `near`.
    """
    wanted = selector.strip().casefold()
    found = [session for session in live if wanted in (session.name.casefold(), session.id)]
    if not found and ("/" in selector or selector.endswith((".jsonl", ".json"))):
        found = [_from_transcript(Path(os.path.expanduser(selector)).absolute())]
    if not found and wanted:
        for client in clients.all_clients():
            found += client.find(wanted)
        found += [session for session in live if _has_id(session, wanted)]
    if not found and near:
        found = [session for session in clients.stored_sessions(near, 0) if session.name.casefold() == wanted]
    if not found:
        raise UnknownSessionError(selector, live, ended_allowed=near is not None)
    return _with_liveness(_only_one(found), live)


def works_in(session: Session, root: Path) -> bool:
    """Return whether the session's folder is in the worktree at `root`."""
    own_root = worktree_root(session.cwd) if session.cwd else None
    return own_root is not None and is_same_folder(own_root, root)


def worktree_of(session: Session, current: Path | None) -> Path | None:
    """Return the root of the worktree that a session works in, or None if it has none on this machine.

    A session that started outside any worktree works where it changed files. If that is in several,
    `current` comes first, and then the one that it changed last.
    """
    if session.cwd is None:
        return None
    if current and works_in(session, current):
        return current
    if not os.path.isdir(session.cwd):
        # A session that started in a subfolder since deleted is still this worktree's.
        return current if current and session.cwd.is_relative_to(current) else None
    own_root = worktree_root(session.cwd)
    if own_root and is_worktree(own_root):
        return own_root
    changed = []
    for turn in read_digest(session).turns:
        changed += [worktree_root(Path(path).parent) for path in turn.files]
    roots = [root for root in changed if root and root != own_root]
    if current in roots:
        return current
    return roots[-1] if roots else None


def _awaits_close(workspace: Workspace, session: Session) -> bool:
    """Return whether the session has had a prompt since it was last closed or taken over."""
    closed = load_marks(workspace.store, session.agent, session.id).last("closed", "parked", "taken")
    turns = read_digest(session).turns
    return bool(turns) and turns[-1].started > closed


def _newest_unclosed(workspace: Workspace) -> Session | None:
    stored = clients.stored_sessions(workspace.root, time.time() - _DAY)
    for session in sorted(stored, key=lambda session: session.updated, reverse=True):
        folder_is_gone = session.cwd is None or not session.cwd.is_dir()
        if (folder_is_gone or works_in(session, workspace.root)) and _awaits_close(workspace, session):
            return session
    return None


def names_own_work(selector: str, root: Path | None) -> bool:
    """Return whether `--session` names the person: as `none`, or by their id in the worktree at `root`."""
    wanted = selector.strip().lower()
    if wanted == NO_AGENT:
        return True
    return root is not None and wanted == store_for(root).load(_own_document(root)).get("id")


def choose_subject(workspace: Workspace, selector: str | None, live: Sequence[Session]) -> Subject:
    """Return whose work a command is about.

    In order, that is the named session, the one that runs the command, the one that is live in this
    worktree, the newest that ended here unclosed, or else the person.
    """
    if selector is not None and names_own_work(selector, workspace.root):
        return own_subject(workspace)
    caller = clients.calling_session()
    if selector is not None:
        named = find_session(selector, live, workspace.root)
        return subject_of(named, is_caller=caller is not None and caller.key == named.key)
    if caller:
        return subject_of(_with_liveness(caller, live), is_caller=True)
    live_here = [session for session in live if works_in(session, workspace.root)]
    if live_here:
        return subject_of(_only_one(live_here))
    ended = _newest_unclosed(workspace)
    if ended:
        return subject_of(_with_liveness(ended, live))
    return own_subject(workspace)
