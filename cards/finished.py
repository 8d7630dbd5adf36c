"""The signals that an open card is finished. These are pure functions: history comes in as data.

A wrong `resolve` deletes live work and a wrong `triage` costs a glance, so a doubt makes it `triage`.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence

from sess.base.text import count, one_line
from sess.cards.grammar import parse_card
from sess.cards.ids import is_plausible, mentions
from sess.cards.model import Block, Card, Verdict
from sess.cards.plan import marked_steps
from sess.wording.cards import closed_cards, is_hedged, names_remainder, sentences, successions


def quoted(text: str) -> str:
    return f'"{one_line(text, 160)}"'


def resolve_unless(card: Card, evidence: str, doubts: Iterable[str]) -> Verdict:
    """Return `resolve`, or `triage` with the first of the doubts."""
    for doubt in doubts:
        return Verdict(card, "triage", f"{evidence}, but {doubt}")
    return Verdict(card, "resolve", evidence)


def _leaves_work(progress: Block) -> bool:
    return any(map(names_remainder, sentences(f"{progress.heading}\n\n{progress.body}")))


def plan_verdict(card: Card) -> Verdict | None:
    """Return a verdict if Progress reports every step of the latest Plan done, and names nothing left."""
    plan, reports = card.latest("plan"), card.progress_since_plan()
    if plan is None or not reports:
        return None
    progress = reports[-1]
    steps = marked_steps(card)
    is_complete = steps and all(step.done for step in steps)
    if not is_complete or _leaves_work(progress):
        return None
    quote = " ".join(dict.fromkeys(step.report for step in steps)).strip()
    evidence = f"Progress covers the Plan's {count(len(steps), 'step')}: {quoted(quote or progress.body)}"
    later = [block for block in card.blocks if block.line > plan.line]
    doubts = [f"{quoted(block.heading)} follows the Plan" for block in later if block.kind != "progress"]
    doubts += [f"it adds {quoted(sentence)}" for sentence in sentences(progress.body) if is_hedged(sentence)]
    return resolve_unless(card, evidence, doubts)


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
            evidence = f"Its aim moved to {new_id}, which {fate}: {quoted(sentence)}"
            yield Verdict(open_cards[old_id], "triage", evidence)


def doubts_since(text_then: str, card: Card) -> Iterator[str]:
    """Yield each change since a closing commit which suggests that the card is open on purpose."""
    card_then = parse_card(text_then)
    if not text_then or card_then.logged != card.logged:
        yield "this card was logged or restored after it"
        return
    for block in card.blocks[len(card_then.blocks) :]:
        if block.kind != "progress" or _leaves_work(block):
            yield f"the card has since gained {quoted(block.heading)}"


def _work_left_on(card: Card, said: Iterable[str]) -> Iterator[str]:
    """Yield a doubt for each sentence that names unfinished work, unless it is about other cards."""
    for sentence in filter(names_remainder, said):
        named = [mention.id for mention in mentions(sentence)]
        if card.id in named or not named:
            yield f"it adds {quoted(sentence)}"


def session_verdicts(cards: Iterable[Card], texts: Sequence[str]) -> Iterator[Verdict]:
    """Yield a verdict for each card that the session calls done. `texts` are its replies, oldest first."""
    last_closed_in = {}
    for index, text in enumerate(texts):
        last_closed_in.update(dict.fromkeys(closed_cards(text), index))
    for card in cards:
        if card.id not in last_closed_in:
            continue
        said = sentences("\n\n".join(texts[last_closed_in[card.id] :]))
        for index, claim in enumerate(said):
            if card.id in closed_cards(claim):
                doubts = _work_left_on(card, reversed(said[index + 1 :]))
                yield resolve_unless(card, f"The session said {quoted(claim)}", doubts)
                break


def strongest(verdicts: Iterable[Verdict]) -> dict[str, Verdict]:
    """Return, by card ID, each card's first `resolve` verdict, or else its first `triage`."""
    best: dict[str, Verdict] = {}
    for found in verdicts:
        earlier = best.setdefault(found.card.id, found)
        if (earlier.verdict, found.verdict) == ("triage", "resolve"):
            best[found.card.id] = found
    return best
