"""Nesting sessions under those whose PRs they wait on, and grouping the chains in printing order."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from sess.agents.client import Session
from sess.agents.clients import NAMES, client
from sess.base.text import clip, one_line
from sess.fleet.buckets import Bucket, next_step
from sess.fleet.row import Prerequisite, Row

_TITLES: dict[Bucket, str] = {
    "needs-you": "Needs you",
    "can-continue": "{agent} can continue",
    "waiting": "Waiting on something outside",
    "working": "Working",
    "done": "Done",
    "stale": "Stale",
}
_STEP_LIMIT = 69
_SUFFIX_LIMIT = 45


class Line(NamedTuple):
    """A row with its place in the list."""

    row: Row
    bucket: Bucket
    step: str
    parent: Row | None = None
    tree: str = ""  # What is drawn before its name.


class Group(NamedTuple):
    bucket: Bucket
    title: str
    lines: list[Line]


def group_rows(rows: Sequence[Row]) -> list[Group]:
    """Return the groups that have rows. Longer chains come first, as they hold up the most sessions."""
    nesting = _nesting(rows)
    chains = [list(_chain(row, rows, nesting)) for row in rows if row.session not in nesting]
    grouped: dict[Bucket, list[Line]] = {bucket: [] for bucket in _TITLES}
    for chain in sorted(chains, key=len, reverse=True):
        grouped[_most_urgent_bucket(chain)] += chain
    return [Group(bucket, _title(bucket, lines), lines) for bucket, lines in grouped.items() if lines]


def _nesting(rows: Sequence[Row]) -> dict[Session, Prerequisite]:
    """Return, for each nested session, its first blocker that a listed session owns, barring loops."""
    listed = {row.session for row in rows}
    nesting: dict[Session, Prerequisite] = {}
    for row in rows:
        for blocker in row.blockers:
            if blocker.owner is None or blocker.owner.session not in listed:
                continue
            if _root(blocker.owner, nesting) != row.session:
                nesting[row.session] = blocker
                break
    return nesting


def _parent(row: Row, nesting: Mapping[Session, Prerequisite]) -> Row | None:
    return nesting[row.session].owner if row.session in nesting else None


def _root(row: Row, nesting: Mapping[Session, Prerequisite]) -> Session:
    parent = _parent(row, nesting)
    return _root(parent, nesting) if parent else row.session


def _chain(
    row: Row, rows: Sequence[Row], nesting: Mapping[Session, Prerequisite], tree: str = "", indent: str = ""
) -> Iterator[Line]:
    """Yield the row's line, and then the lines of all that are nested under it."""
    bucket, step = next_step(row)
    step = _with_unshown_blockers(step, row, nesting.get(row.session))
    yield Line(row, bucket, step, _parent(row, nesting), tree)
    children = []
    for other in rows:
        parent = _parent(other, nesting)
        if parent and parent.session == row.session:
            children.append(other)
    for child in children:
        branch, below = ("└", "  ") if child is children[-1] else ("├", "│ ")
        if nesting[child.session].via == "reply":
            branch += "?"
        yield from _chain(child, rows, nesting, f"{indent}{branch} ", indent + below)


def _with_unshown_blockers(step: str, row: Row, nested_by: Prerequisite | None) -> str:
    """Return the step on one short line, with `; on #12` for each blocker that nothing else shows."""
    step = one_line(step, _STEP_LIMIT)
    suffix = ""
    for blocker in row.blockers:
        if blocker is not nested_by and not re.search(rf"{re.escape(blocker.label)}(?!\w)", step):
            suffix += f"; on {blocker.label}"
    suffix = one_line(suffix, _SUFFIX_LIMIT)
    return clip(step, _STEP_LIMIT - len(suffix)) + suffix


def _most_urgent_bucket(chain: Sequence[Line]) -> Bucket:
    buckets = {line.bucket for line in chain}
    if chain[0].bucket == "held":  # Nothing in the list holds the root, so it waits on something outside.
        buckets.add("waiting")
    return next(bucket for bucket in _TITLES if bucket in buckets)


def _title(bucket: Bucket, lines: Sequence[Line]) -> str:
    if all(line.row.session.agent == NAMES[0] for line in lines):
        return _TITLES[bucket].format(agent=client(NAMES[0]).nickname)
    return _TITLES[bucket].format(agent="Agent")
