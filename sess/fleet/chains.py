"""Sessions nested under those whose PRs they wait on, and the chains in printing order."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from sess.agents.client import Session
from sess.agents.clients import NAMES, client
from sess.base.text import clip, one_line
from sess.fleet.buckets import Bucket, judge
from sess.fleet.row import Edge, Row

GROUPS: dict[Bucket, str] = {
    "needs-you": "Needs you",
    "can-continue": "{} can continue",
    "waiting": "Waiting on something outside",
    "working": "Working",
    "done": "Done",
    "stale": "Stale",
}
_STEP_LIMIT = 69


class Line(NamedTuple):
    row: Row
    bucket: Bucket
    step: str
    parent: Row | None = None
    tree: str = ""  # What is drawn before its name.


class Group(NamedTuple):
    bucket: Bucket
    title: str
    lines: list[Line]


def _nesting(rows: Sequence[Row]) -> dict[Session, Edge]:
    """For each nested session, its first dependency that a listed session owns and that closes no loop."""
    listed = {row.session for row in rows}
    edges: dict[Session, Edge] = {}

    def lineage(row: Row | None) -> Iterator[Session]:
        while row:
            yield row.session
            row = edges[row.session].owner if row.session in edges else None

    for row in rows:
        for edge in row.dependencies:
            if edge.owner and edge.owner.session in listed and row.session not in lineage(edge.owner):
                edges[row.session] = edge
                break
    return edges


def _line(row: Row, nested_by: Edge | None, tree: str) -> Line:
    bucket, step = judge(row)
    step = one_line(step, _STEP_LIMIT)
    unshown = [
        edge.label
        for edge in row.dependencies
        if edge is not nested_by and not re.search(rf"{re.escape(edge.label)}(?!\w)", step)
    ]
    suffix = one_line("".join(f"; on {label}" for label in unshown), _STEP_LIMIT - 24)
    step = clip(step, _STEP_LIMIT - len(suffix)) + suffix
    return Line(row, bucket, step, nested_by.owner if nested_by else None, tree)


def _chain(
    row: Row, rows: Sequence[Row], edges: Mapping[Session, Edge], tree: str = "", indent: str = ""
) -> Iterator[Line]:
    yield _line(row, edges.get(row.session), tree)
    nested = ((each, edges[each.session]) for each in rows if each.session in edges)
    children = [(each, edge) for each, edge in nested if edge.owner and edge.owner.session == row.session]
    for child, edge in children:
        glyph, below = ("└", "  ") if child is children[-1][0] else ("├", "│ ")
        doubt = "?" if edge.via == "reply" else ""
        yield from _chain(child, rows, edges, f"{indent}{glyph}{doubt} ", indent + below)


def _group_of(chain: Sequence[Line]) -> Bucket:
    buckets = {line.bucket for line in chain} | ({"waiting"} if chain[0].bucket == "held" else set())
    return next(bucket for bucket in GROUPS if bucket in buckets)


def _title(bucket: Bucket, lines: Sequence[Line]) -> str:
    only_the_first_client = all(line.row.session.agent == NAMES[0] for line in lines)
    return GROUPS[bucket].format(client(NAMES[0]).nickname if only_the_first_client else "Agent")


def arrange(rows: Sequence[Row]) -> list[Group]:
    """Longer chains come first, because finishing their root moves the most sessions along."""
    edges = _nesting(rows)
    chains = [list(_chain(row, rows, edges)) for row in rows if row.session not in edges]
    grouped: dict[Bucket, list[Line]] = {bucket: [] for bucket in GROUPS}
    for chain in sorted(chains, key=len, reverse=True):
        grouped[_group_of(chain)] += chain
    return [Group(bucket, _title(bucket, lines), lines) for bucket, lines in grouped.items() if lines]
