"""The carries on local and fetched branches, and what those branches say about the carries in worktrees."""

import time
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from sess.base.cache import recall, remember
from sess.base.errors import SessError
from sess.base.files import LEDGER_LIMIT, decode, size_label
from sess.base.text import age, code, one_line
from sess.ledger.files.index import LEGACY_CARRY, is_carry
from sess.ledger.resume.candidate import Candidate
from sess.ledger.resume.from_files import carry_from, unread_carry
from sess.ledger.resume.lineage import Lineage, Step
from sess.ledger.workspace import CARRY_FOLDER, Workspace
from sess.repo.branch_files import (
    Blob,
    Revision,
    Tip,
    blob_contents,
    branch_tips,
    files_at_tips,
    revisions_of,
)
from sess.repo.branches import find_default_branch

_PLACES = (CARRY_FOLDER, LEGACY_CARRY)
_CACHED_FIELDS = ("label", "short_id", "header", "summary", "body", "sections", "stamp", "written")


class _Parsed(NamedTuple):
    fields: dict[str, object]  # Of a candidate.
    problem: tuple[str, str] | None = None  # A message and a hint.


def _parse(here: Workspace, blob: Blob, content: bytes | None) -> _Parsed:
    if content is None:
        return _Parsed({}, (f"{blob.path} is larger than the limit of {size_label(LEDGER_LIMIT)}.", ""))
    try:
        carry = carry_from(unread_carry(here, blob.path), decode(content, blob.path))
    except SessError as error:
        return _Parsed({}, (error.message, error.hint))
    return _Parsed({name: getattr(carry, name) for name in _CACHED_FIELDS})


def _read_carries(here: Workspace, blobs: Collection[Blob]) -> dict[Blob, Candidate]:
    """Return the carry in each blob. They are cached, as parsing hundreds would take seconds."""
    parsed = recall("carries", str(here.common_dir), dict) or {}
    new = [blob for blob in blobs if blob not in parsed]
    if new:
        contents = blob_contents(here.git, {blob.id for blob in new}, LEDGER_LIMIT)
        parsed |= {blob: _parse(here, blob, contents.get(blob.id)) for blob in new}
        remember("carries", str(here.common_dir), {blob: parsed[blob] for blob in blobs})
    carries = {}
    for blob in blobs:
        fields, problem = parsed[blob]
        error = SessError(one_line(problem[0]), problem[1]) if problem else None
        carries[blob] = unread_carry(here, blob.path)._replace(problem=error, **fields)
    return carries


def _who_and_when(revision: Revision) -> str:
    ago = age(time.time() - revision.time)
    return f"by {one_line(revision.author, 60)} {ago} ago, in commit {revision.commit[:7]}"


def closing_news(here: Workspace, label: str) -> str | None:
    """Return a sentence that says who closed the work with this label, if someone did."""
    closing = Lineage(revisions_of(here.git, _PLACES)).closing_of(label)
    return f"It was closed {_who_and_when(closing)}." if closing else None


class _Branches:
    """The carries that the tips of all branches hold."""

    def __init__(self, here: Workspace, holders: Mapping[Blob, Sequence[Tip]]) -> None:
        self.holders = holders
        self.lineage = Lineage(revisions_of(here.git, _PLACES))
        self.carries = _read_carries(here, holders)
        default = find_default_branch(here.git, here.settings.main_branch)
        self._default_name = default.name if default else None

    def home_of(self, blob: Blob) -> Tip:
        """Return the branch to take a carry from. Those that forked from it hold the carry too."""
        written_on, added_by = self.carries[blob].header.branch, self.lineage.added_by.get(blob.id)

        def rank(tip: Tip) -> tuple[bool, ...]:
            is_at_the_park = added_by is not None and tip.commit == added_by.commit
            return tip.branch == written_on, tip.branch == self._default_name, is_at_the_park, tip.is_local

        home = max(self.holders[blob], key=rank)
        for tip in self.holders[blob]:
            if tip.branch == home.branch and home.is_local and tip.commit != home.commit:
                return tip  # The fetched branch may be ahead.
        return home

    def author_of(self, blob: Blob) -> str | None:
        added_by = self.lineage.added_by.get(blob.id)
        return one_line(added_by.author, 60) if added_by else None

    def news(self, step: Step | None) -> str:
        """Return a sentence that says who took the work on or closed it."""
        if step is None:
            return ""
        if step.blob is None:
            return f"It was closed {_who_and_when(step.revision)}."
        place = f" on {code(self.home_of(step.blob).short_ref)}" if step.blob in self.holders else ""
        return f"It was taken and parked again {_who_and_when(step.revision)}{place}."

    def offer(self, blob: Blob) -> Candidate:
        carry, home = self.carries[blob], self.home_of(blob)
        added_by = self.lineage.added_by.get(blob.id)
        return carry._replace(
            tip=home,
            author=self.author_of(blob),
            header=carry.header._replace(branch=carry.header.branch or one_line(home.branch)),
            written=carry.written or (added_by.time if added_by else 0),
            news=self.news(self.lineage.step_after(blob.id)),
        )


def _holders(here: Workspace) -> dict[Blob, list[Tip]]:
    """Return, for each version of a carry, the tips that hold it."""
    holders: dict[Blob, list[Tip]] = {}
    for tip, blobs in files_at_tips(here.git, branch_tips(here.git), _PLACES).items():
        for blob in blobs:
            if is_carry(blob.path):
                holders.setdefault(blob, []).append(tip)
    return holders


def _offers(branches: _Branches, checked_out: Collection[Blob]) -> dict[Blob, Candidate]:
    """Return the carries that no commit has replaced or deleted, and that no worktree answers for."""
    offers = {}
    for blob in branches.holders:
        if blob.id not in branches.lineage.outdated and blob not in checked_out:
            offers[blob] = branches.offer(blob)
    for blob, tips in branches.holders.items():
        step = branches.lineage.step_after(blob.id)
        if step and step.blob in offers and any(tip.is_local for tip in tips):
            offers[step.blob] = offers[step.blob]._replace(news=branches.news(step))
    return offers


def with_branches(
    here: Workspace, local: Sequence[Candidate], branch_of: Mapping[Path, str | None]
) -> list[Candidate]:
    """Return the `local` candidates with what git knows of them, and then the carries on other branches.

    `branch_of` has the branch of each worktree.
    """
    holders = _holders(here)
    if not holders:
        return list(local)
    branches = _Branches(here, holders)
    in_worktrees = set(branch_of.values())
    checked_out = {
        blob
        for blob, tips in holders.items()
        if any(tip.is_local and tip.branch in in_worktrees for tip in tips)
    }
    # A take renames a carry and keeps its stamp, so a stamp can have several blobs. The worktree's own wins.
    blobs = {branches.carries[blob].stamp: blob for blob in [*holders, *checked_out]}
    candidates = []
    offers = _offers(branches, checked_out)
    for candidate in local:
        stamps = [version.stamp for version in candidate.with_older if version.kind == "carry"]
        blob = next((blobs[stamp] for stamp in stamps if stamp and stamp in blobs), None)
        if blob is None:
            candidates.append(candidate)
            continue
        offers.pop(blob, None)
        step = branches.lineage.step_after(blob.id)
        if step and step.blob in offers and candidate.kind == "carry":
            is_same_branch = branches.home_of(step.blob).branch == branch_of.get(candidate.workspace.root)
            if is_same_branch and blob.id in branches.lineage.outdated:  # The worktree is merely behind.
                offers[step.blob] = offers[step.blob]._replace(older=candidate.with_older)
                continue
        candidates.append(candidate._replace(author=branches.author_of(blob), news=branches.news(step)))
    return [*candidates, *offers.values()]
