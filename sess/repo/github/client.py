"""Running many queries at once: from the cache, or else in parallel batches under one deadline."""

import threading
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache, partial
from importlib import import_module

from sess.base.cache import recall, remember
from sess.base.notices import report_progress
from sess.repo.github import hosts, transport
from sess.repo.github.query import Query, Result, build_request, read_results
from sess.repo.github.transport import Account, RequestError

_BATCH_SIZE = 10
_SMALLER_BATCH_SECONDS = 24 * 60 * 60
_PARALLEL_REQUESTS = 8
_PAUSE_AFTER_SILENCE = 30
_UNKNOWN_MERGEABLE_SECONDS = 10  # GitHub works out `mergeable` within seconds of being asked.


class GitHubClient:
    """One command's requests to GitHub. No query is sent twice, and no failure is raised."""

    def __init__(self, configured_hosts: Sequence[str], deadline: float, max_age: float) -> None:
        self.results: dict[Query, Result] = {}
        self._account_on = cache(partial(transport.account_on, configured=configured_hosts))
        self._deadline = deadline
        self._max_age = max_age
        self._seconds_left = deadline  # Only the time spent on the network counts.
        self._expires = 0.0  # When the requests that are under way run out of time.
        self._slots = threading.Semaphore(_PARALLEL_REQUESTS)

    def fetch(self, versions: Mapping[Query, str | None]) -> None:
        """Add each query to `results`. A cached result is ignored if the query's version has changed."""
        missing: dict[str, list[Query]] = defaultdict(list)
        for query, version in versions.items():
            if known := self.results.get(query) or _cached(query, version, self._max_age):
                self.results[query] = known
            else:
                missing[query.repository.host].append(query)
        batches = []
        for host, wanted in missing.items():
            try:
                account = self._account_on(host)
                transport.refuse_if_paused(account, self._deadline)
            except RequestError as error:
                self.results |= dict.fromkeys(wanted, Result(str(error)))
                continue
            size = _batch_size(account)
            batches += [(account, wanted[start : start + size]) for start in range(0, len(wanted), size)]
        if not batches:
            return
        for query, result in self._send_all(batches).items():
            self.results[query] = result
            if not result.reason:
                remember("github", _cache_key(query), (versions[query], result))

    def _send_all(self, batches: Sequence[tuple[Account, Sequence[Query]]]) -> dict[Query, Result]:
        import_module("ghapi.core")  # It takes a quarter of a second, so it comes before the clock starts.
        had_time = self._seconds_left > self._deadline / 2
        self._expires = time.monotonic() + self._seconds_left
        arrived: dict[Query, Result] = {}
        # The transport's own timeout is per read, so a slow response is abandoned with its thread.
        threads = [
            threading.Thread(target=self._send, args=(*batch, arrived), daemon=True) for batch in batches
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
            results |= dict.fromkeys(late, Result(reason))
            if late and had_time:
                if len(queries) > 1:  # GitHub would report a heavy request only after 10 s.
                    _halve_batch_size(account, len(queries))
                elif nothing_arrived:
                    transport.pause(account, reason, _PAUSE_AFTER_SILENCE, waited=self._deadline)
        return results

    def _send(self, account: Account, queries: Sequence[Query], arrived: dict[Query, Result]) -> None:
        """Send one request and add its results to `arrived`. If it is too heavy, ask again in halves."""
        try:
            with self._slots:
                seconds = self._expires - time.monotonic()
                if seconds <= 0:
                    return
                transport.refuse_if_paused(account, self._deadline)
                response = transport.post(account, *build_request(queries), seconds + 1)
                if "mergequeue" in response.complaints.lower():  # An older Enterprise Server has none.
                    response = transport.post(account, *build_request(queries, "queue"), seconds + 1)
            arrived |= read_results(response, queries)
        except RequestError as error:
            if error.too_heavy and len(queries) > 1:
                _halve_batch_size(account, len(queries))
                for half in (queries[: len(queries) // 2], queries[len(queries) // 2 :]):
                    self._send(account, half, arrived)
                return
            arrived |= dict.fromkeys(queries, Result(str(error)))
            if error.pause:
                transport.pause(account, str(error), error.pause)


def _cache_key(query: Query) -> str:
    return repr((hosts.endpoint(query.repository.host), query))


def _cached(query: Query, version: str | None, max_age: float) -> Result | None:
    match recall("github", _cache_key(query), tuple, max_age):
        case [saved_version, Result() as result] if version in (None, saved_version):
            is_unsettled = any(pull.pr.mergeable == "UNKNOWN" for pull in result.pulls)
            if is_unsettled and max_age > _UNKNOWN_MERGEABLE_SECONDS:
                return _cached(query, version, _UNKNOWN_MERGEABLE_SECONDS)
            return result
    return None


def _batch_size(account: Account) -> int:
    """Return how many queries go into a request: fewer for a day after one was too heavy."""
    return recall("github-batch-size", account.endpoint, int, _SMALLER_BATCH_SECONDS) or _BATCH_SIZE


def _halve_batch_size(account: Account, too_many: int) -> None:
    remember("github-batch-size", account.endpoint, min(too_many // 2, _batch_size(account)))
