"""Deciding whose work a command is about, and finding a session by its name, id, path or title."""

import os
import re
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from sess.agents import clients
from sess.agents.client import Session
from sess.agents.digest import Digest
from sess.agents.reading import read_digest
from sess.agents.texts import prompt_of
from sess.base.errors import DecisionNeededError, SessError
from sess.base.files import fingerprint
from sess.base.state import Store, file_key
from sess.base.text import count, listing, one_line
from sess.ledger.model import NO_AGENT, Subject, session_document
from sess.ledger.session_place import works_in, worktree_of
from sess.ledger.state.inheritance import is_briefing
from sess.ledger.state.session_flags import load_marks
from sess.ledger.workspace import Workspace, store_for

_DAY = 24 * 60 * 60
_SHORT_ID_LENGTH = 8
_MOST_LISTED = 20
_TITLE_LIMIT = 80

SessionsTitled = Callable[[str], list[Session]]


class SeveralSessionsError(DecisionNeededError):
    def __init__(self, sessions: Sequence[Session], hint: str = "Name one by its id.") -> None:
        self.candidates = [subject_of(session) for session in sessions]
        lines = [f"{count(len(sessions), 'session')} fit:"]
        for subject in self.candidates[:_MOST_LISTED]:
            lines.append(f"  {subject.short_id}  {subject.name} ({subject.agent})")
        if len(sessions) > _MOST_LISTED:
            lines.append(f"  and {len(sessions) - _MOST_LISTED:,} more, which --json lists")
        listed = [subject.as_json() for subject in self.candidates]
        super().__init__("\n".join(lines), hint, {"candidates": listed})


def subject_of(session: Session, is_caller: bool = False) -> Subject:
    short_id = clients.client(session.agent).short_id(session.id)
    name = one_line(session.name, _TITLE_LIMIT) or short_id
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


def set_own_id(workspace: Workspace, own_id: str | None) -> None:
    """Give the person this id again, or with None a fresh one."""
    workspace.store.save(_own_document(workspace.root), {"id": own_id or os.urandom(4).hex()})


def _distinct(sessions: Iterable[Session]) -> list[Session]:
    return list({session.key: session for session in sessions}.values())


def _with_liveness(session: Session, live: Sequence[Session]) -> Session:
    for running in live:
        if running.key == session.key:
            return running._replace(transcript=session.transcript or running.transcript)
    return session


def _from_transcript(path: Path) -> Session:
    if not path.is_file():
        raise SessError(f"There is no transcript at {path}.", "Check the path.")
    for client in clients.all_clients():
        if session := client.from_transcript(path.absolute()):
            return session
    titles = ", ".join(client.title for client in clients.all_clients())
    raise SessError(f"{path} is not a transcript in a supported version.", f"sess reads those of {titles}.")


def title_of(digest: Digest) -> str:
    """Return the title that the person or the client gave, or else the first request that names something."""
    if given := digest.name or digest.title:
        return one_line(given, _TITLE_LIMIT)
    turns = [turn for turn in digest.turns if turn.reading.opening and turn.kind != "shell"]
    for turn in turns:
        if is_briefing(turn):
            if label := re.search(r"(?:`sess resume|# Resuming) ([^\s`]+)", prompt_of(turn)):
                return one_line(f"Resume {label[1]}", _TITLE_LIMIT)
        elif turn.reading.kind in ("request", "question") and not turn.reading.names_nothing:
            return one_line(turn.reading.opening, _TITLE_LIMIT)
    return one_line(turns[0].reading.opening, _TITLE_LIMIT) if turns else ""


def title_matches(title: str, phrase: str) -> bool:
    """Return whether a title holds the phrase in any case, and not just as a part of a longer word.

    Only ASCII marks a longer word, since Chinese and Japanese put no spaces between words.
    """
    words, title = " ".join(phrase.casefold().split()), title.casefold()
    if not words or words not in title:
        return False
    return not words.isascii() or bool(re.search(rf"(?<![a-z0-9]){re.escape(words)}(?![a-z0-9])", title))


def _by_title(phrase: str, live: Sequence[Session], titled: SessionsTitled | None) -> list[Session]:
    """Return the sessions that have this very title, or else those whose title holds the phrase."""
    found = []
    for session in live:
        with suppress(SessError):
            for title in (session.name, title_of(read_digest(session, quiet=True))):
                if title_matches(title, phrase):
                    found.append(session._replace(name=title))
    if titled:
        found += titled(phrase)
    return [session for session in found if session.name.casefold() == phrase] or found


def _lookups(
    selector: str, live: Sequence[Session], near: Path | None, titled: SessionsTitled | None
) -> Iterator[list[Session]]:
    """Yield the sessions that each reading of a selector finds, the most exact reading first."""
    wanted = selector.strip().casefold()
    if not wanted:
        return
    yield [session for session in live if wanted in (session.name.casefold(), session.id)]
    path = Path(os.path.expanduser(selector))
    is_path = selector.endswith((".jsonl", ".json")) or "/" in selector
    if is_path and os.path.lexists(path):
        yield [_from_transcript(path)]
    by_id = [session for client in clients.clients_in_use() for session in client.find(wanted)]
    by_id += [one for one in live if one.id.startswith(wanted) or subject_of(one).short_id == wanted]
    is_also_a_word = wanted.isalpha() and len(wanted) < _SHORT_ID_LENGTH  # Such as "add" or "feed".
    if by_id and is_also_a_word:
        by_id += _by_title(wanted, live, titled)
    yield by_id
    if near:
        yield [session for session in clients.stored_sessions(near, 0) if session.name.casefold() == wanted]
    yield _by_title(wanted, live, titled)
    if is_path or os.path.isfile(path):
        yield [_from_transcript(path)]


def find_session(
    selector: str, live: Sequence[Session], near: Path | None = None, titled: SessionsTitled | None = None
) -> Session:
    """Return the session with this transcript path, name or id, or with these words in its title.

    An ended session is known by its name if it worked in the worktree `near`, and by its title to `titled`.
    """
    for found in map(_distinct, _lookups(selector, live, near, titled)):
        if len(found) > 1:
            raise SeveralSessionsError(found)
        if found:
            return _with_liveness(found[0], live)
    names = [f"{session.name} ({subject_of(session).short_id})" for session in live]
    hint = f"Live now: {listing(names, 10)}." if names else "None is live."
    if near:
        hint += " `sess find WORDS` searches the ended ones."
    raise SessError(f"No session matches `{one_line(selector, _TITLE_LIMIT)}`.", hint)


def left_a_record(store: Store, session: Session) -> bool:
    """Return whether a session made a note or a handover."""
    has_handed_over = load_marks(store, session.agent, session.id).last("handed_over", "parked") > 0
    return has_handed_over or bool(store.load(session_document(session.agent, session.id, "notes")))


def _newest_unclosed(workspace: Workspace) -> Session | None:
    """Return the last day's newest unclosed session. A script's helper run counts only if it is alone."""
    stored = workspace.stored_sessions(workspace.root, time.time() - _DAY)
    helpers = []
    for session in sorted(stored, key=lambda session: session.updated, reverse=True):
        if worktree_of(session, workspace.root) != workspace.root:
            continue
        digest = read_digest(session)
        closed = load_marks(workspace.store, session.agent, session.id).last("closed", "parked", "taken")
        if not digest.turns or digest.turns[-1].started_by <= closed:
            continue
        if not digest.headless or digest.files or left_a_record(workspace.store, session):
            return session
        helpers.append(session)
    return helpers[0] if helpers else None


def _is_working_here(session: Session, root: Path) -> bool:
    """Return whether a live session runs in this worktree, or was started above it and changes its files."""
    if session.cwd and root.is_relative_to(session.cwd):
        with suppress(SessError):
            return worktree_of(session, root) == root
    return works_in(session, root)


def names_own_work(selector: str, root: Path | None) -> bool:
    """Return whether `--session` names the person: as `none`, or by their id in the worktree at `root`."""
    own_id = store_for(root).load(_own_document(root)).get("id") if root else None
    return selector.strip().lower() in (NO_AGENT, own_id)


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
        return subject_of(caller if caller.live else _with_liveness(caller, live), is_caller=True)
    live_here = _distinct(session for session in live if _is_working_here(session, workspace.root))
    if len(live_here) > 1:
        hint = "Choose one with --session ID, or your own work with --session none."
        raise SeveralSessionsError(live_here, hint)
    session = live_here[0] if live_here else _newest_unclosed(workspace)
    return subject_of(_with_liveness(session, live)) if session else own_subject(workspace)
