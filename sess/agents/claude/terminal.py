"""Claude Code's terminal."""

from sess.agents.claude.screen import OWN_ANSWER, read_screen
from sess.agents.terminal import Keys, Menu, Terminal

_PLAN_FEEDBACK = "Tell Claude what to change"


def _is_review_page(menu: Menu) -> bool:
    return menu.focused is not None and menu.focused.label == "Submit answers"


TERMINAL = Terminal(
    read=read_screen,
    command=r"(?is)[!/].*|exit|quit|:w?q!?",
    # A wrapped "Yes, and always…" still has its comma on the first line.
    allow_once={"permission": ["Yes"], "plan": ["Yes, manually approve edits"]},
    empty_fields=[OWN_ANSWER, _PLAN_FEEDBACK, "No, and tell Claude what to do differently"],
    closed_fields=["No"],
    deny_with_reason=["No", _PLAN_FEEDBACK],
    collapsed_paste=r"\[Pasted text #\d+(?: \+\d+ lines?)?\]",
    is_review_page=_is_review_page,
    keys=Keys(toggle="Space"),
    settle_seconds=1.2,  # Until then it takes a key for the tail of the last message.
)
