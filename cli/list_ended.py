"""The ended sessions of `sess list --recent`, for a terminal, as Markdown rows and as JSON."""

import time
from collections.abc import Iterator, Sequence

from sess.agents.clients import client
from sess.cli.list_formats import line_json, markdown_cell
from sess.cli.output import Styled, show, tell
from sess.cli.past import show_session, whereabouts
from sess.fleet.groups import Line
from sess.fleet.row import Row, minutes_between
from sess.ledger.past_session import PastSession


def ended_groups(sessions: Sequence[PastSession]) -> Iterator[tuple[str, list[PastSession]]]:
    for heading, needs_person in (("Ended with work left", True), ("Ended and done", False)):
        members = [past for past in sessions if past.needs_person == needs_person]
        if members:
            yield heading, members


def show_ended(sessions: Sequence[PastSession]) -> None:
    for heading, members in ended_groups(sessions):
        show("\n", Styled(heading, "red" if members[0].needs_person else "dim"))
        for past in members:
            show_session(
                past.session, past.title, past.repository, past.next_step if past.needs_person else ""
            )
    if any(past.needs_person for past in sessions):
        tell("\nGo on with one with `sess reopen ID`, or put it aside with `sess dismiss ID`.")


def ended_markdown_rows(sessions: Sequence[PastSession]) -> Iterator[str]:
    for heading, members in ended_groups(sessions):
        yield f"| **{heading}** | | |"
        for past in members:
            short_id = client(past.session.agent).short_id(past.session.id)
            name = f"{past.title} ({short_id} · {whereabouts(past.session, past.repository)})"
            yield f"| {markdown_cell(name)} | - | {markdown_cell(past.next_step)} |"


def _row_json(past: PastSession) -> dict[str, object]:
    row = Row(
        past.session,
        past.title,
        "unknown",
        minutes=minutes_between(past.session.updated, time.time()),
        worktree=past.worktree,
        branch=past.branch,
        dirty=past.uncommitted if past.worktree else None,
        last_prompt=past.standing.last_prompt,
        last_reply=past.standing.last_reply,
    )
    line = Line(row, "needs-you" if past.needs_person else "done", past.next_step)
    # GitHub is not asked about an ended session's branch.
    pr_lookup = "unknown" if past.worktree and past.branch else "not-applicable"
    return {**line_json(line), "status": "ended", "ending": past.standing.ending, "pr_lookup": pr_lookup}


def ended_json(sessions: Sequence[PastSession]) -> list[dict[str, object]]:
    return [_row_json(past) for _, members in ended_groups(sessions) for past in members]
