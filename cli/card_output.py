"""Cards as `sess card` prints them, in text and in JSON."""

import shutil
import sys
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from sess.base.text import clip, one_line, safe
from sess.cards.model import Card, Verdict
from sess.cards.plan import next_step, plan_progress, plan_steps
from sess.cli.output import Style, Styled, show, show_json, wrapped

if TYPE_CHECKING:
    from sess.ledger.backlog.resolved import ResolvedCard


def card_json(card: Card, verdict: Verdict | None = None) -> dict[str, object]:
    """Return the keys that every card has in JSON."""
    done, total = plan_progress(card)
    return {
        "id": card.id,
        "type": card.type,
        "summary": card.summary,
        "logged": card.logged,
        "path": card.path,
        "progress": {"done": done, "total": total} if total else None,
        "verdict": verdict.verdict if verdict else None,
        "evidence": verdict.evidence if verdict else None,
    }


def _progress(card: Card) -> str:
    done, total = plan_progress(card)
    return f"{done}/{total}  " if total else ""


def _show_verdict(verdict: Verdict) -> None:
    label = f"  {verdict.verdict}: "
    lines = wrapped(verdict.evidence, len(label)) if sys.stdout.isatty() else [verdict.evidence]
    style: Style = "green" if verdict.verdict == "resolve" else "yellow"
    show(Styled(label, style), f"\n{' ' * len(label)}".join(lines))


def show_table(cards: Sequence[Card], verdicts: Mapping[str, Verdict]) -> None:
    """Print a line for each card. `verdicts` are by path."""
    progress = [_progress(card) for card in cards]
    id_width = max(len(card.id) for card in cards)
    progress_width = max(map(len, progress))
    room = sys.maxsize
    if sys.stdout.isatty():
        room = max(shutil.get_terminal_size().columns - id_width - progress_width - 14, 20)
    for card, steps in zip(cards, progress, strict=True):
        details = Styled(f"  {card.logged or 'undated':10}  {steps.rjust(progress_width)}", "dim")
        show(Styled(card.id.ljust(id_width), "bold"), details, clip(card.summary, room))
        if card.path in verdicts:
            _show_verdict(verdicts[card.path])


def full_card_json(card: Card, text: str) -> dict[str, object]:
    """Return everything that is read from a card, with its secrets masked."""
    blocks = [block._replace(heading=safe(block.heading), body=safe(block.body)) for block in card.blocks]
    return {
        **card_json(card),
        "fields": {label: safe(value) for label, value in card.fields.items()},
        "blocks": [block._asdict() for block in blocks],
        "steps": [step._asdict() for step in plan_steps(card)],
        "next_step": next_step(card),
        "text": safe(text),
    }


def show_resolved(resolved: "ResolvedCard", as_json: bool) -> None:
    """Print a card from history, then the commit that resolved it."""
    card, text, deletion = resolved
    if as_json:
        ending: dict[str, str | None] = dict.fromkeys(("commit", "date", "message"))
        if deletion:
            ending = {
                "commit": deletion.commit,
                "date": deletion.date,
                "message": safe(deletion.message).strip(),
            }
        show_json({**full_card_json(card, text), "resolved": ending})
        return
    show(safe(text).rstrip("\n"))
    if deletion:
        subject = one_line(deletion.message.partition("\n")[0])
        show(
            Styled(f"\n{card.id} was resolved on {deletion.date} in {deletion.commit[:7]}: {subject}", "bold")
        )
    else:
        show(Styled(f"\n{card.id} is resolved. Its deletion is not committed yet.", "bold"))
