"""Gemini CLI's terminal."""

from sess.agents.events import Question
from sess.agents.gemini.screen import OWN_ANSWERS, read_screen
from sess.agents.terminal import Keys, Menu, Terminal


def _text_row(question: Question) -> int:
    if question.multi_select and len(question.options) > 1:
        return len(question.options) + 2  # "All of the above" comes between.
    return len(question.options) + 1


def _is_review_page(menu: Menu) -> bool:
    return menu.subject.startswith("Review your answers") and not menu.rows


TERMINAL = Terminal(
    read=read_screen,
    command=r"(?is)[!/?].*|exit|quit",
    allow_once={"permission": ["Allow once"], "plan": ["Yes, manually accept edits"]},
    empty_fields=OWN_ANSWERS,
    collapsed_paste=r"\[Pasted Text: \d+ (?:lines|chars)(?: #\d+)?\]",
    text_row=_text_row,
    is_review_page=_is_review_page,
    keys=Keys(submit_while_busy="Tab"),  # An approval opens over a draft, and Enter would grant it.
    seconds_before_key=0.25,  # A form is drawn a moment before it listens.
    seconds_after_paste=0.4,
)
