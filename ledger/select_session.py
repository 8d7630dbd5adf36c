"""Deciding whose work a command is about."""

import os
import time
from collections.abc import Sequence
from pathlib import Path

from sess.agents import clients
from sess.agents.client import Session
from sess.agents.reading import read_digest
from sess.base.errors import DecisionNeededError, SessError
from sess.base.files import fingerprint
from sess.base.notices import warn
from sess.base.state import file_key
from sess.base.text import count, listing, one_line
from sess.ledger.model import NO_AGENT, Subject
from sess.ledger.state.session_flags import load_marks
from sess.ledger.workspace import Workspace
from sess.repo.checkout import worktree_root

_DAY = 24 * 60 * 60


class SeveralSessionsError(DecisionNeededError):
    def __init__(self, candidates: Sequence[Session]) -> None:
        self.candidates = [subject_of(session) for session in candidates]
        rows = "".join(f"\n  {each.short_id}  {each.name} ({each.agent})" for each in self.candidates)
        listed = [{"id": c.id, "agent": c.agent, "name": c.name, "live": c.live} for c in self.candidates]
        super().__init__(
            f"{count(len(candidates), 'session')} fit:{rows}",
            "Choose one with --session ID, or your own work with --session none.",
            {"candidates": listed},
        )


def subject_of(session: Session, is_caller: bool = False) -> Subject:
    short_id = clients.client(session.agent).short_id(session.id)
    return Subject(
        session.agent, session.id, short_id, one_line(session.name, 80) or short_id, session, is_caller
    )


def _own_document(workspace: Workspace) -> str:
    return f"worktrees/{file_key(str(workspace.root))}/own"


def own_subject(workspace: Workspace) -> Subject:
    """The person. Their id is made once per worktree and lasts until a done-close."""
    own_id = workspace.store.load(_own_document(workspace)).get("id")
    if not own_id:
        try:
            with workspace.store.editing(_own_document(workspace)) as data:
                own_id = data.setdefault("id", os.urandom(4).hex())
        except SessError:
            own_id = fingerprint(os.fsencode(workspace.root))[:8]
    return Subject(NO_AGENT, own_id, own_id, "your own work")


def restore_own_id(workspace: Workspace, own_id: str) -> None:
    workspace.store.save(_own_document(workspace), {"id": own_id})


def retire_own_id(workspace: Workspace) -> None:
    restore_own_id(workspace, os.urandom(4).hex())


def _the_one(candidates: Sequence[Session]) -> Session:
    distinct = list({each.key: each for each in candidates}.values())
    if len(distinct) > 1:
        raise SeveralSessionsError(distinct)
    return distinct[0]


def _with_liveness(session: Session, live: Sequence[Session]) -> Session:
    running = next((each for each in live if each.key == session.key), None)
    return running._replace(transcript=session.transcript or running.transcript) if running else session


def _from_transcript(path: Path) -> Session:
    if not path.is_file():
        raise SessError(f"There is no transcript at {path}.", "Check the path.")
    for client in clients.all_clients():
        if session := client.from_transcript(path):
            return session
    titles = ", ".join(client.title for client in clients.all_clients())
    raise SessError(f"{path} is not a transcript in a supported version.", f"sess reads those of {titles}.")


def _has_id(session: Session, wanted: str) -> bool:
    return session.id.startswith(wanted) or clients.client(session.agent).short_id(session.id) == wanted


def find_session(selector: str, live: Sequence[Session], near: Path | None = None) -> Session:
    """By transcript path, name, or id. Ended sessions are known by name only in the worktree `near`."""
    wanted = selector.strip().casefold()
    found = [each for each in live if wanted in (each.name.casefold(), each.id)]
    if not found and ("/" in selector or selector.endswith((".jsonl", ".json"))):
        return _with_liveness(_from_transcript(Path(os.path.expanduser(selector)).absolute()), live)
    if not found and wanted:
        found = [each for client in clients.all_clients() for each in client.find(wanted)]
        found += [each for each in live if _has_id(each, wanted)]
    if not found and near:
        found = [each for each in clients.stored_sessions(near, 0) if each.name.casefold() == wanted]
    if not found:
        names = [f"{each.name} ({subject_of(each).short_id})" for each in live]
        otherwise = "None is live; name an ended one by id." if near else "None is live."
        hint = f"Live now: {listing(names, 10)}." if live else otherwise
        raise SessError(f"No session matches `{one_line(selector, 80)}`.", hint)
    return _with_liveness(_the_one(found), live)


def works_in(session: Session, root: Path) -> bool:
    return session.cwd is not None and worktree_root(session.cwd) == root


def _awaits_close(workspace: Workspace, session: Session) -> bool:
    """Whether it had a prompt since it was closed or taken over."""
    closed = load_marks(workspace.store, session.agent, session.id).last("closed", "parked", "taken")
    return any(turn.started > closed for turn in read_digest(session).turns[-1:])


def _newest_unclosed(workspace: Workspace) -> Session | None:
    stored = clients.stored_sessions(workspace.root, time.time() - _DAY)
    for session in sorted(stored, key=lambda each: each.updated, reverse=True):
        # One that started in a folder since deleted is still this worktree's.
        is_here = session.cwd is None or not session.cwd.is_dir() or works_in(session, workspace.root)
        if is_here and _awaits_close(workspace, session):
            return session
    return None


def _named_subject(workspace: Workspace, selector: str, live: Sequence[Session]) -> Subject:
    own = own_subject(workspace)
    if selector.strip().lower() in (NO_AGENT, own.id):
        return own
    session, caller = find_session(selector, live, workspace.root), clients.calling_session()
    elsewhere = worktree_root(session.cwd) if session.cwd else None
    if elsewhere and elsewhere != workspace.root:
        warn(f"That session works in {elsewhere}; pass `-C {elsewhere}` to see its files there.")
    return subject_of(session, bool(caller and caller.key == session.key))


def choose_subject(workspace: Workspace, selector: str | None, live: Sequence[Session]) -> Subject:
    """In order: the named one, the caller, the one live here, the newest left unclosed, the person."""
    if selector is not None:
        return _named_subject(workspace, selector, live)
    if caller := clients.calling_session():
        return subject_of(_with_liveness(caller, live), is_caller=True)
    if here := [session for session in live if works_in(session, workspace.root)]:
        return subject_of(_the_one(here))
    ended = _newest_unclosed(workspace)
    return subject_of(_with_liveness(ended, live)) if ended else own_subject(workspace)
