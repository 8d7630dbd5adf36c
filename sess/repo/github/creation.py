"""Opening a pull request. This is the only change that `sess` makes on GitHub."""

from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from urllib.parse import quote

from sess.base.config import Settings
from sess.base.errors import SessError
from sess.repo.git import Git
from sess.repo.github import transport
from sess.repo.github.client import GitHubClient
from sess.repo.github.lookup import CACHE_SECONDS
from sess.repo.github.model import Repository
from sess.repo.github.query import Query
from sess.repo.github.remotes import Remotes
from sess.repo.github.response import Node, nested, nodes
from sess.repo.github.transport import RequestError

_REQUEST_SECONDS = 20
_PARENT_SECONDS = 3
_FIND = """
query($owner: String!, $name: String!, $headOwner: String!, $headName: String!, $branch: String!) {
  head: repository(owner: $headOwner, name: $headName) { id }
  base: repository(owner: $owner, name: $name) {
    id
    pullRequests(
      headRefName: $branch, states: [OPEN, MERGED, CLOSED], first: 100,
      orderBy: {field: CREATED_AT, direction: DESC}
    ) { nodes { url state headRefOid headRepository { id } } }
  }
}"""
_CREATE = (
    "mutation($input: CreatePullRequestInput!) { createPullRequest(input: $input) { pullRequest { url } } }"
)


@dataclass(frozen=True)
class Comparison:
    """The two branches of a pull request. The repositories are `owner/name`, and differ for a fork."""

    host: str
    base_repository: str
    base: str
    head_repository: str
    branch: str

    @property
    def head(self) -> str:
        """Return the branch as the base repository names it."""
        if self.head_repository == self.base_repository:
            return self.branch
        return f"{self.head_repository.partition('/')[0]}:{self.branch}"

    @property
    def url(self) -> str:
        """Return the page on which a person can open the pull request."""
        branches = quote(f"{self.base}...{self.head}", safe="/:", errors="surrogateescape")
        return f"https://{self.host}/{self.base_repository}/compare/{branches}?expand=1"


def find_base_repository(
    git: Git, remotes: Remotes, head: Repository, branch: str, settings: Settings
) -> Repository:
    """Return the repository in which a branch of `head` gets its pull request, as `gh` would choose it."""
    base = next((repository for repository in remotes.bases if repository.host == head.host), head)
    was_chosen = git.maybe("config", "--get-regexp", r"^remote\..*\.gh-resolved$")
    if base != head or was_chosen or settings.offline:
        return base
    # Looking for the branch's PR has just put this query into the cache.
    query = Query("pulls_from", head, branch)
    github = GitHubClient(settings.github_hosts, _PARENT_SECONDS, CACHE_SECONDS)
    github.fetch({query: None})
    return github.results[query].parent or head


class PullRequestOpener:
    """Finds or creates the pull request of one comparison. Making it may raise `RequestError`."""

    def __init__(self, comparison: Comparison, settings: Settings) -> None:
        if settings.offline:
            raise RequestError("sess is offline")
        self._comparison = comparison
        account = transport.account_on(comparison.host, settings.github_hosts)
        self._post = partial(transport.post, account, seconds=_REQUEST_SECONDS)
        self._found = self._look()

    def existing(self, tip: str | None) -> str | None:
        """Return the URL of the branch's open pull request, or of a finished one that ends at `tip`."""
        for pull in nodes(self._found["base"], "pullRequests"):
            is_ours = nested(pull, "headRepository", "id") == self._found["head"]["id"]
            is_current = pull["state"] == "OPEN" or pull["headRefOid"] == tip
            if is_ours and is_current:
                return str(pull["url"])
        return None

    def create(self, title: str, body: str, *, draft: bool) -> str:
        """Open the pull request and return its URL."""
        fields = {
            "repositoryId": self._found["base"]["id"],
            "baseRefName": self._comparison.base,
            "headRefName": self._comparison.head,
            "title": title,
            "body": body,
            "draft": draft,
        }
        if self._comparison.head_repository != self._comparison.base_repository:
            fields["headRepositoryId"] = self._found["head"]["id"]
        try:
            response = self._post(_CREATE, {"input": fields})
            # A fork that an organisation owns cannot let maintainers push.
            if "fork collab" in response.complaints.lower():
                response = self._post(_CREATE, {"input": fields | {"maintainerCanModify": False}})
            if url := nested(response.data, "createPullRequest", "pullRequest", "url"):
                return str(url)
            problem = f"GitHub refused the pull request: {response.complaints}"
        except RequestError as error:
            problem = f"It is unknown whether the pull request was opened: {error}"
        # The answer may have been lost on its way back, or someone else may have been quicker.
        with suppress(RequestError):
            self._found = self._look()
        if url := self.existing(None):
            return url
        raise SessError(f"{problem.rstrip('.')}.", f"To open it by hand: {self._comparison.url}")

    def _look(self) -> Node:
        comparison = self._comparison
        owner, name = comparison.base_repository.split("/")
        head_owner, head_name = comparison.head_repository.split("/")
        variables = {"owner": owner, "name": name, "headOwner": head_owner, "headName": head_name}
        response = self._post(_FIND, variables | {"branch": comparison.branch})
        if not (nested(response.data, "base", "id") and nested(response.data, "head", "id")):
            raise RequestError(f"{comparison.host} did not show the repository ({response.complaints})")
        return response.data or {}
