"""`sess send`."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated

import typer

from sess.base.errors import UsageError
from sess.base.text import listing
from sess.cli.addressing import SESSION_HELP, caller_key, identity_json, state_among
from sess.cli.interrupts import if_interrupted
from sess.cli.options import Common
from sess.cli.output import Styled, show_folded, show_json
from sess.fleet.matching import matching_states
from sess.fleet.sending import Delivery, clean_message, send_message
from sess.fleet.state import fleet_settings, read_states


def command(
    common: Common,
    text: Annotated[str, typer.Argument(metavar="TEXT", help="The prompt.")],
    to: Annotated[
        list[str] | None, typer.Option(metavar="SESSION", help=f"{SESSION_HELP} Repeat it for several.")
    ] = None,
    pattern: Annotated[
        str | None,
        typer.Option(
            "--filter",
            metavar="PATTERN",
            help="Every session whose name, tmux session or folder name matches: a part, a glob or a regex.",
        ),
    ] = None,
) -> int:
    """Send a prompt to live sessions, and report each delivery.

    Example: sess send "Rebase onto main" --to api-3f --to web-9c
    """
    if bool(to) == bool(pattern):
        raise UsageError("Name the sessions in one way.", "Pass --to SESSION, or else --filter PATTERN.")
    message = clean_message(text)
    settings = fleet_settings(common.folder)
    states = read_states(settings)
    if pattern:
        caller = caller_key(common)
        chosen = matching_states(pattern, [state for state in states if state.session.key != caller])
    else:
        named = [state_among(common, name, states) for name in to or []]
        chosen = list({state.session: state for state in named}.values())
    sends = (send_message(state.session, message, settings) for state in chosen)
    deliveries = send_each(common, [state.name for state in chosen], sends)
    return report_deliveries(common, [{"session": identity_json(state)} for state in chosen], deliveries, {})


def send_each(common: Common, names: Sequence[str], sends: Iterable[Delivery]) -> list[Delivery]:
    """Run the lazy `sends`, showing each result. An error in showing one is raised only after the last."""
    deliveries: list[Delivery] = []
    output_error = None
    with if_interrupted(lambda: _interrupted_at(names[len(deliveries) :])):
        for name, delivery in zip(names, sends, strict=True):
            deliveries.append(delivery)
            try:
                if not common.json:
                    show_delivery(name, delivery)
            except OSError as error:
                output_error = error
    if output_error:
        raise output_error
    return deliveries


def report_deliveries(
    common: Common,
    recipients: Sequence[Mapping[str, object]],
    deliveries: Sequence[Delivery],
    details: Mapping[str, object],
) -> int:
    """Print the JSON, if it was asked for, and return the exit code."""
    failures = sum(not delivery.ok for delivery in deliveries)
    if common.json:
        pairs = zip(recipients, deliveries, strict=True)
        report = {
            **details,
            "deliveries": [{**recipient, **delivery._asdict()} for recipient, delivery in pairs],
        }
        if failures:
            report["error"] = f"{failures} of {len(deliveries)} failed."
        show_json(report)
    return 1 if failures else 0


def show_delivery(name: str, delivery: Delivery) -> None:
    mark = Styled("✓", "green") if delivery.ok else Styled("✗", "red")
    show_folded(mark, f" {name}: {delivery.detail}", indent=2)


def may_have_arrived(name: str) -> str:
    return f"{name} may have got it, or part of it: look there before you send again."


def _interrupted_at(remaining: Sequence[str]) -> str:
    if not remaining:
        return "Each session was tried."
    current, *untried = remaining
    if not untried:
        return may_have_arrived(current)
    return f"{may_have_arrived(current)} Nothing was sent to {listing(untried, len(untried))}."
