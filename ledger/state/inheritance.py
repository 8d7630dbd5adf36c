"""What a session took over from a carry or a handover."""

import re
from contextlib import suppress
from typing import NamedTuple

from sess.agents.digest import Digest
from sess.base.errors import SessError
from sess.base.state import Store, to_stored
from sess.ledger.model import Subject, session_document
from sess.ledger.summary import Summary, summary_from_stored

_LAUNCH_OPENING = "Carry on the work below, which `sess resume` has handed to you (launch "


class Source(NamedTuple):
    """A carry or handover region that the taker's next handover or close replaces."""

    kind: str
    path: str  # Absolute.
    agent: str
    session: str
    stamp: str = ""  # Of the text as it was taken. What its session has written since is not replaced.


class Inheritance(NamedTuple):
    at: float = 0  # When the session last took work over.
    summary: Summary = Summary()
    sources: tuple[Source, ...] = ()  # Their sessions' file claims are now the taker's.


def launch_line(launch_id: str) -> str:
    """Opens the first prompt of a session that `sess resume --launch` starts."""
    return f"{_LAUNCH_OPENING}{launch_id})."


def launch_id_in(prompt: str) -> str | None:
    """None for any prompt but such a briefing, which is no request of the person's."""
    match = re.match(rf"{re.escape(_LAUNCH_OPENING)}([0-9a-f-]{{36}})\)", prompt)
    return match[1] if match else None


def load_inheritance(store: Store, subject: Subject, digest: Digest | None = None) -> Inheritance:
    """A client that chose its own id at launch is known by its first prompt, so that needs `digest`."""
    data = store.load(subject.document("inheritance"))
    if not data and digest and digest.turns and (launch_id := launch_id_in(digest.turns[0].prompt)):
        data = store.load(session_document(subject.agent, launch_id, "inheritance"))
        if data:
            with suppress(SessError):  # From now on it is found by the session's own id.
                store.save(subject.document("inheritance"), data)
    sources = tuple(Source(**source) for source in data.get("sources", ()))
    return Inheritance(data.get("at", 0), summary_from_stored(data), sources)


def save_inheritance(store: Store, subject: Subject, inheritance: Inheritance) -> None:
    data = {"at": inheritance.at, **to_stored(inheritance.summary), "sources": to_stored(inheritance.sources)}
    store.save(subject.document("inheritance"), data)
