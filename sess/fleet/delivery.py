"""Sending a session a message: by its pane, by its client's own queue, or by the peers broker."""

import os
import time
from contextlib import suppress
from typing import NamedTuple

from sess.agents import broker
from sess.agents.client import Session
from sess.agents.clients import calling_session
from sess.agents.terminal import terminal, visible, without_invisibles
from sess.base.config import Settings
from sess.base.errors import SessError, UsageError
from sess.base.files import SMALL_LIMIT, size_label
from sess.base.text import plain
from sess.fleet import tmux
from sess.fleet.keyboard import await_state, proven_pane, typing_alone
from sess.fleet.needs import route_of
from sess.fleet.state import SessionState, read_again

NOTHING_SENT = "No key was sent."
_JOINERS = (
    "\u200c\u200d\ufe0f"  # Emoji and some scripts need these. Any other makes a client hold Enter back.
)


class Delivery(NamedTuple):
    ok: bool
    route: str  # `tmux`, `agent` (the client's own queue), `broker` or `none`.
    detail: str


def message_text(text: str) -> str:
    """`text` with no control character, since one could end the paste and have the rest taken as keys."""
    if len(text.encode(errors="replace")) > SMALL_LIMIT:
        hint = "Put it in a file, and send the file's name."
        raise UsageError(f"The message is over the limit of {size_label(SMALL_LIMIT)}.", hint)
    message = without_invisibles(plain(text), keep=_JOINERS).strip()
    if not visible(message).strip():
        raise UsageError("The message is empty.", "Give some text.")
    return message


def for_pasting(text: str) -> str:
    """After a backslash Enter would start a new line, and after `@name` or `:smile` pick a completion."""
    return f"{text} " if text.endswith("\\") or text.split()[-1].startswith(("@", "$", ":")) else text


def refuse_commands(agent: str, message: str) -> None:
    if terminal(agent).runs_as_command(visible(message).strip()):
        raise SessError("The client would run that as a command.", f"{NOTHING_SENT} Start it with a word.")


def is_caller(session: Session) -> bool:
    caller = calling_session()
    return caller is not None and caller.key == session.key


def by_hand(state: SessionState) -> str:
    place = f"pane {state.pane.id} (`sess jump {state.short_id}`)" if state.pane else "its own terminal"
    return f"Answer it by hand in {place}; it runs in {state.session.cwd or 'an unknown folder'}."


def send_prompt(session: Session, text: str, settings: Settings) -> Delivery:
    """Never raises for a failed delivery: the result says what happened."""
    route = "none"
    try:
        message = message_text(text)
        with typing_alone():
            state = read_again(session, settings)
            route = route_of(state, settings)
            _check_sendable(state, message)
            if route == "tmux":
                return Delivery(True, route, _type_message(state, message, settings))
        if settings.transport == "auto" and terminal(session.agent).queue(session, message):
            return Delivery(True, "agent", "Queued by its client.")
        if route == "broker" and state.peer:
            broker.send_message(state.peer, message)
            return Delivery(True, route, "Queued by the peers broker.")
        return Delivery(False, route, f"There is no route to it. {by_hand(state)}")
    except SessError as error:
        return Delivery(False, route, str(error))


def _check_sendable(state: SessionState, message: str) -> None:
    if is_caller(state.session):
        raise SessError("A session cannot send to itself.")
    refuse_commands(state.session.agent, message)
    if state.is_blocked:
        raise SessError("A prompt is open there.", f"{NOTHING_SENT} See `sess needs`, then `sess answer`.")


def _paste(before: SessionState, message: str, settings: Settings) -> None:
    def empty_box(state: SessionState) -> tmux.Pane | None:
        if state.is_blocked:
            raise SessError("A prompt has opened there.", NOTHING_SENT)
        if state.screen.draft:
            raise SessError("Its input box holds a draft.", f"{NOTHING_SENT} Send or clear the draft first.")
        return proven_pane(state, before) if state.screen.draft == "" or not state.pane else None

    if not (pane := await_state(before, settings, empty_box)):
        raise SessError("Its screen shows no input box.", f"{NOTHING_SENT} {by_hand(before)}")
    tmux.paste(pane, for_pasting(message))
    time.sleep(terminal(before.session.agent).paste_pause)


def _type_message(before: SessionState, message: str, settings: Settings) -> str:
    client = terminal(before.session.agent)
    offset = _transcript_size(before.session)

    def filled_box(state: SessionState) -> tuple[tmux.Pane, str] | None:
        if state.is_blocked:
            raise SessError("A prompt opened while the text was going in.", _left_behind(before))
        pane, key = (
            proven_pane(state, before),
            client.busy_key if state.screen.activity == "busy" else "Enter",
        )
        return (pane, key) if state.screen.draft and client.holds(state.screen.draft, message) else None

    def taken(state: SessionState) -> str | None:
        if state.screen.draft and client.holds(state.screen.draft, message):
            return None
        if client.recorded(_appended(state.session, offset), message) or state.screen.queued:
            return "Queued behind its running turn." if before.verdict.activity == "working" else "Delivered."
        return None

    _paste(before, message, settings)
    if not (ready := await_state(before, settings, filled_box)):
        raise SessError("The text did not show in its input box.", _left_behind(before))
    tmux.press(*ready)
    outcome = await_state(before, settings, taken)
    if not outcome and ready[1] != "Enter" and (ready := filled_box(read_again(before.session, settings))):
        tmux.press(*ready)  # The turn ended just before the key, which then did nothing.
        outcome = await_state(before, settings, taken)
    if not outcome:
        raise SessError("The text was entered, but the session has not recorded it.", _look_at(before))
    return outcome


def _look_at(state: SessionState) -> str:
    return f"Look with `sess jump {state.short_id}`."


def _left_behind(state: SessionState) -> str:
    return f"Enter was not sent, so the text may still be in the box. {_look_at(state)}"


def _transcript_size(session: Session) -> int:
    with suppress(OSError):
        return os.path.getsize(session.transcript) if session.transcript else 0
    return 0


def _appended(session: Session, offset: int) -> bytes:
    if session.transcript:
        with suppress(OSError), open(session.transcript, "rb") as file:
            file.seek(offset)
            return file.read()
    return b""
