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
from sess.repo import branch_files
from sess.repo.branch_files import Blob, Tip
from sess.repo.branches import HEADS, find_default_branch
from sess.repo.history import Commit

_PLACES = (CARRY_FOLDER, LEGACY_CARRY)
_UNKNOWN_COMMIT = Commit("", "", 0, "", 0, "", {})
_Holders = dict[Blob, list[Tip]]  # For each version of a carry, the tips that hold it.


def _label(blob: Blob) -> str:
    return split_name(blob.path)[0].casefold()


class _Lineage:
    """What became of each committed version of a carry. Versions are known by their blob IDs."""

    def __init__(self, here: Workspace) -> None:
        self.added_by: dict[str, Commit] = {}
        self.outdated: set[str] = set()
        self._first: dict[str, str] = {}  # By version or by label, the first version of the same work.
        self._last: dict[str, tuple[Commit, Blob | None]] = {}  # By first version. None closed the work.
        for revision in branch_files.revisions_of(here.git, _PLACES):
            carries = {path: entry for path, entry in revision.files.items() if is_carry(path)}
            removed, added = branch_files.versions_in(carries)
            for blob in removed:
                self.outdated.add(blob.id)
                self._last[self._first.get(blob.id, blob.id)] = revision, None
            for blob in added:
                replaced = [old for old in removed if _label(old) == _label(blob)]
                if len(removed) == len(added) == 1:  # The label changes when the work gets a card.
                    replaced = removed
                earlier = replaced[0].id if replaced else blob.id
                first = self._first.get(earlier, earlier)
                self._first[blob.id] = self._first[_label(blob)] = first
                self._last[first] = revision, blob
                self.added_by.setdefault(blob.id, revision)
                self.outdated.discard(blob.id)

    def sequel(self, version: str) -> tuple[str, Blob | None]:
        """Return who has closed the work or parked it again since, and the version that they left."""
        revision, blob = self._last.get(self._first.get(version, version), (None, None))
        is_the_newest = blob is not None and blob.id == version
        if revision is None or is_the_newest:
            return "", None
        deed = "taken and parked again" if blob else "closed"
        who_and_when = f"{one_line(revision.author, 60)} {age(time.time() - revision.at)} ago"
        return f"It was {deed} by {who_and_when}, in commit {revision.id[:7]}", blob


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
        contents = branch_files.blob_contents(here.git, {blob.id for blob in new}, LEDGER_LIMIT)
        fields |= {blob: _read_carry(here, blob.path, contents.get(blob.id))[1:] for blob in new}
        remember("carries", str(here.common_dir), {blob: fields[blob] for blob in blobs})
    return {blob: Candidate(here, *fields[blob]) for blob in blobs}


def _placed(carry: Candidate, tips: Sequence[Tip], parking: Commit, default: str) -> Candidate:
    """Return the carry with the branch to take it from. The branches that forked from that hold it too."""

    def rank(tip: Tip) -> tuple[bool, ...]:
        is_at_the_park = tip.commit == parking.id
        return tip.branch == carry.header.branch, tip.branch == default, is_at_the_park, tip.is_local

    home = max(tips, key=rank)
    if home.is_local:  # The fetched branch may be ahead.
        home = next((tip for tip in tips if tip.branch == home.branch and tip.commit != home.commit), home)
    return carry._replace(
        tip=home,
        author=one_line(parking.author, 60) or None,
        header=carry.header._replace(branch=carry.header.branch or one_line(home.branch)),
        written=carry.written or parking.at,
    )


def _holders(here: Workspace) -> _Holders:
    holders: _Holders = {}
    tips = branch_files.branch_tips(here.git)
    for tip, blobs in branch_files.files_at_tips(here.git, tips, _PLACES).items():
        for blob in blobs:
            if is_carry(blob.path):
                holders.setdefault(blob, []).append(tip)
    return holders


def _carries_at_tips(here: Workspace, holders: _Holders, lineage: _Lineage) -> dict[Blob, Candidate]:
    """Return each version of a carry with its branch, its author and what has become of its work."""
    carries = _read_carries(here, holders)
    default = find_default_branch(here.git, here.settings.main_branch)
    for blob, tips in holders.items():
        parking = lineage.added_by.get(blob.id, _UNKNOWN_COMMIT)
        carries[blob] = _placed(carries[blob], tips, parking, default.name if default else "")
    for blob in holders:
        news, newer = lineage.sequel(blob.id)
        if newer in carries:
            news += f" on {code(carries[newer].ref or '')}"
        if news:
            carries[blob] = carries[blob]._replace(news=f"{news}.")
    return carries


def _on_offer(
    holders: _Holders, carries: Mapping[Blob, Candidate], lineage: _Lineage, in_worktrees: Collection[Blob]
) -> dict[Blob, Candidate]:
    """Return the current carries that only branches hold. A local older version lends one its news."""
    current = [blob for blob in holders if blob.id not in lineage.outdated]
    offers = {blob: carries[blob] for blob in current if blob not in in_worktrees}
    for blob, tips in holders.items():
        _, newer = lineage.sequel(blob.id)
        if newer in offers and any(tip.is_local for tip in tips):
            offers[newer] = offers[newer]._replace(news=carries[blob].news)
    return offers


def with_branches(here: Workspace, local: list[Candidate], branch_of: Mapping[Path, str]) -> list[Candidate]:
    """Return the `local` candidates with what git knows of them, and then the carries on other branches."""
    holders = _holders(here)
    if not holders:
        return local
    lineage = _Lineage(here)
    carries = _carries_at_tips(here, holders, lineage)
    checked_out = {HEADS + branch for branch in branch_of.values()}
    in_worktrees = [blob for blob, tips in holders.items() if any(tip.ref in checked_out for tip in tips)]
    offers = _on_offer(holders, carries, lineage, in_worktrees)
    # A take renames a carry and keeps its stamp, so a stamp can have several blobs. The worktree's own wins.
    by_stamp = {carries[blob].stamp: blob for blob in (*carries, *in_worktrees) if carries[blob].stamp}
    found = []
    for candidate in local:
        own = next(filter(None, (by_stamp.get(version.stamp) for version in candidate.with_older)), None)
        if own is None:
            found.append(candidate)
            continue
        offers.pop(own, None)
        _, newer = lineage.sequel(own.id)
        if candidate.kind == "carry" and own.id in lineage.outdated and newer in offers:
            home = offers[newer].tip
            if home and home.branch == branch_of[candidate.workspace.root]:  # The worktree is merely behind.
                offers[newer] = offers[newer]._replace(older=candidate.with_older)
                continue
        news = carries[own].news
        if news:
            news += " This copy is out of date, so check before you go on."
        found.append(candidate._replace(author=carries[own].author, news=news))
    return [*found, *offers.values()]
