"""Drafting a new card under an unused ID, and finding the open cards that it may repeat."""

import os
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from datetime import date
from random import Random

from sess.base.errors import SessError, UsageError
from sess.base.files import TextFile, decode, inside, read_text
from sess.base.text import one_line
from sess.cards.counter import high_water_marks, next_counted_id
from sess.cards.drafts import README, UNSTATED, card_text
from sess.cards.folder import card_ids, card_path, readme_path
from sess.cards.ids import id_of_file, parse_type
from sess.cards.model import Card
from sess.ledger.files.edits import Edit
from sess.ledger.workspace import Workspace
from sess.repo.branch_files import branch_tips
from sess.repo.git import literal
from sess.repo.history import BRANCHES, ever_used, file_changes, file_versions
from sess.repo.worktrees import list_worktrees
from sess.wording.cards import significant_words
from sess.wording.phrases import stem

_ALPHABET = "0123456789abcdefghjkmnpqrstvwxyz"  # Crockford's base 32, which has no i, l, o or u.
_ALIKE = 0.55  # The share of their words that two summaries of the same thing have in common.


def random_ids(card_type: str, seed: str) -> Iterator[str]:
    """Yield random IDs. Each has a letter, so it is never a count, and a digit, so it is never a word."""
    random = Random(seed)
    while True:
        suffix = "".join(random.choices(_ALPHABET, k=4))
        if not suffix.isalpha() and not suffix.isdecimal():
            yield f"{card_type}-{suffix}"


def fresh_id(
    workspace: Workspace, card_type: str, summary: str, taken: Collection[str] = ()
) -> tuple[str, str | None]:
    """Return an ID that is not `taken` or on any branch or worktree, and the README's path if it counts."""
    root, git, cards_dir = workspace.root, workspace.git, workspace.settings.cards_dir
    logged_elsewhere = file_changes(git, "A", [*BRANCHES, "--not", "HEAD"], [literal(cards_dir)])
    used = [*taken, *card_ids(root, cards_dir)]
    used += [id_of_file(path) for commit in logged_elsewhere for path in commit.files]
    for worktree in list_worktrees(git):
        used += card_ids(worktree.path / cards_dir, ".")
    readme = readme_path(root, cards_dir) or card_path(cards_dir, "README.md")
    marks = high_water_marks((read_text(inside(root, readme)) or TextFile()).raw)
    if marks is None:
        # The ID is the same each time a close shows its plan, and different in each clone.
        draws = random_ids(card_type, f"{root} {workspace.git_dir.stat().st_ino} {os.uname()[1]} {summary}")
        unused = (card_id for card_id in draws if card_id not in used and not ever_used(git, card_id))
        return next(unused), None
    for content in set(file_versions(git, [(tip.commit, readme) for tip in branch_tips(git)]).values()):
        with suppress(SessError):
            used += (high_water_marks(decode(content, readme).raw) or {}).values()
    return next_counted_id(marks.get(card_type, f"{card_type}-000"), used), readme


def draft_card(
    workspace: Workspace, card_type: str, summary: str, *, taken: Collection[str] = (), **fields: str
) -> tuple[str, tuple[Edit, ...]]:
    """Return a new ID and the edits that log it, the card's own first. `taken` are IDs drafted so far."""
    card_type = parse_type(card_type)
    if not one_line(summary):
        raise UsageError("The summary is empty.", "Say in one line what is wrong or missing.")
    root, cards_dir = workspace.root, workspace.settings.cards_dir
    card_id, counter_path = fresh_id(workspace, card_type, summary, taken)
    text = card_text(card_id, summary, date.today().isoformat(), **fields)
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
