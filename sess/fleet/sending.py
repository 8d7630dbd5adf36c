"""Sending a session a message: by its pane, by its client's own queue, or by the peers broker."""

import fnmatch
import json
import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Literal, NamedTuple, TypeVar

from sess.agents import broker
from sess.agents.client import Session
from sess.agents.clients import calling_session, transcript_file
from sess.agents.folders import size_of
from sess.agents.screen_text import squash, visible, without_invisibles
from sess.agents.terminal import SCROLLED, Terminal, terminal
from sess.agents.texts import unmasked_text_at
from sess.base.config import Settings
from sess.base.errors import SessError, UsageError
from sess.base.files import SMALL_LIMIT, locked, size_label
from sess.base.state import Store
from sess.base.text import one_line, plain
from sess.fleet import tmux
from sess.fleet.state import SessionState, read_again

T = TypeVar("T")

TIMEOUT_SECONDS = 10.0  # For a screen or a transcript to show what a key did.
_POLL_SECONDS = 0.05
NOTHING_SENT = "No key was sent."
# Emoji and some scripts need these. Any other invisible character makes a client hold Enter back.
_JOINERS = "\u200c\u200d\ufe0f"
_COMPARED_WORDS = 20
_REGEX_SYNTAX = r"^\^|\$$|\||\.[*+]|\\"


class Delivery(NamedTuple):
    ok: bool
    route: str  # `tmux`, `agent` (the client's own queue), `broker` or `none`.
    detail: str


def send_message(session: Session, text: str, settings: Settings) -> Delivery:
    """Send a message as if the person had typed it. A failure is returned, and never raised."""
    route = "none"
    try:
        message = clean_message(text)
        with input_lock():
            state = read_again(session, settings)
            route = route_of(state, settings)
            if is_caller(session):
                raise SessError("A session cannot send to itself.")
            refuse_commands(session.agent, message)
            if state.activity.is_blocked:
                hint = f"{NOTHING_SENT} See `sess needs`, then `sess answer`."
                raise SessError("A prompt is open there.", hint)
            if route == "tmux":
                return Delivery(True, route, _type_message(state, message))
        queue_message = terminal(session.agent).queue_message
        if settings.transport == "auto" and queue_message and queue_message(session, message):
            return Delivery(True, "agent", "Queued by its client.")
        if route == "broker" and state.peer:
            broker.send_message(state.peer, message)
            return Delivery(True, route, "Queued by the peers broker.")
        return Delivery(False, route, f"There is no route to it. {by_hand(state)}")
    except SessError as error:
        return Delivery(False, route, str(error))


def route_of(state: SessionState, settings: Settings) -> Literal["tmux", "broker", "none"]:
    """Return how an answer can reach the session. The broker cannot answer an open prompt."""
    if state.pane and settings.transport != "broker":
        return "tmux"
    if state.peer and settings.transport != "tmux" and not state.activity.is_blocked:
        return "broker"
    return "none"


def clean_message(text: str) -> str:
    """Return the text without control characters, since one could end the paste and make the rest keys."""
    if len(text.encode(errors="replace")) > SMALL_LIMIT:
        hint = "Put it in a file, and send the file's name."
        raise UsageError(f"The message is over the limit of {size_label(SMALL_LIMIT)}.", hint)
    message = without_invisibles(plain(text), keep=_JOINERS).strip()
    if not visible(message).strip():
        raise UsageError("The message is empty.", "Give some text.")
    return message


def refuse_commands(agent: str, message: str) -> None:
    if re.fullmatch(terminal(agent).command, visible(message).strip()):
        raise SessError("The client would run that as a command.", f"{NOTHING_SENT} Start it with a word.")


def is_caller(session: Session) -> bool:
    caller = calling_session()
    return caller is not None and caller.key == session.key


def by_hand(state: SessionState) -> str:
    """Return the sentence that tells the person where to answer."""
    place = f"pane {state.pane.id} (`sess jump {state.short_id}`)" if state.pane else "its own terminal"
    return f"Answer it by hand in {place}; it runs in {state.session.cwd or 'an unknown folder'}."


def matching_states(pattern: str, states: Sequence[SessionState]) -> list[SessionState]:
    """Return the sessions that a part, a glob or a regex fits. A whole name means only that name."""

    def names(state: SessionState) -> list[str]:
        folder = [state.session.cwd.name] if state.session.cwd else []
        tmux_session = [state.pane.session] if state.pane else []
        return [name.casefold() for name in (state.name, *folder, *tmux_session)]

    if re.search(_REGEX_SYNTAX, pattern):
        source = pattern
    elif re.search(r"[*?\[]", pattern):
        source = f"^{fnmatch.translate(pattern)}"
    else:
        source = re.escape(pattern)
    try:
        regex = re.compile(source, re.IGNORECASE)
    except re.error as error:
        raise UsageError(f"--filter is not a valid regex: {error}.", "Correct it, or use --to.") from error
    matches = [state for state in states if pattern.casefold() in names(state)]
    matches = matches or [state for state in states if any(map(regex.search, names(state)))]
    if not matches:
        raise SessError(f"No live session matches `{one_line(pattern, 80)}`.", "`sess list` shows them.")
    return matches


def poll_state(state: SessionState, probe: Callable[[SessionState], T]) -> T | None:
    """Return the first true value of `probe` on a fresh reading, or None if there is none in time."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while True:
        value = probe(read_again(state.session, state.settings))
        if value:
            return value
        if time.monotonic() > deadline:
            return None
        time.sleep(_POLL_SECONDS)


def verified_pane(now: SessionState, before: SessionState) -> tmux.Pane:
    """Return the pane. Raise `SessError` unless it is still the same process's and would take a key."""
    places = [(state.pane.socket, state.pane.id, state.live.pid) for state in (now, before) if state.pane]
    if now.pane is None or before.pane is None or places[0] != places[1]:
        raise SessError(f"Its pane can no longer be proven to be {before.name}'s.")
    if now.pane.obstacle:
        raise SessError(f"Its pane {now.pane.obstacle}.")
    return now.pane


@contextmanager
def input_lock() -> Iterator[None]:
    """Keep other `sess` commands from typing, since two texts would run together."""
    with ExitStack() as stack:
        with suppress(SessError, OSError):
            folder = Store().writable() / "typing"
            folder.mkdir(exist_ok=True)
            stack.enter_context(locked(folder))
        yield


def for_pasting(text: str) -> str:
    """Return the text with a space after a last backslash, `@name` or `:smile`, so that Enter submits it."""
    if text.endswith("\\") or text.split()[-1].startswith(("@", "$", ":")):
        return f"{text} "
    return text


def _type_message(before: SessionState, message: str) -> str:
    """Paste the message, submit it once it shows in the input box, and return what became of it."""
    client = terminal(before.session.agent)
    offset = size_of(str(before.session.transcript or ""))
    look = f"Look with `sess jump {before.short_id}`."
    left_behind = f"Enter was not sent, so the text may still be in the box. {look}"

    def ready_to_submit(state: SessionState) -> tuple[tmux.Pane, str] | None:
        if state.activity.is_blocked:  # Enter would approve it.
            raise SessError("A prompt opened while the text was going in.", left_behind)
        pane = verified_pane(state, before)
        if not _box_holds(client, state.screen.draft, message):
            return None
        return pane, client.busy_submit_key if state.screen.activity == "busy" else "Enter"

    def has_arrived(state: SessionState) -> bool:
        if _box_holds(client, state.screen.draft, message):
            return False
        return state.screen.queued or _is_recorded(message, state, before, offset)

    tmux.paste(_pane_with_empty_box(before), for_pasting(message))
    time.sleep(client.seconds_after_paste)
    ready = poll_state(before, ready_to_submit)
    if ready is None:
        raise SessError("The text did not show in its input box.", left_behind)
    pane, key = ready
    tmux.press(pane, key)
    arrived = poll_state(before, has_arrived)
    if not arrived and key != "Enter":  # The turn may have ended just before the key, which then did nothing.
        ready = ready_to_submit(read_again(before.session, before.settings))
        if ready:
            tmux.press(*ready)
            arrived = poll_state(before, has_arrived)
    if not arrived:
        raise SessError("The text was entered, but the session has not recorded it.", look)
    return "Queued behind its running turn." if before.activity.kind == "working" else "Delivered."


def _pane_with_empty_box(before: SessionState) -> tmux.Pane:
    def probe(state: SessionState) -> tmux.Pane | None:
        if state.activity.is_blocked:
            raise SessError("A prompt has opened there.", NOTHING_SENT)
        if state.screen.draft:
            raise SessError("Its input box holds a draft.", f"{NOTHING_SENT} Send or clear the draft first.")
        if state.pane and state.screen.draft is None:  # No input box shows yet.
            return None
        return verified_pane(state, before)

    pane = poll_state(before, probe)
    if pane is None:
        raise SessError("Its screen shows no input box.", f"{NOTHING_SENT} {by_hand(before)}")
    return pane


def _box_holds(client: Terminal, draft: str | None, message: str) -> bool:
    """Return whether an input box that shows `draft` holds the message and nothing else."""
    if not draft:
        return False
    collapsed = re.fullmatch(client.collapsed_paste, draft)
    if collapsed:
        length = collapsed.groupdict().get("chars")
        return length is None or int(length) in (len(message), len(for_pasting(message)))
    if draft.startswith(SCROLLED) and squash(message).endswith(squash(draft[1:])):
        return True
    return squash(draft) == squash(message)


def _is_recorded(message: str, state: SessionState, before: SessionState, offset: int) -> bool:
    """Return whether the message began a new turn, or was added to the transcript in any other way."""
    words = visible(message).split()[:_COMPARED_WORDS]
    for turn in state.digest.turns[len(before.digest.turns) :]:
        if squash("".join(words)) in squash(unmasked_text_at(turn.prompt_at)):
            return True
    transcript = transcript_file(state.session)
    if transcript is None:
        return False
    with suppress(OSError), open(transcript, "rb") as file:
        file.seek(offset)
        appended = visible(file.read().decode(errors="replace"))
        return all(json.dumps(word, ensure_ascii=False)[1:-1] in appended for word in words)
    return False
