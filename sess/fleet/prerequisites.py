"""Which PRs each session waits on, and which sessions work on those."""

from collections.abc import Sequence

from sess.fleet.row import Prerequisite, Row, minutes_between
from sess.repo.github.model import Dependency, PullRequest
from sess.wording.pull_requests import awaited_in_reply


def with_prerequisites(rows: Sequence[Row], now: float) -> list[Row]:
    """Return the rows with their prerequisites: first those that GitHub states, then those in the reply."""
    rows = _with_stack_queues(rows)
    linked = []
    for row in rows:
        others = [other for other in rows if other is not row]
        dependencies = row.pr.depends if row.pr else ()
        prerequisites = [_from_dependency(dependency, row, others, now) for dependency in dependencies]
        for inferred in _from_reply(row, others):
            if all(known.url != inferred.url for known in prerequisites):
                prerequisites.append(inferred)
        linked.append(row._replace(prerequisites=tuple(prerequisites)))
    return linked


def _owner(rows: Sequence[Row]) -> Row | None:
    """Return one of the sessions on a branch. A busy one comes first, as it can still move the branch."""
    return min(rows, key=lambda row: row.status != "busy", default=None)


def _from_dependency(dependency: Dependency, row: Row, others: Sequence[Row], now: float) -> Prerequisite:
    url = (dependency.url or "").lower()
    owners = [other for other in others if other.pr and other.pr.url.lower() == url]
    if not owners and dependency.base:
        owners = [other for other in others if (other.clone, other.branch) == (row.clone, dependency.base)]
    return Prerequisite(
        via=dependency.via,
        number=dependency.number,
        url=dependency.url,
        state=dependency.state,
        base=dependency.base,
        merged_minutes_ago=minutes_between(dependency.merged_at, now) if dependency.merged_at else None,
        deploy=dependency.deploy,
        owner=_owner(owners),
    )


def _from_reply(row: Row, others: Sequence[Row]) -> list[Prerequisite]:
    """Return the other sessions' PRs that the last reply says its own work waits on."""
    own_number = row.pr.number if row.pr else None
    other_names = {other.name for other in others}
    prerequisites = []
    for reference, needs_deploy in awaited_in_reply(row.last_reply, own_number, other_names):
        if row.pr and reference.matches(row.pr.number, row.pr.url):
            continue
        owners = [other for other in others if other.pr and reference.matches(other.pr.number, other.pr.url)]
        if len(owners) > 1 and not reference.slug:  # A bare number can be a PR in several repositories.
            continue
        owner = _owner(owners)
        if owner and owner.pr:
            pr = owner.pr
            prerequisites.append(
                Prerequisite("reply", pr.number, pr.url, pr.state, deploy=needs_deploy, owner=owner)
            )
    return prerequisites


def _with_stack_queues(rows: Sequence[Row]) -> list[Row]:
    """Give the lower PRs of a stack the queue status of its top PR, which is the only one Trunk tells."""
    open_prs = {row.pr.url: row.pr for row in rows if row.pr and row.pr.state == "OPEN"}
    queues: dict[str, str | None] = {}
    for top in open_prs.values():
        if not top.queued or "Trunk" not in str(top.queue):
            continue
        below = open_prs.get(_base_url(top))
        while below and not below.queued and below.url not in queues:
            queues[below.url] = top.queue
            below = open_prs.get(_base_url(below))
    updated = []
    for row in rows:
        if row.pr and row.pr.url in queues:
            row = row._replace(lookup=row.lookup._replace(pr=row.pr.with_queue(queues[row.pr.url])))
        updated.append(row)
    return updated


def _base_url(pr: PullRequest) -> str:
    """Return the URL of the PR below this one in a stack, or an empty string."""
    for dependency in pr.depends:
        if dependency.via == "stack" and dependency.url:
            return dependency.url
    return ""
