"""What the worktree, the index and HEAD hold of the dirty files, as lines."""

import os
import stat
from codecs import BOM_UTF8
from collections.abc import Collection, Iterable, Mapping
from functools import cache, partial
from math import inf

from sess.agents.hooks.observations import blob_id, file_state, saved_content
from sess.agents.hooks.observing import read_content
from sess.ledger.ownership.authors import load_partial_commits
from sess.ledger.ownership.evidence import CLOCK_SLACK
from sess.ledger.workspace import HANDOVER_FILE, Workspace
from sess.repo.checkout import Dirty
from sess.repo.history import commits_by_path, index_mtimes
from sess.repo.hunks import Lines, split_lines
from sess.repo.objects import is_converted, read_versions

# A missing file, and content that cannot be split, are each one line that no text holds. So the same
# comparisons serve for them, and such a file can only ever have one author.
ABSENT: Lines = ["\0absent"]
_LARGEST_READ = 10 * 1024 * 1024


def _opaque(identity: str) -> Lines:
    return [f"\0{identity}"]


def is_text(lines: Lines) -> bool:
    return not (lines and lines[0].startswith("\0"))


def as_bytes(lines: Lines) -> bytes:
    return "".join(lines).encode(errors="replace")


def identities(lines: Lines) -> list[Lines]:
    """Return what `Contents.observed` gives for these lines, where the hooks kept no copy of them."""
    data = as_bytes(lines)
    return [_opaque(blob_id(data)), _opaque(blob_id(data.replace(b"\n", b"\r\n")))]


def as_lines(path: str, data: bytes | str | None) -> Lines:
    """Return a version of the file at `path`. Of a handover, only the part that people wrote counts."""
    if data is None:
        return ABSENT
    if isinstance(data, str):
        data = data.encode(errors="replace")
    if b"\0" in data:
        return _opaque(blob_id(data))
    if path == HANDOVER_FILE:
        from sess.ledger.files.regions import without_regions

        data = without_regions(data)
    return split_lines(data)


class Contents:
    """Reads each version once, and asks git about many files in one call."""

    def __init__(self, workspace: Workspace, head: str | None, files: Iterable[Dirty]) -> None:
        self.root = workspace.root
        self.git = workspace.git
        self.dirty = {file.path: file for file in files}
        self._index_times = cache(partial(index_mtimes, self.git))
        self._partial_paths = load_partial_commits(workspace)
        self._head = head
        self._now: dict[str, Lines] = {}
        self._blobs: dict[str, bytes | None] = {}
        self._commits: Mapping[str, Mapping[str, int]] = {}
        self._paths: set[str] = set()
        self._since = inf

    def prepare(self, paths: Collection[str], origins: Collection[str], since: float) -> None:
        """Read the files that will be asked about, those they came from, and their commits since a time."""
        if paths:
            self._paths.update(paths, origins)
            self._since = min(self._since, since)
            self._commits = commits_by_path(self.git, self._paths, self._since)
            readable = [*filter(self._is_readable, paths), *origins]
            self._fetch({self._name_in(self._head, path): path for path in readable})

    def _name_in(self, commit: str | None, path: str) -> str:
        """Return git's name for a committed version. A batch cannot take a path that has a line break."""
        head_blob = self.dirty[path].head_blob if path in self.dirty else None
        if head_blob and commit == self._head:
            return head_blob
        return f"{commit}:{path}" if commit else ""

    def _fetch(self, paths_by_name: Mapping[str, str]) -> None:
        wanted = {name: path for name, path in paths_by_name.items() if name and name not in self._blobs}
        self._blobs |= dict.fromkeys(wanted) | read_versions(self.git, wanted)

    def _blob(self, name: str, path: str) -> bytes | None:
        self._fetch({name: path})
        return self._blobs.get(name)

    def _details(self, path: str) -> os.stat_result | None:
        """Return the result of `lstat`. A deleted file has none, whatever has taken its place."""
        if path in self.dirty and self.dirty[path].change == "deleted":
            return None
        try:
            return os.lstat(self.root / path)
        except OSError:
            return None

    def modified(self, path: str) -> float | None:
        details = self._details(path)
        return details.st_mtime if details else None

    def is_link(self, path: str) -> bool:
        details = self._details(path)
        return details is not None and stat.S_ISLNK(details.st_mode)

    def _is_readable(self, path: str) -> bool:
        details = self._details(path)
        if details is None or details.st_size > _LARGEST_READ:
            return False
        return stat.S_IFMT(details.st_mode) in (stat.S_IFREG, stat.S_IFLNK)

    def bytes_now(self, path: str) -> bytes | None:
        """Return the file's bytes or a link's target. None stands for any file that is not read."""
        details = self._details(path)
        return read_content(f"{self.root}/{path}", details, _LARGEST_READ) if details else None

    def now(self, path: str) -> Lines:
        if path not in self._now:
            data = self.bytes_now(path)
            if data is None and self._details(path):
                self._now[path] = _opaque(file_state(self.root / path).blob or "")
            else:
                self._now[path] = as_lines(path, data)
        return self._now[path]

    def committed(self, path: str, commit: str | None) -> Lines:
        return as_lines(path, self._blob(self._name_in(commit, path), path))

    def in_head(self, path: str) -> Lines:
        return self.committed(path, self._head)

    def base(self, path: str) -> Lines:
        """Return the version in HEAD that edits are replayed on. It is read only if lines can be compared."""
        head_blob = self.dirty[path].head_blob
        if head_blob is None:
            return ABSENT
        return self.in_head(path) if self._is_readable(path) else _opaque(f"head {head_blob}")

    def staged(self, path: str) -> Lines:
        return as_lines(path, self._blob(self.dirty[path].index_blob or "", path))

    def observed(self, path: str, blob: str | None) -> Lines:
        """Return the content behind an identity that the hooks recorded."""
        if blob is None:
            return ABSENT
        data = saved_content(blob)
        if data is None:
            data = self.bytes_now(path)
        if data is None or blob_id(data) != blob:
            return _opaque(blob)
        return as_lines(path, data)

    def has_other_line_ends(self, path: str) -> bool:
        """Return whether a commit of the file would change its kind of line ends, or its BOM."""
        head = self._blob(self._name_in(self._head, path), path) or b""
        now = self.bytes_now(path) or b""
        if b"\n" not in head or b"\n" not in now:
            return False
        if head.startswith(BOM_UTF8) != now.startswith(BOM_UTF8):
            return True
        return (b"\r\n" in head) != (b"\r\n" in now) and not is_converted(self.git, path)

    def partial_commits(self, path: str, since: float = 0) -> list[str]:
        """Return the commits in which `sess` took only some of the file's hunks."""
        later = [commit for commit, time in self._commits.get(path, {}).items() if time >= since]
        return [commit for commit in later if path in self._partial_paths.get(commit, ())]

    def is_recent(self, path: str, at: float) -> bool:
        """Return whether a time lies after the last commit that may have taken all of the file's changes.

        A commit that `sess` made by hunk did not. Nor did one that is newer than a file which still differs.
        """
        for commit, time in self._commits.get(path, {}).items():
            if time >= at and path not in self._partial_paths.get(commit, ()):
                modified = self.modified(path) if path in self.dirty else None
                if modified is None or time <= modified:
                    return False
        return True

    def may_overwrite(self, path: str, at: float) -> bool:
        """Return whether content from this time can be replayed whole, without undoing a later commit."""
        return self.is_recent(path, at) and not self.partial_commits(path, at)

    def last_clean(self, path: str) -> float:
        """Return a time at which the file is known to have been just as HEAD has it, or 0."""
        if self.dirty[path].staged != ".":
            return 0
        return self._index_times().get(path, 0) + CLOCK_SLACK
