"""What a session took over from a carry or a handover."""

import re
from contextlib import suppress
from typing import NamedTuple

from sess.agents.digest import Digest, Turn
from sess.base.errors import SessError
from sess.base.state import Store, from_stored, to_stored
from sess.ledger.model import Subject, session_document
from sess.ledger.summary import Summary
from sess.wording.prompts import LAUNCH_OPENING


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
    head: str = ""  # The worktree's commit at that time.


def launch_line(launch_id: str) -> str:
    """Return the line that opens the first prompt of a session that `sess resume --launch` starts."""
    return f"{LAUNCH_OPENING}{launch_id})."


def launch_id_in(prompt: str) -> str | None:
    """Return the id in a prompt that `sess resume --launch` wrote, or None for any other prompt."""
    match = re.match(re.escape(LAUNCH_OPENING) + r"([0-9a-f-]{36})\)", prompt)
    return match[1] if match else None


def is_briefing(turn: Turn) -> bool:
    """Return whether `sess` wrote the prompt, as a handover's opener or for `sess resume --launch`."""
    opening = turn.reading.opening
    if opening.startswith("Continuing "):
        return " for project `" in opening
    return opening.startswith(LAUNCH_OPENING)


def load_inheritance(store: Store, subject: Subject, digest: Digest | None = None) -> Inheritance:
    """Return what the session took over. Without its `digest`, a launched session may not be recognised."""
    data = store.load(subject.document("inheritance"))
    launch_id = launch_id_in(digest.turns[0].reading.opening) if digest and digest.turns else None
    if launch_id and not data:
        # Its client chose the session's id, so the work waits under that of the launch.
        data = store.load(session_document(subject.agent, launch_id, "inheritance"))
        if data:
            with suppress(SessError):
                store.save(subject.document("inheritance"), data)
    sources = tuple(Source(**source) for source in data.get("sources", ()))
    return Inheritance(data.get("at", 0), from_stored(data, Summary), sources, data.get("head", ""))


def save_inheritance(store: Store, subject: Subject, inheritance: Inheritance) -> None:
    data = {"at": inheritance.at, **to_stored(inheritance.summary), "sources": to_stored(inheritance.sources)}
    store.save(subject.document("inheritance"), {**data, "head": inheritance.head})
