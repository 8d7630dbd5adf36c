"""Checking what a carry or a handover claims against the repository as it is now."""

import os
import posixpath
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sess.base.text import code, count, listing, one_line
from sess.cards.folder import card_ids
from sess.cards.ids import is_plausible, mentioned_ids, named_ids
from sess.ledger.files.index import is_ledger, split_name
from sess.ledger.resume.candidate import Candidate
from sess.repo.branches import merge_base
from sess.repo.github.lookup import lookup_pr
from sess.repo.github.model import Lookup
from sess.repo.history import MOST_COMMITS, Commit, commits_since, last_commit_of
from sess.wording.card_ids import mentions

_COMMITS_SHOWN = 8
# These slots say what the work is about. The others name cards and files in passing.
_POINTING_ROLES = ("anchor", "read_first")


class Drift(NamedTuple):
    kind: str  # `schemas/resume.json` lists the kinds.
    text: str


def anchoring_ids(candidate: Candidate) -> list[str]:
    """Return the IDs of the cards that the work is about, whether or not they still exist."""
    if candidate.summary.cards:
        return list(candidate.summary.cards)
    known = card_ids(candidate.workspace.root, candidate.workspace.settings.cards_dir)
    text = f"{candidate.label}\n{candidate.text_of(*_POINTING_ROLES)}"
    ids = [*named_ids(candidate.label, known), *mentioned_ids(text, known)]
    if not candidate.header.label:  # A hand-written carry has no key that lists its cards.
        ids += [mention.id for mention in mentions(text) if is_plausible(mention.id)]
    return list(dict.fromkeys(ids))


def _commit_drift(candidate: Candidate, commits: Sequence[Commit]) -> Iterator[Drift]:
    """Yield the commits since, without the close's own: those of the carry, and of each of its files once."""
    carries = [version for version in candidate.with_older if version.kind == "carry"]
    labels = {carry.label for carry in carries if carry.header.head}
    parking = None
    for commit in reversed(commits):  # It is found by the carry's label, since a take renames the file.
        if any(split_name(path)[0] in labels for path in filter(is_ledger, commit.files)):
            parking = commit
    is_private = candidate.kind == "carry" and candidate.workspace.settings.carries == "private"
    waiting = set()
    if parking or is_private:  # A private carry is in no commit.
        waiting = {file.path for file in candidate.summary.files if file.uncommitted}
    others = []
    for commit in commits:
        has_only_its_files = commit.files and all(map(is_ledger, commit.files.keys() - waiting))
        if has_only_its_files or commit is parking:
            waiting -= commit.files.keys()
        else:
            others.append(f"{commit.id[:7]} {one_line(commit.subject, 72)}")
    if others:
        at_least = "At least " if len(commits) == MOST_COMMITS else ""
        newest = listing(others[::-1], _COMMITS_SHOWN)
        yield Drift("commits", f"{at_least}{count(len(others), 'commit')} since: {newest}")


def pr_drift(noted: str | None, lookup: Lookup) -> Iterator[Drift]:
    """Yield what a taker should know about the pull request, given the one that the header `noted`."""
    pr = lookup.pr
    if pr is None:
        if noted:
            state = "no longer found for its branch" if lookup.outcome == "none" else "in an unknown state"
            yield Drift("pr", f"Its pull request {noted} is {state}.")
    elif pr.state != "OPEN":
        yield Drift("pr", f"Pull request #{pr.number} is {pr.state.lower()}: {pr.url}")
    elif noted not in (pr.url, str(pr.number), f"#{pr.number}"):
        yield Drift("pr", f"Pull request #{pr.number} is open, which it does not mention: {pr.url}")
    elif pr.checks == "failing":
        yield Drift("pr", f"Pull request #{pr.number} has failing checks: {pr.url}")
    elif pr.changes_requested_by:
        yield Drift("pr", f"Pull request #{pr.number} has changes requested: {pr.url}")


def _missing_files(candidate: Candidate, gone_cards: Sequence[str]) -> list[str]:
    """Return the files that it names and that are gone. A bare name counts only as code or a list item."""
    paths = [file.path for file in candidate.summary.files if not file.is_deleted and not file.is_outside]
    if not candidate.header.label:
        text = re.sub(r"://\S+", "", candidate.text_of(*_POINTING_ROLES))
        for word in re.findall(r"(?<!~)[\w./@+-]++(?![*<{])", text):
            path = word.rstrip(".").removeprefix("../")
            if re.fullmatch(r"[^/].*/[^/]+\.[A-Za-z]\w{0,7}", path[:300]):
                paths.append(path)
        bare_names = re.findall(r"(?m)(?:`|^[-*] )([\w-]+\.[A-Za-z]\w{0,3})(?:`|$)", text)
        paths += sorted(set(bare_names) - set(map(posixpath.basename, paths)))
    missing = []
    for path in dict.fromkeys(map(posixpath.normpath, paths)):
        is_gone_card = posixpath.basename(path).removesuffix(".md") in gone_cards
        if not (is_gone_card or is_ledger(path) or os.path.lexists(candidate.workspace.root / path)):
            missing.append(path)
    return missing


def find_drift(candidate: Candidate, present_cards: Sequence[str]) -> Iterator[Drift]:
    """Yield each way in which the repository has changed since the candidate was written."""
    if candidate.kind == "deferred":  # It makes no claim about the repository.
        return
    workspace, header, checkout = candidate.workspace, candidate.header, candidate.workspace.checkout()
    if candidate.news:
        yield Drift("taken", candidate.news)
    if header.branch and header.branch != checkout.branch and not candidate.tip:
        now = code(checkout.branch) if checkout.branch else "a detached HEAD"
        yield Drift("branch", f"It was written on {code(header.branch)}; the worktree is on {now}.")
    written_on = header.head
    tip = candidate.tip.commit if candidate.tip else "HEAD"
    if not written_on and candidate.path:
        written_on = last_commit_of(workspace.git, candidate.path, tip)
    commits = []
    if written_on:
        base = merge_base(workspace.git, written_on, tip) or ""
        if not base.startswith(written_on.lower()):
            yield Drift("history", f"Its commit {written_on[:7]} is not in this branch's history.")
        commits = commits_since(workspace.git, base, tip) if base else []
    yield from _commit_drift(candidate, commits)
    lookup = lookup_pr(workspace.git, header.branch or checkout.branch, workspace.settings)
    yield from pr_drift(header.pr, lookup)
    if candidate.tip:  # Its files are checked once a worktree has them.
        return
    gone_cards = [card_id for card_id in anchoring_ids(candidate) if card_id not in present_cards]
    missing = _missing_files(candidate, gone_cards)
    if missing:
        yield Drift("missing-file", f"Missing now: {listing([code(path) for path in missing], 10)}.")
    accounted_for = {file.path for file in checkout.dirty}.union(missing)
    for commit in commits:
        accounted_for.update(commit.files)
    uncommitted = [file.path for file in candidate.summary.files if file.uncommitted]
    lost = [code(path) for path in uncommitted if path not in accounted_for and not is_ledger(path)]
    if lost and header.head:  # With no commit to start from, those that hold the changes are unknown.
        names = listing(lost, 10)
        yield Drift("uncommitted", f"The uncommitted changes to {names} are not in this worktree.")
    if gone_cards:
        yield Drift("resolved-card", f"Resolved, with no card left: {listing(gone_cards, 20)}.")
