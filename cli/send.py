"""`sess send`."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Annotated, NamedTuple

from sess.base.errors import UsageError
from sess.base.text import listing
from sess.cli.addressing import caller_key, identity_json, state_among
from sess.cli.interrupts import if_interrupted
from sess.cli.options import SESSION_HELP, Common, argument, option
from sess.cli.output import Styled, show_folded, show_json
from sess.fleet.sending import Delivery, clean_message, matching_states, send_message
from sess.fleet.state import read_states

_TO = option("--to", "SESSION", f"{SESSION_HELP} Repeat it for several.")
_FILTER_HELP = "Every session whose name, tmux session or folder name matches: a part, a glob or a regex."


class Recipient(NamedTuple):
    name: str
    as_json: Mapping[str, object]
    send: Callable[[], Delivery]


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
    states = read_states(settings)
    if pattern:
        caller = caller_key(common)
        chosen = matching_states(pattern, [state for state in states if state.session.key != caller])
    else:
        chosen = [state_among(common, name, states) for name in to or []]
    recipients = {}  # A session that is named twice gets the message once.
    for state in chosen:
        send = partial(send_message, state.session, message, settings)
        recipients[state.session.key] = Recipient(state.name, {"session": identity_json(state)}, send)
    return deliver(common, list(recipients.values()), {})


def deliver(common: Common, recipients: Sequence[Recipient], details: Mapping[str, object]) -> int:
    """Send to each in turn, report the results along with `details`, and return the exit code."""
    rows = []
    output_error = None
    names = [recipient.name for recipient in recipients]
    for index, recipient in enumerate(recipients):
        with if_interrupted(partial(may_have_arrived, recipient.name, names[index + 1 :])):
            delivery = recipient.send()
        rows.append({**recipient.as_json, **delivery._asdict()})
        try:
            if not common.json:
                show_delivery(recipient.name, delivery)
        except OSError as error:  # A closed pipe keeps no session from its message.
            output_error = error
    if output_error:
        raise output_error
    failures = sum(not row["ok"] for row in rows)
    if common.json:
        failure = {"error": f"{failures} of {len(rows)} failed."} if failures else {}
        show_json({**details, "deliveries": rows, **failure})
    return 1 if failures else 0


def show_delivery(name: str, delivery: Delivery) -> None:
    mark = Styled("✓", "green") if delivery.ok else Styled("✗", "red")
    show_folded(mark, f" {name}: {delivery.detail}", indent=2)


def may_have_arrived(name: str, untried: Sequence[str] = ()) -> str:
    """Return the advice for a delivery that was interrupted."""
    advice = f"{name} may have got it, or part of it: look there before you send again."
    if untried:
        advice += f" Nothing was sent to {listing(untried, len(untried))}."
    return advice
