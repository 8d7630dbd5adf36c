"""`sess show`."""

import time
from collections.abc import Sequence
from typing import Annotated

from sess.agents.client import Session
from sess.agents.digest import Turn
from sess.agents.reading import read_digest
from sess.agents.texts import prompt_of, remarks_of, reply_of, text_at
from sess.base.errors import SessError, UsageError
from sess.base.text import code, count, one_line, timestamp
from sess.cli.options import Common, argument, option
from sess.cli.output import Styled, show, show_json
from sess.cli.selection import open_subject, subject_line
from sess.ledger.gather import gather
from sess.ledger.items.from_agent import with_options
from sess.ledger.model import Subject
from sess.ledger.workspace import Workspace

_STATES = {"ended": "", "running": " · unfinished", "interrupted": " · interrupted", "failed": " · failed"}
_VERDICTS = {True: "passed", False: "failed", None: "gave no verdict"}


def _turn_ids_of(workspace: Workspace, subject: Subject, live: Sequence[Session], item_id: str) -> set[str]:
    for item in gather(workspace.offline(), subject, live).ledger.items:
        if item.id.lstrip("R0") != item_id.strip().upper().lstrip("R0"):  # `r3` is R03, as in a note.
            continue
        if not item.turns:
            hint = "It comes from a note, a card, git or an earlier session. `sess status` shows all of it."
            raise SessError(f"No turn of this session is behind {item.id}.", hint)
        return set(item.turns)
    raise SessError(f"There is no item `{one_line(item_id, 40)}`.", "`sess status` lists the items.")


def _agents_words(turn: Turn) -> str:
    """Return the reply, or all that the agent said if the turn stopped before it had one."""
    if turn.state == "ended":
        return reply_of(turn)
    return "\n\n".join([*remarks_of(turn), text_at(turn.reply_at)]).strip()


def _files(workspace: Workspace, turn: Turn) -> list[str]:
    return [one_line(workspace.relative(path) or path) for path in turn.files]


def _turn_json(workspace: Workspace, number: int, turn: Turn) -> dict[str, object]:
    return {
        "n": number,
        "at": timestamp(turn.started),
        "prompt": prompt_of(turn),
        "reply": _agents_words(turn),
        "files": _files(workspace, turn),
        "checks": [{"command": check.command, "passed": check.passed} for check in turn.checks],
        "commits": list(turn.commits),
    }


def _show_quoted(speaker: str, text: str) -> None:
    if text:
        show(Styled(f"{speaker}:", "bold"))
        for line in text.split("\n"):
            show(Styled("> " if line else ">", "dim"), line)
        show()


def _show_turn(workspace: Workspace, number: int, turn: Turn) -> None:
    when = time.strftime("%Y-%m-%d %H:%M", time.localtime(turn.started))
    show(Styled(f"Turn {number} · {when}{_STATES[turn.state]}", "cyan"), "\n")
    _show_quoted("Summary of the earlier turns" if turn.kind == "summary" else "User", prompt_of(turn))
    for ask in turn.asks:
        answers = iter(ask.answers or ())
        for question in ask.questions:
            _show_quoted("Agent, in a picker", with_options(question))
            _show_quoted("User, in the picker", next(answers, ""))
    for plan in turn.plans:
        _show_quoted("Plan", text_at(plan.text_at))
    for denial in turn.denials:
        _show_quoted("User, refusing a step", text_at(denial.text_at))
    _show_quoted("Agent", _agents_words(turn))
    facts = [f"Changed {code(path)}" for path in _files(workspace, turn)]
    facts += [f"{code(check.command)} {_VERDICTS[check.passed]}" for check in turn.checks]
    facts += [f"Committed: {subject}" if subject else "Committed" for subject in turn.commits]
    if facts:
        show(Styled("\n".join(facts), "dim"), "\n")


def command(
    common: Common,
    item: Annotated[str | None, argument("[ITEM]", "An item's ID in `sess status`, such as R03.")] = None,
    last: Annotated[int | None, option("--last", "N", "The last N turns; 1 by default.", min=1)] = None,
    turn_number: Annotated[int | None, option("--turn", "N", "One turn, counted from 1.", min=1)] = None,
) -> int:
    """Print the conversation behind an item, word for word.

    Secrets are masked. With no item, it prints the last turn.

    Example: sess show R03
    """
    if sum(choice is not None for choice in (item, last, turn_number)) > 1:
        raise UsageError("ITEM, --last and --turn each choose the turns.", "Give only one of them.")
    workspace, subject, live = open_subject(common, writes=False)
    if subject.session is None:
        raise SessError("There is no agent session here to show.", "Name one with --session ID.")
    numbered = list(enumerate(read_digest(subject.session).turns, 1))
    total = count(len(numbered), "turn")
    if item is not None:
        turn_ids = _turn_ids_of(workspace, subject, live, item)
        chosen = [(number, turn) for number, turn in numbered if turn.id in turn_ids]
    elif turn_number is None:
        chosen = numbered[-(last or 1) :]
    elif turn_number <= len(numbered):
        chosen = [numbered[turn_number - 1]]
    else:
        raise SessError(f"There is no turn {turn_number}: the session has {total}.", "Try --last 5.")
    if common.json:
        turns = [_turn_json(workspace, number, turn) for number, turn in chosen]
        show_json({"session": subject.as_json(), "turns": turns})
        return 0
    show(Styled(f"{subject_line(subject)}, {total}", "dim"), "\n")
    for number, turn in chosen:
        _show_turn(workspace, number, turn)
    return 0
