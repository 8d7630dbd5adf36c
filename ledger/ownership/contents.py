"""What the worktree, the index and HEAD hold of the dirty files, as lines."""

import os
import stat
from codecs import BOM_UTF8
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from math import inf

from sess.agents.hooks.observations import blob_id, file_state, saved_content
from sess.base.files import fingerprint
from sess.ledger.ownership.authors import load_partial_commits
from sess.ledger.workspace import HANDOVER_FILE, Workspace
from sess.repo.checkout import Checkout, Dirty
from sess.repo.history import commits_by_path, index_mtime
from sess.repo.hunks import Lines, split_lines
from sess.repo.objects import as_checked_out, converted_among, filtered_among, read_blobs

# A missing file, and content that cannot be split, are each one line that no text holds. So the same
# comparisons serve for them, and such a file can only ever have one author.
ABSENT: Lines = ["\0absent"]
_CLOCK_SLACK = 0.05  # File times come from a clock that lags the real one.
_LARGEST_READ = 10 * 1024 * 1024


def _opaque(identity: str) -> Lines:
    return [f"\0{identity}"]


def is_text(lines: Lines) -> bool:
    return not (lines and lines[0].startswith("\0"))


def as_bytes(lines: Lines) -> bytes:
    return "".join(lines).encode(errors="replace")


def as_lines(path: str, data: bytes | str) -> Lines:
    """Return a version of the file at `path`. Of a handover, only the part that people wrote counts."""
    if isinstance(data, str):
        data = data.encode(errors="replace")
    if b"\0" in data:
        return _opaque(blob_id(data))
    if path == HANDOVER_FILE:
        from sess.ledger.files.regions import without_regions

        data = without_regions(data)
    return split_lines(data.decode(errors="surrogateescape"))


class Contents:
    """Reads each version once, and asks git about many files in one call."""

    def __init__(self, workspace: Workspace, checkout: Checkout, files: Iterable[Dirty]) -> None:
        self._workspace = workspace
        self._head = checkout.head
        self._dirty = {file.path: file for file in files}
        self._now: dict[str, Lines] = {}
        self._blobs: dict[str, bytes | None] = {}
        self._converted: set[str] | None = None
        self._commits: dict[str, dict[str, int]] | None = None
        self._paths: set[str] = set()
        self._since = inf

    def prepare(self, paths: Collection[str], origins: Collection[str], since: float) -> None:
        """Name the files that will be asked about, those they came from, and the time of the first edit."""
        if not self._paths.issuperset(paths) or since < self._since:
            self._commits = self._converted = None
        self._paths.update(paths, origins)
        self._since = min(self._since, since)
        names = {self._name_in(self._head, path): path for path in origins}
        names |= {self._name_in(self._head, path): path for path in paths if self._is_readable(path)}
        self._fetch({name: path for name, path in names.items() if name and name not in self._blobs})

    def _name_in(self, commit: str | None, path: str) -> str:
        """Return git's name for a committed version, or an empty string where there is none."""
        head_blob = self._dirty[path].head_blob if path in self._dirty else None
        if head_blob and commit == self._head:
            return head_blob
        return f"{commit}:{path}" if commit and "\n" not in path else ""

    def _fetch(self, paths_by_name: dict[str, str]) -> None:
        if not paths_by_name:
            return
        git = self._workspace.git
        blobs = read_blobs(git, list(paths_by_name))
        filtered = filtered_among(git, paths_by_name.values())
        for name, path in paths_by_name.items():
            self._blobs[name] = blobs.get(name)
            if name in blobs and path in filtered:
                self._blobs[name] = as_checked_out(git, name, path) or blobs[name]

    def _blob(self, name: str, path: str) -> bytes | None:
        if name and name not in self._blobs:
            self._fetch({name: path})
        return self._blobs.get(name)

    def details(self, path: str) -> os.stat_result | None:
        """Return the result of `lstat`. A deleted file has none, whatever has taken its place."""
        if path in self._dirty and self._dirty[path].change == "deleted":
            return None
        try:
            return os.lstat(self._workspace.root / path)
        except OSError:
            return None

    def is_link(self, path: str) -> bool:
        details = self.details(path)
        return details is not None and stat.S_ISLNK(details.st_mode)

    def _is_readable(self, path: str) -> bool:
        details = self.details(path)
        if details is None or details.st_size > _LARGEST_READ:
            return False
        return stat.S_ISREG(details.st_mode) or stat.S_ISLNK(details.st_mode)

    def bytes_now(self, path: str) -> bytes | None:
        """Return the file's bytes or a link's target. None stands for any file that is not read."""
        if not self._is_readable(path):
            return None
        place = self._workspace.root / path
        try:
            return os.fsencode(os.readlink(place)) if self.is_link(path) else place.read_bytes()
        except OSError:
            return None

    def now(self, path: str) -> Lines:
        if path not in self._now:
            self._now[path] = self._read(path)
        return self._now[path]

    def _read(self, path: str) -> Lines:
        data = self.bytes_now(path)
        if data is not None:
            return as_lines(path, data)
        if self.details(path) is None:
            return ABSENT
        return _opaque(file_state(self._workspace.root / path).blob or "")

    def bytes_in_head(self, path: str) -> bytes | None:
        return self._blob(self._name_in(self._head, path), path)

    def committed(self, path: str, commit: str | None = None) -> Lines:
        """Return the file as it is checked out from a commit, which is HEAD unless another is given."""
        data = self._blob(self._name_in(commit or self._head, path), path)
        return ABSENT if data is None else as_lines(path, data)

    def base(self, path: str) -> Lines:
        """Return the version in HEAD that edits are replayed on. It is read only if lines can be compared."""
        head_blob = self._dirty[path].head_blob
        if head_blob is None:
            return ABSENT
        return self.committed(path) if self._is_readable(path) else _opaque(f"head {head_blob}")

    def staged(self, file: Dirty) -> Lines:
        data = self._blob(file.index_blob or "", file.path)
        return ABSENT if data is None else as_lines(file.path, data)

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

    def is_recent(self, path: str, at: float) -> bool:
        """Return whether a time lies after the last commit that may have taken all of the file's changes.

        A commit that `sess` made by hunk did not. Nor did one that is newer than a file which still differs.
        """
        later = {commit: time for commit, time in self._commits_of(path).items() if time >= at}
        details = self.details(path) if later and path in self._dirty else None
        for commit, time in later.items():
            is_partial = path in self._partial_commits.get(commit, ())
            if not is_partial and (details is None or time <= details.st_mtime):
                return False
        return True

    def was_clean_since(self, path: str, at: float) -> bool:
        """Return whether the file is known to have been, at some time after `at`, just as HEAD has it."""
        is_staged = path in self._dirty and self._dirty[path].staged not in ".?"
        return not is_staged and index_mtime(self._workspace.git, path) >= at - _CLOCK_SLACK

    def may_overwrite(self, path: str, at: float) -> bool:
        """Return whether content from this time can be replayed whole, without undoing a later commit."""
        later = [commit for commit, time in self._commits_of(path).items() if time >= at]
        is_split = any(path in self._partial_commits.get(commit, ()) for commit in later)
        return not is_split and self.is_recent(path, at)

    def recently_committed_lines(self, path: str) -> set[str]:
        """Return the lines that HEAD has, and those that commits by hunk have replaced."""
        lines = set(self.base(path))
        for commit in self._commits_of(path):
            if path in self._partial_commits.get(commit, ()):
                lines.update(self.committed(path, f"{commit}^"))
        return lines

    def _commits_of(self, path: str) -> dict[str, int]:
        if self._commits is None:
            self._commits = commits_by_path(self._workspace.git, self._paths, self._since)
        return self._commits.get(path, {})

    @cached_property
    def _partial_commits(self) -> Mapping[str, Sequence[str]]:
        return load_partial_commits(self._workspace)

    def has_other_line_ends(self, path: str) -> bool:
        """Return whether a commit of the file would change its kind of line ends, or its BOM."""
        head, now = self.bytes_in_head(path), self.bytes_now(path)
        if not head or not now or b"\n" not in head or b"\n" not in now:
            return False
        if head.startswith(BOM_UTF8) != now.startswith(BOM_UTF8):
            return True
        if (b"\r\n" in head) == (b"\r\n" in now):
            return False
        if self._converted is None:
            readable = [
                other for other in self._paths if self._is_readable(other) and not self.is_link(other)
            ]
            self._converted = converted_among(self._workspace.git, readable)
        return path not in self._converted

    def has_fingerprint(self, path: str, wanted: str) -> bool:
        data = self.bytes_now(path)
        return data is not None and fingerprint(data) == wanted
