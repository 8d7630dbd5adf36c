"""Asking Codex's shared daemon what its threads are doing, by JSON-RPC over a WebSocket on a Unix socket.

Codex calls this interface experimental, so any surprise only means that there is no report.
"""

import json
import os
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from websockets.exceptions import WebSocketException
from websockets.sync.client import ClientConnection, unix_connect

from sess.agents.client import LiveStatus, WaitingFor
from sess.agents.codex.client import home_in_use
from sess.agents.records import WRONG_SHAPE, Record, rows, table, text

_SECONDS = 1.0
_STATUSES: dict[str, LiveStatus] = {"active": "busy", "idle": "idle", "systemError": "idle"}
_WAITS_FOR: dict[str, WaitingFor] = {
    "waitingOnApproval": "permission prompt",
    "waitingOnUserInput": "input needed",
}


class Report(NamedTuple):
    status: LiveStatus
    waiting_for: WaitingFor | None
    cwd: str
    is_helper: bool  # A subagent, or the hidden thread that writes another's title.


def reports(thread_ids: Iterable[str]) -> dict[str, Report]:
    """Return the report on each of these threads that the daemon describes within a second."""
    found = {}
    deadline = time.monotonic() + _SECONDS
    # The link's own path can be too long for a socket address.
    path = os.path.realpath(home_in_use() / "app-server-control/app-server-control.sock")
    with (
        suppress(OSError, WebSocketException, *WRONG_SHAPE),
        unix_connect(
            path, compression=None, max_size=None, open_timeout=_SECONDS, close_timeout=0.1
        ) as daemon,
    ):
        _call(daemon, "initialize", {"clientInfo": {"name": "sess", "version": "1"}}, deadline)
        daemon.send(json.dumps({"method": "initialized"}))
        for thread_id in thread_ids:
            thread = table(_call(daemon, "thread/read", {"threadId": thread_id}, deadline), "thread")
            if thread:
                found[thread_id] = _report(thread)
    return found


def _call(daemon: ClientConnection, method: str, params: Record, deadline: float) -> Record:
    """Return the result of one request. The daemon's own notifications and requests are skipped."""
    daemon.send(json.dumps({"id": method, "method": method, "params": params}))
    while time.monotonic() < deadline:
        message = json.loads(daemon.recv(timeout=deadline - time.monotonic()))
        if message.get("id") == method and "method" not in message:
            return table(message, "result")
    raise TimeoutError


def _report(thread: Record) -> Report:
    status = table(thread, "status")
    cwd = text(thread, "cwd")
    is_helper = bool(thread.get("ephemeral") or thread.get("parentThreadId"))
    for flag in rows(status, "activeFlags"):
        if flag in _WAITS_FOR:
            return Report("waiting", _WAITS_FOR[flag], cwd, is_helper)
    return Report(_STATUSES.get(text(status, "type"), "unknown"), None, cwd, is_helper)
