"""Asking the shared daemon what its threads are doing: JSON-RPC in WebSocket frames on a Unix socket.

The client calls this interface experimental, so any surprise just means that there is no report.
"""

import json
import os
import socket
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from sess.agents.client import LiveStatus, WaitingFor
from sess.agents.codex.storage import home
from sess.agents.records import Record, rows, table, text

_DEADLINE = 1.0
_TEXT_FRAME = 1
_UPGRADE = (
    b"GET / HTTP/1.1\r\nHost: localhost\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n"
    b"Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: c2VzcyBhc2tzIHN0YXR1cw==\r\n\r\n"
)
_STATUSES: dict[str, LiveStatus] = {"active": "busy", "idle": "idle", "systemError": "idle"}
_WAITS: dict[str, WaitingFor] = {
    "waitingOnApproval": "permission prompt",
    "waitingOnUserInput": "input needed",
}


class Report(NamedTuple):
    status: LiveStatus
    waiting_for: WaitingFor | None
    cwd: str
    is_helper: bool  # A subagent, or the hidden thread that names another.


class _Channel:
    def __init__(self, connection: socket.socket) -> None:
        self._connection, self._deadline = connection, time.monotonic() + _DEADLINE
        self._incoming = connection.makefile("rb")
        connection.sendall(_UPGRADE)
        while self._incoming.readline(4096).strip():
            continue

    def send(self, **message: object) -> None:
        data = json.dumps(message).encode()
        size = bytes([0x80 | len(data)]) if len(data) < 126 else b"\xfe" + len(data).to_bytes(2)
        # A client must mask its frames. A mask of zeros leaves the data as it is.
        self._connection.sendall(bytes([0x80 | _TEXT_FRAME]) + size + bytes(4) + data)

    def result(self, request: str) -> Record:
        while time.monotonic() < self._deadline:
            kind, size = self._incoming.read(2)
            if size >= 126:
                size = int.from_bytes(self._incoming.read(2 if size == 126 else 8))
            data = self._incoming.read(size)
            message = json.loads(data) if kind & 0xF == _TEXT_FRAME else {}
            if message.get("id") == request and "method" not in message:
                return table(message, "result")
        raise TimeoutError


def _report(thread: Record) -> Report:
    status = table(thread, "status")
    waits = next((_WAITS[flag] for flag in rows(status, "activeFlags") if flag in _WAITS), None)
    doing = "waiting" if waits else _STATUSES.get(text(status, "type"), "unknown")
    return Report(
        doing, waits, text(thread, "cwd"), bool(thread.get("ephemeral") or thread.get("parentThreadId"))
    )


def reports(threads: Iterable[str]) -> dict[str, Report]:
    found = {}
    surprises = (OSError, ValueError, TypeError, AttributeError, OverflowError)
    with suppress(*surprises), socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(_DEADLINE)
        connection.connect(os.path.realpath(home() / "app-server-control/app-server-control.sock"))
        channel = _Channel(connection)
        channel.send(id="hello", method="initialize", params={"clientInfo": {"name": "sess", "version": "1"}})
        channel.result("hello")
        channel.send(method="initialized")
        for thread in threads:
            channel.send(id=thread, method="thread/read", params={"threadId": thread})
            if described := table(channel.result(thread), "thread"):
                found[thread] = _report(described)
    return found
