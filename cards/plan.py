"""A card's latest Plan, and how far its Progress blocks say that it has come."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from sess.base.markdown import prose_lines, without_bold, without_escapes
from sess.base.text import one_line
from sess.cards.model import Block, Card, Step
from sess.wording.cards import StepReport, named_next_step, step_reports

_BOLD = r"(?:\*\*|__)"
# Each form has the groups `label` and `text`. The last is a plain bullet, whose label is empty.
_ENTRY_FORMS = (
    rf"(?:#{{3,6}} )?{_BOLD}?\(?0*(?P<label>\d{{1,3}}[a-z]?)\\?(?:[.)]{_BOLD}?(?!\d)|:\s)(?P<text>.*)",
    rf"(?:[-*+] +|#{{3,6}} )?{_BOLD}?(?i:step|phase) (?P<label>\d{{1,3}}[a-z]?|[A-Z])(?![^\W_])(?P<text>.*)",
    rf"(?:[-*+] +)?{_BOLD}(?P<label>[A-Z])(?={_BOLD}|[.):]| [—–-])(?P<text>.*)",
    r"(?:[-*+] +)?(?P<label>[A-Z])[.)] (?P<text>.*)",
    r"[-*+]\s+(?P<label>)(?P<text>.*)",
)


class _Entry(NamedTuple):
    label: str
    lines: list[str]


def _entry_at(line: str) -> _Entry | None:
    for form in _ENTRY_FORMS:
        if match := re.match(form, line):
            text = match["text"]
            if match["label"]:
                text = re.sub(rf"^(?:{_BOLD}|[.):])*\s*(?:[—–-] )?", "", text)
            return _Entry(match["label"], [text])
    return None


def _outer_entries(body: str) -> list[_Entry]:
    """Return the outermost list entries, each with the lines of its first paragraph."""
    entries: list[_Entry] = []
    margin = None
    in_paragraph = False
    for line in prose_lines(body.expandtabs(4)):
        bare = line.lstrip()
        indent = len(line) - len(bare)
        entry = _entry_at(bare)
        if entry and (margin is None or indent < margin + 2):
            entries.append(entry)
            margin, in_paragraph = indent, True
        elif entry or not bare or bare.startswith("#"):
            in_paragraph = False
        elif in_paragraph:
            entries[-1].lines.append(bare)
    return entries


def _labels(written: Sequence[str]) -> list[str]:
    """Return each step's label. Bullets count from 1, and so does Markdown in a list of `1.` entries."""
    if set(written) <= {"", "1"}:
        return [str(position) for position in range(1, len(written) + 1)]
    labels = []
    seen: Counter[str] = Counter()
    for label in written:
        seen[label] += 1
        # A label that is used twice gets one that no report can name: "step 2" would be ambiguous.
        labels.append(label if seen[label] == 1 else f"{label}.{seen[label]}")
    return labels


def _written_steps(plan: Block) -> list[Step]:
    entries = _outer_entries(plan.body)
    if any(entry.label for entry in entries):
        entries = [entry for entry in entries if entry.label]
    steps = []
    for label, entry in zip(_labels([entry.label for entry in entries]), entries, strict=True):
        text = " ".join(entry.lines)
        steps.append(Step(label, text, done=text.startswith(("[x] ", "[X] "))))
    return steps


def blocks_after_plan(card: Card) -> list[Block]:
    """Return the blocks that follow the latest Plan, or none if the card has no Plan."""
    plan = card.latest("plan")
    if plan is None:
        return []
    return [block for block in card.blocks if block.line > plan.line]


def reported_steps(card: Card, labels: Sequence[str]) -> dict[str, StepReport]:
    """Return the last report on each step. A Progress block holds only news, so all since the Plan count."""
    reports = {}
    for block in blocks_after_plan(card):
        if block.kind == "progress":
            reports.update(step_reports(f"{block.heading}\n\n{block.body}", labels))
    return reports


def _marked_steps(card: Card) -> list[Step]:
    plan = card.latest("plan")
    if plan is None:
        return []
    steps = _written_steps(plan)
    reports = reported_steps(card, [step.label for step in steps])
    return [step._replace(done=reports[step.label].done) if step.label in reports else step for step in steps]


def plan_progress(card: Card) -> tuple[int, int]:
    """Return how many steps of the card's latest Plan are done, and how many it has."""
    steps = _marked_steps(card)
    return sum(step.done for step in steps), len(steps)


def plan_steps(card: Card) -> list[Step]:
    """Return the steps of the card's latest Plan as plain text, each marked done or not."""
    steps = []
    for step in _marked_steps(card):
        text = one_line(without_escapes(without_bold(step.text)))
        steps.append(step._replace(text=re.sub(r"^\[[ xX]\] ", "", text)))
    return steps


def next_step(card: Card) -> str | None:
    """Return what the latest Progress block names as next, unless a newer Plan has taken over."""
    progress, plan = card.latest("progress"), card.latest("plan")
    if progress is None or (plan and plan.line > progress.line):
        return None
    named = named_next_step(progress.body)
    if named is None:
        return None
    label = re.sub(r"(?i)^(?:step|phase) |\.$", "", named)
    for step in plan_steps(card):
        if step.label == label:
            return step.text
    return one_line(named)
