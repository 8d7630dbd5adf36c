"""The repository before and after a close: HEAD, and the worktree with the drafts applied."""

import os
import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache, cached_property

from sess.base.errors import SessError
from sess.base.files import decode, inside, read_bytes, read_text
from sess.closeout.docs.document import Document, Span
from sess.closeout.drafts import Contents, try_out
from sess.closeout.moves import Move
from sess.ledger.handover.relay import covers
from sess.ledger.workspace import Workspace
from sess.repo.checkout import Checkout
from sess.repo.objects import read_blobs, read_tree

_SCOPE = ("docs/*", "README.md", "plugins/*/README.md")
_SURFACE_FILE = ".claude/doc-surface"
_HISTORY = r"(?i)(^|/)(change-?log|changes|history|release[-_]?notes|decision(s|[-_]log)|adrs?)(\.\w+$|/)"
_SIZE_LIMIT = 1024 * 1024
_MOST_COMPARED = 100  # With more new files than this, only those with the same name can be renames.


def is_markdown(path: str) -> bool:
    return path.lower().endswith((".md", ".markdown"))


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


def _renamed_files(removed: Mapping[str, bytes], added: Mapping[str, bytes]) -> dict[str, str]:
    """Return new paths by old ones. As in git, two files are a pair if they share half of their bytes."""
    unpaired = {path: set(content.splitlines()) for path, content in added.items()}
    renames = {}
    for old_path, content in removed.items():
        old_lines = set(content.splitlines())
        likeness = {}
        for path, lines in unpaired.items():
            is_namesake = posixpath.basename(path) == posixpath.basename(old_path)
            if is_namesake or len(added) <= _MOST_COMPARED:
                common, *sizes = (sum(map(len, part)) for part in (old_lines & lines, old_lines, lines))
                likeness[path] = common / max(*sizes, 1), is_namesake
        best = max(likeness, key=likeness.__getitem__, default=None)
        if best and likeness[best][0] >= 0.5:
            renames[old_path] = best
            del unpaired[best]
    return renames


class Change:
    """What a close does to the repository.

    `paths` are those that it changes, `files` all that exist after it, and `removed` the files and folders
    that it takes away. `drafted_by` gives the moves that edit each path. `after` and `before` return a doc,
    or None if it is absent, too large or not text.
    """

    def __init__(
        self, workspace: Workspace, checkout: Checkout, dirty: Sequence[str], drafts: Sequence[Move]
    ):
        self.workspace = workspace
        self.is_ledger = workspace.is_ledger
        self._drafted: Contents = {}
        self.drafted_by: dict[str, list[Move]] = {}
        for move in drafts:
            with suppress(SessError):
                for path, content in try_out(workspace.root, move.edits, self._drafted).items():
                    self._drafted[path] = content
                    self.drafted_by.setdefault(path, []).append(move)
        staged = {file.renamed_from: file.path for file in checkout.dirty if file.renamed_from}
        self._staged_renames = {old: new for old, new in staged.items() if new in dirty}
        self.dirty = {*dirty, *self._staged_renames}
        self.paths = self.dirty | self.drafted_by.keys()
        self._head = read_tree(workspace.git, checkout.head) if checkout.head and self.paths else {}
        gone = {path for path in self.paths if not self._is_present(path)}
        self.files = (self._head.keys() | self.paths) - gone
        self._folders = _folders(self.files)
        self._old_folders = _folders(set(self._head))
        self.removed = gone & self._head.keys()
        for folder in self._old_folders - self._folders:  # It may live on through untracked or ignored files.
            left = (path for path in (workspace.root / folder).rglob("*") if not path.is_dir())
            if all(str(path.relative_to(workspace.root)) in gone for path in left):
                self.removed.add(folder)
        self._changed_markdown = self._bytes_before(filter(is_markdown, self.paths))
        self.after = cache(lambda path: _document(path, self._bytes_after(path)))
        self.before = cache(self._before)

    def _is_present(self, path: str) -> bool:
        if path in self._drafted:
            return self._drafted[path] is not None
        return os.path.lexists(self.workspace.root / path)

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
        if path in self._drafted:
            return self._drafted[path]
        with suppress(SessError):
            return read_bytes(inside(self.workspace.root, path))
        return None

    def _bytes_before(self, paths: Iterable[str]) -> dict[str, bytes]:
        blob_of = {path: self._head[path].split()[1] for path in paths if path in self._head}
        blobs = read_blobs(self.workspace.git, list(blob_of.values()))
        return {path: blobs[blob] for path, blob in blob_of.items() if blob in blobs}

    def _before(self, path: str) -> Document | None:
        return _document(path, self._changed_markdown.get(path)) if path in self.paths else self.after(path)

    def earlier(self, doc: Document) -> Document:
        """Return the same doc before the change, under the name that it had then. A new one was empty."""
        path = next((old for old, new in self.renames.items() if new == doc.path), doc.path)
        return self.before(path) or Document(path, "")

    @cached_property
    def renames(self) -> Mapping[str, str]:
        """New paths by old ones, for files and for folders whose renamed files all went to one folder."""
        files, folders = dict(self._staged_renames), {}
        removed = sorted(path for path in self.removed - files.keys() if not self.is_ledger(path))
        added = sorted((self.paths & self.files) - self._head.keys() - set(files.values()))
        if removed and added:
            contents = {path: self._bytes_after(path) or b"" for path in added}
            files |= _renamed_files(self._bytes_before(removed), contents)
        for folder in self.removed - self._head.keys():
            moved = [old for old in files if old.startswith(f"{folder}/")]
            homes = {files[old].removesuffix(old.removeprefix(folder)) for old in moved}
            if len(homes) == 1 and homes <= self._folders:
                folders[folder] = homes.pop()
        return files | folders

    def _read(self, paths: Iterable[str]) -> list[Document]:
        # A link's text belongs to its target, and its relative links start from there.
        real = [path for path in filter(is_markdown, paths) if not os.path.islink(self.workspace.root / path)]
        return list(filter(None, map(self.after, sorted(real))))

    @cached_property
    def docs(self) -> list[Document]:
        """Every doc that the rules check, as the close leaves it."""
        patterns = [*_SCOPE, *self.workspace.settings.docs]
        with suppress(SessError):
            if surface := read_text(inside(self.workspace.root, _SURFACE_FILE)):
                patterns += [line.partition("#")[0].strip() for line in surface.text.split("\n")]
        globs = [f"/{pattern.lower().removeprefix('./')}" for pattern in patterns if pattern]
        paths = [path for path in self.files if is_markdown(path) and not self.is_ledger(path)]
        return self._read(path for path in paths if any(covers(glob, path.lower()) for glob in globs))

    @cached_property
    def durable_docs(self) -> list[Document]:
        """The docs that describe the present. In the others, such as a changelog, only links are checked."""
        docs = [doc for doc in self.docs if doc.frontmatter_value("dimension").lower() != "history"]
        return [doc for doc in docs if not re.search(_HISTORY, doc.path)]

    def cards(self, among: Iterable[str]) -> list[Document]:
        return self._read(path for path in among if path.startswith(f"{self.workspace.settings.cards_dir}/"))

    def added_lines(self, doc: Document) -> list[Span]:
        """Return the span of each new line. A line that only moved within its doc is not new."""
        if doc.path not in self.paths:
            return []
        old = Counter(line.strip() for line in self.earlier(doc).text.split("\n"))
        added = []
        for start, line in zip(doc.line_starts, doc.text.split("\n"), strict=False):
            old[line.strip()] -= 1
            if line.strip() and old[line.strip()] < 0:
                added.append((start, start + len(line)))
        return added
