"""The four signals that an open card is finished. These are pure functions: history comes in as data.

A wrong `resolve` deletes live work and a wrong `triage` costs a glance, so a doubt makes it `triage`.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from sess.base.text import count, one_line
from sess.cards.ids import is_plausible, mentioned_ids, mentions
from sess.cards.model import Block, Card, Verdict
from sess.cards.plan import blocks_after_plan, plan_steps, reported_steps
from sess.wording.cards import Claim, closed_cards, is_hedged, names_remainder, sentences, successions

_QUOTE_LIMIT = 160


class ClosingCommit(NamedTuple):
    """A commit on the default branch whose message closes a card."""

    id: str
    claim: Claim
    card_then: Card | None  # The card as that commit left it.
    is_undone: bool  # A later commit reverts it, or reopens the card.


def _quoted(text: str) -> str:
    return f'"{one_line(text, _QUOTE_LIMIT)}"'


def _resolve_unless(card: Card, evidence: str, doubt: str | None) -> Verdict:
    if doubt:
        return Verdict(card, "triage", f"{evidence}, but {doubt}")
    return Verdict(card, "resolve", evidence)


def _leaves_work(progress: Block) -> bool:
    return any(map(names_remainder, sentences(f"{progress.heading}\n\n{progress.body}")))


def plan_verdict(card: Card) -> Verdict | None:
    """Return a verdict if Progress reports every step of the latest Plan done, and names nothing left."""
    later_blocks = blocks_after_plan(card)
    progress = card.latest("progress")
    if progress is None or progress not in later_blocks:
        return None
    steps = plan_steps(card)
    if not steps or not all(step.done for step in steps) or _leaves_work(progress):
        return None
    reports = reported_steps(card, [step.label for step in steps])
    quote = " ".join(dict.fromkeys(report.sentence for report in reports.values()))
    evidence = f"Progress covers the Plan's {count(len(steps), 'step')}: {_quoted(quote or progress.body)}"
    doubts = [
        f"{_quoted(block.heading)} follows the Plan" for block in later_blocks if block.kind != "progress"
    ]
    doubts += [f"it adds {_quoted(sentence)}" for sentence in sentences(progress.body) if is_hedged(sentence)]
    return _resolve_unless(card, evidence, doubts[0] if doubts else None)


def succession_verdicts(cards: Sequence[Card], resolving: Collection[str]) -> Iterator[Verdict]:
    """Yield `triage` for each card whose aim moved to another. Too often only a part of it has moved."""
    open_cards = {card.id: card for card in cards}
    for card in cards:
        texts = [f"{name}: {value}" for name, value in card.fields.items()]
        texts += [f"{block.heading}\n\n{block.body}" for block in card.blocks]
        for old_id, new_id, sentence in successions(card.id, "\n\n".join(reversed(texts))):
            if old_id not in open_cards or old_id == new_id or not is_plausible(new_id):
                continue
            if new_id in resolving:
                fate = "is being resolved"
            elif new_id in open_cards:
                fate = "is still open"
            else:
                fate = "is gone"
            evidence = f"Its aim moved to {new_id}, which {fate}: {_quoted(sentence)}"
            yield Verdict(open_cards[old_id], "triage", evidence)


def _doubt_about_closing(card: Card, commit: ClosingCommit) -> str | None:
    """Return what has happened since a closing commit that suggests the card is open on purpose."""
    if commit.is_undone:
        return "it was reverted or the card reopened"
    if commit.card_then is None or commit.card_then.logged != card.logged:
        return "this card was logged or restored after it"
    for block in card.blocks[len(commit.card_then.blocks) :]:
        if block.kind != "progress" or _leaves_work(block):
            return f"the card has since gained {_quoted(block.heading)}"
    return None


def closing_verdict(card: Card, commit: ClosingCommit) -> Verdict:
    """Return the verdict on a card that a commit closes."""
    evidence = f"Commit {commit.id[:7]} {_quoted(commit.claim.sentence)} closes it"
    return _resolve_unless(card, evidence, _doubt_about_closing(card, commit))


def subject_verdict(card: Card, commit_id: str, subject: str) -> Verdict:
    """Return the verdict on a card that a commit works on. That may be all of the work, or one part."""
    return Verdict(card, "triage", f"Commit {commit_id[:7]} {_quoted(subject)} names it")


def _is_about_others(sentence: str, card_id: str) -> bool:
    return any(mentions(sentence)) and not mentioned_ids(sentence, [card_id])


def session_verdicts(cards: Iterable[Card], texts: Sequence[str]) -> Iterator[Verdict]:
    """Yield a verdict for each card that the session calls done. `texts` are its replies, oldest first."""
    open_cards = {card.id: card for card in cards}
    last_closed_in = {}
    for index, text in enumerate(texts):
        last_closed_in.update(dict.fromkeys(closed_cards(text), index))
    for card_id, index in last_closed_in.items():
        if card_id not in open_cards:
            continue
        claim, doubt = "", None
        for sentence in sentences("\n\n".join(texts[index:])):
            if not claim and card_id in closed_cards(sentence):
                claim = sentence
            elif claim and names_remainder(sentence) and not _is_about_others(sentence, card_id):
                doubt = f"it adds {_quoted(sentence)}"
        if claim:
            yield _resolve_unless(open_cards[card_id], f"The session said {_quoted(claim)}", doubt)


def strongest(verdicts: Iterable[Verdict | None]) -> dict[str, Verdict]:
    """Return, by card ID, each card's first `resolve` verdict, or else its first `triage`."""
    best: dict[str, Verdict] = {}
    for found in verdicts:
        if found is None:
            continue
        earlier = best.get(found.card.id)
        if earlier is None or (earlier.verdict == "triage" and found.verdict == "resolve"):
            best[found.card.id] = found
    return best
