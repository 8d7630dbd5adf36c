"""OpenCode: finding its stored sessions, in its databases or in a file that `opencode export` wrote."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from sess.agents.client import Client, Live, Session, Stored, Transcript
from sess.agents.lines import read_document
from sess.agents.opencode import database
from sess.agents.records import first_text
from sess.base.text import plain

_HEAD_SIZE = 4096
_EXPORT_OPENING = rb'[^{]*\{\s*"(?:info|messages)"\s*:'  # Some versions print a line of progress first.


def _is_export(path: Path) -> bool:
    with open(path, "rb") as file:
        return bool(re.match(_EXPORT_OPENING, file.read(_HEAD_SIZE)))


class OpenCode(Client):
    name = "opencode"
    title = "OpenCode"
    nickname = "OpenCode"
    session_variables = ("OPENCODE_SESSION_ID",)  # Our plugin sets it.
    launch = "opencode --prompt={prompt}"
    reopen = "opencode --session {id}"
    known_live_by = "process"
    ids_start_with_time = True

    def session_in(self, row: database.SessionRow, live: Live | None = None) -> Session:
        return self.session(row.id, row.directory, row.title, row.file, live)._replace(updated=row.updated)

    def all_stored(self) -> Iterator[Stored]:
        for row in database.sessions("TRUE"):
            yield Stored(row.file, row.updated, str(row.updated), row.id, row.title)

    def read_stored(self, stored: Stored) -> Session | None:
        rows = [row for row in database.sessions("id = ?", stored.key) if row.file == stored.file]
        return self.session_in(rows[0]) if rows else None

    def find(self, wanted: str) -> list[Session]:
        # Every id starts with `ses_`, so a shorter word, such as `s`, names none.
        is_start = "length(?1) > 4 AND instr(lower(id), ?1) = 1"
        rows = database.sessions(f"lower(substr(id, -8)) = ?1 OR {is_start}", plain(wanted).lower())
        return [self.session_in(row) for row in rows]

    def from_transcript(self, path: Path) -> Session | None:
        with suppress(OSError):
            match read_document(str(path)) if _is_export(path) else {}:
                case {"info": {"id": str(session_id)} as info, "messages": list()}:
                    title = database.given_title(first_text(info, ["title"]))
                    return self.session(session_id, first_text(info, ["directory"]), title, path)
        return None

    def transcripts(self, session: Session) -> list[Transcript]:
        file = str(session.transcript)
        if file not in database.database_paths():
            return super().transcripts(session)
        subagents = [Transcript(file, True, subagent) for subagent in database.subagent_ids(file, session.id)]
        return [Transcript(file, key=session.id), *subagents]


CLIENT = OpenCode()
