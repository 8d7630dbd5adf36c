"""Checks on a card against the commit named by `--base`."""

import re
from collections.abc import Iterator

from sess.base.markdown import without_escapes
from sess.cards.conflicts import have_same_title
from sess.cards.grammar import card_from, outline
from sess.cards.ids import unpadded
from sess.ledger.lint.base import Base
from sess.ledger.lint.files import LintedFile, Problem

# What formatters rewrite: list markers, rules, table borders and fences, then emphasis, escapes and quotes.
_BLOCK_MARKUP = r"^[\s>]*(?:[-+]|\d+[.)])\s|^[-=_:|~\s]+$|^\s*~~~+"
_INLINE_MARKUP = r"[*_`#|\\\"'<>]"


def _words_by_line(text: str) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(text.split("\n"), 1):
        shown = without_escapes(re.sub(_BLOCK_MARKUP, "", line))
        for word in re.sub(_INLINE_MARKUP, " ", shown).split():
            yield number, word


def _first_changed_line(text: str, before: str) -> int | None:
    """Return the line where `text` stops saying what `before` said. None if it only adds to the end."""
    if text.startswith(before.rstrip() + "\n") or text == before:
        return None
    words = _words_by_line(text)
    for _, old_word in _words_by_line(before):
        line, word = next(words, (text.count("\n") + 1, ""))
        if word != old_word:
            return line
    return None


def _rival_summary(card: LintedFile, base: Base) -> str | None:
    """Return the summary of another card that has this card's ID on the base."""
    if card.path in base.at_fork:
        if card.text.startswith(base.at_fork[card.path]):
            return None
        # A merge that dropped the base's card. One that was only retitled would have kept its date.
        earlier = outline(base.at_fork[card.path])
        rival, own = card_from(earlier, card.card_id, ""), card_from(card.outline, card.card_id, "")
        is_rival = rival.logged != own.logged and not have_same_title(earlier, card.outline)
        return rival.summary if is_rival else None
    versions = [outline(text) for text in base.logged_since.get(unpadded(card.card_id), ())]
    # The base may hold this very card, from a squash merge or a cherry-pick.
    if not versions or any(have_same_title(version, card.outline) for version in versions):
        return None
    return card_from(versions[0], card.card_id, "").summary


def id_taken(card: LintedFile) -> Iterator[Problem]:
    base = card.run.base
    if base and (summary := _rival_summary(card, base)):
        message = f'{base.name} has given {card.card_id} to another card, "{summary}".'
        yield Problem(card.title_line, f"{message} Run `sess card renumber {card.card_id}`.")


def rewritten(card: LintedFile) -> Iterator[Problem]:
    base = card.run.base
    if base is None or card.path not in base.at_fork or _rival_summary(card, base):
        return
    if line := _first_changed_line(card.text, base.at_fork[card.path]):
        yield Problem(
            line, f"This text has changed since {base.name}. Restore it, and append an Amendment instead."
        )
