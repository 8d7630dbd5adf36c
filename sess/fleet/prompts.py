"""The prompts that a session can have open: a question, a permission prompt, a plan or a dialog."""

from typing import NamedTuple

from sess.agents.digest import Call, Digest, Turn
from sess.agents.events import Question
from sess.agents.hooks.state import HookState
from sess.agents.screen_text import begins_with, squash
from sess.agents.terminal import SCROLLED, Menu, PromptKind
from sess.agents.texts import text_at
from sess.base.secrets import MASK
from sess.base.text import one_line, safe


class Prompt(NamedTuple):
    """What a session has put to the person."""

    kind: PromptKind
    id: str = ""  # Its tool call, once the transcript has it.
    questions: tuple[Question, ...] = ()
    tool: str = ""
    about: str = ""  # The command, the file or the plan.
    blocking: bool = True  # False where no picker opens and an ordinary message answers.
    is_partial: bool = False  # Only a part of `about` is known, so it cannot be approved from here.

    @property
    def is_blank(self) -> bool:
        """Whether nothing but its kind is known."""
        return not (self.questions or self.about or self.tool)


class Answer(NamedTuple):
    """The answer to one question: its options, counted from 0, and any words of the person's own."""

    options: tuple[int, ...] = ()
    text: str = ""


def describe(prompt: Prompt) -> str:
    """Return the prompt in words. A command is never shortened, because all of it is what gets approved."""
    if prompt.questions:
        return safe(prompt.questions[0].text)
    if prompt.kind == "plan":
        return "Approve the plan?"
    if prompt.kind == "permission":
        subject = ": ".join(part for part in (prompt.tool, prompt.about) if part)
        return safe(f"Allow {subject}?") if subject else "A permission prompt is open"
    if prompt.about:
        return f"A {prompt.kind} is open: {one_line(prompt.about, 80)}"
    return f"A {prompt.kind} is open"


def from_hook(hook: HookState) -> Prompt:
    kind: PromptKind = "permission"
    if hook.questions:
        kind = "question"
    elif hook.plan:
        kind = "plan"
    about = f"{hook.text}…" if hook.is_clipped else hook.text
    return Prompt(kind, "", hook.questions, hook.tool, about, is_partial=hook.is_clipped)


def from_menu(menu: Menu, digest: Digest) -> Prompt:
    """Return the prompt that a menu shows: as the transcript has it, or else as far as the screen tells."""
    recorded = None
    if menu.kind == "question":
        recorded = open_question(digest) or open_question(digest, blocking=False)
    elif menu.kind == "plan":
        recorded = open_plan(digest)
    elif menu.kind == "permission":
        recorded = open_permission(digest, menu)
    if recorded:
        return recorded._replace(blocking=True)
    if menu.question:
        return Prompt("question", questions=(menu.question,))
    is_partial = menu.subject.startswith(SCROLLED)
    return Prompt(menu.kind, tool=menu.title, about=menu.subject, is_partial=is_partial)


def fits_menu(prompt: Prompt, menu: Menu) -> bool:
    """Return whether the menu can be this prompt. A permission must cover all that the screen asks for."""
    if prompt.is_blank:
        return False
    if prompt.kind == menu.kind == "permission":
        return not prompt.is_partial and _covers(prompt.about, menu)
    return prompt.blocking and menu.kind in (prompt.kind, "dialog")


def open_question(digest: Digest, *, blocking: bool = True) -> Prompt | None:
    for turn in current_turns(digest):
        for ask in turn.asks:
            if ask.answers is None and ask.blocking == blocking:
                return Prompt("question", ask.id, ask.questions, blocking=blocking)
    return None


def open_plan(digest: Digest) -> Prompt | None:
    plans = [plan for turn in current_turns(digest) for plan in turn.plans]
    if not plans or plans[-1].approved is not None:
        return None
    return Prompt("plan", plans[-1].id, about=text_at(plans[-1].text_at))


def open_permission(digest: Digest, menu: Menu | None) -> Prompt | None:
    """Return the first call that awaits permission. If a menu asks for one, only that call counts."""
    calls = [call for call in current_calls(digest, digest.open_sess_call) if not call.permitted]
    if menu and menu.kind == "permission":
        exact = [call for call in calls if squash(subject_of_call(call)) == squash(menu.subject)]
        calls = [call for call in exact + calls if _covers(subject_of_call(call), menu)]
    if not calls:
        return None
    return Prompt("permission", calls[0].id, tool=calls[0].tool, about=subject_of_call(calls[0]))


def last_turn(digest: Digest) -> Turn:
    """Return the last turn, or before the first prompt an empty one that has ended."""
    return digest.turns[-1] if digest.turns else Turn("", "typed", 0, state="ended")


def current_turns(digest: Digest) -> list[Turn]:
    """Return the last turn, with the prompts that were typed in the middle of it."""
    start = len(digest.turns) - 1
    while start > 0 and digest.turns[start].mid_turn:
        start -= 1
    return digest.turns[start:]


def current_calls(digest: Digest, extra: Call | None = None) -> list[Call]:
    """Return the open calls of the current turns and of subagents, but none that an earlier turn left."""
    started = min((turn.started for turn in current_turns(digest)), default=0)
    calls = filter(None, [*digest.open_calls.values(), extra])
    return [call for call in calls if call.by_subagent or call.started >= started]


def subject_of_call(call: Call) -> str:
    return call.command or call.about


def _covers(known: str, menu: Menu) -> bool:
    """Return whether `known` holds all that the menu asks for. The screen masks no secret."""
    shown = squash(menu.subject.removeprefix(SCROLLED))
    if MASK in known and begins_with(shown, known) and shown.endswith(squash(known).rpartition(MASK)[2]):
        return True
    return bool(shown) and shown in squash(known)
