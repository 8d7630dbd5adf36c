"""The pick: the screen on which a person reads a close's plan and says which rows run."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, NamedTuple

from textual.binding import BindingType
from textual.containers import Horizontal
from textual.widgets import Label

from sess.base.errors import SessError
from sess.base.notices import take_warnings
from sess.base.text import one_line, safe
from sess.cli.close.offer import Offer, replan
from sess.cli.prompts import Choice
from sess.cli.ui import pick_text
from sess.cli.ui.dialogs import Chooser, Editor
from sess.cli.ui.terminal import in_background
from sess.cli.ui.widgets import Pane, Row, Rows, View, key, text
from sess.closeout.moves.compose import MAIN_COMMIT, as_picked, commit_moves
from sess.closeout.plan import Wishes

_WIDE = 130  # From this width on, the files are always shown.
_WIDEST_FILE_LIST = 50
_FILE_ROW_MARGIN = 9  # The border, the pointer, the checkbox and the scroll bar.


class _Place(NamedTuple):
    """Where a row of the list stands."""

    offer_index: int
    move_id: str = ""  # Empty for the one row of a plan that has no moves.


class Pick(View[list[Offer]]):
    """Shows one offer for each session. Enter dismisses it with the offers as they then are."""

    BINDINGS: ClassVar[list[BindingType]] = [
        key("enter", "run"),
        key("escape,q", "dismiss(None)"),
        key("space", "tick"),
        key("y", "tick(True)"),
        key("n", "tick(False)"),
        key("f,tab,left,right", "switch_list"),
        key("p", "switch_shape"),
        key("m", "edit_message"),
        key("e", "edit_next_step"),
    ]

    def __init__(self, offers: Sequence[Offer], warnings: Sequence[str]) -> None:
        self._offers = list(offers)
        self._warnings = warnings
        self._moves: Rows[_Place] = Rows(id="moves")
        self._files: Rows[str] = Rows(id="files")
        self._heading, self._remarks, self._pane = Label(id="heading"), Label(id="remarks"), Pane()
        super().__init__(self._heading, self._moves, self._remarks, Horizontal(self._files, self._pane))
        self._has_dialog = False

    @property
    def _cursor(self) -> _Place:
        return self._moves.current or _Place(0)

    @property
    def _offer(self) -> Offer:
        return self._offers[self._cursor.offer_index]

    @property
    def _focused_file(self) -> str | None:
        return self._files.current if self.focused is self._files else None

    def on_mount(self) -> None:
        self.set_focus(self._moves)
        self._draw()

    def on_resize(self) -> None:
        self._draw_session()

    def _draw(self, notice: str = "") -> None:
        rows: list[Row[_Place]] = []
        for index, offer in enumerate(self._offers):
            if len(self._offers) > 1:
                rows.append(Row(None, pick_text.heading(offer)))
            ticked = offer.ticked_ids
            for move in as_picked(offer.review.plan, offer.ticked):
                rows.append(Row(_Place(index, move.id), pick_text.move_label(move, move.id in ticked)))
            if not offer.review.plan.moves:
                rows.append(Row(_Place(index), text("Nothing to run", "dim")))
        offer_index = self._cursor.offer_index
        self._moves.show(rows)
        if self._moves.current is None:  # Its move has left the plan. Stay with the same session.
            offer_of_row = [row.key.offer_index if row.key else None for row in rows]
            self._moves.highlighted = offer_of_row.index(offer_index)
        total = sum(len(offer.review.plan.moves) for offer in self._offers)
        self._moves.border_title = f"{sum(len(offer.ticked) for offer in self._offers)} of {total} will run"
        self.show_notice("\n".join(dict.fromkeys([notice, *take_warnings(), *self._warnings])).strip())
        self._draw_session()

    def _draw_session(self) -> None:
        offer, plan = self._offer, self._offer.review.plan
        self._heading.update(pick_text.heading(offer))
        remarks = "\n".join(pick_text.remarks_on(offer))
        self._remarks.update(text(remarks))
        self._remarks.display = bool(remarks)
        self._moves.border_subtitle = pick_text.left_alone(offer, self._offers)
        self._files.display = self.focused is self._files or self.app.size.width >= _WIDE
        if self._files.display:
            self._files.styles.width = width = min(self.app.size.width * 2 // 5, _WIDEST_FILE_LIST)
            self._files.show(pick_text.file_rows(offer, max(width - _FILE_ROW_MARGIN, 8)))
            self._files.select_something()
            self._files.border_title = f"Files ({len(self._files.rows):,})"
        keys = {"enter": "run", "space": "toggle", "f": "rows" if self._focused_file else "files"}
        if commit_moves(plan.moves):
            keys["m"] = "message"
        if not plan.wishes.commit_only:
            keys |= {"p": "park" if plan.shape == "done" else "done", "e": "next step"}
        self.show_keys({**keys, "esc": "cancel"})
        self._draw_pane()

    def _draw_pane(self) -> None:
        if path := self._focused_file:
            self._pane.show(pick_text.file_pane(self._offer, path), path)
            self._pane.border_title = "Diff"
        else:
            self._pane.show(pick_text.move_pane(self._offer, self._cursor.move_id), self._cursor)
            self._pane.border_title = text(one_line(self._cursor.move_id))

    def on_option_list_option_highlighted(self, event: Rows.OptionHighlighted) -> None:
        if event.option_index != event.option_list.highlighted or event.option_list is not self.focused:
            return  # A key is held down, and the cursor has moved on.
        if event.option_list is self._moves and len(self._offers) > 1:
            self._draw_session()
        else:
            self._draw_pane()

    def action_run(self) -> None:
        if not self._has_dialog:
            self.dismiss(self._offers)

    def action_switch_list(self) -> None:
        to_files = self.focused is self._moves and bool(self._offer.review.situation.files)
        self._files.display = True
        self.set_focus(self._files if to_files else self._moves)
        self._draw_session()

    async def action_tick(self, is_wanted: bool | None = None) -> None:
        """Toggle the file or the move under the cursor, unless it already is as wanted."""
        offer, cursor, path = self._offer, self._cursor, self._focused_file
        is_ticked = path in offer.committed if path else cursor.move_id in offer.ticked_ids
        if is_ticked == is_wanted:
            return
        if path:
            await self._set_file(offer, path, is_wanted=not is_ticked)
            return
        for move in offer.review.plan.moves:
            if move.id == cursor.move_id:
                self._offers[cursor.offer_index] = offer.with_tick(move, not is_ticked)
        self._draw()

    async def _set_file(self, offer: Offer, path: str, *, is_wanted: bool) -> None:
        has_main_commit = any(move.id == MAIN_COMMIT for move in offer.review.plan.moves)
        if is_wanted and has_main_commit and MAIN_COMMIT not in offer.ticked_ids:
            self.show_notice("A file goes in with the first commit row, so tick that one first.")
            return
        for wishes in offer.flags_for_file(path, is_wanted):  # Try each, until one has that effect.
            if (path in self._offer.committed) != is_wanted:
                await self._plan_with(wishes)

    async def _plan_with(self, wishes: Wishes) -> None:
        """Show a new plan in place of the current one. Later keys wait until it is there."""
        self.show_notice("Planning…", "dim")
        index = self._cursor.offer_index
        try:
            self._offers = await in_background(partial(replan, self._offers, index, wishes))
        except SessError as error:
            self._draw(safe(str(error)))
        else:
            self._draw()
        self.terminal.ignore_early_enter()

    async def action_switch_shape(self) -> None:
        plan, unfinished = self._offer.review.plan, self._offer.review.situation.ledger.unfinished
        if plan.wishes.commit_only:
            return
        switched = replace(plan.wishes, shape="done" if plan.parks else "park")
        if plan.parks and unfinished:
            question = "\n".join(["Still open", *(f"{item.text} ({item.status})" for item in unfinished)])
            ways = [Choice("Keep parking it", False), Choice("Accept that, and close as done anyway", True)]
            await self._ask(Chooser(question, ways), lambda chosen: switched if chosen[0].value else None)
        else:
            await self._plan_with(switched)

    async def action_edit_message(self) -> None:
        plan = self._offer.review.plan
        if commit_moves(plan.moves):
            draft = self._offer.message_to_edit()
            editor = Editor("The commit message", draft, multiline=True)
            await self._ask(editor, partial(_edited, plan.wishes, "message", draft))

    async def action_edit_next_step(self) -> None:
        wishes, ledger = self._offer.review.plan.wishes, self._offer.review.situation.ledger
        if not wishes.commit_only:
            inferred = "" if ledger.next_is_close else ledger.next_action
            draft = wishes.next_action or inferred
            editor = Editor("Park, with this next step", draft)
            await self._ask(editor, partial(_edited, replace(wishes, shape="park"), "next_action", draft))

    async def _ask(self, dialog: View[Any], wishes_for: Callable[[Any], Wishes | None]) -> None:
        """Open a dialog, and plan with its answer. That runs in the keys' queue, so no Enter overtakes it."""

        async def closed(answer: object) -> None:
            if answer is not None and (wishes := wishes_for(answer)):
                await self._plan_with(wishes)
            self._has_dialog = False

        self._has_dialog = True
        await self.app.push_screen(dialog, lambda answer: self.app.call_next(closed, answer))


def _edited(wishes: Wishes, flag: str, draft: str, words: str) -> Wishes:
    """Return the wishes with the flag set to the words. A draft that was left as it is stays a draft."""
    if words == draft.strip():
        return wishes
    changes: dict[str, Any] = {flag: safe(words) or None}
    return replace(wishes, **changes)
