"""The ledger rows. A park puts what a card owns on that card, and the rest in the carry."""

from collections.abc import Collection, Mapping, Sequence
from datetime import date

from sess.base.text import listing, one_line, slug
from sess.cards.copies import copies
from sess.cards.drafts import block_text
from sess.cards.model import Card, Step
from sess.cards.plan import plan_steps
from sess.closeout.drafts import written_paths
from sess.closeout.facts import Facts
from sess.closeout.moves import Move, edit_move
from sess.closeout.plan import Plan
from sess.ledger.files.edits import Edit
from sess.ledger.files.markup import inline
from sess.ledger.files.write_lists import bullets, item_entry
from sess.ledger.handover.carry import draft_carry, draft_clear
from sess.ledger.handover.privacy import for_commit
from sess.ledger.handover.summary import summarise
from sess.ledger.model import INHERITED, Item
from sess.ledger.situation import Situation
from sess.ledger.summary import Summary
from sess.ledger.workspace import HANDOVER_FILE
from sess.wording.phrases import as_sentence, capitalised, coverage, keywords, title

_COMPLETED_SHOWN = 8
_AFTER_THE_CLOSE = "Review the branch's last commit and anything uncommitted, then choose how to go on."


def propose(facts: Facts, plan: Plan) -> list[Move]:
    if plan.shape == "done":
        return _clear_moves(facts.situation)
    resolving = [move.edits[-1].path for move in plan.moves if move.kind == "resolve"]
    moves, plan.label = _park_moves(facts.situation, resolving, plan.foreign)
    return moves


def _clear_moves(situation: Situation) -> list[Move]:
    edits = draft_clear(situation)
    if not edits:
        return []
    paths = written_paths(edits)
    things = ["the carry"] * any(path != HANDOVER_FILE for path in paths) + ["the handover"] * (
        HANDOVER_FILE in paths
    )
    work = (item for item in situation.ledger.items if item.is_open and item.kind != "repository")
    dropped = [f'"{title(item.text, 50)}"' for item in work if item.key.startswith(INHERITED)]
    evidence = f"still open in it: {listing(dropped)}; --park keeps that" if dropped else None
    summary = f"Clear {listing(things)}"
    return [edit_move("ledger-clear", summary, edits, evidence=evidence)]


def _park_moves(
    situation: Situation, resolving: Collection[str], foreign: Collection[str]
) -> tuple[list[Move], str]:
    """The rows, and the label to resume by. `resolving` and `foreign` are paths."""
    summary = summarise(situation)
    if situation.ledger.next_is_close:
        summary = summary._replace(next_action=_AFTER_THE_CLOSE)
    if gone := {card.id for card in situation.cards if card.path in resolving}:
        situation = situation._replace(cards=tuple(card for card in situation.cards if card.id not in gone))
        summary = _without_cards(summary, gone)
    # A Progress row on another's dirty card is unticked, so the carry must not count on it.
    cards = sorted(situation.cards, key=lambda card: card.path in foreign)
    on_cards = [card.id for card in cards if card.path not in foreign]
    rows = {card.id: _progress(card, summary, situation.ledger.items, card is cards[0]) for card in cards}
    moves = [row for row in rows.values() if row]
    if edits := draft_carry(situation, _without_repeats(summary, cards, rows), on_cards=on_cards):
        carry = next((edit for edit in edits if edit.content is not None), None)
        moves.append(
            edit_move(
                "ledger-write",
                "Write the carry" if carry else "Remove what the carry replaces",
                edits,
                draft=carry and carry.content,
                requires=tuple(row.id for each in on_cards if (row := rows[each])),
            )
        )
    return moves, summary.label


def _without_repeats(summary: Summary, cards: Sequence[Card], rows: Mapping[str, Move | None]) -> Summary:
    """The carry points at the cards, so it does not restate the Progress that they will hold."""
    drafts = [row.draft or "" for row in rows.values() if row]
    written = [block.body for card in cards if (block := card.latest("progress"))]
    fresh = (
        line for line in summary.current_state if not any(copies(line, each) for each in (*drafts, *written))
    )
    return summary._replace(current_state=tuple(fresh))


def _without_cards(summary: Summary, gone: Collection[str]) -> Summary:
    """A carry that points at a deleted card would be stale from the start."""
    cards = tuple(card for card in summary.cards if card not in gone)
    label = summary.label
    if label.upper() in map(str.upper, gone):
        label = cards[0] if cards else slug(summary.topic) or "work"
    items = tuple(item._replace(card=None) if item.card in gone else item for item in summary.open_items)
    return summary._replace(cards=cards, label=label, open_items=items)


def _progress(card: Card, summary: Summary, items: Sequence[Item], is_first: bool) -> Move | None:
    """The first card also takes whatever belongs to no card. None where it already says all this."""
    steps = [step._replace(done=step.done or _is_done(step, card, items)) for step in plan_steps(card)]
    planned = tuple(title(step.text) for step in steps)
    own = [item for item in summary.open_items if item.card == card.id or (is_first and not item.card)]
    upcoming = [step.text for step in steps if not step.done] + [item.text for item in own]
    completed = [text for text in summary.completed if is_first and not text.startswith(planned)]
    share = summary._replace(
        completed=tuple(completed[-_COMPLETED_SHOWN:]),
        open_items=tuple(item._replace(card=None) for item in own if item.text not in planned or item.detail),
        next_action=summary.next_action if is_first else "".join(upcoming[:1]),
    )
    body = _progress_body(steps, share)
    block = block_text("progress", body, date.today().isoformat(), card)
    latest = card.latest("progress")
    if not body or (latest and set(block.split("\n")[1:]) <= {"", *latest.body.split("\n")}):
        return None
    heading = f"Add a Progress block to {card.id}: {one_line(card.summary, 80)}"
    return edit_move(f"progress:{card.id}", heading, [Edit(card.path, append=block)], draft=block)


def _is_done(step: Step, card: Card, items: Sequence[Item]) -> bool:
    """Whether the ledger has it done, as itself or as an item of the session's that repeats it."""
    key, words = f"card:{card.id}:{step.label}", keywords(step.text)
    itself = [item for item in items if item.key == key]
    twins = [item for item in items if item.card == card.id and coverage(words, keywords(item.text)) > 0.8]
    return any(item.status == "done" for item in (itself or twins)[:1])


def _progress_body(steps: Sequence[Step], share: Summary) -> str:
    """Worded so that the card's reader and `sess resume` both read it back."""

    def named(done: bool) -> str:
        labels = [step.label for step in steps if step.done == done]
        return f"step{'s' * (len(labels) > 1)} {listing(labels, len(labels))}" if labels else ""

    share = for_commit(share)
    lists = {
        "Completed": bullets(share.completed),
        "Open items": [item_entry(item) for item in share.open_items],
        "Watch-outs": bullets(share.watch_outs),
    }
    paragraphs = [
        named(True) and f"{capitalised(named(True))} done.",
        named(False) and f"Remaining: {named(False)}.",
        share.next_action and f"Next step: {inline(as_sentence(share.next_action))}",
        *("\n".join([f"**{label}:**", "", *lines]) for label, lines in lists.items() if lines),
    ]
    return "\n\n".join(filter(None, paragraphs))
