"""What `sess` itself did to a session: when it closed or handed over, and the files written for it."""

import time
from collections.abc import Mapping, Sequence
from typing import Literal

from msgspec import Struct

from sess.base.files import fingerprint
from sess.base.state import Document, Store, from_stored, to_stored
from sess.ledger.model import session_document

Mark = Literal["closed", "parked", "handed_over", "dismissed", "taken"]


class Claim(Struct, frozen=True):
    """A file that is a session's without any edit in its transcript: written for it, or inherited."""

    at: float
    content: str | None  # Its fingerprint then; None for a deleted file.
    kept: int = 0  # Where text was appended, how many lines the file had. Those are not claimed.
    is_work: bool = True  # False where only a close, an undo or a resume has touched the file.


class Marks(Struct):
    times: dict[str, float]
    claims: dict[str, Claim]  # The newest for each absolute path.
    earlier_claims: dict[str, list[Claim]]
    hook_rewrites: list[float]  # When files changed under the git hooks of a commit made for the session.

    def last(self, *marks: Mark) -> float:
        """Return when the newest of `marks` was set, or 0 if none was."""
        return max(self.times.get(mark, 0) for mark in marks)


def _merge(copies: Sequence[Document]) -> Document:
    merged: Document = {"times": {}, "claims": {}, "earlier_claims": {}, "hook_rewrites": []}
    for copy in copies:
        for name in ("times", "claims", "earlier_claims"):
            merged[name].update(copy.get(name, {}))
        merged["hook_rewrites"] = sorted({*merged["hook_rewrites"], *copy.get("hook_rewrites", ())})
    return merged


def load_marks(store: Store, agent: str, session_id: str) -> Marks:
    return from_stored(store.load(session_document(agent, session_id, "marks"), _merge), Marks)


def set_mark(store: Store, agent: str, session_id: str, mark: Mark, *, clear: bool = False) -> None:
    with store.editing(session_document(agent, session_id, "marks"), _merge) as data:
        data["times"][mark] = 0 if clear else time.time()


def _add_claims(store: Store, agent: str, session_id: str, claims: Mapping[str, Claim]) -> None:
    with store.editing(session_document(agent, session_id, "marks"), _merge) as data:
        for path, claim in claims.items():
            if claim.kept and path in data["claims"]:
                data["earlier_claims"].setdefault(path, []).append(data["claims"][path])
            else:
                data["earlier_claims"].pop(path, None)
            data["claims"][path] = to_stored(claim)


def claim_files(store: Store, agent: str, session_id: str, contents: Mapping[str, str | None]) -> None:
    """Record that these absolute paths, with these fingerprints, are wholly the session's as of now."""
    work = {path for path, claim in load_marks(store, agent, session_id).claims.items() if claim.is_work}
    claims = {path: Claim(time.time(), content, is_work=path in work) for path, content in contents.items()}
    _add_claims(store, agent, session_id, claims)


def claim_writes(
    store: Store, agent: str, session_id: str, writes: Mapping[str, tuple[bytes | None, bytes | None]]
) -> None:
    """Record what was written for the session, as each absolute path's content before and after."""
    claims = {}
    for path, (before, after) in writes.items():
        kept = 0
        if before and after and after.startswith(before):
            kept = before.count(b"\n")
        claims[path] = Claim(time.time(), None if after is None else fingerprint(after), kept)
    _add_claims(store, agent, session_id, claims)


def record_hook_rewrite(store: Store, agent: str, session_id: str) -> None:
    """Record that a commit's hooks have just changed files. They count as the session's formatter."""
    with store.editing(session_document(agent, session_id, "marks"), _merge) as data:
        data["hook_rewrites"].append(time.time())
