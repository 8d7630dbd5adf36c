"""`sess send`."""

import re
from collections.abc import Iterable, Sequence
from fnmatch import translate
from typing import Annotated

import typer

from sess.base.errors import SessError, UsageError
from sess.base.text import listing, one_line
from sess.cli.addressing import SESSION_HELP, identity_json, left_out, state_among
from sess.cli.interrupts import if_interrupted
from sess.cli.options import Common
from sess.cli.output import Styled, show_json
from sess.cli.wrapping import show_folded
from sess.fleet.delivery import Delivery, message_text, send_prompt
from sess.fleet.state import SessionState, fleet_settings, read_states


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
    message, settings = message_text(text), fleet_settings(common.folder)
    states = read_states(settings)
    chosen = [state_among(common, name, states) for name in to or ()]
    if pattern:
        caller = left_out(common)
        chosen = _matching(pattern, [state for state in states if state.session.key != caller])
    recipients = list({each.session: each for each in chosen}.values())
    deliveries = send_each(
        common,
        [each.name for each in recipients],
        (send_prompt(each.session, message, settings) for each in recipients),
    )
    rows = [
        {"session": identity_json(state), **delivery._asdict()}
        for state, delivery in zip(recipients, deliveries, strict=True)
    ]
    failed = sum(not row["ok"] for row in rows)
    if common.json:
        show_json({"deliveries": rows} | ({"error": f"{failed} of {len(rows)} failed."} if failed else {}))
    return 1 if failed else 0


def send_each(common: Common, names: Sequence[str], sends: Iterable[Delivery]) -> list[Delivery]:
    """`sends` is lazy. Output that cannot be written fails the command only after the last has gone out."""
    deliveries: list[Delivery] = []
    unshown: OSError | None = None
    with if_interrupted(lambda: _left_to_send(names[len(deliveries) :])):
        for name, delivery in zip(names, sends, strict=True):
            deliveries.append(delivery)
            try:
                if not common.json:
                    show_delivery(name, delivery)
            except OSError as error:
                unshown = error
    if unshown:
        raise unshown
    return deliveries


def _left_to_send(names: Sequence[str]) -> str:
    if not names:
        return "Each session was tried."
    untried = f" Nothing was sent to {listing(names[1:], len(names))}." if names[1:] else ""
    return look_first(names[0]) + untried


def look_first(name: str) -> str:
    return f"{name} may have got it, or part of it: look there before you send again."


def show_delivery(name: str, delivery: Delivery) -> None:
    mark = Styled("✓", "green") if delivery.ok else Styled("✗", "red")
    show_folded(mark, f" {name}: {delivery.detail}", indent=2)


def _matching(pattern: str, states: list[SessionState]) -> list[SessionState]:
    """A pattern that is a whole name means that name alone, so `build` does not reach `build-2`."""
    wanted = pattern.casefold()
    named = [(state, _names(state)) for state in states]
    fits = _expression(pattern).search
    found = [state for state, names in named if wanted in names] or [
        state for state, names in named if any(map(fits, names))
    ]
    if not found:
        raise SessError(f"No live session matches `{one_line(pattern, 80)}`.", "`sess list` shows them.")
    return found


def _expression(pattern: str) -> re.Pattern[str]:
    if not re.search(r"^\^|\$$|\||\.[*+]|\\", pattern):
        pattern = f"^{translate(pattern)}" if re.search(r"[*?\[]", pattern) else re.escape(pattern)
    try:
        return re.compile(pattern, re.IGNORECASE)
    except re.error as error:
        raise UsageError(f"--filter is not a valid regex: {error}.", "Correct it, or use --to.") from error


def _names(state: SessionState) -> list[str]:
    names = (state.name, state.pane and state.pane.session, state.session.cwd and state.session.cwd.name)
    return [name.casefold() for name in names if name]
