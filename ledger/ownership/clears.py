"""Which sessions a session replaced when the person typed `/clear`."""

from collections.abc import Sequence
from math import inf

from sess.ledger.ownership.evidence import Author


def _ended_at_clear(author: Author, earlier: Sequence[Author]) -> str | None:
    """Until its first reply, a cleared session does not say which one it replaced."""
    cleared_at = author.digest.cleared_at
    if not cleared_at:
        return None
    distances = {}
    for other in earlier:
        session = other.subject.session
        if session is None or session.live or session.agent != author.subject.agent:
            continue
        if 0 < other.digest.started <= cleared_at:
            distances[session.id] = abs(session.updated - cleared_at)
    return min(distances, key=distances.__getitem__, default=None)


def cleared_sessions(author: Author, others: Sequence[Author]) -> set[str]:
    """Return the ids of the sessions that came before this one in the same client process."""
    earlier = [other for other in others if other.digest.started <= (author.digest.started or inf)]
    previous = author.digest.predecessor or _ended_at_clear(author, earlier)
    if not previous:
        return set()
    # A client may name the first of a row of clears rather than the one just before.
    row = {previous}
    for _ in earlier:
        for other in earlier:
            link = {other.subject.id, other.digest.predecessor or other.subject.id}
            if link & row:
                row |= link
    return row
