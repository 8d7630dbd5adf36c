"""The claude-peers broker: an optional local service that queues messages for sessions."""

import json
import os
from contextlib import closing, suppress
from typing import NamedTuple

from sess.base.errors import SessError
from sess.base.notices import warn
from sess.base.text import one_line

_DEFAULT_PORT = "7899"
_TIMEOUT = 2
_REPLY_LIMIT = 4 * 1024 * 1024


class Peer(NamedTuple):
    id: str
    pid: int  # The MCP server that registered the peer. The agent started that server.
    summary: str


def _port() -> int | None:
    """Return the broker's port, or None if no broker is set up here, as the port could then be anyone's."""
    chosen = os.environ.get("CLAUDE_PEERS_PORT", "").strip()
    database = os.environ.get("CLAUDE_PEERS_DB") or os.path.expanduser("~/.claude-peers.db")
    if not chosen and not os.path.exists(database):
        return None
    port = chosen or _DEFAULT_PORT
    if port.isdecimal() and len(port) <= 5 and 0 < int(port) < 65536:
        return int(port)
    warn(f"CLAUDE_PEERS_PORT is {port!r}, which is not a port, so the peers broker is not used.")
    return None


def _post(path: str, body: dict[str, object]) -> object:
    """Return the decoded response, or None if there is none. No proxy is used and no redirect is followed."""
    port = _port()
    if port is None:
        return None
    from http.client import HTTPConnection, HTTPException

    connection = HTTPConnection("127.0.0.1", port, timeout=_TIMEOUT)
    with closing(connection), suppress(OSError, HTTPException, ValueError, RecursionError):
        connection.request("POST", path, json.dumps(body), {"Content-Type": "application/json"})
        return json.loads(connection.getresponse().read(_REPLY_LIMIT))
    return None


def list_peers() -> list[Peer]:
    response = _post("/list-peers", {"scope": "machine", "cwd": "/", "git_root": None})
    if not isinstance(response, list):
        return []
    peers = []
    for entry in response:
        match entry:
            case {"id": str(peer_id), "pid": int(pid)}:
                peers.append(Peer(peer_id, pid, str(entry.get("summary") or "")))
    return peers


def send_message(peer: Peer, text: str) -> None:
    match _post("/send-message", {"from_id": "sess", "to_id": peer.id, "text": text}):
        case {"ok": True}:
            return
        case {"error": reason}:
            raise SessError(f"The peers broker refused it: {one_line(str(reason), 200)}.")
    raise SessError("The peers broker did not confirm it.", "Check that it is running.")
