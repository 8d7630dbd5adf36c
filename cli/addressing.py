"""From a session's name on the command line to its live state."""

from sess.agents.clients import calling_session, live_sessions
from sess.base.config import Settings
from sess.base.errors import DecisionNeededError, SessError
from sess.cli.options import Common
from sess.cli.output import tell
from sess.cli.prompts import Choice, can_prompt, choose_one
from sess.fleet.state import SessionState, read_states
from sess.ledger.model import NO_AGENT
from sess.ledger.select_session import SeveralSessionsError, find_session, subject_of

SESSION_HELP = "An id or its prefix, a name, or words from a title."


def caller_key(common: Common) -> tuple[str, str] | None:
    """Return the agent and id of the calling session, or of the one that `--session` puts in its place."""
    if common.session is None:
        caller = calling_session()
        return caller.key if caller else None
    if common.session.strip().lower() == NO_AGENT:
        return None
    named = subject_of(find_session(common.session, live_sessions()))
    tell(f"{named.name} is left out, as the session that calls.")
    return named.agent, named.id


def live_state(common: Common, selector: str, settings: Settings) -> SessionState:
    return state_among(common, selector, read_states(settings))


def state_among(common: Common, selector: str, states: list[SessionState]) -> SessionState:
    """Return the live session that the selector names. If it names several, ask which."""
    running = {state.session.key: state for state in states}
    try:
        subjects = [subject_of(find_session(selector, [state.session for state in states]))]
    except SeveralSessionsError as error:
        subjects = error.candidates
    keys = [(subject.agent, subject.id) for subject in subjects]
    found = [running[key] for key in keys if key in running]
    if not found:
        raise SessError(f"{subjects[0].name} is not running.", "`sess list` shows the live sessions.")
    if len(found) == 1:
        return found[0]
    if can_prompt(common):
        choices = [Choice(f"{state.short_id}  {state.name}  {state.session.cwd}", state) for state in found]
        return choose_one("Which session?", choices)
    several = SeveralSessionsError([state.session for state in found])
    raise DecisionNeededError(several.message, "Name one by its id.", several.details)


def identity_json(state: SessionState) -> dict[str, str]:
    return {"id": state.session.id, "agent": state.session.agent, "name": state.name}
