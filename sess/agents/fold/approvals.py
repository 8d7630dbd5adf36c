"""The part of the fold that keeps what the agent put to the person: pickers and plans."""

import re

from sess.agents import events as e
from sess.agents.digest import Ask, Digest, Plan, Turn
from sess.agents.masking import label, masked_line
from sess.agents.positions import Position

_HEADING = re.compile(r"^#{1,6} +(\S.*)", re.MULTILINE)


def _masked_question(question: e.Question) -> e.Question:
    options = [
        e.Option(masked_line(option.label), masked_line(option.description)) for option in question.options
    ]
    return e.Question(
        masked_line(question.text), masked_line(question.header), tuple(options), question.multi_select
    )


def add_ask(turn: Turn, event: e.Asked) -> None:
    questions = tuple(_masked_question(question) for question in event.questions)
    turn.asks += (Ask(event.id, event.at, questions, event.blocking),)


def answer_ask(digest: Digest, event: e.Answered) -> None:
    answers = tuple(masked_line(answer) for answer in event.answers)
    for turn in reversed(digest.turns):
        for index, ask in enumerate(turn.asks):
            if ask.id == event.id:
                turn.asks = (*turn.asks[:index], ask._replace(answers=answers), *turn.asks[index + 1 :])
                return


def dismiss_open_asks(turn: Turn) -> None:
    """Dismiss the pickers that held up a turn which is now over."""
    asks = []
    for ask in turn.asks:
        is_waiting = ask.blocking and ask.answers is None
        asks.append(ask._replace(answers=()) if is_waiting else ask)
    turn.asks = tuple(asks)


def read_plan(event: e.PlanDrafted | e.PlanProposed, position: Position) -> Plan:
    """Return the plan that a record holds."""
    heading = _HEADING.search(event.text)
    title = heading[1] if heading else event.text.strip().partition("\n")[0]
    text_at = position.of("plan", event.id) if event.text else None
    return Plan(event.id, event.at, title=label(title), path=event.path, text_at=text_at)


def add_plan(turn: Turn, plan: Plan) -> None:
    """A plan that is proposed again under its id was revised, or only now has its text."""
    others = [other for other in turn.plans if other.id != plan.id]
    turn.plans = (*others, plan)


def settle_plan(digest: Digest, event: e.PlanSettled) -> None:
    for turn in reversed(digest.turns):
        for index, plan in enumerate(turn.plans):
            if plan.id == event.id:
                settled = plan._replace(approved=event.approved)
                turn.plans = (*turn.plans[:index], settled, *turn.plans[index + 1 :])
                return
