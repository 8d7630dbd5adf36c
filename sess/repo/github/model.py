"""A pull request as `sess` reports it."""

from typing import Literal, NamedTuple

State = Literal["OPEN", "MERGED", "CLOSED"]
ChecksState = Literal["passing", "pending", "failing"]

QUEUE_UNKNOWN = "unknown"
QUEUE_REMOVED = "Removed from Trunk Queue"


class Repository(NamedTuple):
    """A repository's address, in lower case because GitHub ignores case."""

    host: str
    owner: str
    name: str


class Dependency(NamedTuple):
    """A pull request that another one waits on."""

    via: Literal["stack", "body"]
    number: int | None  # None when no PR has the base branch.
    url: str | None
    base: str | None = None  # The branch, for a stack.
    state: State | None = None  # None when GitHub did not answer.
    merged_at: float | None = None
    deploy: bool = False


class PullRequest(NamedTuple):
    url: str
    number: int
    title: str
    state: State
    head: str
    head_oid: str
    base: str
    status: str  # Draft, Review required, Approved and so on, then the queue's status if there is one.
    draft: bool = False
    queue: str | None = None
    mergeable: str | None = None
    approvers: tuple[str, ...] = ()
    commenters: tuple[str, ...] | None = None
    checks: ChecksState | None = None
    failing_checks: tuple[str, ...] = ()
    changes_requested_by: tuple[str, ...] = ()
    depends: tuple[Dependency, ...] = ()  # Looked up only on request.

    @property
    def review(self) -> str:
        """The review status alone, such as `Approved`, without the queue's status."""
        return self.status.partition(", ")[0]

    @property
    def queued(self) -> bool:
        return self.queue not in (None, QUEUE_UNKNOWN, QUEUE_REMOVED)

    def with_queue(self, queue: str | None) -> "PullRequest":
        if queue in (None, QUEUE_UNKNOWN):
            return self._replace(queue=queue, status=self.review)
        return self._replace(queue=queue, status=f"{self.review}, {queue}")


class Lookup(NamedTuple):
    """The outcome of looking for a branch's PR. No PR and no answer from GitHub are different outcomes."""

    outcome: Literal["found", "none", "unknown", "not-applicable"]
    pr: PullRequest | None = None  # A merged or closed one holds every commit of the branch.
    reason: str | None = None  # Why it is unknown.
    outgrown: PullRequest | None = None  # With `none`: a finished PR that the branch has added commits to.


def pr_json(pr: PullRequest) -> dict[str, object]:
    return {name: value for name, value in pr._asdict().items() if name != "depends"}
