"""One request to GitHub through ghapi, and the pauses during which none is sent."""

import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec

from sess.base.errors import NewerFormatError, SessError
from sess.base.files import fingerprint
from sess.base.secrets import MASK
from sess.base.state import Store
from sess.base.text import one_line
from sess.repo.github import hosts
from sess.repo.github.response import Response

_TOKEN_SECONDS = 5  # `gh auth token` may have to wait for a keychain.
_PAUSES = "github-pauses"
_DEFAULT_PAUSE = 60
_BAD_GATEWAY_PAUSE = 30
_LONGEST_PAUSE = 3600


class Account(NamedTuple):
    host: str
    endpoint: str
    token: str

    @property
    def key(self) -> str:
        """The name of its pause. A new token starts afresh."""
        return fingerprint(" ".join(self))


class RequestError(Exception):
    """A request got no answer. The reason is in our own words, as a library's may quote the token."""

    def __init__(self, reason: str, *, pause: float = 0, too_heavy: bool = False) -> None:
        super().__init__(reason)
        self.pause = pause  # Seconds to wait before the next request.
        self.too_heavy = too_heavy


def account_on(host: str, configured: Sequence[str]) -> Account:
    """Return what a request to this host needs. Raises `RequestError` if it has no usable token."""
    token = hosts.find_token(host, configured, _TOKEN_SECONDS)
    variables = hosts.token_variables(host, configured)
    advice = f"set {variables[0]} or " if variables else ""
    if token is None:
        raise RequestError(f"`gh auth token` did not answer in time for {host}; {advice}unlock your keychain")
    if not token:
        raise RequestError(f"there is no token for {host}; {advice}run `gh auth login`")
    if not (token.isascii() and token.isprintable()):
        raise RequestError(f"the token for {host} holds characters that no token has")
    return Account(host, hosts.endpoint(host), token)


def post(account: Account, query: str, variables: Mapping[str, object], seconds: float) -> Response:
    """Return GitHub's response, which may hold both data and errors. Raises `RequestError`."""
    # Not `GhApi`, which takes a third of a second to build and prefers a token from its own variables.
    from ghapi.core import GhSyncTransport
    from httpx2 import HTTPStatusError

    transport: Any = GhSyncTransport(  # type: ignore[no-untyped-call]
        timeout=seconds,
        retries=0,
        follow_redirects=False,
        base_headers={"Authorization": f"bearer {account.token}", "User-Agent": "sess"},
        debug=lambda *_: None,  # Otherwise GHAPI_DEBUG would print each request to stdout.
    )
    request = {"query": query, "variables": variables}
    try:
        response = transport.request("POST", account.endpoint, json=request, raw=True)
    except HTTPStatusError as error:
        response = error.response
    except Exception as error:  # A bad proxy or certificate setting raises errors of other libraries.
        raise RequestError(f"{account.host} cannot be reached ({type(error).__name__})") from None
    body = Response()
    with suppress(ValueError, AttributeError, RecursionError):
        body = msgspec.convert({key: value for key, value in response.json().items() if value}, Response)
    for problem in body.errors:
        problem.message = one_line(problem.message.replace(account.token, MASK), 200)
    _raise_for_failure(account.host, response.status_code, response.headers, body)
    return body


def _raise_for_failure(host: str, status: int, headers: Mapping[str, str], body: Response) -> None:
    if _is_rate_limited(status, headers, body):
        seconds = rate_limit_pause(headers, time.time())
        until = time.strftime("%H:%M", time.localtime(time.time() + seconds + 59))
        raise RequestError(f"{host}'s rate limit is reached; sess waits until {until}", pause=seconds)
    if status == 401:
        advice = "renew it, or run `gh auth login`"
        raise RequestError(f"{host} rejected the token (HTTP 401); {advice}", pause=_DEFAULT_PAUSE)
    if status in (502, 504):
        raise RequestError(f"{host} answered HTTP {status}", pause=_BAD_GATEWAY_PAUSE, too_heavy=True)
    if status != 200:
        raise RequestError(f"{host} answered HTTP {status}")
    if body.data is None and not body.errors:
        raise RequestError(f"{host} sent a reply that is not GraphQL")


def _is_rate_limited(status: int, headers: Mapping[str, str], body: Response) -> bool:
    """Return whether a rate limit refused the request. GitHub reports the primary one with HTTP 200."""
    if status == 429:
        return True
    is_refused = bool(body.errors) if status == 200 else status == 403
    if not is_refused:
        return False
    if "retry-after" in headers or headers.get("x-ratelimit-remaining") == "0":
        return True
    return "rate limit" in f"{body.message} {body.errors}".lower().replace("_", " ")


def rate_limit_pause(headers: Mapping[str, str], now: float) -> float:
    """Return the seconds that the headers of a rate-limited response ask a client to wait."""
    seconds: float = _DEFAULT_PAUSE
    with suppress(KeyError, ValueError):
        if "retry-after" in headers:
            seconds = int(headers["retry-after"])
        elif headers["x-ratelimit-remaining"] == "0":
            seconds = int(headers["x-ratelimit-reset"]) - now
    return min(max(seconds, 1), _LONGEST_PAUSE)


def pause(account: Account, reason: str, seconds: float, *, waited: float | None = None) -> None:
    """Keep every `sess` process from sending requests for a while. `waited` is set after a timeout."""
    until = time.time() + seconds
    with suppress(SessError, OSError), Store().editing(_PAUSES) as pauses:
        if pauses.get(account.key, {}).get("until", 0) < until:
            pauses[account.key] = {"until": until, "reason": reason, "waited": waited}


def refuse_if_paused(account: Account, deadline: float) -> None:
    """Raise `RequestError` during a pause. A longer deadline than the one that timed out may try."""
    with suppress(NewerFormatError):
        entry = Store().load(_PAUSES).get(account.key)
        if entry and 0 < entry["until"] - time.time() <= _LONGEST_PAUSE:
            is_more_patient = entry["waited"] and deadline > entry["waited"]
            if not is_more_patient:
                raise RequestError(entry["reason"])
