"""The carries on local and fetched branches, and what their history says about the carries in worktrees.

A park replaces the carry that its session took, and a done-close deletes it. So the versions of one piece
of work form a chain, whatever their file names, and a branch may hold a version that is long out of date.
"""

import time
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from sess.base.cache import recall, remember
from sess.base.errors import SessError
from sess.base.files import LEDGER_LIMIT, decode, size_label
from sess.base.text import age, code, one_line
from sess.ledger.files.index import LEGACY_CARRY, is_carry, split_name
from sess.ledger.resume.candidate import Candidate
from sess.ledger.resume.sources import unread_file, with_text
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


def _label(blob: Blob) -> str:
    return split_name(blob.path)[0].casefold()


class _Lineage:
    """What became of each committed version of a carry. Versions are known by their blob IDs."""

    def __init__(self, here: Workspace) -> None:
        self.added_by: dict[str, Revision] = {}
        self.outdated: set[str] = set()
        self._first: dict[str, str] = {}  # The first version of the same work, also for a label.
        self._last: dict[str, tuple[Revision, Blob | None]] = {}  # By first version. None closed the work.
        for revision in revisions_of(here.git, _PLACES):
            removed = [blob for blob in revision.removed if is_carry(blob.path)]
            added = [blob for blob in revision.added if is_carry(blob.path)]
            for blob in removed:
                self.outdated.add(blob.id)
                self._last[self._first.get(blob.id, blob.id)] = revision, None
            for blob in added:
                # A lone carry may also change its label, when the work gets a card.
                replaced = [
                    old for old in removed if _label(old) == _label(blob) or len(removed + added) == 2
                ]
                earlier = (replaced or [blob])[0].id
                first = self._first[blob.id] = self._first[_label(blob)] = self._first.get(earlier, earlier)
                self._last[first] = revision, blob
                self.added_by.setdefault(blob.id, revision)
                self.outdated.discard(blob.id)

    def sequel(self, version: str) -> tuple[str, Blob | None]:
        """Return who has closed the work or parked it again since, and the version that they left."""
        revision, blob = self._last.get(self._first.get(version, version), (None, None))
        if revision is None or (blob and blob.id == version):
            return "", None
        deed, ago = "taken and parked again" if blob else "closed", age(time.time() - revision.time)
        return (
            f"It was {deed} by {one_line(revision.author, 60)} {ago} ago, in commit {revision.commit[:7]}",
            blob,
        )


def closing_news(here: Workspace, label: str) -> str | None:
    """Return a sentence that says who closed the work with this label, if someone did."""
    news, newer = _Lineage(here).sequel(label.casefold())
    return f"{news}." if news and newer is None else None


def _read_carry(here: Workspace, path: str, content: bytes | None) -> Candidate:
    unread = unread_file(here, "carry", path)
    try:
        if content is None:
            raise SessError(f"{path} is larger than the limit of {size_label(LEDGER_LIMIT)}.")
        return with_text(unread, decode(content, path).text)
    except SessError as error:
        return unread._replace(problem=SessError(one_line(error.message), error.hint))


def _read_carries(here: Workspace, blobs: Collection[Blob]) -> dict[Blob, Candidate]:
    """Return the carry in each blob. All but its workspace is cached, as parsing hundreds takes seconds."""
    fields = recall("carries", str(here.common_dir), dict) or {}
    new = [blob for blob in blobs if blob not in fields]
    if new:
        contents = blob_contents(here.git, {blob.id for blob in new}, LEDGER_LIMIT)
        fields |= {blob: _read_carry(here, blob.path, contents.get(blob.id))[1:] for blob in new}
        remember("carries", str(here.common_dir), {blob: fields[blob] for blob in blobs})
    return {blob: Candidate(here, *fields[blob]) for blob in blobs}


def _placed(carry: Candidate, tips: Sequence[Tip], added_by: Revision | None, default: str) -> Candidate:
    """Return the carry with the branch to take it from. The branches that forked from that hold it too."""
    parking = added_by or Revision("", "", 0, [], [])

    def rank(tip: Tip) -> tuple[bool, ...]:
        return (
            tip.branch == carry.header.branch,
            tip.branch == default,
            tip.commit == parking.commit,
            tip.is_local,
        )

    home = max(tips, key=rank)
    if home.is_local:  # The fetched branch may be ahead.
        home = next((tip for tip in tips if tip.branch == home.branch and tip.commit != home.commit), home)
    return carry._replace(
        tip=home,
        author=one_line(parking.author, 60) or None,
        header=carry.header._replace(branch=carry.header.branch or one_line(home.branch)),
        written=carry.written or parking.time,
    )


def _holders(here: Workspace) -> dict[Blob, list[Tip]]:
    """Return, for each version of a carry, the tips that hold it."""
    holders: dict[Blob, list[Tip]] = {}
    for tip, blobs in files_at_tips(here.git, branch_tips(here.git), _PLACES).items():
        for blob in blobs:
            if is_carry(blob.path):
                holders.setdefault(blob, []).append(tip)
    return holders


def with_branches(
    here: Workspace, local: list[Candidate], branch_of: Mapping[Path, object]
) -> list[Candidate]:
    """Return the `local` candidates with what git knows of them, and then the carries on other branches."""
    holders = _holders(here)
    if not holders:
        return local
    lineage, default = _Lineage(here), find_default_branch(here.git, here.settings.main_branch)
    carries = _read_carries(here, holders)
    for blob, tips in holders.items():
        carries[blob] = _placed(
            carries[blob], tips, lineage.added_by.get(blob.id), default.name if default else ""
        )
    checked_out = set()
    for blob, tips in holders.items():
        own_branches = {tip.branch for tip in tips if tip.is_local}
        if own_branches.intersection(branch_of.values()):
            checked_out.add(blob)
        news, newer = lineage.sequel(blob.id)
        if newer in carries:
            news += f" on {code(carries[newer].ref or '')}"
            if own_branches:  # Whoever has the older version hears the news with the newer one.
                carries[newer] = carries[newer]._replace(news=f"{news}.")
        if news:
            carries[blob] = carries[blob]._replace(news=f"{news}.")
    offers = {
        blob: carries[blob] for blob in holders if blob not in checked_out and blob.id not in lineage.outdated
    }
    # A take renames a carry and keeps its stamp, so a stamp can have several blobs. The worktree's own wins.
    by_stamp = {carries[blob].stamp: blob for blob in [*holders, *checked_out] if carries[blob].stamp}
    found = []
    for candidate in local:
        own = next((by_stamp[each.stamp] for each in candidate.with_older if each.stamp in by_stamp), None)
        if own is None:
            found.append(candidate)
            continue
        offers.pop(own, None)
        newer = (
            lineage.sequel(own.id)[1] if candidate.kind == "carry" and own.id in lineage.outdated else None
        )
        home = offers[newer].tip if newer in offers else None
        if (
            newer and home and home.branch == branch_of[candidate.workspace.root]
        ):  # The worktree is merely behind.
            offers[newer] = offers[newer]._replace(older=candidate.with_older)
        else:
            found.append(candidate._replace(author=carries[own].author, news=carries[own].news))
    return [*found, *offers.values()]
