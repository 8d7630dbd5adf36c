"""What was decided, and which standing instructions still hold."""

from collections.abc import Iterator
from itertools import chain

from sess.agents.digest import Turn
from sess.agents.events import Question
from sess.base.text import one_line
from sess.ledger.items.evidence import Evidence
from sess.ledger.items.requests import question_answered_by
from sess.ledger.model import Decision
from sess.ledger.state.inheritance import is_briefing
from sess.wording.instructions import asks_for_step, lifts, step_held_back
from sess.wording.phrases import title


def _from_picker(question: Question, answer: str) -> Decision:
    text = f"{title(question.text, 200)} → {answer.removesuffix(' (Recommended)')}"
    options = {option.label: option.description for option in question.options}
    if question.multi_select or answer not in options:
        return Decision(text)
    why = options.pop(answer)
    return Decision(text, why, tuple(label.removesuffix(" (Recommended)") for label in options))


def decisions_in(evidence: Evidence) -> Iterator[Decision]:
    """Yield the decisions, oldest first: inherited, then picked or approved, then noted."""
    yield from evidence.inheritance.summary.decisions
    previous = None
    for turn in evidence.digest.turns:
        reading = turn.reading
        if previous and (question := question_answered_by(turn, previous)):
            yield Decision(f"{title(question.text, 200)} → {reading.opening}")
        if reading.picked:
            asked = f"{reading.answers.text} → " if reading.answers.kind == "question" else ""
            yield Decision(asked + " + ".join(reading.picked), "", reading.rejected)
        for ask in turn.asks:
            answered = zip(ask.questions, ask.answers or (), strict=False)
            yield from (_from_picker(question, answer) for question, answer in answered if answer)
        yield from (Decision(f"Approved the plan: {plan.title}") for plan in turn.plans if plan.approved)
        previous = turn
    for note in evidence.notes:
        if note.kind == "decision":
            yield Decision(one_line(note.text), one_line(note.why or ""))


def _took_as_asked(turn: Turn, step: str) -> bool:
    """Return whether the turn edited, committed or pushed at the person's word, or ran `sess` to do so."""
    reading = turn.reading
    if step == "edit":
        return bool(turn.files) and reading.kind != "question"
    sentence = reading.push_sentence if step == "push" else reading.commit_sentence
    if asks_for_step(step, sentence) and {"commit", "close"}.intersection(turn.sess_calls):
        return True
    if reading.kind != "yes" and step not in reading.opening.lower():
        return False
    return turn.pushed if step == "push" else bool(turn.commits)


def standing_instructions(evidence: Evidence) -> list[str]:
    """Return the person's rules word for word, less those that they have lifted since."""
    rules = dict.fromkeys(evidence.inheritance.summary.instructions)
    holds = {text: step for text in rules if (step := step_held_back(text))}  # As in "don't commit yet".
    for turn in evidence.digest.turns:
        if not (holds or turn.reading.rules or turn.denials):
            continue
        if turn.kind in ("shell", "summary") or is_briefing(turn):  # These are not the person's orders.
            continue
        for text, step in list(holds.items()):
            if _took_as_asked(turn, step):
                del holds[text]
                rules.pop(text, None)
        for rule in chain(turn.reading.rules, *(denial.reading.rules for denial in turn.denials)):
            if rule.lifts:
                rules = {text: None for text in rules if not lifts(rule.text, text)}
            elif rule.text not in rules:
                rules[rule.text] = None
                if step := step_held_back(rule.text):
                    holds[rule.text] = step
    return list(rules)
