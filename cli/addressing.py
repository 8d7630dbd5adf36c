"""From a session's name on the command line to its live state."""

from sess.base.config import Settings
from sess.base.errors import DecisionNeededError, SessError
from sess.cli.options import Common
from sess.cli.prompts import Choice, can_prompt, choose_one
from sess.fleet.state import SessionState, read_states
from sess.ledger.subject import SeveralSessionsError, find_session, subject_of

SESSION_HELP = "An id or its prefix, or a name."


def live_state(common: Common, selector: str, settings: Settings) -> SessionState:
    return state_among(common, selector, read_states(settings))


def state_among(common: Common, selector: str, states: list[SessionState]) -> SessionState:
    running = {(state.session.agent, state.session.id): state for state in states}
    try:
        fits = [subject_of(find_session(selector, [state.session for state in states]))]
    except SeveralSessionsError as error:
        fits = error.candidates
    found = [running[each.agent, each.id] for each in fits if (each.agent, each.id) in running]
    if not found:
        raise SessError(f"{fits[0].name} is not running.", "`sess list` shows the live sessions.")
    if len(found) == 1:
        return found[0]
    if can_prompt(common):
        return choose_one(
            "Which session?", [Choice(f"{s.short_id}  {s.name}  {s.session.cwd}", s) for s in found]
        )
    several = SeveralSessionsError([state.session for state in found])
    raise DecisionNeededError(several.message, "Name one by its id.", several.details)


def identity_json(state: SessionState) -> dict[str, str]:
    return {"id": state.session.id, "agent": state.session.agent, "name": state.name}
