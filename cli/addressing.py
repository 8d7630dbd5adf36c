"""From a session's name on the command line to its live state, and back to a name."""

from collections import Counter
from collections.abc import Sequence

from sess.agents.client import Session
from sess.agents.clients import calling_session, live_sessions
from sess.base.errors import SessError
from sess.base.text import clip
from sess.cli.options import Common
from sess.cli.output import tell
from sess.cli.prompts import Choice, can_prompt, choose_one
from sess.fleet.state import SessionState
from sess.ledger.model import NO_AGENT
from sess.ledger.select_session import SeveralSessionsError, find_session, subject_of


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


def state_among(common: Common, selector: str, states: Sequence[SessionState]) -> SessionState:
    """Return the live session that the selector names. If it names several, ask which."""
    try:
        subjects = [subject_of(find_session(selector, [state.session for state in states]))]
    except SeveralSessionsError as error:
        subjects = error.candidates
    keys = {(subject.agent, subject.id) for subject in subjects}
    found = [state for state in states if state.session.key in keys]
    if not found:
        raise SessError(f"{subjects[0].name} is not running.", "`sess list` shows the live sessions.")
    if len(found) == 1:
        return found[0]
    if can_prompt(common):
        choices = [Choice(f"{state.short_id}  {state.name}  {state.session.cwd}", state) for state in found]
        return choose_one("Which session?", choices)
    raise SeveralSessionsError([state.session for state in found])


def distinct_names(sessions: Sequence[Session], limit: int = 80) -> dict[tuple[str, str], str]:
    """Return, by key, each session's name, followed by its id if another has the same name."""
    subjects = {session.key: subject_of(session) for session in sessions}
    names = {key: clip(subject.name, limit) for key, subject in subjects.items()}
    uses = Counter(name.casefold() for name in names.values())
    for key, subject in subjects.items():
        if uses[names[key].casefold()] > 1:
            names[key] += f" [{subject.short_id}]"
    return names


def identity_json(state: SessionState) -> dict[str, object]:
    return {"id": state.session.id, "agent": state.session.agent, "name": state.name}
