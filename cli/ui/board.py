"""The board: every session on the left, and the selected one on the right."""

from collections.abc import Callable
from functools import partial
from typing import ClassVar

import typer
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal
from textual.widgets import Label

from sess.base.config import Settings
from sess.base.errors import SessError
from sess.base.notices import listen, take_warnings
from sess.base.text import count, one_line
from sess.cli.output import progress_line
from sess.cli.ui.board_actions import answer_session, run_command, send_to_session
from sess.cli.ui.board_data import Details, Entry, Reader, Section
from sess.cli.ui.board_text import SessionKey, session_pane, session_rows
from sess.cli.ui.dialogs import Editor
from sess.cli.ui.terminal import run_screen
from sess.cli.ui.widgets import GREEN, RED, YELLOW, Pane, Rows, View, key, text

_LIVE_KEYS = {"a": "answer", "s": "send", "enter": "jump"}
_ENDED_KEYS = {"r": "reopen"}
_SECONDS_PER_SESSION = 0.06  # The pause between two readings grows with their cost.


class Board(View[int]):
    """A key acts on the session that is selected when it is pressed, wherever that row moves afterwards."""

    BINDINGS: ClassVar[list[BindingType]] = [
        key("q", "quit"),
        key("escape", "end_search"),
        key("slash", "search"),
        key("a", "on_session('answer')"),
        key("s", "on_session('send')"),
        key("enter", "on_session('jump')"),
        key("c", "on_session('close')"),
        key("h", "on_session('hand over')"),
        key("r", "on_session('reopen')"),
    ]

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self._settings, self._reader = settings, Reader(settings)
        self._live: list[Section] = []
        self._ended: list[Section] = []
        self._found: Section | None = None
        self._entries: dict[SessionKey, Entry] = {}
        self._details: dict[SessionKey, Details] = {}
        self._unsent: dict[SessionKey, str] = {}  # A message that was refused is offered again.
        self._rows: Rows[SessionKey] = Rows()
        self._pane = Pane()
        self._is_acting = False  # An answer or a message is on its way.
        self._selected: SessionKey | None = None  # For the background thread.
        self._has_selected = False

    def compose(self) -> ComposeResult:
        yield Horizontal(self._rows, self._pane)
        yield Label(id="notice")
        yield Label(id="keys")

    def on_mount(self) -> None:
        self.set_focus(self._rows)
        self.show_notice("")
        self._rows.border_title = "Reading…"
        listen(lambda doing, fraction: self.call_later(self._show_progress, doing, fraction))
        self.terminal.in_background(self._reader.first_sections, self._start)

    def _start(self, sections: list[Section]) -> None:
        self._live = sections
        self._draw()
        self._show_progress("Asking git and GitHub", None)
        self.call_after_refresh(self._poll)

    def on_resize(self) -> None:
        if self._entries:
            self.call_after_refresh(self._draw)

    def _show_progress(self, doing: str, fraction: float | None) -> None:
        self._rows.border_subtitle = text(f"{doing}… {fraction:.0%}" if fraction else f"{doing}…")

    def _poll(self) -> None:
        def polled(sections: list[Section] | None) -> None:
            self._set_live(sections)
            sessions = sum(len(section.entries) for section in self._live)
            self.set_timer(1 + sessions * _SECONDS_PER_SESSION, self._poll)

        self.terminal.in_background(self._reader.live_sections, polled)

    def _read_now(self) -> None:
        self._reader.expire()
        self.terminal.in_background(self._reader.live_sections, self._set_live)

    def _set_live(self, sections: list[Section] | None) -> None:
        if sections is not None:
            self._live = sections
            self._draw()
            self.terminal.in_background(self._reader.ended_sections, self._set_ended)

    def _set_ended(self, sections: list[Section]) -> None:
        has_changed, self._ended = sections != self._ended, sections
        self._rows.border_subtitle = ""
        if has_changed:
            self._draw()

    def _draw(self) -> None:
        live = {entry.session.key: entry for section in self._live for entry in section.entries}
        sections = [*self._live]
        for section in self._ended:  # One that was just reopened is still among them.
            ended = [entry for entry in section.entries if entry.session.key not in live]
            sections.append(section._replace(entries=ended))
        if self._found:
            sections = [self._found]
        self._entries = {entry.session.key: entry for section in sections for entry in section.entries} | live
        self._rows.show(session_rows(sections, self._rows.size.width))
        self._rows.border_title = count(len(live), "live session")
        if not self._has_selected:
            self._rows.select_something()
            self._has_selected = self._rows.current is not None
        self._draw_selected()

    def on_option_list_option_highlighted(self) -> None:
        entry = self._draw_selected()
        if entry:
            read = partial(self._read_details, entry)
            self.call_after_refresh(self.terminal.in_background, read, lambda _: self._draw_selected())

    def _read_details(self, entry: Entry) -> None:
        if self._selected == entry.session.key:  # The cursor may have moved on while this waited.
            self._details[entry.session.key] = self._reader.details(entry)

    def _draw_selected(self) -> Entry | None:
        selected = self._selected = self._rows.current
        entry = self._entries[selected] if selected else None
        keys = {}
        if entry:
            self._pane.show(session_pane(entry, self._details.get(entry.session.key)), selected)
            keys = {**(_LIVE_KEYS if entry.row else _ENDED_KEYS), "c": "close", "h": "hand over"}
        else:
            has_rows = any(row.key for row in self._rows.rows)
            self._pane.show(
                text("Select a session with ↑ and ↓." if has_rows else "No session to show.", "dim")
            )
        self.show_keys({**keys, **({"esc": "back"} if self._found else {"/": "search"}), "q": "quit"})
        warnings = take_warnings()
        if warnings:
            self.show_notice(one_line(warnings[-1]))
        return entry

    def action_quit(self) -> None:
        if self._is_acting:
            self.show_notice("An answer or a message is on its way. Ctrl-C quits anyway.")
        else:
            self.dismiss(0)

    async def action_search(self) -> None:
        def search(words: str | None) -> None:
            if words:
                self.terminal.in_background(partial(self._reader.search, words), self._set_found)

        self.show_notice("")
        await self.app.push_screen(Editor("Search every session for these words"), search)

    def action_end_search(self) -> None:
        self.show_notice("")
        if self._found:
            self._set_found(None)

    def _set_found(self, found: Section | None) -> None:
        if found:
            self._rows.highlighted = None
        self._found, self._has_selected = found, False
        self._rows.border_subtitle = ""
        self._draw()

    async def action_on_session(self, action: str) -> None:
        selected = self._rows.current
        if selected is None or self._is_acting:
            return
        entry = self._entries[selected]
        self.show_notice("")
        if action in _LIVE_KEYS.values() and not entry.row:
            self.show_notice(f"{entry.name} has ended. Press r to reopen it.")
        elif action == "answer":
            self._act(entry, partial(answer_session, entry, self._settings))
        elif action == "send":
            editor = Editor(f"Send to {entry.name}", self._unsent.get(selected, ""))
            await self.app.push_screen(editor, partial(self._send, entry))
        elif action == "hand over":
            question = f"Hand over {entry.name}. Type the next step, or leave it to sess."
            await self.app.push_screen(Editor(question), partial(self._hand_over, entry))
        elif action == "close":
            self._run("close", "--session", entry.session.id, pause=True)
        else:
            self._run(action, entry.session.id)

    def _send(self, entry: Entry, message: str | None) -> None:
        def send() -> str:
            outcome = send_to_session(entry, self._unsent[entry.session.key], self._settings)
            del self._unsent[entry.session.key]
            return outcome

        if message:
            self._unsent[entry.session.key] = message
            self._act(entry, send)

    def _hand_over(self, entry: Entry, next_step: str | None) -> None:
        if next_step is not None:
            self._run("handover", "--session", entry.session.id, f"--next={next_step}", pause=True)

    def _act(self, entry: Entry, work: Callable[[], str | None]) -> None:
        """Do `work` in the background, and show its outcome. None in its place asks for a jump."""

        def attempt() -> tuple[str | None, str]:
            try:
                return work(), GREEN
            except typer.Abort:
                return "", GREEN
            except SessError as error:
                return str(error), RED

        def finished(outcome: tuple[str | None, str]) -> None:
            message, colour = outcome
            self._is_acting = False
            self.show_notice(one_line(message or ""), colour)
            if message is None:
                self._run("jump", entry.session.id)
            self._read_now()

        self._is_acting = True
        self.show_notice(f"{entry.name}…", YELLOW)
        self.terminal.in_background(attempt, finished)

    def _run(self, *arguments: str, pause: bool = False) -> None:
        with self.app.suspend():
            run_command([*arguments, *(["--offline"] if self._settings.offline else [])], pause=pause)
        self.terminal.ignore_early_enter()
        self._read_now()


def show_board(settings: Settings) -> None:
    try:
        run_screen(Board(settings))
    finally:
        listen(progress_line)
