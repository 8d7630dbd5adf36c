"""What a check is given: one file and its neighbours, each read once however many checks need it."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from sess.base.errors import SessError
from sess.base.parsed_files import ParsedFile, ParsedFiles
from sess.base.secrets import Secret
from sess.cards.counter import HighWater, find_high_water
from sess.cards.folder import card_files, card_path, readme_path
from sess.cards.grammar import Outline, outline
from sess.cards.ids import id_of_file, unpadded
from sess.ledger.lint.base import Base
from sess.ledger.lint.stored import Stored, read_stored
from sess.ledger.lint.targets import Project, Target, location


class Problem(NamedTuple):
    """One place where a file breaks a rule."""

    line: int
    message: str  # The cause, then the fix.
    column: int = 1


class LintedFile:
    """A card, a carry, a handover, or the cards folder's README."""

    def __init__(self, run: "LintRun", target: Target) -> None:
        self.run = run
        self.path, self.kind, self.folder, self.name = target.path, target.kind, target.folder, target.name
        self.card_id = id_of_file(self.name) or ""

    @cached_property
    def _file(self) -> ParsedFile[str]:
        file = self.run.texts.read(location(self.run.project, self.path), str)
        if file is None:
            raise SessError(f"{self.path} is a link to nothing.", "Delete it, or restore its target.")
        return file

    @property
    def text(self) -> str:
        """The text with line feeds. Raises `SessError` if the file cannot be read."""
        return self._file.content

    @property
    def secrets(self) -> list[Secret]:
        return self._file.secrets

    @cached_property
    def outline(self) -> Outline:
        """A card's parts. An unreadable card has none, so that it stops no check of its neighbours."""
        try:
            return outline(self.text)
        except SessError:
            return outline("")

    @property
    def title_line(self) -> int:
        return self.outline.title.line if self.outline.title else 1

    @cached_property
    def stored(self) -> Stored:
        """The parts of a carry or a handover."""
        return read_stored(self.text, self.path, self.kind)


class CardFolder:
    """A folder of cards, whether or not all of them are being linted."""

    def __init__(self, run: "LintRun", path: str) -> None:
        self._run, self._path = run, path

    @cached_property
    def cards(self) -> list[LintedFile]:
        files = card_files(self._run.project.root / self._path, ".")
        return [self._run.file(Target(card_path(self._path, file.path), "card")) for file in files]

    @cached_property
    def paths_by_id(self) -> dict[str, list[str]]:
        """For each unpadded ID, the files that hold it in their name or their title."""
        paths: dict[str, list[str]] = {}
        for card in self.cards:
            for card_id in ids_held_by(card):
                paths.setdefault(card_id, []).append(card.path)
        return paths

    @cached_property
    def high_water(self) -> HighWater | None:
        with suppress(SessError):  # An unreadable README is reported when it is linted itself.
            if name := readme_path(self._run.project.root / self._path, "."):
                return find_high_water(self._run.file(Target(card_path(self._path, name), "readme")).text)
        return None


def ids_held_by(card: LintedFile) -> dict[str, str]:
    """Return the IDs in a card's file name and title, as they are written, by their unpadded form."""
    ids = [card.card_id]
    if card.outline.title and card.outline.title.id:
        ids.append(card.outline.title.id)
    return {unpadded(card_id): card_id for card_id in ids}


class LintRun:
    """One run of `sess lint`."""

    def __init__(self, project: Project, targets: Sequence[Target], base: Base | None) -> None:
        self.project, self.base = project, base
        self.texts: ParsedFiles[str] = ParsedFiles("linted", project.root)
        self._card_folders = {target.folder for target in targets if target.kind == "card"}
        self._files: dict[Target, LintedFile] = {}
        self._folders: dict[str, CardFolder] = {}

    def file(self, target: Target) -> LintedFile:
        if target not in self._files:
            self._files[target] = LintedFile(self, target)
        return self._files[target]

    def folder(self, path: str) -> CardFolder:
        if path not in self._folders:
            self._folders[path] = CardFolder(self, path)
        return self._folders[path]

    @cached_property
    def open_cards(self) -> dict[str, LintedFile]:
        """By ID: the cards in the cards folder, and those beside any card that is being linted."""
        folders = sorted({self.project.settings.cards_dir, *self._card_folders})
        return {card.card_id: card for folder in folders for card in self.folder(folder).cards}
