"""One request to GitHub through ghapi, and the memory of when not to send one."""

import os
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from sess.base.errors import NewerFormatError, SessError
from sess.base.files import fingerprint
from sess.base.state import Store
from sess.repo.github.query import Node

_PAUSES = "github-pauses"
_DEFAULT_PAUSE = 60
_LONGEST_PAUSE = 3600


class Account(NamedTuple):
    host: str
    endpoint: str
    token: str


class NoAnswerError(Exception):
    """`reason` is always our own wording: a library's message may quote the token."""

    def __init__(self, reason: str, *, pause: float = 0, too_heavy: bool = False) -> None:
        super().__init__(reason)
        self.reason, self.pause, self.too_heavy = reason, pause, too_heavy


def load_transport() -> Any:
    """ghapi's transport alone: its API classes take a third of a second to build, and read other tokens."""
    os.environ.pop("GHAPI_DEBUG", None)  # It would print each request to stdout.
    from ghapi.core import GhSyncTransport

    return GhSyncTransport


def rate_limit_pause(headers: Mapping[str, str], now: float) -> float:
    pause: float = _DEFAULT_PAUSE
    with suppress(KeyError, ValueError):
        if "retry-after" in headers:
            pause = int(headers["retry-after"])
        elif headers["x-ratelimit-remaining"] == "0":
            pause = int(headers["x-ratelimit-reset"]) - now
    return min(max(pause, 1), _LONGEST_PAUSE)


def _refusal(host: str, response: Any, body: Node) -> NoAnswerError | None:
    status, headers = response.status_code, response.headers
    said = f"{body.get('message')} {body.get('errors')}".lower()
    exhausted = "retry-after" in headers or headers.get("x-ratelimit-remaining") == "0"
    failed = status in (403, 429) or (status == 200 and body.get("errors"))
    if status == 429 or (failed and (exhausted or "rate limit" in said or "rate_limit" in said)):
        pause = rate_limit_pause(headers, time.time())
        until = time.strftime("%H:%M", time.localtime(time.time() + pause + 59))
        return NoAnswerError(f"{host}'s rate limit is reached; sess waits until {until}", pause=pause)
    if status == 401:
        advice = "renew it, or run `gh auth login`"
        return NoAnswerError(f"{host} rejected the token (HTTP 401); {advice}", pause=_DEFAULT_PAUSE)
    if status != 200:
        return NoAnswerError(f"{host} answered HTTP {status}", too_heavy=status in (502, 504))
    if not isinstance(body.get("data"), dict) and not body.get("errors"):
        return NoAnswerError(f"{host} sent a reply that is not GraphQL")
    return None


def post(account: Account, request: Node, seconds: float) -> Node:
    """The reply, which may hold both `data` and `errors`."""
    headers = {"Authorization": f"bearer {account.token}", "User-Agent": "sess"}
    transport = load_transport()(timeout=seconds, retries=0, follow_redirects=False, base_headers=headers)
    try:
        response = transport.request("POST", account.endpoint, json=request, raw=True)
    except Exception as error:  # Of whichever HTTP library this release of ghapi uses.
        if (response := getattr(error, "response", None)) is None:
            raise NoAnswerError(f"{account.host} cannot be reached ({type(error).__name__})") from None
    body: Node = {}
    with suppress(ValueError, TypeError, RecursionError):
        body = {**response.json()}
    if refusal := _refusal(account.host, response, body):
        raise refusal
    return body


def _pause_key(account: Account) -> str:
    return fingerprint(" ".join(account))  # A new token starts afresh.


def pause(account: Account, reason: str, seconds: float, *, waited: float | None = None) -> None:
    """Keep every `sess` process from asking. After a timeout, one that would wait longer may still try."""
    now = time.time()
    with suppress(SessError, OSError), Store().editing(_PAUSES) as pauses:
        for key in [key for key, each in pauses.items() if each["until"] < now]:
            del pauses[key]
        if pauses.get(_pause_key(account), {}).get("until", 0) < now + seconds:
            pauses[_pause_key(account)] = {"until": now + seconds, "reason": reason, "waited": waited}


def paused(account: Account, would_wait: float) -> str | None:
    """The reason not to ask now, if there is one."""
    try:
        found = Store().load(_PAUSES).get(_pause_key(account))
    except NewerFormatError:
        return None
    if found and 0 < found["until"] - time.time() <= _LONGEST_PAUSE:
        return str(found["reason"]) if would_wait <= (found["waited"] or would_wait) else None
    return None
