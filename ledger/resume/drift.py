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
from sess.ledger.resume.candidates import Candidate
from sess.repo.checkout import Checkout
from sess.repo.github.lookup import lookup_pr
from sess.repo.github.model import Lookup
from sess.repo.since import MOST_COMMITS, Change, commits_since, last_commit_of, shared_base

_COMMITS_SHOWN = 8


class Drift(NamedTuple):
    kind: Literal["branch", "history", "commits", "pr", "missing-file", "uncommitted", "resolved-card"]
    text: str


def _pointing_text(candidate: Candidate) -> str:
    """The slots that say what the work is about. Other slots name cards and files in passing."""
    return "\n".join(
        line
        for section in candidate.sections
        if section.role in ("anchor", "read_first")
        for line in section.lines
    )


def anchoring_ids(candidate: Candidate) -> list[str]:
    """The cards that it is about, whether or not they still exist."""
    if candidate.summary.cards:
        return list(candidate.summary.cards)
    known = card_ids(candidate.workspace.root, candidate.workspace.settings.cards_dir)
    text = f"{candidate.label}\n{_pointing_text(candidate)}"
    gone = [] if candidate.header.label else [each.id for each in mentions(text) if is_plausible(each.id)]
    return list(dict.fromkeys([*named_ids(candidate.label, known), *mentioned_ids(text, known), *gone]))


def _not_by_the_close(candidate: Candidate, commits: Sequence[Change]) -> list[Change]:
    """A close commits the carry with the session's files, in one commit or several, each file once."""
    labels = {each.label for each in candidate.with_older if each.kind == "carry" and each.header.head}
    # By label, since a take may have renamed the carry.
    with_carry = (it for it in commits if any(is_ledger(p) and split_name(p)[0] in labels for p in it.paths))
    parked = next(with_carry, None)
    waiting = {file.path for file in candidate.summary.files if file.uncommitted} if parked else set()
    others = []
    for commit in commits:
        if commit is parked or (commit.paths and all(is_ledger(it) or it in waiting for it in commit.paths)):
            waiting -= commit.paths
        else:
            others.append(commit)
    return others


def _commits(candidate: Candidate, commits: Sequence[Change]) -> Iterator[Drift]:
    if others := _not_by_the_close(candidate, commits):
        named = [f"{each.commit[:7]} {one_line(each.subject, 72)}" for each in reversed(others)]
        more = [f"and {len(named) - _COMMITS_SHOWN} more"] if len(named) > _COMMITS_SHOWN else []
        shown = "; ".join([*named[:_COMMITS_SHOWN], *more])
        at_least = "At least " if len(commits) == MOST_COMMITS else ""
        yield Drift("commits", f"{at_least}{count(len(others), 'commit')} since: {shown}")


def pr_drift(noted: str | None, lookup: Lookup) -> Iterator[Drift]:
    if (pr := lookup.pr) is None:
        if noted:
            state = (
                "is no longer found for its branch" if lookup.outcome == "none" else "is in an unknown state"
            )
            yield Drift("pr", f"Its pull request {noted} {state}.")
    elif pr.state != "OPEN":
        yield Drift("pr", f"Pull request #{pr.number} is {pr.state.lower()}: {pr.url}")
    elif noted not in (pr.url, str(pr.number), f"#{pr.number}"):
        yield Drift("pr", f"Pull request #{pr.number} is open, which it does not mention: {pr.url}")
    elif pr.checks == "failing" or pr.changes_requested_by:
        trouble = "has failing checks" if pr.checks == "failing" else "has changes requested"
        yield Drift("pr", f"Pull request #{pr.number} {trouble}: {pr.url}")


def _named_files(candidate: Candidate) -> list[str]:
    kept = [
        file.path for file in candidate.summary.files if not file.change.startswith(("deleted", "removed"))
    ]
    text = re.sub(r"://\S+", "", _pointing_text(candidate)[:20_000])
    words = [word.rstrip(".").removeprefix("../") for word in re.findall(r"(?<!~)[\w./@+-]++(?![*<{])", text)]
    paths = [word for word in words if re.fullmatch(r"[^/].*/[^/]+\.[A-Za-z]\w{0,7}", word[:300])]
    # A bare name is a file only where it is set as code, or is a list item by itself.
    bare = re.findall(r"(?m)(?:`|^[-*] )([\w-]+\.[A-Za-z]\w{0,3})(?:`|$)", text)
    named = [*kept, *paths, *(name for name in bare if name not in map(posixpath.basename, paths))]
    return kept if candidate.header.label else list(dict.fromkeys(map(posixpath.normpath, named)))


def _files(
    candidate: Candidate, checkout: Checkout, commits: Sequence[Change], gone: Sequence[str]
) -> Iterator[Drift]:
    root, changed = candidate.workspace.root, {path for commit in commits for path in commit.paths}
    changed |= {each.path for each in checkout.dirty}
    missing = [
        path
        for path in _named_files(candidate)
        if not is_ledger(path)
        and not os.path.lexists(root / path)
        and posixpath.basename(path).removesuffix(".md") not in gone
    ]
    lost = [
        it.path
        for it in candidate.summary.files
        if it.uncommitted and it.path not in {*changed, *missing} and not is_ledger(it.path)
    ]
    if missing:
        yield Drift("missing-file", f"Missing now: {listing([code(path) for path in missing], 10)}.")
    if lost:
        names = listing([code(path) for path in lost], 10)
        yield Drift("uncommitted", f"The uncommitted changes to {names} are not in this worktree.")


def find_drift(candidate: Candidate, present_cards: Sequence[str]) -> list[Drift]:
    workspace, header = candidate.workspace, candidate.header
    checkout, drift, commits = workspace.checkout(), [], []
    if header.branch and header.branch != checkout.branch:
        now = f"on {code(checkout.branch)}" if checkout.branch else "on a detached HEAD"
        drift.append(Drift("branch", f"It was written on {code(header.branch)}; the worktree is {now}."))
    written_at = header.head or (candidate.path and last_commit_of(workspace.git, candidate.path))
    base = written_at and shared_base(workspace.git, written_at)
    if written_at and not (base or "").startswith(written_at.lower()):
        drift.append(Drift("history", f"Its commit {written_at[:7]} is not in this branch's history."))
    if base:
        commits = commits_since(workspace.git, base)
    gone = [card_id for card_id in anchoring_ids(candidate) if card_id not in present_cards]
    return [
        *drift,
        *_commits(candidate, commits),
        *pr_drift(header.pr, lookup_pr(workspace.git, header.branch or checkout.branch, workspace.settings)),
        *_files(candidate, checkout, commits, gone),
        *([Drift("resolved-card", f"Resolved, with no card left: {listing(gone, 20)}.")] if gone else []),
    ]
