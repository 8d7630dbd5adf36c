"""The groups and chains in which `sess list` prints the sessions."""

import re
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from sess.agents.client import Session
from sess.agents.clients import NAMES, client
from sess.base.config import Settings
from sess.base.errors import SessError
from sess.base.text import clip, one_line
from sess.fleet.buckets import Bucket, step_at_rest, step_while_busy
from sess.fleet.listing import Prerequisite, Row, build_rows, session_row
from sess.fleet.sending import Delivery, send_message
from sess.fleet.state import read_again, read_states
from sess.repo.github.lookup import CACHE_SECONDS

# It quotes nothing: a reply may repeat a web page or a PR comment, and this arrives as the person's word.
CONTINUE_MESSAGE = "Continue with the next step you proposed."
_TITLES: dict[Bucket, str] = {
    "needs-you": "Needs you",
    "can-continue": "{agent} can continue",
    "waiting": "Waiting on something outside",
    "working": "Working",
    "done": "Done",
    "stale": "Stale",
}
_STEP_LIMIT = 69
_SUFFIX_LIMIT = 45


class Line(NamedTuple):
    """A row with its place in the list."""

    row: Row
    bucket: Bucket
    step: str
    parent: Row | None = None
    tree: str = ""  # What is drawn before its name.


class Group(NamedTuple):
    bucket: Bucket
    title: str
    lines: list[Line]


def read_groups(
    settings: Settings, *, caller: tuple[str, str] | None = None, max_age: float = CACHE_SECONDS
) -> list[Group]:
    """Return the live sessions as `sess list` shows them, without the one whose key is `caller`."""
    rows = build_rows(read_states(settings), settings, max_age)  # Others may wait on the caller's PR.
    return group_rows([row for row in rows if row.session.key != caller])


def continue_session(shown: Row, settings: Settings) -> Delivery:
    """Send the message, unless the session no longer makes the offer that the person was shown."""
    try:
        current = session_row(read_again(shown.session, settings), time.time())
    except SessError as error:
        return Delivery(False, "none", str(error))
    if current.status != "idle" or current.ending != shown.ending:
        return Delivery(False, "none", "It has moved on since the list was shown. Nothing was sent.")
    return send_message(shown.session, CONTINUE_MESSAGE, settings)


def group_rows(rows: Sequence[Row]) -> list[Group]:
    """Return the groups that have rows. Longer chains come first, as they hold up the most sessions."""
    nesting = _nesting(rows)
    chains = [list(_chain(row, rows, nesting)) for row in rows if row.session not in nesting]
    grouped: dict[Bucket, list[Line]] = {bucket: [] for bucket in _TITLES}
    for chain in sorted(chains, key=len, reverse=True):
        buckets = {line.bucket for line in chain}
        if chain[0].bucket == "held":  # Nothing in the list holds the root, so it waits on something outside.
            buckets.add("waiting")
        grouped[next(bucket for bucket in _TITLES if bucket in buckets)] += chain
    groups = []
    for bucket, lines in grouped.items():
        agents = {line.row.session.agent for line in lines}
        agent = client(NAMES[0]).nickname if agents == {NAMES[0]} else "Agent"
        groups.append(Group(bucket, _TITLES[bucket].format(agent=agent), lines))
    return [group for group in groups if group.lines]


def _nesting(rows: Sequence[Row]) -> dict[Session, Prerequisite]:
    """Return, for each nested session, its first blocker that a listed session owns, barring loops."""
    listed = {row.session for row in rows}
    nesting: dict[Session, Prerequisite] = {}
    for row in rows:
        for blocker in row.blockers:
            root = blocker.owner
            while root and root.session in nesting:
                root = nesting[root.session].owner
            if root and root.session in listed and root.session != row.session:
                nesting[row.session] = blocker
                break
    return nesting


def _chain(
    row: Row, rows: Sequence[Row], nesting: Mapping[Session, Prerequisite], tree: str = "", indent: str = ""
) -> Iterator[Line]:
    """Yield the row's line, and then the lines of all that are nested under it."""
    bucket, step = step_while_busy(row) if row.status == "busy" else step_at_rest(row)
    nested_by = nesting.get(row.session)
    step = _with_unshown_blockers(step, row, nested_by)
    yield Line(row, bucket, step, nested_by.owner if nested_by else None, tree)
    below = {session for session, by in nesting.items() if by.owner and by.owner.session == row.session}
    children = [other for other in rows if other.session in below]
    for child in children:
        branch, margin = ("└", "  ") if child is children[-1] else ("├", "│ ")
        if nesting[child.session].via == "reply":
            branch += "?"
        yield from _chain(child, rows, nesting, f"{indent}{branch} ", indent + margin)


def _with_unshown_blockers(step: str, row: Row, nested_by: Prerequisite | None) -> str:
    """Return the step on one short line, with `; on #12` for each blocker that nothing else shows."""
    step = one_line(step, _STEP_LIMIT)
    suffix = ""
    for blocker in row.blockers:
        if blocker is not nested_by and not re.search(rf"{re.escape(blocker.label)}(?!\w)", step):
            suffix += f"; on {blocker.label}"
    suffix = one_line(suffix, _SUFFIX_LIMIT)
    return clip(step, _STEP_LIMIT - len(suffix)) + suffix
