"""Running many queries at once: from the cache, or else in parallel batches under one deadline."""

import os
import threading
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from importlib import import_module
from typing import NamedTuple

from sess.base.cache import recall, remember
from sess.base.notices import report_progress
from sess.repo.github import hosts, transport
from sess.repo.github.query import Node, Query, build_request, nodes
from sess.repo.github.response import Result, exceeds_resource_limits, fragments_to_omit, read_result
from sess.repo.github.transport import Account, RequestError

_BATCH_SIZE = 10
_SMALLER_BATCH_SECONDS = 24 * 60 * 60
_PARALLEL_REQUESTS = 8
_UNKNOWN_MERGEABLE_SECONDS = 10  # GitHub works out `mergeable` within seconds of being asked.
_PAUSE_AFTER_FAILURE = 30
_TOKEN_SECONDS = 5  # `gh auth token` may have to wait for a keychain.


class _Batch(NamedTuple):
    account: Account
    queries: Sequence[Query]


class _CacheEntry(NamedTuple):
    saved_at: float
    version: str
    result: Result


class GitHubClient:
    """One command's requests to GitHub. No query is sent twice, and no failure is raised."""

    def __init__(self, configured_hosts: Sequence[str], deadline: float, max_age: float) -> None:
        self._configured_hosts = configured_hosts
        self._deadline = deadline
        self._seconds_left = deadline  # Only the time spent on the network counts.
        self._max_age = max_age
        self._tokens: dict[str, str | None] = {}
        self._results: dict[Query, Result] = {}

    def result(self, query: Query) -> Result:
        return self._results.get(query, Result(reason="it was not asked"))

    def fetch(self, queries: Iterable[Query], versions: Mapping[Query, str] | None = None) -> None:
        """Get a result for each query. A cached one is ignored if the query's version has changed."""
        versions = versions or {}
        missing: dict[str, list[Query]] = defaultdict(list)
        for query in dict.fromkeys(queries):
            if query in self._results:
                continue
            cached = self._cached(query, versions.get(query))
            if cached:
                self._results[query] = cached
            else:
                missing[query.repository.host].append(query)
        batches = []
        for host, host_queries in missing.items():
            batches += self._batches(host, host_queries)
        if not batches:
            return
        for query, result in self._send(batches).items():
            self._results[query] = result
            if result.repository:
                entry = _CacheEntry(time.time(), versions.get(query, ""), result)
                remember("github", _cache_key(query), entry)

    def _cached(self, query: Query, version: str | None) -> Result | None:
        entry = recall("github", _cache_key(query), _CacheEntry)
        if entry is None or version not in (None, entry.version):
            return None
        max_age = self._max_age
        if any(pull.get("mergeable") == "UNKNOWN" for pull in nodes(entry.result.repository, "open")):
            max_age = min(max_age, _UNKNOWN_MERGEABLE_SECONDS)
        return entry.result if 0 <= time.time() - entry.saved_at < max_age else None

    def _batches(self, host: str, queries: Sequence[Query]) -> list[_Batch]:
        """Split the queries into requests. If the host cannot be asked, record the reason instead."""
        if host not in self._tokens:
            self._tokens[host] = hosts.find_token(host, self._configured_hosts, _TOKEN_SECONDS)
        token = self._tokens[host]
        account = Account(host, hosts.endpoint(host, os.environ), token or "")
        reason = hosts.token_problem(host, self._configured_hosts, token)
        if reason is None:
            reason = transport.paused(account, self._deadline)
        if reason:
            self._results |= dict.fromkeys(queries, Result(reason=reason))
            return []
        size = _batch_size(account)
        return [_Batch(account, queries[start : start + size]) for start in range(0, len(queries), size)]

    def _send(self, batches: Sequence[_Batch]) -> dict[Query, Result]:
        import_module("ghapi.core")  # It takes a quarter of a second, so it comes before the clock starts.
        had_time = self._seconds_left > self._deadline / 2
        sender = _Sender(self._seconds_left)
        results = sender.send_all(batches)
        self._seconds_left = sender.seconds_left()
        nothing_arrived = not results
        for account, queries in batches:
            late = [query for query in queries if query not in results]
            reason = f"{account.host} did not answer within {self._deadline:g} s"
            if late and had_time and len(queries) > 1:
                _halve_batch_size(account, len(queries))  # GitHub reports a heavy request only after 10 s.
            elif late and had_time and nothing_arrived:
                transport.pause(account, reason, _PAUSE_AFTER_FAILURE, waited=self._deadline)
            results |= dict.fromkeys(late, Result(reason=reason))
        for account, error in list(sender.refusals.items()):
            transport.pause(account, error.reason, error.pause)
        return results


class _Sender:
    """Sends batches in parallel, and keeps the results that arrive in time."""

    def __init__(self, seconds: float) -> None:
        self._expires = time.monotonic() + seconds
        self._slots = threading.Semaphore(_PARALLEL_REQUESTS)
        self._results: dict[Query, Result] = {}
        self.refusals: dict[Account, RequestError] = {}  # Such an account gets no further request.

    def seconds_left(self) -> float:
        return max(self._expires - time.monotonic(), 0)

    def send_all(self, batches: Sequence[_Batch]) -> dict[Query, Result]:
        # The transport's own timeout is per read, so a slow response is abandoned with its thread.
        threads = [threading.Thread(target=self._send, args=batch, daemon=True) for batch in batches]
        for thread in threads:
            thread.start()
        for thread in threads:
            while thread.is_alive() and self.seconds_left():
                report_progress("Asking GitHub")
                thread.join(min(self.seconds_left(), 0.2))
        return dict(self._results)

    def _send(self, account: Account, queries: Sequence[Query], omitted: Iterable[str] = ()) -> None:
        if not self.seconds_left():
            return
        try:
            self._request(account, queries, set(omitted))
        except RequestError as error:
            if error.too_heavy and len(queries) > 1:
                _halve_batch_size(account, len(queries))
                middle = len(queries) // 2
                self._send(account, queries[:middle], omitted)
                self._send(account, queries[middle:], omitted)
                return
            if error.pause:
                self.refusals[account] = error
            self._results |= dict.fromkeys(queries, Result(reason=error.reason))
        except (AttributeError, KeyError, TypeError):
            self._results |= dict.fromkeys(queries, Result(reason=f"{account.host} sent a malformed reply"))

    def _request(self, account: Account, queries: Sequence[Query], omitted: set[str]) -> None:
        """Send one request, then ask again without any optional fragment that failed."""
        response = self._post(account, build_request(queries, omitted))
        if len(queries) > 1 and exceeds_resource_limits(response):
            raise RequestError("the request is too heavy", too_heavy=True)
        retries = []
        failed_fragments: set[str] = set()
        for index, query in enumerate(queries):
            self._results[query] = read_result(response, index, query, account.token)
            fragments = fragments_to_omit(response, index) - omitted
            if fragments:
                retries.append(query)
                failed_fragments |= fragments
        if retries:
            self._send(account, retries, omitted | failed_fragments)

    def _post(self, account: Account, request: Node) -> Node:
        with self._slots:
            if account in self.refusals:
                raise self.refusals[account]
            return transport.post(account, request, self.seconds_left() + 1)


def _cache_key(query: Query) -> str:
    return repr((hosts.endpoint(query.repository.host, os.environ), query))


def _batch_size(account: Account) -> int:
    """Return how many queries go into a request: fewer for a day after one was too heavy."""
    size, expires = recall("github-batch-size", account.endpoint, tuple) or (_BATCH_SIZE, 0)
    return int(size) if time.time() < expires else _BATCH_SIZE


def _halve_batch_size(account: Account, too_many: int) -> None:
    size = min(too_many // 2, _batch_size(account))
    remember("github-batch-size", account.endpoint, (size, time.time() + _SMALLER_BATCH_SECONDS))
