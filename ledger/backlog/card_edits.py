"""Drafting a new card."""

import os
import re
import unicodedata
from collections.abc import Collection, Iterable
from datetime import date

from sess.base.errors import UsageError
from sess.base.files import inside, read_text
from sess.base.text import listing, one_line
from sess.cards.counter import HighWater, find_high_water, next_counted_id
from sess.cards.drafts import README, UNSTATED, card_text
from sess.cards.folder import card_ids, card_path, readme_path
from sess.cards.ids import TYPES, random_id
from sess.cards.model import Card
from sess.ledger.files.edits import Edit
from sess.ledger.workspace import Workspace
from sess.repo.history import ever_used

_FILLER = r"\b(?:an?|and|are|as|at|be|by|do|does|for|from|has|if|in|is|its?|not?|of|on|or|the|to|when|with)\b"


def read_high_water(workspace: Workspace) -> tuple[str | None, HighWater | None]:
    """The cards folder's README, and its high-water line."""
    path = readme_path(workspace.root, workspace.settings.cards_dir)
    file = read_text(inside(workspace.root, path)) if path else None
    return path, find_high_water(file.text) if file else None


def _unused_random_id(workspace: Workspace, card_type: str, summary: str, used: Collection[str]) -> str:
    """The same for each showing of a plan, and different in each clone."""
    from random import Random

    seed = f"{workspace.root} {workspace.git_dir.stat().st_ino} {os.uname().nodename} {summary}"
    draw = Random(seed).randbytes
    while True:
        card_id = random_id(card_type, draw)
        if card_id not in used and not ever_used(workspace.git, card_id):
            return card_id


def draft_card(
    workspace: Workspace,
    type: str,
    summary: str,
    *,
    problem: str = "",
    area: str = "",
    source: str = "",
    prior: str = "",
    taken: Collection[str] = (),
) -> tuple[str, tuple[Edit, ...]]:
    """A new ID and the edits that log it, the card's own first. `taken` are IDs only drafted so far."""
    card_type, cards_dir = type.strip().upper(), workspace.settings.cards_dir
    if card_type not in TYPES:
        raise UsageError(f"{type!r} is not a type of card.", f"The types are {listing(TYPES)}.")
    if not one_line(summary):
        raise UsageError("The summary is empty.", "Say in one line what is wrong or missing.")
    present = card_ids(workspace.root, cards_dir)
    readme, high_water = read_high_water(workspace)
    if readme and high_water:
        card_id = next_counted_id(high_water, card_type, [*present, *taken])
        upkeep = [Edit(readme, raise_mark=card_id)]
    else:
        card_id = _unused_random_id(workspace, card_type, summary, [*present, *taken])
        upkeep = [] if readme or present else [Edit(card_path(cards_dir, "README.md"), content=README)]
    today = date.today().isoformat()
    text = card_text(card_id, summary, today, problem=problem, area=area, source=source, prior=prior)
    return card_id, (Edit(card_path(cards_dir, f"{card_id}.md"), content=text), *upkeep)


def _words(text: str) -> set[str]:
    words = re.findall(r"[^\W_]+", re.sub(_FILLER, "", unicodedata.normalize("NFKC", text).lower()))
    return {re.sub(r"(?<=\w{3})(?:ing|ed|es|e|s)$", "", word) for word in words}


def _places(area: str) -> set[str]:
    return set(re.findall(r"\w+(?:[./-]\w+)*", re.sub(_FILLER, "", area.lower().replace(UNSTATED, ""))))


def likely_duplicates(cards: Iterable[Card], summary: str, area: str = "") -> list[Card]:
    """Open cards with much the same title, or a similar one in the same Area. The closest comes first."""
    words, places = _words(summary), _places(area)
    scored = []
    for card in cards:
        theirs = _words(card.summary)
        shared = len(words & theirs)
        likeness = 2 * shared / (len(words) + len(theirs) or 1)
        same_area = bool(places & _places(card.fields.get("Area", "")))
        is_contained = shared >= 3 and shared == min(len(words), len(theirs))
        if likeness >= 0.55 or is_contained or (same_area and shared >= 2):
            scored.append((likeness, card))
    return [card for _, card in sorted(scored, key=lambda pair: -pair[0])]
