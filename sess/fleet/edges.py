"""Which PRs each session waits on, and which sessions work on those."""

import re
from collections.abc import Iterator, Sequence

from sess.fleet.row import Edge, Row
from sess.repo.github.model import Dependency
from sess.repo.github.references import REFERENCE, Reference, find_references

_FOLLOWS = (
    r"\b(?:(?:wait(?:s|ing)?|blocked|stack(?:s|ed)?|depend(?:s|ent|ing)?|based) (?:on top of|on|for|by)"
    r"|on top of|must follow|(?:merge|land|go in|ship) after) (?:the )?(?:PR |pull request )?$"
)
_ONCE = r"\b(?:once|after|until|when|as soon as|needs?) (?:the )?(?:PR |pull request )?$"
_LANDS = r"\)? (?:merges|lands|ships|deploys|is in|to (?:merge|land|deploy)|(?:is|gets|has|goes|to be) \w+)"
_DEPLOYS = r"\)? (?:(?:is|gets|has|goes|to|to be|to go) )?(?:live|deploy)"
_NOT_ITS_OWN = r"\b(?:not|no longer|was|were|session)\b|n't\b"


def _owner(rows: Sequence[Row]) -> Row | None:
    """Of several sessions on one branch, a busy one is the one that can still move it."""
    return min(rows, key=lambda row: row.status != "busy", default=None)


def _stated(row: Row, dependency: Dependency, others: Sequence[Row], now: float) -> Edge:
    via, number, url, base, state, merged_at, deploy = dependency
    owners = [each for each in others if url and each.pr and each.pr.url.lower() == url.lower()]
    on_branch = [each for each in others if base and (each.clone, each.branch) == (row.clone, base)]
    merged = max(int(now - merged_at) // 60, 0) if merged_at else None
    return Edge(via, number, url, state, base, merged, deploy, _owner(owners or on_branch))


def _followed(row: Row, others: Sequence[Row]) -> Iterator[tuple[Reference, bool]]:
    """The PRs that the last reply says its own work follows, and whether it awaits their deploy."""
    text = re.sub(r"\[[^\[\]]{0,200}\]\((?=http)|\*\*", "", row.replied)
    for sentence in re.split(r"\n|(?<=[.!?]) ", text):
        follows = False
        for found in re.finditer(REFERENCE, "" if sentence.lstrip()[:1] in "|>" else sentence):
            before, after = sentence[: found.start()], sentence[found.end() :]
            cue = re.search(_FOLLOWS, before, re.I) or (
                re.match(_LANDS, after) and re.search(_ONCE, before, re.I)
            )
            if cue:
                follows = _is_about_itself(before[: cue.start()], row, others)
            elif not re.search(r"\d\)?(?:,| and|, and) $", before):
                follows = False
            if follows:
                yield Reference.of(found), bool(re.match(_DEPLOYS, after))


def _is_about_itself(lead: str, row: Row, others: Sequence[Row]) -> bool:
    subject = re.split("[;,]", lead)[-1]
    own = row.pr.number if row.pr else None
    about_another_pr = any(each.number != own for each in find_references(subject))
    about_another = {each.name for each in others} & set(re.findall(r"[\w.-]+", lead))
    return not (about_another_pr or about_another or re.search(_NOT_ITS_OWN, subject, re.I))


def _inferred(row: Row, others: Sequence[Row]) -> Iterator[Edge]:
    for reference, deploy in _followed(row, others):
        named = [each for each in (row, *others) if each.pr and reference.names(each.pr.number, each.pr.url)]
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
