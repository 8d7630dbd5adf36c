"""Checks on a card's ID, against its title, its neighbours and the folder's counter."""

from collections.abc import Iterator

from sess.base.text import listing
from sess.cards.ids import number_of, type_of
from sess.ledger.lint.files import LintedFile, Problem, ids_held_by


def mismatch(card: LintedFile) -> Iterator[Problem]:
    title = card.outline.title
    if title and title.id and title.id != card.card_id:
        yield Problem(
            title.line, f"The title says {title.id} and the file name {card.card_id}. Correct one of them."
        )


def duplicate(card: LintedFile) -> Iterator[Problem]:
    for unpadded_id, card_id in ids_held_by(card).items():
        paths = card.run.folder(card.folder).paths_by_id.get(unpadded_id, [])
        if len(paths) > 1:
            advice = "Give the newer one a fresh ID with `sess card renumber PATH`."
            yield Problem(card.title_line, f"{listing(paths, 5)} have the same ID, {card_id}. {advice}")
            return


def above_high_water(card: LintedFile) -> Iterator[Problem]:
    high_water = card.run.folder(card.folder).high_water
    if high_water and (number_of(card.card_id) or 0) > high_water.last_number(type_of(card.card_id)):
        message = f"{card.card_id} is above the README's high-water mark, and may be reused."
        yield Problem(card.title_line, f"{message} Run `sess lint --fix`.")
