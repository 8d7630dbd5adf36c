"""What a session took over from a carry or a handover."""

import re
from contextlib import suppress
from typing import NamedTuple

from sess.agents.digest import Digest
from sess.base.errors import SessError
from sess.base.state import Store, to_stored
from sess.ledger.model import Decision, OpenItem, Subject, session_document

_LAUNCH_OPENING = "Carry on the work below, which `sess resume` has handed to you (launch "


class Source(NamedTuple):
    """A carry or handover region that the taker's next handover or close replaces."""

    kind: str
    path: str  # Absolute.
    agent: str
    session: str
    stamp: str = ""  # Of the text as it was taken. What its session has written since is not replaced.


class Inheritance(NamedTuple):
    at: float = 0
    label: str = ""
    topic: str = ""
    next_action: str = ""
    open_items: tuple[OpenItem, ...] = ()
    decisions: tuple[Decision, ...] = ()
    instructions: tuple[str, ...] = ()
    watch_outs: tuple[str, ...] = ()
    cards: tuple[str, ...] = ()
    sources: tuple[Source, ...] = ()  # Their sessions' file claims are now the taker's.
    lessons: tuple[str, ...] = ()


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
    return Inheritance(
        at=data.get("at", 0),
        label=data.get("label", ""),
        topic=data.get("topic", ""),
        next_action=data.get("next_action", ""),
        open_items=tuple(OpenItem(**item) for item in data.get("open_items", ())),
        decisions=tuple(
            Decision(it["text"], it["why"], tuple(it["rejected"])) for it in data.get("decisions", ())
        ),
        instructions=tuple(data.get("instructions", ())),
        watch_outs=tuple(data.get("watch_outs", ())),
        cards=tuple(data.get("cards", ())),
        sources=tuple(Source(**source) for source in data.get("sources", ())),
        lessons=tuple(data.get("lessons", ())),
    )


def save_inheritance(store: Store, subject: Subject, inheritance: Inheritance) -> None:
    store.save(subject.document("inheritance"), to_stored(inheritance))
