"""What a client tells `sess` about its terminal: how to read the screen, and which keys mean what.

Each client's package has a `terminal` module that defines `TERMINAL`. Nothing here sends a key:
`sess.fleet.menus` and `sess.fleet.sending` do that, in the same way for every client.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from importlib import import_module
from typing import Literal, NamedTuple

from sess.agents.client import Session
from sess.agents.events import Option, Question
from sess.agents.screen_text import joined
from sess.base.text import plain

# A `dialog` is any other menu. It takes keys, so no message is sent while one is open.
PromptKind = Literal["question", "permission", "plan", "dialog"]
SCROLLED = "…"  # Marks a draft or a subject of which a part is out of sight.
_NOTHING = "(?!)"  # A regex that no text fits.


class Capture(NamedTuple):
    """What a pane shows at one moment."""

    title: str
    lines: Sequence[str]  # Without trailing spaces.
    styled: Sequence[str]  # The same lines with their escape codes, which tell a placeholder from a draft.

    @classmethod
    def of(cls, title: str, screen: str) -> "Capture":
        screen = screen.replace("\r", "")  # It would make a plain line that has no styled one.
        return cls(title, [line.rstrip(" ") for line in plain(screen).split("\n")], screen.split("\n"))


class MenuRow(NamedTuple):
    number: int  # Its place in the menu, from 1, whether or not the client prints it.
    label: str  # Its first line. For a text field, what is typed there or else the placeholder.
    more: str = ""  # The lines under that: the rest of the label, or a description.
    focused: bool = False
    ticked: bool | None = None  # None where it has no checkbox.
    is_button: bool = False  # It takes no text. Below a scrolled list, its number holds only in focus.


Rows = tuple[MenuRow, ...]


class Menu(NamedTuple):
    """A prompt as the screen shows it."""

    kind: PromptKind
    rows: Rows = ()
    title: str = ""  # A question's header, or the tool that wants permission.
    subject: str = ""  # The question, the file, or the command with its line breaks.
    body: str = ""  # All that shows apart from the rows. An approval is bound to it, so it must not blink.
    question: Question | None = None  # As far as the screen tells.
    in_text_field: bool = False  # In a permission prompt or a plan, the cursor is where one writes a reason.
    is_horizontal: bool = False  # The rows stand side by side.

    @classmethod
    def for_question(cls, text: str, rows: Rows, *other_labels: str, header: str = "") -> "Menu":
        """Return a question's menu. Its options are the rows, but for buttons and those with these labels."""
        choices = [row for row in rows if not row.is_button and row.label not in other_labels]
        options = tuple(Option(row.label, row.more) for row in choices)
        question = Question(text, header, options, multi_select=any(row.ticked is not None for row in rows))
        return cls("question", rows, header, text, text, question)

    @classmethod
    def for_permission(cls, rows: Rows, tool: str, subject: str, body: str, *, is_whole: bool) -> "Menu":
        """Return a permission prompt. Unless its subject is all in sight, it cannot be approved from that."""
        return cls("permission", rows, tool, subject if is_whole else SCROLLED + subject, body)

    @property
    def choices(self) -> list[MenuRow]:
        """The rows that are not buttons."""
        return [row for row in self.rows if not row.is_button]

    @property
    def focused(self) -> MenuRow:
        """The row that has the cursor. If none has, it is an empty row with the number 0."""
        return next((row for row in self.rows if row.focused), MenuRow(0, ""))


class Screen(NamedTuple):
    activity: Literal["busy", "idle", "unknown"] = "unknown"
    draft: str | None = None  # What the input box holds; None where no box shows.
    menu: Menu | None = None
    error: str = ""  # The API error that the last turn ended on.
    queued: bool = False  # A message waits for the turn to end.


class Terminal(NamedTuple):
    """The description of one client's terminal. Labels are matched against a row's first line."""

    read: Callable[[Capture], Screen]
    command: str  # A regex for the messages that the client would act on itself, such as `/exit`.
    allow_once: Mapping[PromptKind, Sequence[str]]  # Labels of the rows that add no rule and change no mode.
    empty_fields: Sequence[str] = ()  # Labels of the text fields that hold nothing yet.
    closed_fields: Sequence[str] = ()  # Labels of the rows that become a text field on `open_field_key`.
    deny_with_reason: Sequence[str] = ()  # Labels of the rows that refuse, and take the reason as text.
    collapsed_paste: str = _NOTHING  # A regex for what stands in for a long paste. It may capture `chars`.
    has_all_row: bool = False  # A checklist has a row that ticks all, above the one for the person's words.
    is_review_page: Callable[[Menu], bool] | None = None  # Set if such a page follows several questions.
    is_denial_page: Callable[[Menu], bool] | None = None  # Set if a refusal may have to be confirmed.
    is_checklist_confirmed_in_place: bool = False  # Enter ends it, on an option or a written answer.
    # Keys, by the names that tmux gives them. The arrows, Enter and Escape mean the same in every client.
    toggle_key: str = "Enter"
    open_field_key: str = "Tab"
    end_checklist_key: str = ""  # Leads on to the review page, where a checklist has no button below it.
    busy_submit_key: str = "Enter"  # Best is one that a prompt, opening just then, would ignore.
    settle_seconds: float = 0  # How long a prompt must have been open before it takes keys.
    seconds_before_key: float = 0  # How long a menu must have shown its present state before it takes a key.
    seconds_after_paste: float = 0  # How long Enter would still count as part of a paste.
    # The processes that may be showing a session whose own process is not proven.
    unproven_pids: Callable[[], list[int]] = list
    # Narrows the sessions that a process may be showing, by its pid and its pane's title.
    shown_sessions: Callable[[list[Session], int, str], list[Session]] = lambda sessions, *_: sessions
    # Hands over a message without a pane, and returns whether the client has such a route to the session.
    queue_message: Callable[[Session, str], bool] | None = None


@cache
def terminal(agent: str) -> Terminal:
    found: Terminal = import_module(f"sess.agents.{agent}.terminal").TERMINAL
    return found


def read_rows(lines: Iterable[str], pattern: str, other_pattern: str = _NOTHING) -> Rows:
    """Return a menu's rows. A line that fits neither pattern continues the row above it.

    A pattern's groups are `label` or `button`, and any of `cursor`, `number`, `tick` and `more`.
    """
    rows: list[MenuRow] = []
    number = 0
    for line in lines:
        match = re.fullmatch(pattern, line) or re.fullmatch(other_pattern, line)
        if match:
            found = {name: value for name, value in match.groupdict().items() if value is not None}
            number = int(found.get("number", number + 1))
            row = MenuRow(
                number=number,
                label=found.get("button", found.get("label", "")),
                more=found.get("more", "").strip(),
                focused="cursor" in found,
                ticked=found["tick"] not in " •" if "tick" in found else None,
                is_button="button" in found,
            )
            rows.append(row)
        elif rows:
            rows[-1] = rows[-1]._replace(more=joined([rows[-1].more, line]))
    return tuple(rows)
