"""Naming the session that an output is about."""

from sess.agents.clients import client
from sess.ledger.model import Subject


def subject_json(subject: Subject) -> dict[str, object] | None:
    return subject.as_json() if subject.session else None


def subject_line(subject: Subject, unless_named: str = "") -> str:
    """Return words such as `Codex session api (1f3a9c2e, live)`, less a name that is `unless_named`."""
    if subject.session is None:
        return "your own work (no session)"
    name = "" if subject.name in (subject.short_id, unless_named) else f" {subject.name}"
    state = "live" if subject.live else "ended"
    return f"{client(subject.agent).title} session{name} ({subject.short_id}, {state})"
