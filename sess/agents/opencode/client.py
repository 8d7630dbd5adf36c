"""OpenCode: finding its stored sessions, in its databases or in a file that `opencode export` wrote."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from sess.agents.client import Client, Live, Session, Stored, Transcript
from sess.agents.lines import read_document
from sess.agents.opencode import database
from sess.agents.records import first_text
from sess.base.errors import SessError
from sess.base.text import plain

_HEAD_SIZE = 4096
_EXPORT_OPENING = rb'[^{]*\{\s*"(?:info|messages)"\s*:'  # Some versions print a line of progress first.
_OLD_STORE_FILE = rb'"(?:id|sessionID)": ?"ses_'


class OpenCode(Client):
    name = "opencode"
    title = "OpenCode"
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
        if str(path) in database.database_paths():
            raise SessError(f"{path} holds all of OpenCode's sessions.", "Name one by its id or its title.")
        with suppress(OSError), open(path, "rb") as file:
            head = file.read(_HEAD_SIZE)
            is_export = re.match(_EXPORT_OPENING, head)
            if not is_export and path.suffix == ".json" and re.search(_OLD_STORE_FILE, head):
                problem = f"{path} is one of the files in which OpenCode kept its sessions before 1.2."
                raise SessError(f"{problem} sess does not read those.", database.OLD_STORE_ADVICE)
            match read_document(str(path)) if is_export else {}:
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
