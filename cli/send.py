"""`sess send`."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Annotated

from sess.agents.client import Session
from sess.agents.clients import live_sessions
from sess.base.errors import UsageError
from sess.base.text import listing
from sess.cli.interrupts import if_interrupted
from sess.cli.options import SESSION_HELP, Common, argument, option
from sess.cli.output import Styled, show
from sess.cli.selection import caller_key, distinct_names, identity_json, live_session
from sess.fleet.sending import Delivery, clean_message, matching_states, send_message
from sess.fleet.state import read_states

_TO = option("--to", "SESSION", f"{SESSION_HELP} Repeat it for several.")
_FILTER_HELP = "Every session whose name, tmux session or folder name matches: a part, a glob or a regex."


def command(
    common: Common,
    text: Annotated[str, argument("TEXT", "The prompt.")],
    to: Annotated[list[str] | None, _TO] = None,
    pattern: Annotated[str | None, option("--filter", "PATTERN", _FILTER_HELP)] = None,
) -> int:
    """Send a prompt to live sessions, and report each delivery.

    Example: sess send "Rebase onto main" --to api-3f --to web-9c
    """
    if bool(to) == bool(pattern):
        raise UsageError("Say which sessions get it.", "Pass either --to SESSION or --filter PATTERN.")
    message = clean_message(text)
    settings = common.settings()
    if pattern:
        caller = caller_key(common)
        others = [state for state in read_states(settings) if state.session.key != caller]
        chosen = [state.session for state in matching_states(pattern, others)]
    else:
        live = live_sessions()
        chosen = [live_session(common, name, live) for name in to or []]
    # A session that is named twice gets the message once.
    sends = {session: partial(send_message, session, message, settings) for session in chosen}
    return deliver(common, sends, lambda session: {"session": identity_json(session)})


def deliver(
    common: Common,
    sends: Mapping[Session, Callable[[], Delivery]],
    identify: Callable[[Session], Mapping[str, object]],
    **details: object,
) -> int:
    """Send to each in turn, and return the exit code. `identify` names a delivery's session in JSON."""
    rows = []
    output_error = None
    names = distinct_names(list(sends))
    for session, send in sends.items():
        name = names.pop(session.key)
        with if_interrupted(partial(may_have_arrived, name, untried=list(names.values()))):
            delivery = send()
        rows.append({**identify(session), **delivery._asdict()})
        try:
            if not common.json:
                show_delivery(name, delivery)
        except OSError as error:  # A closed pipe keeps no session from its message.
            output_error = error
    if output_error:
        raise output_error
    failures = sum(not row["ok"] for row in rows)
    failure = {"error": f"{failures} of {len(rows)} failed."} if failures else {}
    common.report({**details, "deliveries": rows, **failure})
    return 1 if failures else 0


def show_delivery(name: str, delivery: Delivery) -> None:
    mark = Styled("✓", "green") if delivery.ok else Styled("✗", "red")
    show(mark, f" {name}: {delivery.detail}", indent=2)


def may_have_arrived(name: str, untried: Sequence[str] = ()) -> str:
    """Return the advice for a delivery that was interrupted."""
    advice = f"{name} may have got it, or part of it: look there before you send again."
    if untried:
        advice += f" Nothing was sent to {listing(untried, len(untried))}."
    return advice
