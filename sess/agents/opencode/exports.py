"""Reading the JSON file that `opencode export` writes."""

import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from sess.agents.folders import modified
from sess.agents.lines import DOCUMENT_LIMIT, parse_record
from sess.agents.opencode.database import Message
from sess.agents.records import Record
from sess.base.files import read_bytes

_HEAD_SIZE = 4096
# Some versions print a line of progress first.
_OPENING = re.compile(rb'[^{]*\{\s*"(?:info|messages)"\s*:')


@lru_cache(maxsize=1)
def _read(path: str, _modified: float) -> Record:
    with open(path, "rb") as file:
        if not _OPENING.match(file.read(_HEAD_SIZE)):
            return {}
    data = read_bytes(Path(path), DOCUMENT_LIMIT) or b""
    return parse_record(data[data.find(b"{") :]) or {}


def session_info(path: str) -> Record:
    """Return what an export says of its session. It is empty if the file is no export."""
    match _read(path, modified(path)):
        case {"info": {"id": str()} as info, "messages": list()}:
            return dict(info)
    return {}


def message_at(path: str, index: int) -> Message | None:
    match _read(path, modified(path)).get("messages", [])[index : index + 1]:
        case [{"info": dict(info), "parts": list(parts)}]:
            return Message(index, (index, str(info.get("id", index))), info, parts)
        case [_]:
            return Message(index, (index, ""), {}, [])
    return None


def messages(path: str) -> Iterator[Message]:
    index = 0
    while message := message_at(path, index):
        yield message
        index += 1
