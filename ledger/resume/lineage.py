"""What became of each committed carry, from the history of the carries on all branches.

A park replaces the carry that its session took, and a done-close deletes it. So the versions of one piece
of work form a chain, whatever their file names, and a branch may hold a version that is long out of date.
"""

from collections.abc import Sequence
from typing import NamedTuple

from sess.ledger.files.index import is_carry, split_name
from sess.repo.branch_files import Blob, Revision


class Step(NamedTuple):
    revision: Revision
    blob: Blob | None  # The version that it parked, or None if it closed the work.


class Lineage:
    def __init__(self, revisions: Sequence[Revision]) -> None:
        """`revisions` are the commits that changed a carry, oldest first."""
        self.added_by: dict[str, Revision] = {}  # By blob ID, as are the next two.
        self.outdated: set[str] = set()
        self._first_version: dict[str, str] = {}
        self._last_step: dict[str, Step] = {}  # By first version.
        self._work_by_label: dict[str, str] = {}
        for revision in revisions:
            self._follow(revision)

    def _follow(self, revision: Revision) -> None:
        removed = [blob for blob in revision.removed if is_carry(blob.path)]
        added = [blob for blob in revision.added if is_carry(blob.path)]
        for blob in removed:
            self.outdated.add(blob.id)
            self._last_step[self.work_of(blob.id)] = Step(revision, None)
        for blob in added:
            replaced = [old for old in removed if _label(old) == _label(blob)]
            if len(removed) == len(added) == 1:  # The label changes when the work gets a card.
                replaced = removed
            work = self.work_of(replaced[0].id if replaced else blob.id)
            self._first_version[blob.id] = self._work_by_label[_label(blob)] = work
            self._last_step[work] = Step(revision, blob)
            self.added_by.setdefault(blob.id, revision)
            self.outdated.discard(blob.id)

    def work_of(self, blob_id: str) -> str:
        """Return a key that is the same for every version of one piece of work."""
        return self._first_version.get(blob_id, blob_id)

    def step_after(self, blob_id: str) -> Step | None:
        """Return the last thing that happened to a carry's work, unless that was this very version."""
        step = self._last_step.get(self.work_of(blob_id))
        if step is None or (step.blob and step.blob.id == blob_id):
            return None
        return step

    def closing_of(self, label: str) -> Revision | None:
        """Return the commit that closed the latest work with this label, if one did."""
        step = self._last_step.get(self._work_by_label.get(label.casefold(), ""))
        return step.revision if step and step.blob is None else None


def _label(blob: Blob) -> str:
    return split_name(blob.path)[0].casefold()
