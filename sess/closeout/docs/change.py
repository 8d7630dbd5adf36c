"""The repository before and after a close: HEAD, and the worktree with the drafts applied."""

import os
import posixpath
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cached_property

from sess.base.errors import SessError
from sess.base.files import decode, inside, read_bytes, read_text
from sess.closeout.docs.document import Document, Span
from sess.closeout.docs.renames import renamed_files, renamed_folders
from sess.closeout.drafts import Overlay
from sess.closeout.moves import Move
from sess.ledger.workspace import Workspace
from sess.repo.checkout import Checkout
from sess.repo.objects import read_blobs, read_tree

_SCOPE = ("docs/*", "README.md", "plugins/*/README.md")
_SURFACE_FILE = ".claude/doc-surface"
_HISTORY_NAME = re.compile(
    r"(?i)(?:^|/)(?:change-?log|changes|history|release[-_]?notes|decisions|decision[-_]log|adrs?)(?:\.\w+$|/)"
)
_SIZE_LIMIT = 1024 * 1024


def is_markdown(path: str) -> bool:
    return path.lower().endswith((".md", ".markdown"))


def _matches(path: str, pattern: str) -> bool:
    pattern = pattern.strip("/").removeprefix("./")
    return any(fnmatchcase(path, glob) for glob in (pattern, pattern.replace("**/", ""), f"{pattern}/*"))


def _folders(paths: set[str]) -> set[str]:
    """Return every folder above these paths."""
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
    """`paths` are those that the close changes, `files` all that exist after it, and `removed` the files and
    folders that it takes away. `drafted_by` gives the moves that edit each path.
    """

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
        self._staged_renames = {
            file.renamed_from: file.path
            for file in checkout.dirty
            if file.renamed_from and file.path in dirty
        }
        self.dirty = {*dirty, *self._staged_renames}
        self.paths = self.dirty | self.drafted_by.keys()
        self._head = read_tree(workspace.git, checkout.head) if checkout.head and self.paths else {}
        gone = {path for path in self.paths if not self._is_present(path)}
        self.files = (self._head.keys() | self.paths) - gone
        self._folders, self._old_folders = _folders(self.files), _folders(set(self._head))
        vanished = {
            folder for folder in self._old_folders - self._folders if not self._keeps_files(folder, gone)
        }
        self.removed = (gone & self._head.keys()) | vanished
        self._after: dict[str, Document | None] = {}
        self._before: dict[str, Document | None] = {}

    def _is_present(self, path: str) -> bool:
        drafted = self._overlay.contents
        return drafted[path] is not None if path in drafted else os.path.lexists(self.workspace.root / path)

    def _keeps_files(self, folder: str, gone: set[str]) -> bool:
        """Return whether a folder lives on through untracked or ignored files."""
        root = self.workspace.root
        for parent, _, names in os.walk(root / folder):
            if any(os.path.relpath(os.path.join(parent, name), root) not in gone for name in names):
                return True
        return False

    def exists(self, path: str) -> bool:
        """Return whether a file or a folder is there after the change."""
        if path in self.files or path in self._folders:
            return True
        return path not in self.removed and self._is_present(path)

    def existed(self, path: str) -> bool:
        """Return whether a file or a folder is there without the change."""
        if path in self._head or path in self._old_folders:
            return True
        return path not in self.paths and self.exists(path)

    def _bytes_after(self, path: str) -> bytes | None:
        if path in self._overlay.contents:
            return self._overlay.contents[path]
        with suppress(SessError):
            return read_bytes(inside(self.workspace.root, path), _SIZE_LIMIT)
        return None

    def _bytes_before(self, paths: Sequence[str]) -> dict[str, bytes]:
        blob_of = {path: self._head[path].split()[1] for path in paths if path in self._head}
        blobs = read_blobs(self.workspace.git, list(blob_of.values()))
        return {path: blobs[blob] for path, blob in blob_of.items() if blob in blobs}

    @cached_property
    def _changed_markdown(self) -> dict[str, bytes]:
        return self._bytes_before([path for path in self.paths if is_markdown(path)])

    def after(self, path: str) -> Document | None:
        """Return a doc as the close leaves it, or None if it is absent, too large or not text."""
        if path not in self._after:
            self._after[path] = _document(path, self._bytes_after(path))
        return self._after[path]

    def before(self, path: str) -> Document | None:
        """Return a doc as it is without the change."""
        if path not in self.paths:
            return self.after(path)
        if path not in self._before:
            self._before[path] = _document(path, self._changed_markdown.get(path))
        return self._before[path]

    def earlier(self, doc: Document) -> Document | None:
        """Return the same doc before the change, under the name that it had then."""
        for old_path, new_path in self.renames.items():
            if new_path == doc.path:
                return self.before(old_path)
        return self.before(doc.path)

    @cached_property
    def renames(self) -> Mapping[str, str]:
        """New paths by old ones, for files and for folders that moved whole."""
        renames = dict(self._staged_renames)
        removed = sorted(path for path in self.removed - renames.keys() if not self.is_ledger(path))
        added = sorted((self.paths & self.files) - self._head.keys() - set(renames.values()))
        if removed and added:
            contents = {path: self._bytes_after(path) or b"" for path in added}
            renames |= renamed_files(self._bytes_before(removed), contents)
        return renames | renamed_folders(self.removed - self._head.keys(), self._folders, renames)

    def _doc_patterns(self) -> list[str]:
        patterns = [*_SCOPE, *self.workspace.settings.docs]
        with suppress(SessError):
            if surface := read_text(inside(self.workspace.root, _SURFACE_FILE)):
                patterns += [line.partition("#")[0].strip() for line in surface.text.split("\n")]
        return [pattern.lower() for pattern in patterns if pattern]

    def _read(self, paths: Sequence[str]) -> list[Document]:
        # A link's text belongs to its target, and its relative links start from there.
        docs = [self.after(path) for path in paths if not os.path.islink(self.workspace.root / path)]
        return [doc for doc in docs if doc]

    @cached_property
    def docs(self) -> list[Document]:
        """Every doc that the rules check, as the close leaves it."""
        patterns = self._doc_patterns()
        paths = sorted(path for path in self.files if is_markdown(path) and not self.is_ledger(path))
        return self._read([path for path in paths if any(_matches(path.lower(), glob) for glob in patterns)])

    @cached_property
    def durable_docs(self) -> list[Document]:
        """The docs that describe the present. In the others, such as a changelog, only links are checked."""
        return [
            doc
            for doc in self.docs
            if doc.frontmatter_value("dimension").lower() != "history" and not _HISTORY_NAME.search(doc.path)
        ]

    def cards(self, *, changed_only: bool) -> list[Document]:
        folder = f"{self.workspace.settings.cards_dir}/"
        paths = self.paths & self.files if changed_only else self.files
        return self._read(sorted(path for path in paths if path.startswith(folder) and is_markdown(path)))

    def added_lines(self, doc: Document) -> list[Span]:
        """Return the span of each new line. A line that only moved within its doc is not new."""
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
