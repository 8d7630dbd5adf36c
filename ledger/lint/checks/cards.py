"""Checks on a card: its form, its ID, and its history since the commit named by `--base`."""

import os
import re
from collections.abc import Iterator, Sequence
from functools import cache

from sess.base.markdown import code_fences, prose_lines, without_escapes
from sess.base.text import listing
from sess.cards.counter import high_water_marks
from sess.cards.folder import card_path, readme_path
from sess.cards.grammar import parse_card
from sess.cards.ids import TYPES, id_of_file, number_of, unpadded
from sess.cards.model import BLOCK_KINDS, Card
from sess.ledger.lint.checks.content import conflict_lines
from sess.ledger.lint.files import LintedFile, Problem, Project
from sess.repo.branches import merge_base
from sess.repo.git import literal
from sess.repo.history import file_changes, file_versions

# What formatters rewrite: list markers, rules, table borders and fences, then emphasis, escapes and quotes.
_BLOCK_MARKUP = r"^[\s>]*(?:[-+]|\d+[.)])\s|^[-=_:|~\s]+$|^\s*~~~+"
_INLINE_MARKUP = r"[*_`#|\\\"'<>]"


def title(file: LintedFile) -> Iterator[Problem]:
    card = file.card
    if "title" not in card.lines:
        lack = "has no title"
    elif card.title_id is None:
        lack = "has no ID in its title"
    elif not card.summary:
        lack = "has no summary in its title"
    else:
        return
    yield Problem(file.title_line, f"The card {lack}. Begin it with `# {card.id} — summary`.")


def required_fields(file: LintedFile, names: Sequence[str] = ("Logged", "Problem")) -> Iterator[Problem]:
    for name in names:
        if name not in file.card.fields:
            yield Problem(file.title_line, f"The card has no {name}. Add `**{name}:** ...` under its title.")
        elif not file.card.fields[name]:
            yield Problem(file.card.lines[name], f"{name} is empty. Fill it in.")


def departures(file: LintedFile) -> Iterator[Problem]:
    """Yield what is unusual about a card that can still be read."""
    card = file.card
    if os.path.basename(card.path) != f"{card.id}.md" and card.title_id in (None, card.id):
        yield Problem(file.title_line, f"A card is named for its ID alone. Rename it to {card.id}.md.")
    yield from required_fields(file, ("Source", "Area"))
    if card.fields.get("Logged") and not card.logged:
        message = f"`{card.fields['Logged'][:40]}` is not a date, or reads two ways. Write it as YYYY-MM-DD."
        yield Problem(card.lines["Logged"], message)
    for block in card.blocks:
        name = block.kind.capitalize()
        if block.kind in BLOCK_KINDS and not block.date:
            yield Problem(block.line, f"This {name} has no clear date. Head it `## {name} — YYYY-MM-DD`.")
        elif block.kind.upper() in TYPES and re.search(r"(?:\*\*|__)Logged:", block.body):
            yield Problem(block.line, "A second card begins here. Give it a file of its own.")
    hidden = "This is never closed, so Markdown hides the blocks below it. End it with"
    for fence in code_fences(card.text.split("\n")):
        if fence.last is None:
            yield Problem(fence.first + 1, f"{hidden} {fence.closer.strip()}")
    for number, line in enumerate(prose_lines(card.text), 1):
        if line.lstrip().startswith("<!--"):
            yield Problem(number, f"{hidden} -->")


def id_mismatch(file: LintedFile) -> Iterator[Problem]:
    card = file.card
    if card.title_id not in (None, card.id):
        message = f"The title says {card.title_id} and the file name {card.id}. Correct one of them."
        yield Problem(file.title_line, message)


def _ids_held_by(card: Card) -> dict[str, str]:
    """Return the IDs in a card's file name and title, as they are written, by their unpadded form."""
    return {unpadded(card_id): card_id for card_id in (card.id, card.title_id) if card_id}


@cache
def _paths_by_id(project: Project, folder: str) -> dict[str, list[str]]:
    paths: dict[str, list[str]] = {}
    for path in project.cards_in(folder):
        for card_id in _ids_held_by(project.file(path, "card").card):
            paths.setdefault(card_id, []).append(path)
    return paths


def duplicate_id(file: LintedFile) -> Iterator[Problem]:
    for unpadded_id, card_id in _ids_held_by(file.card).items():
        paths = _paths_by_id(file.project, file.folder).get(unpadded_id, [])
        if len(paths) > 1:
            advice = "Give the newer one a fresh ID with `sess card renumber PATH`."
            yield Problem(file.title_line, f"{listing(paths, 5)} have the same ID, {card_id}. {advice}")
            return


@cache
def counter_of(project: Project, folder: str) -> tuple[str, dict[str, str] | None]:
    """Return the path of a folder's README, and its high-water marks unless it has none or a conflict."""
    path = card_path(folder, readme_path(project.root / folder, ".") or "README.md")
    text = project.file(path, "readme").text
    return path, None if conflict_lines(text) else high_water_marks(text)


def above_high_water(file: LintedFile) -> Iterator[Problem]:
    _, marks = counter_of(file.project, file.folder)
    if marks is not None and number_of(file.card.id) > number_of(marks.get(file.card.type, "")):
        message = f"{file.card.id} is above the README's high-water mark, and may be reused."
        yield Problem(file.title_line, f"{message} Run `sess lint --fix`.")


@cache
def _on_base(project: Project) -> tuple[dict[str, str], dict[str, list[Card]]]:
    """Return each card's text where this branch left the base, and by ID those that the base logged since."""
    git, tip = project.git, project.base_commit
    paths = [path for path, kind in project.targets.items() if kind == "card" and not os.path.isabs(path)]
    if tip is None or not paths:
        return {}, {}
    fork = merge_base(git, tip, "HEAD") or tip  # A shallow clone may lack the point where they parted.
    wanted = [(fork, path) for path in paths]
    folders = {literal(os.path.dirname(path)) for path in paths}
    for commit in file_changes(git, "A", [f"{fork}..{tip}"], sorted(folders)):
        for path in commit.files:
            wanted += [(tip, path), (commit.id, path)]  # The base may have resolved it since.
    at_fork = {}
    logged_since: dict[str, list[Card]] = {}
    for (revision, path), text in project.reader.decode_all(file_versions(git, wanted)).items():
        if revision == fork:
            at_fork[path] = text
        else:
            logged_since.setdefault(unpadded(id_of_file(path)), []).append(parse_card(text))
    return at_fork, logged_since


def id_taken(file: LintedFile) -> Iterator[Problem]:
    card = file.card
    at_fork, logged_since = _on_base(file.project)
    rivals = logged_since.get(unpadded(card.id), [])
    if card.path in at_fork:
        if card.text.startswith(at_fork[card.path]):
            return
        # A merge that dropped the base's card. One that was only retitled would have kept its date.
        earlier = parse_card(at_fork[card.path])
        rivals = [earlier] if earlier.logged != card.logged else []
    # The base may hold this very card, from a squash merge or a cherry-pick.
    if rivals and not any(map(card.has_title_of, rivals)):
        message = f'{file.project.base} has given {card.id} to another card, "{rivals[0].summary}".'
        yield Problem(file.title_line, f"{message} Run `sess card renumber {card.id}`.")


def _words_by_line(text: str) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(text.split("\n"), 1):
        shown = without_escapes(re.sub(_BLOCK_MARKUP, "", line))
        for word in re.sub(_INLINE_MARKUP, " ", shown).split():
            yield number, word


def rewritten(file: LintedFile) -> Iterator[Problem]:
    """Yield the line where a card stops saying what it said on the base."""
    at_fork, _ = _on_base(file.project)
    before = at_fork.get(file.path)
    if before is None:
        return
    has_only_grown = f"{file.text}\n".startswith(f"{before.rstrip()}\n")
    if has_only_grown or any(id_taken(file)):
        return
    words = _words_by_line(file.text)
    for _, old_word in _words_by_line(before):
        line, word = next(words, (file.text.count("\n") + 1, ""))
        if word != old_word:
            advice = "Restore it, and append an Amendment instead."
            yield Problem(line, f"This text has changed since {file.project.base}. {advice}")
            return
