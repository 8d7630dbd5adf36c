"""The signals that an open card is finished. Pure: history comes in as data.

A wrong `resolve` deletes live work and a wrong `triage` costs a glance, so every doubt goes down a tier.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from sess.base.text import count, one_line
from sess.cards.closings import Claim, handoffs, has_doubts, session_claims
from sess.cards.ids import mentions
from sess.cards.model import Block, Card, Verdict
from sess.cards.plain import is_plain_account
from sess.cards.plan import (
    is_plain_report,
    plan_steps,
    progress_after_plan,
    reports,
    steps_called_done,
    unlisted_step,
)
from sess.cards.wording import DONE, hints_at_trouble, names_remainder, sentences

_QUOTE_LIMIT = 160
_COMPLETED = "**Completed**"  # A park lists finished requests under it, in the person's words.
_NESTED_CHANGE = r"(?im)^(?:#{3,6} |\*\*)((?:amendment|plan|design|verdict)\b[^*\n]*)"
# It may mean only that the Plan has been written.
_PLAN_ITSELF = rf"(?i)\W*(?:the )?plan:? (?:is |was )?(?:{DONE})\b"


class Landing(NamedTuple):
    """A commit on the main line that names a card."""

    commit: str
    claim: Claim
    changes_code: bool
    card_change: str | None  # Git's status letter, where it touched the card's file.
    reverted: bool = False
    card_before: Card | None = None  # As the commit found it.
    card_committed: Card | None = None  # As HEAD has it.


def _quoted(text: str) -> str:
    return f'"{one_line(text, _QUOTE_LIMIT)}"'


def _leaves_work(block: Block) -> bool:
    return block.kind == "plan" or names_remainder(f"{block.heading}\n{block.body}")


def _doubt_in(progress: Block, plan: Block, labels: Sequence[str]) -> str | None:
    """The first thing that it says beyond a plain account of finished work."""
    for sentence in sentences(progress.body.partition(_COMPLETED)[0]):
        is_report = steps_called_done(sentence, labels)
        is_plain = is_plain_report(sentence, plan) if is_report else is_plain_account(sentence)
        if hints_at_trouble(sentence) or not is_plain:
            return sentence
    if _leaves_work(progress):
        return next(filter(names_remainder, sentences(progress.body)), progress.heading)
    return None


def _doubt_about_plan(card: Card, plan: Block, said: Sequence[str], labels: Sequence[str]) -> str | None:
    """Why a card may be open although its Plan is covered. `said` are the sentences that cover it."""
    progress = progress_after_plan(card)
    # Whatever else was added since the Plan may have widened the aim beyond it.
    if others := [block for block in card.blocks if block.line > plan.line and block.kind != "progress"]:
        return f"{_quoted(others[-1].heading)} follows the Plan"
    if nested := re.search(_NESTED_CHANGE, "\n".join(block.body for block in progress)):
        return f"{_quoted(nested[1])} follows the Plan"
    if step := unlisted_step(plan, progress[-1], labels):
        return f"it also has {_quoted(step)}"
    for sentence in said:
        if re.match(_PLAN_ITSELF, sentence) or any(each.id != card.id for each in mentions(sentence)):
            return "that may be about something else"
    # The blocks after the one that finished the Plan, and any that is dated later, speak of what is left.
    last = next((each for each in reversed(progress) if set(said) & set(sentences(each.body))), progress[-1])
    for block in (
        each for each in progress if each.line >= last.line or (each.date or "") > (last.date or "~")
    ):
        if doubt := _doubt_in(block, plan, labels):
            return f"it adds {_quoted(doubt)}"
    return None


def plan_verdict(card: Card) -> Verdict | None:
    """(a) Progress reports every step of the latest Plan done."""
    progress, plan = progress_after_plan(card), card.latest("plan")
    if not plan or not progress:
        return None
    steps = plan_steps(card)
    if not steps or not all(step.done for step in steps) or _leaves_work(progress[-1]):
        return None
    labels = [step.label for step in steps]
    said = reports(card, labels)
    quotes = list(dict.fromkeys(report.sentence for report in said.values()))
    covers = f"Progress covers the Plan's {count(len(steps), 'step')}"
    evidence = f"{covers}: {_quoted(' '.join(quotes) or progress[-1].body)}"
    if doubt := _doubt_about_plan(card, plan, quotes, labels):
        return Verdict(card, "triage", f"{evidence}, but {doubt}")
    return Verdict(card, "resolve" if len(said) == len(steps) else "triage", evidence)


def handoff_verdicts(cards: Sequence[Card], resolving: Collection[str]) -> Iterator[Verdict]:
    """(b) The aim moved to another card. Such a sentence is too often about a part to do more than triage."""
    by_id = {card.id: card for card in cards}
    for card in cards:
        texts = [f"{name}: {value}" for name, value in card.fields.items()]
        texts += [f"{block.heading}\n\n{block.body}" for block in card.blocks]
        for text in reversed(texts):
            for giver, taker, sentence in handoffs(card.id, text):
                if giver in by_id:
                    fate = "is still open" if taker in by_id else "is gone"
                    fate = "is being resolved" if taker in resolving else fate
                    evidence = f"Its aim moved to {taker}, which {fate}: {_quoted(sentence)}"
                    yield Verdict(by_id[giver], "triage", evidence)


def _doubt_about(card: Card, closing: Landing) -> str | None:
    """Why a closing commit may not be the last word."""
    if closing.reverted:
        return "it was reverted"
    if closing.card_before is None:
        return "the card is no older than that commit"
    if (closing.card_before.summary, closing.card_before.logged) != (card.summary, card.logged):
        return "the ID then belonged to another card"
    if closing.card_change == "D":
        return "it deleted the card, and the card is here"
    if closing.card_change and not closing.changes_code:
        return "it only wrote to the card"
    known = {(block.heading, block.body.strip()) for block in closing.card_before.blocks}
    committed = {block.heading for block in (closing.card_committed or card).blocks}
    for block in reversed(card.blocks):
        reframes = block.kind != "progress" and block.heading in committed
        if (block.heading, block.body.strip()) not in known and (reframes or _leaves_work(block)):
            return f"the card has since gained {_quoted(block.heading)}"
    return None


def _carries_on(landing: Landing) -> bool:
    return landing.changes_code or landing.card_change == "A" or names_remainder(landing.claim.sentence)


def commit_verdict(card: Card, landings: Sequence[Landing]) -> Verdict | None:
    """(c) Commits on the main line name it. `landings` come newest first."""

    def quote(landing: Landing) -> str:
        return f"{landing.commit[:7]} {_quoted(landing.claim.sentence)}"

    closing = next((each for each in landings if each.claim.strength == "closed"), None)
    if closing:
        later = landings[: landings.index(closing)]
        sequel = next((each for each in later if _carries_on(each)), None)
        doubt = _doubt_about(card, closing) or (sequel and f"{quote(sequel)} came later")
        evidence = f"Commit {quote(closing)} closes it"
        return (
            Verdict(card, "triage", f"{evidence}, but {doubt}")
            if doubt
            else Verdict(card, "resolve", evidence)
        )
    work = (each for each in landings if each.changes_code and each.card_change != "A" and not each.reverted)
    worked = next(work, None)
    return Verdict(card, "triage", f"Commit {quote(worked)} names it") if worked else None


def _records_open_work(card: Card) -> bool:
    progress = card.latest("progress")
    return bool(progress and _leaves_work(progress)) or not all(step.done for step in plan_steps(card))


def _tells_of_trouble(text: str) -> bool:
    return names_remainder(text) or hints_at_trouble(text)


def session_verdicts(cards: Iterable[Card], texts: Sequence[str]) -> Iterator[Verdict]:
    """(d) The session's own words call it done. `texts` come oldest first, and the last word counts."""
    last: dict[str, tuple[Claim, bool]] = {}
    # One long sentence may name thousands of cards.
    leaves_work, is_plain = cache(names_remainder), cache(is_plain_account)
    for text in texts:
        claims = list(session_claims(text)) if any(mentions(text)) else []
        # A later "that did not work after all" need not name the card.
        if not claims and any(is_sure for _, is_sure in last.values()) and _tells_of_trouble(text):
            last = {card: (claim, False) for card, (claim, _) in last.items()}
        is_doubted = any(claim.strength == "closed" for claim in claims) and has_doubts(text)
        for claim in claims:
            if claim.strength != "named":
                last[claim.card] = (claim, claim.strength == "closed" and not is_doubted)
            elif leaves_work(claim.sentence):
                last.pop(claim.card, None)
            elif claim.card in last and not is_plain(claim.sentence):
                last[claim.card] = (last[claim.card][0], False)
    for card in cards:
        if card.id in last:
            claim, is_sure = last[card.id]
            evidence = f"The session said {_quoted(claim.sentence)}"
            if is_sure and _records_open_work(card):
                yield Verdict(card, "triage", f"{evidence}, but the card still lists work")
            else:
                yield Verdict(card, "resolve" if is_sure else "triage", evidence)


def strongest(verdicts: Iterable[Verdict | None]) -> dict[str, Verdict]:
    """For each card its first `resolve`, else its first `triage`."""
    best: dict[str, Verdict] = {}
    for each in filter(None, verdicts):
        held = best.get(each.card.id)
        if held is None or (held.verdict, each.verdict) == ("triage", "resolve"):
            best[each.card.id] = each
    return best
