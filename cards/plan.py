"""A card's latest Plan, and how far its Progress blocks say that it has come."""

import re
import sys
from collections import Counter

from sess.base.markdown import prose_lines, without_bold, without_escapes
from sess.base.text import one_line
from sess.cards.model import Card, Step
from sess.wording.plan_steps import named_next_step, step_reports

_BOLD = r"(?:\*\*|__)"
# Each form has the groups `label` and `text`. The last is a plain bullet, whose label is empty.
_ENTRY_FORMS = (
    rf"(?:#{{3,6}} )?{_BOLD}?\(?0*(?P<label>\d{{1,3}}[a-z]?)\\?(?:[.)]{_BOLD}?(?!\d)|:\s)(?P<text>.*)",
    rf"(?:[-*+] +|#{{3,6}} )?{_BOLD}?(?i:step|phase) (?P<label>\d{{1,3}}[a-z]?|[A-Z])(?![^\W_])(?P<text>.*)",
    rf"(?:[-*+] +)?{_BOLD}(?P<label>[A-Z])(?={_BOLD}|[.):]| [—–-])(?P<text>.*)",
    r"(?:[-*+] +)?(?P<label>[A-Z])[.)] (?P<text>.*)",
    r"[-*+]\s+(?P<label>)(?P<text>.*)",
)


def _entry_at(line: str) -> Step | None:
    for form in _ENTRY_FORMS:
        if match := re.match(form, line):
            text = match["text"]
            if match["label"]:
                text = re.sub(rf"^(?:{_BOLD}|[.):])*\s*(?:[—–-] )?", "", text)
            return Step(match["label"], text, done=text.startswith(("[x] ", "[X] ")))
    return None


def _outer_entries(body: str) -> list[Step]:
    """Return the outermost list entries, each with the text of its first paragraph."""
    entries: list[Step] = []
    margin = sys.maxsize
    in_paragraph = False
    for line in prose_lines(body.expandtabs(4)):
        bare = line.lstrip()
        indent = len(line) - len(bare)
        entry = _entry_at(bare)
        if entry and indent < margin + 2:
            entries.append(entry)
            margin = indent
            in_paragraph = True
        elif entry or not bare or bare.startswith("#"):
            in_paragraph = False
        elif in_paragraph:
            entries[-1] = entries[-1]._replace(text=f"{entries[-1].text} {bare}")
    return entries


def _written_steps(body: str) -> dict[str, Step]:
    """Return a Plan's steps by label. Bullets are steps only in a Plan that has no labelled ones."""
    entries = _outer_entries(body)
    entries = [entry for entry in entries if entry.label] or entries
    is_unnumbered = {entry.label for entry in entries} <= {"", "1"}  # Markdown counts a list of `1.` entries.
    steps = {}
    seen: Counter[str] = Counter()
    for position, (label, text, done, _) in enumerate(entries, 1):
        seen[label] += 1
        if is_unnumbered:
            label = str(position)
        elif seen[label] > 1:  # "Step 2" would be ambiguous, so it gets a label that no report can name.
            label = f"{label}.{seen[label]}"
        steps[label] = Step(label, text, done)
    return steps


def marked_steps(card: Card) -> list[Step]:
    """Return the latest Plan's steps as Markdown. A Progress block holds only news, so all since it count."""
    plan = card.latest("plan")
    if plan is None:
        return []
    steps = _written_steps(plan.body)
    for block in card.progress_since_plan():
        for label, report in step_reports(f"{block.heading}\n\n{block.body}", list(steps)).items():
            steps[label] = Step(label, steps[label].text, report.done, report.sentence)
    return list(steps.values())


def plan_steps(card: Card) -> list[Step]:
    """Return the steps of the card's latest Plan as plain text, each marked done or not."""
    steps = []
    for step in marked_steps(card):
        text = one_line(without_escapes(without_bold(step.text)))
        steps.append(step._replace(text=re.sub(r"^\[[ xX]\] ", "", text)))
    return steps


def next_step(card: Card) -> str | None:
    """Return what the latest Progress block names as next, unless a newer Plan has taken over."""
    reports = card.progress_since_plan()
    named = named_next_step(reports[-1].body) if reports else None
    if named is None:
        return None
    label = re.sub(r"(?i)^(?:step|phase) |\.$", "", named)
    for step in plan_steps(card):
        if step.label == label:
            return step.text
    return one_line(named)
