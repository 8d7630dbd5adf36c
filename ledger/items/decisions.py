"""What was decided, and which standing instructions still hold."""

from collections.abc import Sequence

from sess.agents.digest import Ask, Turn
from sess.base.text import one_line
from sess.ledger.items.evidence import Evidence
from sess.ledger.items.turns import question_answered_by
from sess.ledger.model import Decision
from sess.ledger.state.inheritance import is_briefing
from sess.wording.instructions import Step, lifts, step_held_back
from sess.wording.phrases import title


def _from_picker(ask: Ask) -> list[Decision]:
    decisions = []
    for question, answer in zip(ask.questions, ask.answers or (), strict=False):
        if not answer:
            continue
        chosen = [option for option in question.options if option.label == answer]
        text = f"{title(question.text, 200)} → {answer.removesuffix(' (Recommended)')}"
        if not chosen or question.multi_select:
            decisions.append(Decision(text))
            continue
        others = [option.label for option in question.options if option not in chosen]
        rejected = tuple(label.removesuffix(" (Recommended)") for label in others)
        decisions.append(Decision(text, chosen[0].description, rejected))
    return decisions


def _from_turn(turn: Turn) -> list[Decision]:
    decisions = []
    reading = turn.reading
    if reading.picked:
        choice = " + ".join(reading.picked)
        if reading.answers and reading.answers.kind == "question":
            choice = f"{reading.answers.text} → {choice}"
        decisions.append(Decision(choice, "", reading.rejected))
    for ask in turn.asks:
        decisions += _from_picker(ask)
    for plan in turn.plans:
        if plan.approved:
            decisions.append(Decision(f"Approved the plan: {plan.title}"))
    return decisions


def decisions_in(evidence: Evidence) -> list[Decision]:
    """Return the decisions, oldest first: inherited, then picked or approved, then noted."""
    decisions = list(evidence.inheritance.summary.decisions)
    previous = None
    for turn in evidence.digest.turns:
        if previous and (question := question_answered_by(turn, previous)):
            decisions.append(Decision(f"{title(question.text, 200)} → {turn.reading.opening}"))
        decisions += _from_turn(turn)
        previous = turn
    for note in evidence.notes:
        if note.kind == "decision":
            decisions.append(Decision(one_line(note.text), one_line(note.why or "")))
    return list(dict.fromkeys(decisions))


def _steps_asked_for(turn: Turn) -> set[Step]:
    """Return the steps that the turn took at the person's word."""
    steps: set[Step] = set()
    said, agrees = turn.reading.opening.lower(), turn.reading.kind == "yes"
    if turn.files and turn.reading.kind != "question":
        steps.add("edit")
    if turn.commits and (agrees or "commit" in said):
        steps.add("commit")
    if turn.pushed and (agrees or "push" in said):
        steps.add("push")
    return steps


def standing_instructions(turns: Sequence[Turn], inherited: Sequence[str]) -> list[str]:
    """Return the person's rules word for word, less those that they have lifted since."""
    standing = {instruction: step_held_back(instruction) for instruction in inherited}
    for turn in turns:
        if turn.kind in ("shell", "summary") or is_briefing(turn):
            continue
        if any(standing.values()):
            asked_for = _steps_asked_for(turn)
            standing = {text: step for text, step in standing.items() if step not in asked_for}
        for reading in (turn.reading, *(denial.reading for denial in turn.denials)):
            for rule in reading.rules:
                if rule.lifts:
                    standing = {text: step for text, step in standing.items() if not lifts(rule.text, text)}
                elif rule.text not in standing:
                    standing[rule.text] = step_held_back(rule.text)
    return list(standing)
