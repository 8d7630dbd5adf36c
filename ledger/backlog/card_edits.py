"""Drafting a new card, and finding the open cards that it may repeat."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from datetime import date

from sess.base.errors import UsageError
from sess.base.text import one_line
from sess.cards.drafts import README, UNSTATED, card_text
from sess.cards.folder import card_ids, card_path, readme_path
from sess.cards.ids import parse_type
from sess.cards.model import Card
from sess.ledger.backlog.fresh_ids import fresh_id
from sess.ledger.files.edits import Edit
from sess.ledger.workspace import Workspace
from sess.wording.cards import significant_words
from sess.wording.phrases import stem

_ALIKE = 0.55  # The share of their words that two summaries of the same thing have in common.


def draft_card(
    workspace: Workspace,
    card_type: str,
    summary: str,
    *,
    problem: str = "",
    area: str = "",
    source: str = "",
    prior: str = "",
    taken: Collection[str] = (),
) -> tuple[str, tuple[Edit, ...]]:
    """Return a new ID and the edits that log it, the card's own first. `taken` are IDs drafted so far."""
    card_type = parse_type(card_type)
    if not one_line(summary):
        raise UsageError("The summary is empty.", "Say in one line what is wrong or missing.")
    root, cards_dir = workspace.root, workspace.settings.cards_dir
    card_id, counter_path = fresh_id(workspace, card_type, summary, taken)
    today = date.today().isoformat()
    text = card_text(card_id, summary, today, problem=problem, area=area, source=source, prior=prior)
    edits = [Edit(card_path(cards_dir, f"{card_id}.md"), content=text)]
    if counter_path:
        edits.append(Edit(counter_path, raise_mark=card_id))
    elif not readme_path(root, cards_dir) and not card_ids(root, cards_dir):
        edits.append(Edit(card_path(cards_dir, "README.md"), content=README))
    return card_id, tuple(edits)


def _stems(summary: str) -> set[str]:
    words = significant_words(unicodedata.normalize("NFKC", summary))
    return {stem(word) for word in re.findall(r"[^\W_]+", " ".join(words))}


def _places(area: str) -> set[str]:
    return set(significant_words(area.replace(UNSTATED, "")))


def likely_duplicates(cards: Iterable[Card], summary: str, area: str = "") -> list[Card]:
    """Return the cards with much the same summary, or a similar one in the same Area, the closest first."""
    words, places = _stems(summary), _places(area)
    scored = []
    for card in cards:
        card_words = _stems(card.summary)
        shared = len(words & card_words)
        if not shared:
            continue
        likeness = 2 * shared / (len(words) + len(card_words))
        one_holds_the_other = shared >= 3 and shared == min(len(words), len(card_words))
        is_alike_in_same_area = shared >= 2 and bool(places & _places(card.fields.get("Area", "")))
        if likeness >= _ALIKE or one_holds_the_other or is_alike_in_same_area:
            scored.append((likeness, card))
    scored.sort(key=lambda pair: pair[0], reverse=True)
    return [card for _, card in scored]
