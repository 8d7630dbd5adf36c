"""`sess resume`."""

import time
from collections.abc import Sequence
from typing import Annotated, NamedTuple

import typer

from sess.agents import clients
from sess.agents.client import Session
from sess.base.errors import DecisionNeededError, SessError, UsageError
from sess.base.text import age, one_line
from sess.cli.interrupts import finishing
from sess.cli.options import Common
from sess.cli.output import Styled, hand_over_streams, show, show_json, tell
from sess.cli.prompts import Choice, can_prompt, choose_one
from sess.cli.selection import follow_named_session, with_index
from sess.cli.wrapping import show_folded
from sess.history.index import RECENT_SECONDS
from sess.history.recent import past_sessions
from sess.ledger.model import NO_AGENT, Subject
from sess.ledger.resume.briefing import Briefing, brief
from sess.ledger.resume.candidate import Candidate, matching, may_name
from sess.ledger.resume.candidates import find_candidates
from sess.ledger.resume.from_state import read_in_full
from sess.ledger.resume.launch import check_client, prepare_launch, start
from sess.ledger.resume.take import holder_of, take
from sess.ledger.select_session import choose_subject, own_subject
from sess.ledger.workspace import Workspace, open_workspace

_CLIENT_NAMES = f"{', '.join(clients.NAMES[:-1])} or {clients.NAMES[-1]}"


class _Row(NamedTuple):
    candidate: Candidate
    holder: Subject | None

    @property
    def obstacle(self) -> str | None:
        if self.holder:
            return f"in use by {self.holder.name}"
        return self.candidate.problem.message if self.candidate.problem else None

    @property
    def title(self) -> str:
        candidate = self.candidate
        parts = [one_line(candidate.name), candidate.kind]
        if candidate.written:
            parts.append(f"{age(time.time() - candidate.written)} ago")
        if candidate.header.branch:
            parts.append(candidate.header.branch)
        return " · ".join(parts)


def command(
    common: Common,
    label: Annotated[
        str | None,
        typer.Argument(
            metavar="[LABEL]", help="A label, card ID, session id, file name or words from a title."
        ),
    ] = None,
    peek: Annotated[bool, typer.Option("--peek", help="List or brief, and take nothing.")] = False,
    launch: Annotated[
        str | None,
        typer.Option("--launch", metavar="CLIENT", help=f"Start {_CLIENT_NAMES} on the briefing."),
    ] = None,
) -> int:
    """Take over parked, handed-over or crashed work, with a briefing.

    Example: sess resume fix-login
    """
    if launch is not None:
        check_client(launch)
        if peek or common.session:
            raise UsageError("--launch makes the new session the taker.", "Leave out --peek and --session.")
    follow_named_session(common, writes=not peek)
    live = clients.live_sessions()
    here = with_index(open_workspace(common.folder, offline=common.offline), live)
    agent = None if launch else _agent_taking(common, here, live)
    rows = [
        _Row(candidate, holder_of(candidate, live, agent)) for candidate in _candidates(here, live, label)
    ]
    chosen = _choose(common, here, rows, label, peek)
    if chosen is None:
        if launch:
            raise SessError(
                "There is nothing to resume, so no client was started.", "See `sess resume --peek`."
            )
        return _show_list(common, here, rows)
    chosen = read_in_full(chosen, live)
    briefing = brief(chosen, here, live)
    if peek:
        return _show_briefing(common, rows, briefing, None)
    starting = prepare_launch(launch, briefing.text) if launch else None
    taker = starting.taker if starting else agent or own_subject(chosen.workspace)
    with finishing():
        path = take(chosen, briefing.summary, taker, by_prompt=bool(starting and starting.by_prompt))
    taken = {**_row_json(_Row(chosen, None)), "path": path, "by": {"id": taker.id, "agent": taker.agent}}
    if common.json or not starting:
        _show_briefing(common, rows, briefing, taken)
    if not common.json:
        renamed = f"; it is now {path}" if path != chosen.path else ""
        tell(f"Took {chosen.name} {'as' if taker.agent == NO_AGENT else 'for'} {taker.name}{renamed}.")
    if starting:
        hand_over_streams(is_json=common.json)
        start(starting.command, chosen.workspace.root)
    return 0


def _candidates(here: Workspace, live: Sequence[Session], label: str | None) -> list[Candidate]:
    """Return what can be resumed. A session that `label` names counts at any age, finished or not."""
    recent = past_sessions(live, time.time() - RECENT_SECONDS, within=here.root)
    candidates = find_candidates(here, live, recent)
    if label is None or matching(candidates, label):
        return candidates
    named = past_sessions(
        live, 0, within=here.root, keep=lambda entry: may_name(label, entry.session, entry.title)
    )
    keys = {past.session.key for past in named}
    others = [past for past in recent if past.session.key not in keys]
    return find_candidates(here, live, [*others, *named], named=keys)


def _agent_taking(common: Common, here: Workspace, live: Sequence[Session]) -> Subject | None:
    """Only the caller or a named session: one that merely runs here has not read the briefing."""
    if common.session is None and clients.calling_session() is None:
        return None
    subject = choose_subject(here, common.session, live)
    return None if subject.agent == NO_AGENT else subject


def _rows_named(rows: Sequence[_Row], label: str) -> list[_Row]:
    """Return the free rows that `label` names. If none of them is free, the first will say why."""
    found = matching([row.candidate for row in rows], label)
    named = [row for row in rows if row.candidate in found]
    if not named:
        raise SessError(
            f"Nothing to resume matches `{one_line(label, 80)}`.",
            "`sess resume --peek` lists what there is.",
            _result(rows),
        )
    return [row for row in named if not row.obstacle] or named[:1]


def _default_rows(free: Sequence[_Row]) -> list[_Row]:
    """Work that someone chose to leave outranks a session that merely ended, and that outranks a reminder."""
    for kinds in (("carry", "handover", "snapshot"), ("session",), ("deferred",)):
        rows = [row for row in free if row.candidate.kind in kinds]
        if rows:
            return rows
    return []


def _choose(
    common: Common, here: Workspace, rows: list[_Row], label: str | None, peek: bool
) -> Candidate | None:
    """Return the candidate to take or to peek at, or None to list them all."""
    if label is None:
        free = [row for row in rows if not row.obstacle]
        options = _default_rows(free)
        if not options and not peek:  # With nothing else to take, a broken file's fault is the answer.
            options = [row for row in rows if row.candidate.problem][:1]
    else:
        options = free = _rows_named(rows, label)
    if len(options) > 1 and not peek:
        return _ask(common, here, rows, free)
    if len(options) != 1:
        return None
    candidate = options[0].candidate
    if candidate.problem:
        candidate.problem.details |= _result(rows)
        raise candidate.problem
    return candidate


def _ask(common: Common, here: Workspace, rows: Sequence[_Row], free: Sequence[_Row]) -> Candidate:
    if can_prompt(common):
        choices = [Choice(one_line(f"{row.title} · {row.candidate.summary.topic}", 110), row) for row in free]
        return choose_one("Resume which?", choices).candidate
    if not common.json:
        _show_list(common, here, rows)
    example = f"Name one, as in `sess resume {free[0].candidate.name}`."
    raise DecisionNeededError(f"{len(free)} can be resumed.", example, _result(rows))


def _row_json(row: _Row) -> dict[str, object]:
    candidate, header = row.candidate, row.candidate.header
    return {
        "label": candidate.label,
        "name": candidate.name,
        "kind": candidate.kind,
        "path": candidate.path,
        "also": [older.path for older in candidate.older if older.path],
        "worktree": str(candidate.workspace.root),
        "session": header.session or candidate.short_id or None,
        "agent": header.agent or None,
        "branch": header.branch,
        "age": int(time.time() - candidate.written) if candidate.written else None,
        "topic": candidate.summary.topic,
        "next_action": candidate.summary.next_action,
        "held_by": row.holder and row.holder.id,
        "problem": candidate.problem and str(candidate.problem),
    }


def _result(rows: Sequence[_Row]) -> dict[str, object]:
    return {
        "candidates": list(map(_row_json, rows)),
        "taken": None,
        "briefing": None,
        "drift": [],
        "inbox": [],
    }


def _show_list(common: Common, here: Workspace, rows: Sequence[_Row]) -> int:
    if common.json:
        show_json(_result(rows))
        return 0
    for row in rows:
        candidate, summary = row.candidate, row.candidate.summary
        show(Styled(row.title, "dim" if row.obstacle else "bold"))
        if candidate.kind == "deferred":
            for item in summary.open_items:
                show(f"  {item.text}")
        elif summary.topic:
            show("  ", one_line(summary.topic, 78))
        if summary.next_action and candidate.kind != "deferred":
            show("  ", one_line(f"Next: {summary.next_action}", 78))
        if candidate.workspace.root != here.root:
            show(f"  In {candidate.workspace.root}")
        if row.obstacle:
            show("  ", Styled(f"Not offered: {row.obstacle}", "yellow"))
    if not rows:
        show("Nothing to resume: no carry, handover or crashed session in any worktree.")
    return 0


def _show_briefing(common: Common, rows: Sequence[_Row], briefing: Briefing, taken: object) -> int:
    if common.json:
        inbox = [{"path": path, **message._asdict()} for path, message in briefing.inbox]
        drift = [change._asdict() for change in briefing.drift]
        show_json(
            {**_result(rows), "taken": taken, "briefing": briefing.text, "drift": drift, "inbox": inbox}
        )
    else:
        for line in briefing.text.split("\n"):
            show_folded(line, indent=len(line) - len(line.lstrip(" -")))
    return 0
