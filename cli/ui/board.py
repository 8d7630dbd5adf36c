"""The board: every session on the left, and the selected one on the right."""

import asyncio
import re
import signal
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import ClassVar

import typer
from rich.cells import cell_len, set_cell_size
from textual import work
from textual.binding import BindingType
from textual.containers import Horizontal

from sess.agents.client import Session
from sess.base.config import Settings
from sess.base.errors import SessError
from sess.base.notices import listen, take_warnings
from sess.base.text import count, one_line
from sess.cli.answer import Outcome, ask_and_answer
from sess.cli.boundary import INTERRUPTED
from sess.cli.list import RECENT, ended_groups, lines_of
from sess.cli.list_table import COLOURS
from sess.cli.main import RUN_SESS
from sess.cli.output import Styled, show
from sess.cli.prompts import drop_typed_keys
from sess.cli.selection import distinct_names
from sess.cli.ui.board_pane import full_pane, heading
from sess.cli.ui.dialogs import Editor
from sess.cli.ui.terminal import in_background
from sess.cli.ui.widgets import GREEN, RED, Pane, Row, Rows, View, key, paragraphs, shortened, text
from sess.fleet import listing as fleet
from sess.fleet.groups import Group, Line, group_rows
from sess.fleet.listing import WATCH_CACHE_SECONDS, build_rows, session_row
from sess.fleet.needs import need_of
from sess.fleet.sending import Delivery, send_message
from sess.fleet.state import SessionState, read_again, read_states

SessionKey = tuple[str, str]

_LIVE_KEYS = {"a": "answer", "s": "send", "enter": "jump"}
_ENDED_KEYS = {"r": "reopen"}
_SHARED_KEYS = {"c": "close", "h": "hand over"}
_SESSION_KEYS = _LIVE_KEYS | _ENDED_KEYS | _SHARED_KEYS
_PAUSE_SECONDS, _SECONDS_PER_SESSION = 1, 0.06  # The pause between two readings grows with their cost.
_GIT_SECONDS = 60  # How long git's facts are kept while no session changes its state.
_MOST_HITS = 100
_LEAST_NAME_WIDTH, _LEAST_STEP_WIDTH = 30, 10


class Board(View[int]):
    """A key acts on the session that is selected when it is pressed, wherever that row moves afterwards."""

    BINDINGS: ClassVar[list[BindingType]] = [
        key("q", "quit"),
        key("escape", "end_search"),
        key("slash", "search"),
        *(key(name, f"use('{action}')") for name, action in _SESSION_KEYS.items()),
    ]

    def __init__(self, settings: Settings) -> None:
        self._rows: Rows[SessionKey] = Rows()
        self._pane = Pane()
        super().__init__(Horizontal(self._rows, self._pane))
        self._settings = settings
        self._live: list[Group] = []
        self._ended: list[Group] = []
        self._found: Group | None = None
        self._lines: dict[SessionKey, Line] = {}
        self._names: dict[SessionKey, str] = {}
        self._unsent: dict[SessionKey, str] = {}  # A message that was refused is offered again.
        self._has_acted = asyncio.Event()  # Since the last reading.
        self._is_acting = False  # An answer or a message is on its way.
        self._has_selected = False

    @property
    def _running_sessions(self) -> list[Session]:
        return [line.row.session for line in lines_of(self._live)]

    def on_mount(self) -> None:
        self.set_focus(self._rows)
        self._rows.border_title = "Reading…"
        listen(partial(self.call_later, self._show_progress))
        self._poll()

    def on_resize(self) -> None:
        if self._lines:
            self.call_after_refresh(self._draw)

    def _show_progress(self, doing: str, fraction: float | None = None) -> None:
        self._rows.border_subtitle = text(f"{doing}… {fraction:.0%}" if fraction else f"{doing}…")

    @work(exit_on_error=False)
    async def _poll(self) -> None:
        """Read the sessions again and again. git runs only after a change, an action or a minute."""
        states = await in_background(partial(read_states, self._settings))
        self._live = group_rows([session_row(state, time.time()) for state in states])
        self._draw()  # So that a slow GitHub keeps nobody waiting.
        self._show_progress("Asking git and GitHub")
        await self.wait_for_refresh()
        shown = None
        while True:
            this_minute = time.monotonic() // _GIT_SECONDS
            current = this_minute, [_fingerprint(state) for state in states]
            if current != shown:
                shown = current
                await self._read_with_git(states)
            pause = _PAUSE_SECONDS + len(states) * _SECONDS_PER_SESSION
            with suppress(TimeoutError):
                await asyncio.wait_for(self._has_acted.wait(), pause)
                self._has_acted.clear()
                shown = None
            states = await in_background(partial(read_states, self._settings))

    async def _read_with_git(self, states: Sequence[SessionState]) -> None:
        rows = await in_background(partial(build_rows, states, self._settings, WATCH_CACHE_SECONDS))
        self._live = group_rows(rows)
        self._draw()
        self._ended = await in_background(partial(ended_groups, self._running_sessions, RECENT))
        self._draw()

    def _draw(self) -> None:
        live = {line.row.session.key: line for line in lines_of(self._live)}
        groups = [*self._live]
        for group in self._ended:  # One that was just reopened is still among them.
            ended = [line for line in group.lines if line.row.session.key not in live]
            groups.append(group._replace(lines=ended))
        if self._found:
            groups = [self._found]
        shown = {line.row.session.key: line for line in lines_of(groups)}
        self._lines = shown | live
        self._names = distinct_names([line.row.session for line in shown.values()])
        self._rows.show(_session_rows(groups, self._names, self._rows.size.width))
        self._rows.border_title = count(len(live), "live session")
        self._rows.border_subtitle = ""
        if not self._has_selected:
            self._rows.select_something()
            self._has_selected = self._rows.current is not None
        self.on_option_list_option_highlighted()

    def on_option_list_option_highlighted(self) -> None:
        selected = self._rows.current
        keys = {}
        if selected:
            line = self._lines[selected]
            keys = (_LIVE_KEYS if line.row.session.live else _ENDED_KEYS) | _SHARED_KEYS
            if selected != self._pane.subject:
                self._pane.show(paragraphs([heading(line), text("Reading…", "dim")]), selected)
            self._fill_pane(line)
        else:
            hint = "Select a session with ↑ and ↓." if self._names else "No session to show."
            self._pane.show(text(hint, "dim"))
        search_key = {"esc": "back"} if self._found else {"/": "search"}
        self.show_keys({**keys, **search_key, "q": "quit"})
        for warning in take_warnings():
            self.show_notice(one_line(warning))

    @work(exclusive=True, group="pane", exit_on_error=False)
    async def _fill_pane(self, line: Line) -> None:
        await self.wait_for_refresh()  # Drawing is slow while another thread works.
        read = partial(full_pane, line, self._running_sessions, self._settings.offline)
        content = await in_background(read)
        if self._rows.current == line.row.session.key:
            self._pane.show(content, self._rows.current)

    def action_quit(self) -> None:
        if self._is_acting:
            self.show_notice("An answer or a message is on its way. Ctrl-C quits anyway.")
        else:
            self.dismiss(0)

    async def action_search(self) -> None:
        def search(words: str | None) -> None:
            if words:
                self._search(words)

        self.show_notice("")
        await self.app.push_screen(Editor("Search every session for these words"), search)

    @work(exit_on_error=False)
    async def _search(self, words: str) -> None:
        self._found = await in_background(partial(_found_group, words, self._running_sessions))
        self._rows.highlighted = None
        self._has_selected = False
        self._draw()

    def action_end_search(self) -> None:
        self.show_notice("")
        if self._found:
            self._found = None
            self._has_selected = False
            self._draw()

    async def action_use(self, action: str) -> None:
        selected = self._rows.current
        if selected is None or self._is_acting:
            return
        session = self._lines[selected].row.session
        name = self._names[selected]

        def send(message: str | None) -> None:
            if message:
                self._act(session, name, partial(self._send, session, message))

        def hand_over(next_step: str | None) -> None:
            if next_step is not None:
                self._run("handover", "--session", session.id, f"--next={next_step}", pause=True)

        self.show_notice("")
        if action in _LIVE_KEYS.values() and not session.live:
            self.show_notice(f"{name} has ended. Press r to reopen it.")
        elif action == "answer":
            self._act(session, name, partial(self._answer, session, name))
        elif action == "send":
            await self.app.push_screen(Editor(f"Send to {name}", self._unsent.get(selected, "")), send)
        elif action == "hand over":
            question = f"Hand over {name}. Type the next step, or leave it to sess."
            await self.app.push_screen(Editor(question), hand_over)
        elif action == "close":
            self._run("close", "--session", session.id, pause=True)
        else:
            self._run(action, session.id)

    def _answer(self, session: Session, name: str) -> Outcome:
        need = need_of(read_again(session, self._settings))
        if need is None:
            return Delivery(True, "none", "It asks nothing. Press s to send it a message.")
        return ask_and_answer(need, name, self._settings)

    def _send(self, session: Session, message: str) -> Outcome:
        delivery = send_message(session, message, self._settings)
        self._unsent[session.key] = "" if delivery.ok else message
        return delivery

    def _act(self, session: Session, name: str, job: Callable[[], Outcome]) -> None:
        """Do the job in the background, and show its outcome. Until then, no key starts another."""

        async def finish() -> None:
            try:
                outcome = await in_background(job)
            except typer.Abort:
                outcome = "skip"
            except SessError as error:
                outcome = Delivery(False, "none", str(error))
            self._is_acting = False
            self._has_acted.set()
            self.show_notice("")
            if isinstance(outcome, Delivery):
                self.show_notice(one_line(f"{name}: {outcome.detail}"), GREEN if outcome.ok else RED)
            elif outcome == "investigate":
                self._run("jump", session.id)

        self._is_acting = True
        self.show_notice(f"{name}…")
        self.run_worker(finish(), exit_on_error=False)

    def _run(self, *arguments: str, pause: bool = False) -> None:
        """Run a `sess` command on the plain terminal. After an error, or with `pause`, wait for Enter."""
        offline = ["--offline"] if self._settings.offline else []
        with self.app.suspend():
            # Ctrl-C is for the command. A handler, unlike SIG_IGN, is not inherited.
            previous_handler = signal.signal(signal.SIGINT, lambda *_: None)
            code = subprocess.call([*RUN_SESS, *arguments, *offline])
            if code != INTERRUPTED and (pause or code):
                drop_typed_keys()
                show(Styled("\nPress Enter to go back to the board.", "dim"))
                with suppress(EOFError, KeyboardInterrupt):
                    signal.signal(signal.SIGINT, signal.default_int_handler)
                    input()
            signal.signal(signal.SIGINT, previous_handler)
        self.terminal.ignore_early_enter()
        self._has_acted.set()


def _fingerprint(state: SessionState) -> object:
    """Return a value that changes when the session may belong in another group, or asks something else."""
    need = need_of(state)
    return state.session.key, state.name, state.status, state.dismissed, need.key if need else None


def _found_group(words: str, live: Sequence[Session]) -> Group:
    """Return the sessions that `sess find` gives. As in a shell, a phrase goes in double quotes."""
    from sess.history.search import find_sessions

    phrases = [phrase.strip('"') for phrase in re.findall(r'"[^"]+"|\S+', words)]
    hits, has_more = find_sessions(phrases, live, _MOST_HITS)
    lines = []
    for session, worktree, snippet in hits:
        lines.append(Line(fleet.Row(session, session.name, "unknown", worktree=worktree), "done", snippet))
    which = f"The best {_MOST_HITS}" if has_more else f"{len(hits)} found"
    return Group("done", f"{which} for {one_line(words, 40)}", lines)


def _session_rows(groups: Sequence[Group], names: dict[SessionKey, str], width: int) -> list[Row[SessionKey]]:
    """Return a heading for each group, and a line of at most `width` columns for each session."""
    labels = {line.row.session.key: f" {line.tree}{names[line.row.session.key]}" for line in lines_of(groups)}
    widest = max(map(cell_len, labels.values()), default=0)
    name_width = min(widest, max(width // 2, _LEAST_NAME_WIDTH))
    rows: list[Row[SessionKey]] = []
    for group in groups:
        colour = f"ansi_{COLOURS[group.bucket]}" if group.bucket in COLOURS else "dim"
        rows.append(Row(None, text(group.title, f"bold {colour}")))
        for line in group.lines:
            name = shortened(labels[line.row.session.key], name_width)
            label = text(name)
            if width - name_width > _LEAST_STEP_WIDTH:
                label = text(set_cell_size(name, name_width)) + text(f"  {one_line(line.step)}", "dim")
            rows.append(Row(line.row.session.key, label))
    return rows
