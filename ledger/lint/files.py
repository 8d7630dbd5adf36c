"""What a check is given: one file and its project, each read once however many checks need it."""

import os
from collections.abc import Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from sess.base.cache import TextReader
from sess.base.config import load_settings
from sess.base.errors import SessError, UsageError
from sess.base.frontmatter import Frontmatter, key_of
from sess.cards.folder import card_files, card_path
from sess.cards.grammar import card_frontmatter, parse_card
from sess.cards.ids import id_of_file
from sess.ledger.files.header import FormatError, find_header, header_from, load_fields, raw_value
from sess.ledger.files.parse import Document, parse_body, parse_document
from sess.ledger.files.regions import checked_scan
from sess.ledger.lint.targets import Kind, find_targets
from sess.repo.branches import commit_of
from sess.repo.checkout import worktree_root
from sess.repo.git import Git
from sess.repo.history import last_committed


class Problem(NamedTuple):
    """One place where a file breaks a rule."""

    line: int
    message: str  # The cause, then the fix.
    column: int = 1


class Keys(NamedTuple):
    """The keys of frontmatter or of a region's marker."""

    values: Mapping[str, object]
    line: int  # Where the block or the marker starts.
    key_lines: tuple[tuple[str, int], ...] = ()  # Each key with its line, in order.

    def line_of(self, key: str) -> int:
        return dict(self.key_lines).get(key, self.line)


class Project:
    """A repository, or a plain folder such as an unpacked archive, as one run of `sess lint` sees it."""

    def __init__(self, folder: Path, paths: Sequence[Path] = (), base: str | None = None) -> None:
        if not folder.is_dir():
            raise SessError(f"{folder} is not a folder.", "Check the path.")
        self.root = worktree_root(folder) or folder.resolve()
        self.git = Git(self.root)
        self.settings = load_settings(self.root)
        self.reader = TextReader(self.root)
        self.targets = find_targets(self.root, self.settings.cards_dir, paths)
        self.base = base
        self.base_commit = commit_of(self.git, base) if base else None
        if base and not self.base_commit:
            hint = "Check its name, or fetch it: CI clones are often shallow."
            raise UsageError(f"--base {base} is not a commit here.", hint)
        self.file = cache(partial(LintedFile, self))

    def cards_in(self, folder: str) -> dict[str, str]:
        """Return the ID of each card in a folder by its path, whether or not it is being linted."""
        files = card_files(self.root / folder, ".")
        return {card_path(folder, name): card_id for name, card_id in files.items()}


class LintedFile:
    """A card, a carry, a handover, or the cards folder's README."""

    def __init__(self, project: Project, path: str, kind: Kind) -> None:
        self.project = project
        self.path = path
        self.kind = kind
        self.folder = os.path.dirname(path) or "."
        self.is_sample = kind != "card" and self.folder.endswith(".example")  # It describes another project.
        self.text = ""
        self.error: SessError | None = None  # Why it cannot be read.
        self.format_error: FormatError | None = None  # Its frontmatter is not valid YAML.
        self.headers: list[Keys] = []
        # A carry is one document. A handover has one for each region, and its other text is not checked.
        self.documents: list[tuple[Document, Keys]] = []
        self.damaged_markers: Sequence[int] = ()
        try:
            self._read()
        except FormatError as error:
            self.format_error = error
        except SessError as error:
            self.error = error
        self.card = parse_card(self.text if kind == "card" else "", id_of_file(path), path)
        self.title_line = self.card.lines.get("title", 1)

    def _read(self) -> None:
        text = self.project.reader.read(self.path)
        if text is None:
            raise SessError(f"{self.path} is a link to nothing.", "Delete it, or restore its target.")
        self.text = text
        if self.kind == "carry":
            block = find_header(text)
            keys = self._read_header(block) if block else Keys({}, 1)
            self.documents.append((parse_document(text, self.path), keys))
        elif self.kind == "handover":
            self._read_handover()
        elif self.kind == "card" and (block := card_frontmatter(text)):
            load_fields(block, self.path)  # Its keys are the person's own, but it must be valid YAML.

    def _read_header(self, block: Frontmatter) -> Keys:
        numbered = enumerate(block.lines, block.line + 1)
        key_lines = [(key_of(line) or "", number) for number, line in numbered if not line[0].isspace()]
        keys = Keys(load_fields(block, self.path), block.line, tuple(key_lines))
        self.headers.append(keys)
        return keys

    def _read_handover(self) -> None:
        regions, self.damaged_markers = checked_scan(self.text, self.path)
        block = find_header(self.text)
        # Any other frontmatter is the person's own.
        if block and (raw_value(block, "sess") or raw_value(block, "kind") == "handover"):
            keys = self._read_header(block)
            if not regions:
                self.documents.append((parse_document(self.text, self.path), keys))
        for region in regions:
            keys = Keys(region.fields, region.line)
            self.headers.append(keys)
            document = parse_body(region.body, header_from(keys.values, self.path), region.line + 1)
            self.documents.append((document, keys))

    def last_touched(self) -> float:
        """Return the time of its last commit, since a checkout resets file times, or else its own time."""
        return last_committed(self.project.git, self.path) or (self.project.root / self.path).stat().st_mtime
