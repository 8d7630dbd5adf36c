"""An ended session in brief: enough to list or offer it, without asking git whose each line is."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from sess.agents.client import Session
from sess.agents.reading import read_digest
from sess.agents.texts import prompt_of, reply_of
from sess.base.state import Store
from sess.base.text import count
from sess.ledger.items.build import build_ledger
from sess.ledger.items.evidence import Evidence
from sess.ledger.model import by_priority
from sess.ledger.select_session import subject_of
from sess.ledger.state.inheritance import load_inheritance
from sess.ledger.state.item_ids import load_item_ids
from sess.ledger.state.notes import load_notes
from sess.ledger.state.session_flags import load_marks
from sess.wording.endings import EndingKind, read_ending

_TAIL_LIMIT = 1000
_SETTLED_AS = {"closed": "Closed", "parked": "Parked", "taken": "Taken over"}
_OPEN_AS = {"discussing": "Asks", "in-progress": "Unfinished", "blocked": "Blocked", "pending": "Still to do"}


class Standing(Struct, frozen=True):
    """How a session's conversation ended."""

    topic: str
    inherited_label: str
    next_action: str
    open_work: str  # Its most urgent open item or question. Empty if there is none.
    settled: str  # Such as "Closed", if someone dealt with it after its last request.
    last_prompt: str  # Its start.
    last_reply: str  # Its end.
    ending: EndingKind


class PastSession(NamedTuple):
    session: Session
    title: str
    worktree: Path | None  # None if it worked in none, or that is gone.
    branch: str | None
    standing: Standing
    uncommitted: int = 0  # How many of the files that it changed are still uncommitted.
    unpushed: int = 0

    @property
    def needs_person(self) -> bool:
        left_something = self.standing.open_work or self.uncommitted or self.unpushed
        return bool(left_something) and not self.standing.settled

    @property
    def next_step(self) -> str:
        """What it left, in one line, or else how it ended."""
        if not self.needs_person:
            return self.standing.settled or "Nothing is left open"
        left = {"uncommitted file": self.uncommitted, "unpushed commit": self.unpushed}
        parts = [count(number, noun) for noun, number in left.items() if number]
        return " · ".join(filter(None, [*parts, self.standing.open_work]))


def _settled_as(marks: Mapping[str, float], last_request_at: float) -> str:
    """Return how the session was dealt with after its last request, or an empty string."""
    newest = max(_SETTLED_AS, key=lambda mark: marks.get(mark, 0))
    if marks.get(newest, 0) > last_request_at:
        return _SETTLED_AS[newest]
    # Every close also dismisses its session, so this mark says the least.
    return "Dismissed" if marks.get("dismissed", 0) > last_request_at else ""


def read_standing(store: Store, session: Session, uncommitted: Sequence[str]) -> Standing:
    """Return an ended session's standing, from the same ledger as `sess status` but without cards or git."""
    digest, subject = read_digest(session, quiet=True, save=False), subject_of(session)
    inheritance = load_inheritance(store, subject, digest)
    evidence = Evidence(
        digest=digest,
        notes=load_notes(store, subject),
        inheritance=inheritance,
        ids=load_item_ids(store, subject),
        uncommitted=frozenset(uncommitted),
    )
    ledger = build_ledger(evidence)
    work = [item for item in by_priority(ledger.items) if item.kind != "job"]
    turn = ledger.last_turn
    marks = load_marks(store, session.agent, session.id).times
    reply = reply_of(turn) if turn else ""
    return Standing(
        topic=ledger.topic,
        inherited_label=inheritance.summary.label,
        next_action=ledger.next_action,
        open_work=f"{_OPEN_AS[work[0].status]}: {work[0].text}" if ledger.park_reason else "",
        settled=_settled_as(marks, turn.started_by if turn else 0),
        last_prompt=prompt_of(turn)[:_TAIL_LIMIT] if turn else "",
        last_reply=reply[-_TAIL_LIMIT:],
        ending=read_ending(reply).kind if turn and turn.state == "ended" else "none",
    )
