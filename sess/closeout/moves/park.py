"""The moves that write or clear the ledger's files.

A park puts what belongs to a card in that card's Progress block, and the rest in the carry. A done-close
removes the session's carry and handover.
"""

from collections.abc import Collection, Sequence
from datetime import date

from msgspec.structs import replace

from sess.base.text import listing, one_line
from sess.cards.copies import copies
from sess.cards.drafts import block_text
from sess.cards.model import Card, Step
from sess.cards.plan import plan_steps
from sess.closeout.moves import Move, edit_move
from sess.closeout.plan import Facts, Plan
from sess.ledger.files.edits import Edit
from sess.ledger.files.markup import inline
from sess.ledger.gather import Situation
from sess.ledger.handover.layout import bullets, for_commit, item_entry
from sess.ledger.handover.summary import label_for, summarise
from sess.ledger.handover.write import draft_carry, draft_clear
from sess.ledger.model import INHERITED, Item
from sess.ledger.summary import Summary
from sess.ledger.workspace import HANDOVER_FILE
from sess.wording.phrases import as_sentence, capitalised, coverage, keywords, title

_AFTER_THE_CLOSE = "Review the branch's last commit and anything uncommitted, then choose how to go on."


def _clear_moves(situation: Situation) -> list[Move]:
    edits = draft_clear(situation)
    if not edits:
        return []
    cleared = sorted({"the handover" if edit.path == HANDOVER_FILE else "the carry" for edit in edits})
    # A deferred item outlives the close, on a card or as an offer.
    lost = [item for item in situation.ledger.items if item.is_open and item.status != "deferred"]
    dropped = [f'"{title(item.text, 50)}"' for item in lost if item.key.startswith(INHERITED)]
    carried_step = situation.inheritance.summary.next_action
    is_a_carry = "the carry" in cleared and carried_step != _AFTER_THE_CLOSE
    if is_a_carry and not dropped and situation.ledger.next_action == carried_step:  # No work has followed.
        dropped = [f'the next step, "{title(carried_step, 50)}"']
    evidence = f"still open in it: {listing(dropped)}; --park keeps that" if dropped else None
    return [edit_move("ledger-clear", f"Clear {listing(cleared)}", edits, evidence=evidence)]


def _is_done(step: Step, card: Card, items: Sequence[Item]) -> bool:
    """Whether the ledger has a Plan step done, as itself or as an item of the session that repeats it."""
    matching = [item for item in items if item.key == f"card:{card.id}:{step.label}"]
    on_the_card = [item for item in items if item.card == card.id]
    matching += [item for item in on_the_card if coverage(keywords(step.text), keywords(item.text)) > 0.8]
    return bool(matching) and matching[0].status == "done"


def _share_of(card: Card, steps: Sequence[Step], summary: Summary, is_first: bool) -> Summary:
    """Return the part of the summary that goes on a card. The first card also takes what belongs to none."""
    planned = tuple(title(step.text) for step in steps)
    own = []
    for item in summary.open_items:
        belongs_here = item.card == card.id if item.card else is_first
        if belongs_here:
            own.append(item)
    beyond_the_plan = [replace(item, card=None) for item in own if item.text not in planned or item.detail]
    share = replace(summary, open_items=tuple(beyond_the_plan))
    if is_first:
        completed = tuple(text for text in share.completed if not text.startswith(planned))
        return replace(share, completed=completed)
    upcoming = [step.text for step in steps if not step.done] + [item.text for item in own]
    return replace(share, completed=(), next_action=upcoming[0] if upcoming else "")


def _step_names(steps: Sequence[Step]) -> str:
    labels = [step.label for step in steps]
    return f"{'steps' if len(labels) > 1 else 'step'} {listing(labels, len(labels))}"


def _progress_body(steps: Sequence[Step], share: Summary) -> str:
    """Return a Progress block's text, worded so that both the card and `sess resume` read it back."""
    done = [step for step in steps if step.done]
    remaining = [step for step in steps if not step.done]
    paragraphs = []
    if done:
        paragraphs.append(f"{capitalised(_step_names(done))} done.")
    if remaining:
        paragraphs.append(f"Remaining: {_step_names(remaining)}.")
    if share.next_action:
        paragraphs.append(f"Next step: {inline(as_sentence(share.next_action))}")
    lists = {
        "Completed": bullets(share.completed),
        "Open items": [item_entry(item) for item in share.open_items],
        "Watch-outs": bullets(share.watch_outs),
    }
    for label, entries in lists.items():
        if entries:
            paragraphs += [f"**{label}:**", "\n".join(entries)]
    return "\n\n".join(paragraphs)


def _progress_move(card: Card, summary: Summary, items: Sequence[Item], is_first: bool) -> Move | None:
    """Return the move that adds a Progress block to a card, or None if its latest one says all the same."""
    steps = [step._replace(done=step.done or _is_done(step, card, items)) for step in plan_steps(card)]
    body = _progress_body(steps, for_commit(_share_of(card, steps, summary, is_first)))
    if not body:
        return None
    block = block_text("progress", body, date.today().isoformat(), card)
    latest = card.latest("progress")
    if latest and set(block.split("\n")[1:]) <= {"", *latest.body.split("\n")}:
        return None
    heading = f"Add a Progress block to {card.id}: {one_line(card.summary, 80)}"
    return edit_move(f"progress:{card.id}", heading, [Edit(card.path, append=block)], draft=block)


def _without_cards(summary: Summary, gone: Collection[str]) -> Summary:
    """A carry that pointed at a card which this close resolves would be stale from the start."""
    cards = tuple(card_id for card_id in summary.cards if card_id not in gone)
    label = summary.label
    if label.upper() in map(str.upper, gone):
        label = cards[0] if cards else label_for(summary.topic, fallback="work")
    items = tuple(replace(item, card=None) if item.card in gone else item for item in summary.open_items)
    return replace(summary, cards=cards, label=label, open_items=items)


def _park_moves(situation: Situation, summary: Summary, foreign_paths: Collection[str]) -> list[Move]:
    # The Progress move of a card with someone else's changes is unticked, so the carry must not count on it.
    cards = sorted(situation.cards, key=lambda card: card.path in foreign_paths)
    on_cards = [card.id for card in cards if card.path not in foreign_paths]
    moves, required, blocks = [], [], []
    for card in cards:
        if latest := card.latest("progress"):
            blocks.append(latest.body)
        if move := _progress_move(card, summary, situation.ledger.items, is_first=card is cards[0]):
            moves.append(move)
            blocks.append(move.draft or "")
            if card.id in on_cards:
                required.append(move.id)
    # The carry points at the cards, so it does not restate the Progress that they hold or will hold.
    state = tuple(line for line in summary.current_state if not any(copies(line, block) for block in blocks))
    if edits := draft_carry(situation, replace(summary, current_state=state), on_cards=on_cards):
        draft = edits[0].content
        heading = "Write the carry" if draft else "Remove what the carry replaces"
        moves.append(edit_move("ledger-write", heading, edits, draft=draft, requires=tuple(required)))
    return moves


def propose(facts: Facts, plan: Plan) -> list[Move]:
    """Return the ledger's moves. For a park, also set the label that the plan is resumed by."""
    situation = facts.situation
    if plan.shape == "done":
        return _clear_moves(situation)
    summary = summarise(situation)
    if situation.ledger.next_is_close:
        summary = replace(summary, next_action=_AFTER_THE_CLOSE)
    resolved_paths = [move.edits[-1].path for move in plan.moves if move.kind == "resolve"]
    gone = {card.id for card in situation.cards if card.path in resolved_paths}
    situation = situation._replace(cards=tuple(card for card in situation.cards if card.id not in gone))
    summary = _without_cards(summary, gone)
    plan.label = summary.label
    return _park_moves(situation, summary, plan.foreign)
