"""What `sess` asks of each client's terminal: what its screen shows, and which keys answer it.

Each client's package has a `terminal` module that defines `TERMINAL`.
"""

import json
import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cache
from importlib import import_module
from typing import Literal, NamedTuple, Protocol

from sess.agents.client import Session
from sess.agents.events import ErrorKind, Question
from sess.base.secrets import MASK
from sess.base.text import plain

# A `dialog` is any other menu. It takes keys, so nothing is sent while one is open.
PromptKind = Literal["question", "permission", "plan", "dialog"]
SCROLLED = "…"  # Starts a draft or a subject of which a part is out of sight.
_INVISIBLE = (  # What Unicode calls ignorable.
    r"[\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e\u2060-\u206f\u3164"
    r"\ufe00-\ufe0f\ufeff\uffa0\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U000e0fff]"
)


class Capture(NamedTuple):
    """A pane at one moment."""

    title: str
    lines: Sequence[str]
    styled: Sequence[str]  # The same lines with their escape codes, which tell a placeholder from a draft.

    @classmethod
    def of(cls, title: str, screen: str) -> "Capture":
        """A carriage return would make a plain line that has no styled one."""
        screen = screen.replace("\r", "")
        return cls(title, plain(screen).split("\n"), screen.split("\n"))


class Row(NamedTuple):
    number: int | None  # The digit that picks it.
    label: str  # Its first line.
    more: str = ""  # The lines under that: the rest of the label, or a description.
    focused: bool = False
    ticked: bool | None = None  # None where it has no box.


class Menu(NamedTuple):
    kind: PromptKind
    rows: tuple[Row, ...] = ()
    title: str = ""  # A question's header, or the tool that wants permission.
    subject: str = ""  # The question, the file, or the command with its line breaks.
    body: str = ""  # All that shows apart from the rows. An approval is bound to it, so it must not blink.
    question: Question | None = None  # As far as the screen tells.

    @property
    def focused(self) -> Row | None:
        return next((row for row in self.rows if row.focused), None)


class Screen(NamedTuple):
    activity: Literal["busy", "idle", "unknown"] = "unknown"
    draft: str | None = None  # What the input box holds; None where no box shows.
    menu: Menu | None = None
    error: tuple[ErrorKind, str] | None = None  # The last turn ended on it.
    queued: bool = False  # A message waits for the turn to end.


class Prompt(NamedTuple):
    """What a session has put to the person."""

    kind: PromptKind
    id: str = ""  # The tool call, where the transcript has it yet.
    questions: tuple[Question, ...] = ()
    tool: str = ""
    about: str = ""  # The command, the file or the plan.
    blocking: bool = True  # False where no picker opens and an ordinary message answers.


class Answer(NamedTuple):
    """To one question: which options, counted from 0, and any words of the person's own."""

    options: tuple[int, ...] = ()
    text: str = ""


class Keyboard(Protocol):
    """Types at an open prompt. Each call waits until the same prompt shows a menu that satisfies `when`.

    It raises `SessError` if none comes, if another prompt opens, or if the pane is no longer the agent's.
    """

    def see(self, when: Callable[[Menu], object]) -> Menu: ...

    def press(self, key: str, when: Callable[[Menu], object]) -> None:
        """`key` is one of tmux's names, such as `2`, `Down` or `Enter`."""

    def paste(self, text: str, when: Callable[[Menu], object]) -> None: ...


class Terminal(ABC):
    settle = 0.0  # Seconds that a prompt must have been open before it takes keys.
    paste_pause = 0.0  # Seconds after a paste in which Enter would count as part of it.
    busy_key = "Enter"  # Submits during a turn. Better one that a prompt, opening just then, would ignore.

    @abstractmethod
    def read(self, capture: Capture) -> Screen: ...

    @abstractmethod
    def runs_as_command(self, text: str) -> bool:
        """Whether the client would act on this message itself, rather than pass it to the model."""

    @abstractmethod
    def answer(
        self, keyboard: Keyboard, questions: Sequence[Question], answers: Sequence[Answer]
    ) -> None: ...

    @abstractmethod
    def approve(self, keyboard: Keyboard, prompt: Prompt) -> None:
        """Allow this one call or plan, and nothing beyond it."""

    @abstractmethod
    def deny(self, keyboard: Keyboard, prompt: Prompt, reason: str) -> None:
        """Refuse a call, a plan or a question. Raise before any key if `reason` cannot be given."""

    def takes_reason(self, menu: Menu) -> bool:
        """Where it does not, a refusal ends the turn, and its reason must follow as a message."""
        return False

    def holds(self, draft: str, text: str) -> bool:
        """Whether an input box that shows `draft` holds `text` and nothing else."""
        return squash(draft) == squash(text)

    def recorded(self, appended: bytes, text: str) -> bool:
        """Whether these new bytes of a transcript hold the message `text`."""
        kept, words = visible(appended.decode(errors="replace")), visible(text).split()[:20]
        return all(json.dumps(word, ensure_ascii=False)[1:-1] in kept for word in words)

    def processes(self, session: Session) -> list[int]:
        """Those that may be showing the session. Its pane is the only one of theirs that `shows` it."""
        return [session.live.pid] if session.live and session.live.pid else []

    def shows(self, session: Session, pid: int, title: str) -> bool:
        """Whether that process, in a pane with that title, shows the session."""
        return True

    def queue(self, session: Session, text: str) -> bool:
        """Hand over a message by a channel of the client's own. False where it has none for this session."""
        return False


@cache
def terminal(agent: str) -> Terminal:
    found: Terminal = import_module(f"sess.agents.{agent}.terminal").TERMINAL
    return found


def last_lines(lines: Sequence[str], count: int) -> list[str]:
    return [line for line in lines if line][-count:]


def without_invisibles(text: str, keep: str = "") -> str:
    return re.sub(_INVISIBLE, lambda found: found[0] if found[0] in keep else "", text)


def visible(text: str) -> str:
    """As a client may keep it: accents joined to their letters, and invisible characters dropped."""
    return text if text.isascii() else unicodedata.normalize("NFC", without_invisibles(text))


def squash(text: str) -> str:
    """What is visible, without white space, which a screen adds and drops as it wraps."""
    return "".join(visible(text).split())


def begins_with(shown: str, known: str) -> bool:
    """Whether text on a screen starts with `known`, which may have been masked and clipped since."""
    first, *others = squash(known).removesuffix("…").split(MASK)
    shown, position = squash(shown), len(first)
    for piece in others:
        if (position := shown.find(piece, position)) < 0:
            return False
        position += len(piece)
    return shown.startswith(first)


def undimmed(styled: str) -> str:
    """The characters of a styled line that are not faint."""
    kept, faint = [], False
    for index, piece in enumerate(re.split(r"\x1b\[([\d;:]*)m", styled)):
        if index % 2:
            for code in re.sub(r"\b[345]8;(?:5;\d+|2;\d+;\d+;\d+)", "colour", piece).split(";"):
                faint = code == "2" or (faint and code not in ("", "0", "22"))
        elif not faint:
            kept.append(piece)
    return "".join(kept)
