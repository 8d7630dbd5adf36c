"""Running many queries at once: from the cache, or else in parallel batches under one deadline."""

import threading
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence, Set
from importlib import import_module

from sess.base.cache import recall, remember
from sess.base.notices import report_progress
from sess.repo.github import hosts, transport
from sess.repo.github.model import Repository
from sess.repo.github.query import (
    Node,
    Query,
    Result,
    build_request,
    fragments_to_omit,
    nested,
    nodes,
    read_result,
)
from sess.repo.github.transport import Account, RequestError

_BATCH_SIZE = 10
_SMALLER_BATCH_SECONDS = 24 * 60 * 60
_PARALLEL_REQUESTS = 8
_UNKNOWN_MERGEABLE_SECONDS = 10  # GitHub works out `mergeable` within seconds of being asked.
_PAUSE_AFTER_SILENCE = 30

_Results = dict[Query, Result]
_Batch = tuple[Account, Sequence[Query]]


class GitHubClient:
    """One command's requests to GitHub. No query is sent twice, and no failure is raised."""

    def __init__(self, configured_hosts: Sequence[str], deadline: float, max_age: float) -> None:
        self._configured_hosts = configured_hosts
        self._deadline = deadline
        self._max_age = max_age
        self._seconds_left = deadline  # Only the time spent on the network counts.
        self._expires = 0.0  # When the requests that are under way run out of time.
        self._slots = threading.Semaphore(_PARALLEL_REQUESTS)
        self._accounts: dict[str, Account] = {}
        self._problems: dict[str, str] = {}  # Why a host cannot be asked.
        self._results: _Results = {}

    def result(self, query: Query) -> Result:
        return self._results.get(query, Result(reason="it was not asked"))

    def parent(self, query: Query) -> Repository | None:
        """Return the repository from which the one in an answered query was forked."""
        slug = nested(self.result(query).repository, "parent", "nameWithOwner")
        return Repository(query.repository.host, *slug.lower().split("/")) if slug else None

    def fetch(self, versions: Mapping[Query, str | None]) -> None:
        """Get a result for each query. A cached one is ignored if the query's version has changed."""
        missing: dict[str, list[Query]] = defaultdict(list)
        for query, version in versions.items():
            known = self._results.get(query) or self._cached(query, version)
            if known:
                self._results[query] = known
            else:
                missing[query.repository.host].append(query)
        batches: list[_Batch] = []
        for host, wanted in missing.items():
            if problem := self._problem_with(host):
                self._results |= dict.fromkeys(wanted, Result(reason=problem))
                continue
            account = self._accounts[host]
            size = _batch_size(account)
            batches += [(account, wanted[start : start + size]) for start in range(0, len(wanted), size)]
        if not batches:
            return
        for query, result in self._send_all(batches).items():
            self._results[query] = result
            if result.repository:
                remember("github", _cache_key(query), (time.time(), versions[query], result))

    def _cached(self, query: Query, version: str | None) -> Result | None:
        saved_at, saved_version, result = recall("github", _cache_key(query), tuple) or (0, None, Result())
        max_age = self._max_age
        if any(pull.get("mergeable") == "UNKNOWN" for pull in nodes(result.repository, "open")):
            max_age = min(max_age, _UNKNOWN_MERGEABLE_SECONDS)
        is_fresh = version in (None, saved_version) and 0 <= time.time() - saved_at < max_age
        return result if is_fresh else None

    def _problem_with(self, host: str) -> str | None:
        """Return why the host cannot be asked now. Its token is looked for only once."""
        if host not in self._accounts | self._problems:
            try:
                self._accounts[host] = transport.account_on(host, self._configured_hosts)
            except RequestError as error:
                self._problems[host] = str(error)
        return self._problems.get(host) or transport.paused(self._accounts[host], self._deadline)

    def _send_all(self, batches: Sequence[_Batch]) -> _Results:
        import_module("ghapi.core")  # It takes a quarter of a second, so it comes before the clock starts.
        had_time = self._seconds_left > self._deadline / 2
        self._expires = time.monotonic() + self._seconds_left
        arrived: _Results = {}
        # The transport's own timeout is per read, so a slow response is abandoned with its thread.
        threads = [
            threading.Thread(target=self._send, args=(*batch, set(), arrived), daemon=True)
            for batch in batches
        ]
        for thread in threads:
            thread.start()
        for thread in threads:
            while thread.is_alive() and time.monotonic() < self._expires:
                report_progress("Asking GitHub")
                thread.join(0.05)
        self._seconds_left = self._expires - time.monotonic()
        results = dict(arrived)
        nothing_arrived = not results
        for account, queries in batches:
            late = [query for query in queries if query not in results]
            reason = f"{account.host} did not answer within {self._deadline:g} s"
            results |= dict.fromkeys(late, Result(reason=reason))
            if late and had_time:
                if len(queries) > 1:  # GitHub would report a heavy request only after 10 s.
                    _halve_batch_size(account, len(queries))
                elif nothing_arrived:
                    transport.pause(account, reason, _PAUSE_AFTER_SILENCE, waited=self._deadline)
        return results

    def _post(self, account: Account, queries: Sequence[Query], omitted: Set[str]) -> Node | None:
        """Return the response to one request, or None if the time ran out before its turn."""
        with self._slots:
            seconds = self._expires - time.monotonic()
            if seconds <= 0:
                return None
            reason = transport.paused(account, self._deadline)
            if reason:
                raise RequestError(reason)
            response = transport.post(account, build_request(queries, omitted), seconds + 1)
        error_types = [error.get("type") for error in response["errors"]]
        if len(queries) > 1 and "RESOURCE_LIMITS_EXCEEDED" in error_types:
            raise RequestError("the request is too heavy", too_heavy=True)
        return response

    def _send(self, account: Account, queries: Sequence[Query], omitted: Set[str], arrived: _Results) -> None:
        """Send one request. Ask again in halves if it is too heavy, or without optional parts that fail."""
        try:
            response = self._post(account, queries, omitted)
            if response is None:
                return
            retries = []
            failed = set(omitted)
            for index, query in enumerate(queries):
                arrived[query] = read_result(response, index, query, account.token)
                if fragments := fragments_to_omit(response, index) - omitted:
                    retries.append(query)
                    failed |= fragments
            if retries:
                self._send(account, retries, failed, arrived)
        except RequestError as error:
            if error.too_heavy and len(queries) > 1:
                _halve_batch_size(account, len(queries))
                for half in (queries[: len(queries) // 2], queries[len(queries) // 2 :]):
                    self._send(account, half, omitted, arrived)
                return
            arrived |= dict.fromkeys(queries, Result(reason=str(error)))
            if error.pause:
                transport.pause(account, str(error), error.pause)
        except (AttributeError, KeyError, TypeError):
            arrived |= dict.fromkeys(queries, Result(reason=f"{account.host} sent a malformed reply"))


def _cache_key(query: Query) -> str:
    return repr((hosts.endpoint(query.repository.host), query))


def _batch_size(account: Account) -> int:
    """Return how many queries go into a request: fewer for a day after one was too heavy."""
    size, expires = recall("github-batch-size", account.endpoint, tuple) or (_BATCH_SIZE, 0)
    return int(size) if time.time() < expires else _BATCH_SIZE


def _halve_batch_size(account: Account, too_many: int) -> None:
    size = min(too_many // 2, _batch_size(account))
    remember("github-batch-size", account.endpoint, (size, time.time() + _SMALLER_BATCH_SECONDS))
