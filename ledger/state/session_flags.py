"""What `sess` itself did to a session: when it closed or handed over, and the files written for it."""

import time
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from sess.base.state import Document, Store
from sess.ledger.model import session_document

Mark = Literal["closed", "parked", "handed_over", "dismissed", "taken"]


class Claim(NamedTuple):
    """A file that is a session's without any edit in its transcript: written for it, or inherited."""

    at: float
    content: str | None  # Its fingerprint then; None for a deleted file.


class Marks(NamedTuple):
    times: Mapping[str, float]
    claims: Mapping[str, Claim]  # By absolute path.

    def last(self, *marks: Mark) -> float:
        """When the newest of `marks` was set; 0 if none was."""
        return max(self.times.get(mark, 0) for mark in marks)


def _merge(copies: Sequence[Document]) -> Document:
    return {
        part: {key: value for copy in copies for key, value in copy.get(part, {}).items()}
        for part in ("times", "claims")
    }


def load_marks(store: Store, agent: str, session_id: str) -> Marks:
    data = store.load(session_document(agent, session_id, "marks"), _merge)
    return Marks(data["times"], {path: Claim(**claim) for path, claim in data["claims"].items()})


def set_mark(store: Store, agent: str, session_id: str, mark: Mark, *, clear: bool = False) -> None:
    with store.editing(session_document(agent, session_id, "marks"), _merge) as data:
        data["times"][mark] = 0 if clear else time.time()


def claim_files(store: Store, agent: str, session_id: str, contents: Mapping[str, str | None]) -> None:
    """Record that these absolute paths, with these fingerprints, are the session's as of now."""
    with store.editing(session_document(agent, session_id, "marks"), _merge) as data:
        data["claims"].update(
            {path: Claim(time.time(), content)._asdict() for path, content in contents.items()}
        )
