"""What the disk and HEAD hold of the files that someone touched."""

import os
import stat
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from sess.agents.records import line_sum
from sess.base.files import fingerprint
from sess.ledger.ownership.provenance import FileState, Version
from sess.ledger.workspace import HANDOVER_FILE, Workspace
from sess.repo.checkout import Dirty
from sess.repo.recency import last_commit_times

_LARGEST_READ = 8 * 1024 * 1024
_UNREAD = Version(frozenset(), None)


def _hand_written(data: bytes) -> bytes:
    from sess.ledger.files.regions import without_regions

    return without_regions(data)


def _version(path: str, data: bytes | None) -> Version:
    if data is None:
        return _UNREAD
    own = _hand_written(data) if path == HANDOVER_FILE else data
    return Version(
        frozenset({fingerprint(each) for each in (data, own)}), line_sum([own.decode("utf-8-sig", "replace")])
    )


def details_of(root: Path, dirty: Dirty) -> os.stat_result | None:
    """None for a deleted file, whatever has taken its place."""
    try:
        return None if dirty.change == "deleted" else os.lstat(f"{root}/{dirty.path}")
    except OSError:
        return None


class Versions:
    """git is asked each question only once, if at all."""

    def __init__(self, workspace: Workspace, files: Sequence[Dirty], since: float = 0) -> None:
        self._workspace, self._files, self._since = workspace, files, since

    def _is_readable(self, dirty: Dirty) -> bool:
        details = details_of(self._workspace.root, dirty)
        return details is not None and stat.S_ISREG(details.st_mode) and details.st_size <= _LARGEST_READ

    def _content(self, dirty: Dirty) -> bytes | None:
        path = self._workspace.root / dirty.path
        return path.read_bytes() if self._is_readable(dirty) and os.access(path, os.R_OK) else None

    @cached_property
    def _blobs(self) -> dict[str, bytes]:
        from sess.repo.patches import read_blobs

        names = [each.head_blob for each in self._files if each.head_blob and self._is_readable(each)]
        return read_blobs(self._workspace.git, names) if names else {}

    @cached_property
    def _commit_times(self) -> dict[str, int]:
        paths = {each.path_in_head for each in self._files}
        return last_commit_times(self._workspace.git, paths, self._since)

    @cached_property
    def _filtered(self) -> set[str]:
        from sess.repo.filters import filtered_among

        return filtered_among(self._workspace.git, [each.path_in_head for each in self._files])

    def last_committed(self, dirty: Dirty) -> int:
        return self._commit_times.get(dirty.path_in_head, 0)

    def state(self, dirty: Dirty) -> FileState:
        details = details_of(self._workspace.root, dirty)
        return FileState(
            head=_version(dirty.path, self._blobs.get(dirty.head_blob)) if dirty.head_blob else None,
            now=_version(dirty.path, self._content(dirty)) if details else None,
            modified=details.st_mtime if details else 0,
        )

    def unfiltered_state(self, dirty: Dirty) -> FileState | None:
        """Where HEAD holds a pointer or a ciphertext: the state with the content that it stands for."""
        from sess.repo.filters import as_checked_out

        if not (dirty.head_blob and self._is_readable(dirty) and dirty.path_in_head in self._filtered):
            return None
        content = as_checked_out(self._workspace.git, dirty.head_blob, dirty.path_in_head)
        return self.state(dirty)._replace(head=_version(dirty.path, content))

    def is_only_regions(self, dirty: Dirty) -> bool:
        now, head = self._content(dirty), self._blobs.get(dirty.head_blob or "", b"")
        if now is None or (not dirty.head_blob and b"sess" not in now):
            return False
        return fingerprint(_hand_written(now).strip()) == fingerprint(_hand_written(head).strip())
