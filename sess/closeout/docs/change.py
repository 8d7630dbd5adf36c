"""The repository before and after a close: HEAD, and the worktree with the drafts applied."""

import os
import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cached_property

from sess.base.errors import SessError
from sess.base.files import decode, inside, read_bytes, read_text
from sess.closeout.docs.document import Document, Span
from sess.closeout.drafts import Overlay
from sess.closeout.moves import Move
from sess.ledger.workspace import Workspace
from sess.repo.checkout import Checkout
from sess.repo.patches import read_blobs, read_tree

_SCOPE = ("docs/*", "README.md", "plugins/*/README.md")
_SURFACE_FILE = ".claude/doc-surface"
_HISTORY_NAME = re.compile(
    r"(?i)(?:^|/)(?:change-?log|changes|history|release[-_]?notes|decisions|decision[-_]log|adrs?)(?:\.\w+$|/)"
)
_SIZE_LIMIT = 1024 * 1024
_RENAME_CANDIDATES = 100


def is_markdown(path: str) -> bool:
    return path.lower().endswith((".md", ".markdown"))


def _matches(path: str, pattern: str) -> bool:
    pattern = pattern.strip("/").removeprefix("./")
    return any(fnmatchcase(path, each) for each in (pattern, pattern.replace("**/", ""), f"{pattern}/*"))


def _folders(paths: set[str]) -> set[str]:
    folders: set[str] = set()
    while paths := {posixpath.dirname(path) for path in paths} - folders - {""}:
        folders |= paths
    return folders


def _document(path: str, data: bytes | None) -> Document | None:
    with suppress(SessError):
        if data is not None and len(data) <= _SIZE_LIMIT:
            return Document(path, decode(data, path).text)
    return None


class Change:
    def __init__(
        self, workspace: Workspace, checkout: Checkout, dirty: Sequence[str], drafts: Sequence[Move]
    ):
        self.workspace, self.is_ledger = workspace, workspace.is_ledger
        self._overlay = Overlay(workspace.root)
        self.drafted_by: dict[str, list[Move]] = {}
        for move in drafts:
            with suppress(SessError):
                for path in self._overlay.try_out(move):
                    self.drafted_by.setdefault(path, []).append(move)
        self._moved = {d.renamed_from: d.path for d in checkout.dirty if d.renamed_from and d.path in dirty}
        self.dirty = {*dirty, *self._moved}
        self.paths = self.dirty | self.drafted_by.keys()
        self._head = read_tree(workspace.git, checkout.head) if checkout.head and self.paths else {}
        gone = {path for path in self.paths if not self._is_present(path)}
        self.files = (self._head.keys() | self.paths) - gone
        self._folders, self._old_folders = _folders(self.files), _folders(set(self._head))
        vanished = {each for each in self._old_folders - self._folders if not self._keeps_files(each, gone)}
        self.removed = (gone & self._head.keys()) | vanished
        self._after: dict[str, Document | None] = {}
        self._before: dict[str, Document | None] = {}

    def _is_present(self, path: str) -> bool:
        drafted = self._overlay.contents
        return drafted[path] is not None if path in drafted else os.path.lexists(self.workspace.root / path)

    def _keeps_files(self, folder: str, gone: set[str]) -> bool:
        """Untracked and ignored files keep a folder alive."""
        root = self.workspace.root
        found = (os.path.join(where, name) for where, _, names in os.walk(root / folder) for name in names)
        return any(os.path.relpath(path, root) not in gone for path in found)

    def exists(self, path: str) -> bool:
        known = path in self.files or path in self._folders
        return known or (path not in self.removed and self._is_present(path))

    def existed(self, path: str) -> bool:
        return (
            path in self._head or path in self._old_folders or (path not in self.paths and self.exists(path))
        )

    def _bytes_after(self, path: str) -> bytes | None:
        if path in self._overlay.contents:
            return self._overlay.contents[path]
        with suppress(SessError):
            return read_bytes(inside(self.workspace.root, path), _SIZE_LIMIT)
        return None

    def _bytes_before(self, paths: Sequence[str]) -> dict[str, bytes]:
        blob_of = {path: self._head[path].split()[1] for path in paths if path in self._head}
        blobs = read_blobs(self.workspace.git, list(blob_of.values())) if blob_of else {}
        return {path: blobs[blob] for path, blob in blob_of.items() if blob in blobs}

    @cached_property
    def _changed_markdown(self) -> dict[str, bytes]:
        return self._bytes_before([path for path in self.paths if is_markdown(path)])

    def after(self, path: str) -> Document | None:
        """None for what is absent, too large or not text."""
        if path not in self._after:
            self._after[path] = _document(path, self._bytes_after(path))
        return self._after[path]

    def before(self, path: str) -> Document | None:
        if path not in self.paths:
            return self.after(path)
        if path not in self._before:
            self._before[path] = _document(path, self._changed_markdown.get(path))
        return self._before[path]

    def earlier(self, doc: Document) -> Document | None:
        """The same doc before the change, under the name that it had then."""
        return self.before(next((old for old, new in self.renames.items() if new == doc.path), doc.path))

    @cached_property
    def renames(self) -> Mapping[str, str]:
        """New names by old, for files and for folders that moved whole."""
        moved = {**dict(self._unstaged_renames()), **self._moved}
        for folder in self.removed - self._head.keys():
            inner = {old: new for old, new in moved.items() if old.startswith(f"{folder}/")}
            homes = {new.removesuffix(old.removeprefix(folder)) for old, new in inner.items()}
            if len(homes) == 1 and homes <= self._folders:
                moved[folder] = homes.pop()
        return moved

    def _unstaged_renames(self) -> Iterator[tuple[str, str]]:
        """As git would pair them: at least half of the lines are the same."""
        gone = sorted(path for path in self.removed - self._moved.keys() if not self.is_ledger(path))
        new = sorted((self.paths & self.files) - self._head.keys() - set(self._moved.values()))
        if not gone or not new:
            return
        arrivals = {path: set((self._bytes_after(path) or b"").splitlines()) - {b""} for path in new}
        for old, data in self._bytes_before(gone).items():
            lines, name = set(data.splitlines()) - {b""}, posixpath.basename(old)
            namesakes = [path for path in arrivals if posixpath.basename(path) == name]
            scores = {
                path: len(lines & arrivals[path]) / max(len(lines), len(arrivals[path]), 1)
                for path in (namesakes if len(new) > _RENAME_CANDIDATES else [*namesakes, *arrivals])
            }
            if scores and scores[best := max(scores, key=scores.__getitem__)] >= 0.5:
                del arrivals[best]
                yield old, best

    @cached_property
    def _scope(self) -> list[str]:
        listed = ""
        with suppress(SessError):
            surface = read_text(inside(self.workspace.root, _SURFACE_FILE))
            listed = surface.text if surface else ""
        extra = [pattern for line in listed.split("\n") if (pattern := line.partition("#")[0].strip())]
        patterns = [each.lower() for each in (*_SCOPE, *self.workspace.settings.docs, *extra)]
        wanted = (path for path in self.files if is_markdown(path) and not self.is_ledger(path))
        return sorted(path for path in wanted if any(_matches(path.lower(), each) for each in patterns))

    def _read(self, paths: Sequence[str]) -> list[Document]:
        # A link's text belongs to its target, and its relative links start from there.
        real = (path for path in paths if not os.path.islink(self.workspace.root / path))
        return [doc for path in real if (doc := self.after(path))]

    @cached_property
    def docs(self) -> list[Document]:
        return self._read(self._scope)

    @cached_property
    def durable_docs(self) -> list[Document]:
        """Those that describe the present. History's links are checked, and its claims are not."""
        return [
            doc
            for doc in self.docs
            if doc.front_matter.get("dimension", "").lower() != "history"
            and not _HISTORY_NAME.search(doc.path)
        ]

    def cards(self, *, changed_only: bool) -> list[Document]:
        folder = f"{self.workspace.settings.cards_dir}/"
        paths = self.paths & self.files if changed_only else self.files
        return self._read(sorted(path for path in paths if path.startswith(folder) and is_markdown(path)))

    def added_lines(self, doc: Document) -> list[Span]:
        """A line that only moved within its doc is not new."""
        if doc.path not in self.paths:
            return []
        earlier = self.earlier(doc)
        old = Counter(line.strip() for line in earlier.text.split("\n")) if earlier else Counter[str]()
        added = []
        for start, line in zip(doc.line_starts, doc.text.split("\n"), strict=False):
            old[line.strip()] -= 1
            if line.strip() and old[line.strip()] < 0:
                added.append((start, start + len(line)))
        return added
