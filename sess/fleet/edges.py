"""Which PRs each session waits on, and which sessions work on those."""

from collections.abc import Iterator, Sequence

from sess.fleet.row import Edge, Row
from sess.repo.github.model import Dependency
from sess.wording.pull_requests import awaited_in_reply


def _owner(rows: Sequence[Row]) -> Row | None:
    """Of several sessions on one branch, a busy one is the one that can still move it."""
    return min(rows, key=lambda row: row.status != "busy", default=None)


def _stated(row: Row, dependency: Dependency, others: Sequence[Row], now: float) -> Edge:
    via, number, url, base, state, merged_at, deploy = dependency
    owners = [each for each in others if url and each.pr and each.pr.url.lower() == url.lower()]
    on_branch = [each for each in others if base and (each.clone, each.branch) == (row.clone, base)]
    merged = max(int(now - merged_at) // 60, 0) if merged_at else None
    return Edge(via, number, url, state, base, merged, deploy, _owner(owners or on_branch))


def _inferred(row: Row, others: Sequence[Row]) -> Iterator[Edge]:
    for reference, deploy in awaited_in_reply(
        row.replied, row.pr and row.pr.number, {other.name for other in others}
    ):
        named = [
            each for each in (row, *others) if each.pr and reference.matches(each.pr.number, each.pr.url)
        ]
        is_clear = len(named) == 1 or reference.slug
        if named and is_clear and named[0] is not row and (owner := _owner(named)) and (pr := owner.pr):
            yield Edge("reply", pr.number, pr.url, pr.state, deploy=deploy, owner=owner)


def _with_edges(row: Row, rows: Sequence[Row], now: float) -> Row:
    others = [each for each in rows if each is not row]
    edges = [_stated(row, each, others, now) for each in (row.pr.depends if row.pr else ())]
    for edge in _inferred(row, others):
        if all(each.url != edge.url for each in edges):
            edges.append(edge)
    return row._replace(edges=tuple(edges))


def _queues_from_above(rows: Sequence[Row]) -> dict[str, str | None]:
    """Trunk names a submitted stack only on its top PR. By URL, the status that those below it take."""
    live = {row.pr.url: row.pr for row in rows if row.pr and row.pr.state == "OPEN"}
    taken: dict[str, str | None] = {}
    for top in (pr for pr in live.values() if pr.queued and "Trunk" in str(pr.queue)):
        pr = top
        while below := next((live.get(each.url or "") for each in pr.depends if each.via == "stack"), None):
            if below.url in taken or below.queued:
                break
            taken[below.url], pr = top.queue, below
    return taken


def link(rows: Sequence[Row], now: float) -> list[Row]:
    taken = _queues_from_above(rows)
    rows = [
        row._replace(lookup=row.lookup._replace(pr=row.pr.with_queue(taken[row.pr.url])))
        if row.pr and row.pr.url in taken
        else row
        for row in rows
    ]
    return [_with_edges(row, rows, now) for row in rows]
