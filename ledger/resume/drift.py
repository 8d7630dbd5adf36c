"""Checking what a carry or a handover claims against the repository as it is now."""

import os
import posixpath
import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from sess.base.text import code, count, listing, one_line
from sess.cards.folder import card_ids
from sess.cards.ids import is_plausible, mentioned_ids, mentions, named_ids
from sess.ledger.files.index import is_ledger, split_name
from sess.ledger.resume.candidate import Candidate
from sess.repo.branches import merge_base
from sess.repo.checkout import Checkout
from sess.repo.github.lookup import lookup_pr
from sess.repo.github.model import Lookup
from sess.repo.history import MOST_COMMITS, Change, commits_since, last_commit_of

_COMMITS_SHOWN = 8
# These slots say what the work is about. The others name cards and files in passing.
_POINTING_ROLES = ("anchor", "read_first")


class Drift(NamedTuple):
    kind: Literal[
        "taken", "branch", "history", "commits", "pr", "missing-file", "uncommitted", "resolved-card"
    ]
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


def _parking_commit(candidate: Candidate, commits: Sequence[Change]) -> Change | None:
    """Return the commit that added the carry. It is found by label, since a take renames the carry."""
    labels = {
        version.label for version in candidate.with_older if version.kind == "carry" and version.header.head
    }
    for commit in commits:
        if any(is_ledger(path) and split_name(path)[0] in labels for path in commit.paths):
            return commit
    return None


def _not_by_the_close(candidate: Candidate, commits: Sequence[Change]) -> list[Change]:
    """A close commits the carry with the session's files, in one commit or several, and each file once."""
    parking = _parking_commit(candidate, commits)
    is_private = candidate.kind == "carry" and candidate.workspace.settings.carries == "private"
    waiting = set()
    if parking or is_private:  # A private carry is in no commit.
        waiting = {file.path for file in candidate.summary.files if file.uncommitted}
    others = []
    for commit in commits:
        has_only_its_files = all(is_ledger(path) or path in waiting for path in commit.paths)
        if commit is parking or (commit.paths and has_only_its_files):
            waiting -= commit.paths
        else:
            others.append(commit)
    return others


def _commit_drift(candidate: Candidate, commits: Sequence[Change]) -> Iterator[Drift]:
    others = _not_by_the_close(candidate, commits)
    if not others:
        return
    shown = [f"{other.commit[:7]} {one_line(other.subject, 72)}" for other in others[::-1][:_COMMITS_SHOWN]]
    if len(others) > _COMMITS_SHOWN:
        shown.append(f"and {len(others) - _COMMITS_SHOWN} more")
    at_least = "At least " if len(commits) == MOST_COMMITS else ""
    yield Drift("commits", f"{at_least}{count(len(others), 'commit')} since: {'; '.join(shown)}")


def pr_drift(noted: str | None, lookup: Lookup) -> Iterator[Drift]:
    """Yield what a taker should know about the pull request, given the one that the header `noted`."""
    pr = lookup.pr
    if pr is None:
        if noted and lookup.outcome == "none":
            yield Drift("pr", f"Its pull request {noted} is no longer found for its branch.")
        elif noted:
            yield Drift("pr", f"Its pull request {noted} is in an unknown state.")
    elif pr.state != "OPEN":
        yield Drift("pr", f"Pull request #{pr.number} is {pr.state.lower()}: {pr.url}")
    elif noted not in (pr.url, str(pr.number), f"#{pr.number}"):
        yield Drift("pr", f"Pull request #{pr.number} is open, which it does not mention: {pr.url}")
    elif pr.checks == "failing":
        yield Drift("pr", f"Pull request #{pr.number} has failing checks: {pr.url}")
    elif pr.changes_requested_by:
        yield Drift("pr", f"Pull request #{pr.number} has changes requested: {pr.url}")


def _paths_in(text: str) -> list[str]:
    """Return the files that a person names. A bare name counts only as code, or alone in a list item."""
    text = re.sub(r"://\S+", "", text)
    paths = []
    for word in re.findall(r"(?<!~)[\w./@+-]++(?![*<{])", text):
        word = word.rstrip(".").removeprefix("../")
        if re.fullmatch(r"[^/].*/[^/]+\.[A-Za-z]\w{0,7}", word[:300]):
            paths.append(word)
    basenames = set(map(posixpath.basename, paths))
    bare_names = re.findall(r"(?m)(?:`|^[-*] )([\w-]+\.[A-Za-z]\w{0,3})(?:`|$)", text)
    return paths + [name for name in bare_names if name not in basenames]


def _named_files(candidate: Candidate) -> list[str]:
    paths = [file.path for file in candidate.summary.files if not file.is_deleted and not file.is_outside]
    if not candidate.header.label:
        paths += _paths_in(candidate.text_of(*_POINTING_ROLES))
    return [path for path in dict.fromkeys(map(posixpath.normpath, paths)) if not is_ledger(path)]


def _file_drift(
    candidate: Candidate, checkout: Checkout, commits: Sequence[Change], gone_cards: Sequence[str]
) -> Iterator[Drift]:
    missing = []
    for path in _named_files(candidate):
        is_gone_card = posixpath.basename(path).removesuffix(".md") in gone_cards
        if not is_gone_card and not os.path.lexists(candidate.workspace.root / path):
            missing.append(path)
    if missing:
        yield Drift("missing-file", f"Missing now: {listing([code(path) for path in missing], 10)}.")
    accounted_for = {file.path for file in checkout.dirty}.union(
        missing, *(commit.paths for commit in commits)
    )
    uncommitted = [file.path for file in candidate.summary.files if file.uncommitted]
    lost = [code(path) for path in uncommitted if path not in accounted_for and not is_ledger(path)]
    if lost:
        yield Drift(
            "uncommitted", f"The uncommitted changes to {listing(lost, 10)} are not in this worktree."
        )


def _commits_since(candidate: Candidate) -> tuple[list[Change], list[Drift]]:
    """Return the commits that the candidate's branch has gained, and the drift that they amount to."""
    git, tip = candidate.workspace.git, candidate.tip.commit if candidate.tip else "HEAD"
    written_on = candidate.header.head
    if not written_on and candidate.path:
        written_on = last_commit_of(git, candidate.path, tip)
    base = merge_base(git, written_on, tip) if written_on else None
    drift = []
    if written_on and not (base or "").startswith(written_on.lower()):
        drift.append(Drift("history", f"Its commit {written_on[:7]} is not in this branch's history."))
    commits = commits_since(git, base, tip) if base else []
    return commits, [*drift, *_commit_drift(candidate, commits)]


def find_drift(candidate: Candidate, present_cards: Sequence[str]) -> list[Drift]:
    """Return each way in which the repository has changed since the candidate was written."""
    if candidate.kind == "deferred":  # It makes no claim about the repository.
        return []
    workspace, header = candidate.workspace, candidate.header
    checkout = workspace.checkout()
    drift = [Drift("taken", candidate.news)] if candidate.news else []
    if header.branch and header.branch != checkout.branch and not candidate.tip:
        now = code(checkout.branch) if checkout.branch else "a detached HEAD"
        drift.append(Drift("branch", f"It was written on {code(header.branch)}; the worktree is on {now}."))
    commits, commit_drift = _commits_since(candidate)
    drift += commit_drift
    lookup = lookup_pr(workspace.git, header.branch or checkout.branch, workspace.settings)
    drift += pr_drift(header.pr, lookup)
    if candidate.tip:  # Its files are checked once a worktree has them.
        return drift
    gone_cards = [card_id for card_id in anchoring_ids(candidate) if card_id not in present_cards]
    drift += _file_drift(candidate, checkout, commits, gone_cards)
    if gone_cards:
        drift.append(Drift("resolved-card", f"Resolved, with no card left: {listing(gone_cards, 20)}."))
    return drift
