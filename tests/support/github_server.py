"""A loopback mock of GitHub, which validates and executes each query against GitHub's schema.

github.host(repo)                          # origin is now github.com/acme/app; pushes stay local
github.pull(12, "fix-login", repo=repo)    # an open PR at that branch's tip
github.pull(9, "old", repo=repo, state="MERGED")
github.fail("unauthorized")                # until github.fail(None)
"""

import itertools
import json
import os
import shutil
import threading
import time
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from graphql import GraphQLError, build_client_schema, build_schema, execute_sync, parse, validate

from tests.support.sandbox import CLIENT_PACKAGES

PUBLISHED_SCHEMA = CLIENT_PACKAGES / "@octokit/graphql-schema/schema.json"
TOKEN = "dummy-token-for-a-loopback-github"
VIEWER = "me"
_NO_ACCESS = "Resource not accessible by personal access token"
_ids = itertools.count(1)


@cache
def published_schema():
    return build_client_schema(json.loads(PUBLISHED_SCHEMA.read_text()), assume_valid=True)


@cache
def excerpt_schema():
    return build_schema(Path(__file__).with_name("github.graphql").read_text())


@cache
def _validated(schema, query):
    document = parse(query)
    return document, [problem.message for problem in validate(schema, document)]


def stamp(minutes_ago=0):
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() - minutes_ago * 60))


def _actor(login):
    """`name[bot]` is a bot, and None a deleted account."""
    return login and {
        "__typename": "Bot" if "[bot]" in login else "User",
        "login": login.replace("[bot]", ""),
    }


def comment(login, body="Looks odd.", *, minutes_ago=60, edited=None, hidden=False):
    return {
        "id": f"comment-{next(_ids)}",
        "author": _actor(login),
        "body": body,
        "state": "SUBMITTED",
        "isMinimized": hidden,
        "createdAt": stamp(minutes_ago),
        "lastEditedAt": None if edited is None else stamp(edited),
    }


def review(login, state, body=""):
    return {**comment(login, body), "state": state}


def thread(*logins, resolved=False):
    return {"isResolved": resolved, "comments": _connection([comment(login) for login in logins])}


def trunk(first_line, edited=5):
    """Trunk's one comment, as edited that many minutes ago."""
    return comment("trunk-io[bot]", f"<!-- Trunk Merge -->\n{first_line}", edited=edited)


def _connection(items):
    def page(_info, first=None, last=None, **_):
        if not 1 <= (first or last or 0) <= 100:
            raise GraphQLError("A page must hold 1 to 100 records.")
        return {"totalCount": len(items), "nodes": items[:first] if first else items[-last:]}

    return page


def check_run(name, conclusion, minutes_ago=5, *, workflow="CI", event="pull_request"):
    """With no conclusion it is still running, and with no `minutes_ago` it has not started."""
    return {
        "__typename": "CheckRun",
        "name": name,
        "conclusion": conclusion,
        "startedAt": minutes_ago and stamp(minutes_ago),
        "checkSuite": {"workflowRun": {"event": event, "workflow": {"name": workflow}}},
    }


def _check(name, state):
    """A name with a slash is a commit status, and any other a check run."""
    if "/" in name:
        return {"__typename": "StatusContext", "context": name, "state": state}
    return check_run(name, None if state == "PENDING" else state)


def _rollup(checks, forbidden):
    """`checks` is a list of runs, or states by name. As on GitHub, a replaced run counts in the state."""
    if not checks:
        return None
    runs = [_check(*item) for item in checks.items()] if isinstance(checks, dict) else checks
    outcomes = {run.get("conclusion") or run.get("state") or "PENDING" for run in runs}
    state = "PENDING" if "PENDING" in outcomes else "SUCCESS"
    if outcomes & {"FAILURE", "ERROR", "CANCELLED"}:
        state = "FAILURE"
    if "runs" in forbidden:
        error = GraphQLError(_NO_ACCESS, extensions={"type": "FORBIDDEN"})
        runs = [error if run["__typename"] == "CheckRun" else run for run in runs]
    contexts = refusing("FORBIDDEN", _NO_ACCESS) if "contexts" in forbidden else _connection(runs)
    return {"state": state, "contexts": contexts}


def refusing(kind, message):
    """A field's value that fails with one of GitHub's typed errors."""

    def resolve(*_, **__):
        raise GraphQLError(message, extensions={"type": kind})

    return resolve


def _canned(failure):
    limited = {"errors": [{"type": "RATE_LIMITED", "message": "API rate limit exceeded"}]}
    too_heavy = {"type": "RESOURCE_LIMITS_EXCEEDED", "message": "Resource limits for this query exceeded."}
    exhausted = {"x-ratelimit-remaining": "0", "x-ratelimit-reset": str(int(time.time()) + 900)}
    return {
        "unauthorized": (401, {}, '{"message": "Bad credentials"}'),
        "primary limit": (200, exhausted, json.dumps(limited)),
        "secondary limit": (403, {"retry-after": "120"}, '{"message": "A secondary rate limit was hit"}'),
        "bad gateway": (502, {}, "<html>Bad gateway</html>"),
        "resource limits": (200, {}, json.dumps({"data": None, "errors": [too_heavy]})),
        "redirect": (307, {"location": "/elsewhere"}, ""),
        "html": (200, {}, "<html>Sign in to the network</html>"),
        "cut off": (200, {}, '{"data": {"viewer": {"lo'),
        "wrong shape": (200, {}, '{"data": {"q0": {"open": {"nodes": [{}, 7], "totalCount": "x"}}}}'),
    }[failure]


class GitHubServer:
    """Creating one points the sandbox at it, with a token."""

    def __init__(self, sandbox):
        self.sandbox = sandbox
        self.schema = published_schema() if PUBLISHED_SCHEMA.exists() else excerpt_schema()
        self.repositories = {}
        self.requests = []  # Each is {query, variables, authorization}.
        self.invalid = []  # What the schema had against any query.
        self.most_repositories = None  # A request with more is too heavy.
        self.when_too_heavy = "bad gateway"
        self.forbidden = set()  # What the token may not read: `runs`, `contexts`, or a repository's fields.
        self.lacks = None  # A field that this server is too old to have.
        self.created = []  # The input of each `createPullRequest` that succeeded.
        self.refusal = lambda fields: None  # Returns why such an input is refused.
        self.after_creation = None  # A failure that sets in between a PR's creation and the reply.
        self._failure = None
        self._closed = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.github = self
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        self.address = self._server.server_address
        self.url = f"http://127.0.0.1:{self._server.server_port}/graphql"
        # The mock speaks no TLS, and loading the system's certificates would take 40 ms for each request.
        for environment in (sandbox.env, os.environ):
            environment.update(SESS_GITHUB_API=self.url, GH_TOKEN=TOKEN, SSL_CERT_DIR=str(sandbox.bin))

    def repository(self, slug="acme/app", *, parent=None):
        return self.repositories.setdefault(slug, {"parent": parent, "pulls": []})

    def host(self, repo, slug="acme/app", *, remote="origin", parent=None):
        """Give `repo` a remote that is named like GitHub's, while git reaches the returned bare one."""
        self.repository(slug, parent=parent)
        if remote not in repo.git("remote").split():
            repo.add_remote(remote)
        path, url = repo.git("remote", "get-url", remote), f"https://github.com/{slug}.git"
        repo.git("config", f"url.{path}.insteadOf", url)
        repo.git("remote", "set-url", remote, url)
        return type(repo)(self.sandbox, path)

    def pull(
        self,
        number,
        head,
        *,
        repo=None,
        slug="acme/app",
        fork=None,
        state="OPEN",
        base="main",
        decision=None,
        reviews=(),
        comments=(),
        threads=(),
        checks=None,
        queue=None,
        commits=(),
        merged=10,
        drafted=None,
        **fields,
    ):
        """Declare a PR. `fields` are GitHub's own, such as `isDraft`, `body`, `mergeable`, `headRefOid`."""
        oid = fields.get("headRefOid") or (repo.head(head) if repo else "f" * 40)
        history = [
            {"commit": {"oid": each, "statusCheckRollup": _rollup(checks, self.forbidden)}}
            for each in (*commits, oid)
        ]
        verdicts = {
            str(each["author"]): each for each in reviews if each["state"] not in ("COMMENTED", "PENDING")
        }
        events = [{"__typename": "ConvertToDraftEvent", "createdAt": stamp(drafted)}] if drafted else []
        node = {
            "number": number,
            "url": f"https://github.com/{slug}/pull/{number}",
            "title": f"Work on {head}",
            "body": "",
            "author": _actor("author"),
            "state": state,
            "isDraft": False,
            "mergedAt": stamp(merged) if state == "MERGED" else None,
            "baseRefName": base,
            "headRefName": head,
            "headRefOid": oid,
            "isCrossRepository": bool(fork),
            "headRepositoryOwner": _actor(fork or slug.split("/")[0]),
            "headRepository": {"id": f"{fork}/{slug.split('/')[1]}" if fork else slug},
            "reviewDecision": decision,
            "mergeable": "MERGEABLE",
            "isInMergeQueue": bool(queue),
            "mergeQueueEntry": queue and {"state": queue},
            "latestOpinionatedReviews": _connection(list(verdicts.values())),
            "reviews": _connection(reviews),
            "comments": _connection(comments),
            "reviewThreads": _connection(threads),
            "timelineItems": _connection(events),
            "commits": _connection(history),
            **fields,
        }
        pulls = self.repository(slug)["pulls"]
        pulls[:] = sorted(
            [node, *(each for each in pulls if each["number"] != number)], key=lambda each: -each["number"]
        )
        return node

    def fail(self, failure):
        """`silent`, `dripping`, one of the canned replies, or None to recover."""
        self._failure = failure

    def forget(self):
        """Make `sess` ask again, as it would a minute later."""
        shutil.rmtree(self.sandbox.state / "cache/github", ignore_errors=True)

    def close(self):
        self._closed.set()
        self._server.shutdown()
        self._server.server_close()

    def _resolve_repository(self, _info, owner, name, **_):
        slug = f"{owner}/{name}".lower()
        if slug not in self.repositories:
            refusing("NOT_FOUND", f"Could not resolve to a Repository with the name '{slug}'.")()
        parent, pulls = self.repositories[slug]["parent"], self.repositories[slug]["pulls"]

        def matching(info, states, first, orderBy=None, **names):
            fits = [
                each
                for each in pulls
                if each["state"] in states and all(each[k] == v for k, v in names.items())
            ]
            return _connection(fits if orderBy and orderBy["direction"] == "DESC" else fits[::-1])(
                info, first
            )

        def numbered(_info, number):
            found = next((each for each in pulls if each["number"] == number), None)
            return found or refusing("NOT_FOUND", f"Could not resolve to a PullRequest {number}.")()

        return {
            "id": slug,
            "defaultBranchRef": {"name": "main"},
            "parent": parent and {"nameWithOwner": parent},
            "pullRequests": matching,
            "pullRequest": numbered,
            **dict.fromkeys(self.forbidden, refusing("FORBIDDEN", _NO_ACCESS)),
        }

    def _create_pull(self, _info, input):
        slug, (fork, _, head) = input["repositoryId"], input["headRefName"].rpartition(":")
        refusal, pulls = self.refusal(input), self.repositories[slug]["pulls"]
        for pull in pulls:
            if (pull["state"], pull["headRefName"], pull["isCrossRepository"]) == ("OPEN", head, bool(fork)):
                refusal = f"A pull request already exists for {input['headRefName']}."
        if refusal:
            refusing("UNPROCESSABLE", refusal)()
        self.created.append(input)
        self._failure = self.after_creation
        number = max((pull["number"] for pull in pulls), default=0) + 1
        fields = {"title": input["title"], "body": input["body"], "isDraft": input["draft"]}
        pull = self.pull(number, head, slug=slug, fork=fork or None, base=input["baseRefName"], **fields)
        return {"pullRequest": pull}

    def _execute(self, query, variables):
        document, problems = _validated(self.schema, query)
        if problems:
            self.invalid += problems
            return {"errors": [{"message": each} for each in problems]}
        if self.lacks and self.lacks in query:
            message = f"Field '{self.lacks}' doesn't exist on type 'PullRequest'"
            return {"errors": [{"message": message, "path": ["fragment", self.lacks]}]}
        root = {"viewer": _actor(VIEWER), "repository": self._resolve_repository}
        root["createPullRequest"] = self._create_pull
        result = execute_sync(self.schema, document, root, variable_values=variables)
        self.invalid += [each.message for each in result.errors or () if not each.extensions]
        errors = [
            {"message": each.message, "path": each.path, **each.extensions} for each in result.errors or ()
        ]
        return {"data": result.data, **({"errors": errors} if errors else {})}

    def _respond(self, request):
        self.requests.append(request)
        failure = self._failure
        if request["query"].count("repository(") > (self.most_repositories or 1000):
            failure = self.when_too_heavy
        if failure == "silent":
            self._closed.wait()
            return None
        if failure not in (None, "dripping"):
            return _canned(failure)
        reply = self._execute(request["query"], request["variables"])
        if self._failure == "silent":
            self._closed.wait()
            return None
        return 200, {}, json.dumps(reply)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        github = self.server.github
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        response = github._respond({**request, "authorization": self.headers["authorization"]})
        if response is None:
            return
        status, headers, text = response
        self.send_response(status)
        for name, value in {"content-type": "application/json", **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        try:
            while github._failure == "dripping" and not github._closed.wait(0.05):
                self.wfile.write(b" ")
            self.wfile.write(text.encode())
        except ConnectionError:
            pass  # The client has given up.

    def log_message(self, *_):
        pass
