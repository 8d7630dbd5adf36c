"""Which Cursor sessions are in the middle of a turn. Nothing shows that one is open and at rest."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress

from sess.agents.client import Live, Session
from sess.agents.client_processes import client_processes
from sess.agents.cursor.client import CLIENT
from sess.agents.lines import parse_record, read_tail
from sess.agents.records import WRONG_SHAPE

# The editor outlives its chats, so a turn that has been silent for this long counts as cut off.
_SILENT_SECONDS = 60 * 60
_TAIL_BYTES = 1024 * 1024
# Its editor, server or CLI, as a program or as the script that an interpreter runs.
_PROGRAM = re.compile(r"(?i)(?:^|/)\.?cursor(?:-agent|-server|\.app)?(?:/|$)")


def live_sessions() -> list[Session]:
    """Return the sessions whose open turn was written since some process of Cursor's started."""
    recent = [stored for stored in CLIENT.all_stored() if time.time() - stored.modified < _SILENT_SECONDS]
    in_a_turn = [stored for stored in recent if _is_in_a_turn(stored.file)]
    if not in_a_turn:
        return []
    running = client_processes(lambda arguments: any(map(_PROGRAM.search, arguments[:3])))
    started = min((process.started for process in running), default=time.time())
    sessions = [CLIENT.read_stored(stored) for stored in in_a_turn if stored.modified >= started]
    return [session._replace(live=Live(None, "busy", session.updated)) for session in sessions]


def calling_session(environment: Mapping[str, str]) -> Session | None:
    session_id = environment.get("CURSOR_CONVERSATION_ID")
    if not session_id:
        return None
    found = [session for session in CLIENT.find(session_id) if session.id == session_id]
    # The transcript may not be written until the first turn has ended.
    newest = max(found, key=lambda session: session.updated, default=CLIENT.session(session_id, "", "", None))
    return newest._replace(live=Live(None, "busy", newest.updated))


def was_cut_off(session: Session) -> bool | None:
    return None


def _is_in_a_turn(transcript: str) -> bool:
    """Return whether a transcript ends with a prompt or a tool call. Older versions record no turn's end."""
    with suppress(OSError, *WRONG_SHAPE), open(transcript, "rb") as file:
        last = parse_record(read_tail(file, _TAIL_BYTES).splitlines()[-1]) or {}
        kinds = [block["type"] for block in last["message"]["content"]]
        return last["role"] == "user" or "tool_use" in kinds
    return False
