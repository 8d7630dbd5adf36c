"""`sess resume`."""

import shlex
import time
from collections.abc import Sequence
from typing import Annotated, Literal

import typer

from sess.agents import clients
from sess.agents.client import Session
from sess.base.errors import DecisionNeededError, SessError, UsageError
from sess.base.text import code, one_line
from sess.cli.interrupts import finishing
from sess.cli.options import Common
from sess.cli.output import hand_over_streams, show, show_json, tell
from sess.cli.prompts import Choice, can_prompt, choose_one
from sess.cli.resume_output import Row, result_json, row_json, show_briefing, show_list
from sess.cli.selection import follow_named_session, with_index
from sess.history.index import RECENT_SECONDS
from sess.history.recent import past_sessions
from sess.ledger.files.index import is_carry
from sess.ledger.model import NO_AGENT, Subject
from sess.ledger.resume.arrive import Way, arrive, reason_to_stay
from sess.ledger.resume.briefing import Briefing, brief
from sess.ledger.resume.candidate import Candidate, matching, may_name
from sess.ledger.resume.candidates import find_candidates
from sess.ledger.resume.drop import drop
from sess.ledger.resume.from_branches import closing_news
from sess.ledger.resume.from_state import read_in_full
from sess.ledger.resume.launch import check_client, prepare_launch, start
from sess.ledger.resume.take import check_free, holder_of, take
from sess.ledger.select_session import choose_subject, own_subject
from sess.ledger.workspace import Workspace, open_workspace
from sess.repo.branch_files import Tip
from sess.repo.worktrees import checked_out_in

_CLIENT_NAMES = f"{', '.join(clients.NAMES[:-1])} or {clients.NAMES[-1]}"


def command(
    common: Common,
    label: Annotated[
        str | None,
        typer.Argument(
            metavar="[LABEL]", help="A label, card ID, session id, file name, branch or words from a title."
        ),
    ] = None,
    peek: Annotated[bool, typer.Option("--peek", help="List or brief, and take nothing.")] = False,
    switch: Annotated[
        bool, typer.Option("--switch", help="Switch this clean worktree to the carry's branch.")
    ] = False,
    worktree: Annotated[
        bool, typer.Option("--worktree", help="Add a worktree for the carry's branch.")
    ] = False,
    discard: Annotated[
        bool, typer.Option("--drop", help="Stop offering it, and remove it from this worktree.")
    ] = False,
    launch: Annotated[
        str | None,
        typer.Option("--launch", metavar="CLIENT", help=f"Start {_CLIENT_NAMES} on the briefing."),
    ] = None,
) -> int:
    """Take over parked, handed-over or crashed work, with a briefing.

    Example: sess resume fix-login
    """
    if peek + switch + worktree + discard > 1:
        raise UsageError("--peek, --switch, --worktree and --drop exclude each other.", "Give one of them.")
    if launch is not None:
        check_client(launch)
        if peek or discard or common.session:
            raise UsageError(
                "--launch makes the new session the taker.", "Leave out --peek, --drop and --session."
            )
    follow_named_session(common, writes=not peek)
    live = clients.live_sessions()
    here = with_index(open_workspace(common.folder, offline=common.offline), live)
    agent = None if launch else _agent_taking(common, here, live)
    rows = [Row(candidate, holder_of(candidate, live, agent)) for candidate in _candidates(here, live, label)]
    if discard:
        chosen = _choose_to_drop(common, here, rows, label)
        check_free(chosen, live, agent)
        _drop(common, here, rows, chosen)
        return 0
    found = _choose(common, here, rows, label, peek)
    if found is None:
        if launch:
            raise SessError(
                "There is nothing to resume, so no client was started.", "See `sess resume --peek`."
            )
        show_list(common, here, rows)
        return 0
    chosen = read_in_full(found, live)
    if peek:
        show_briefing(common, rows, brief(chosen, here, live))
        return 0
    if chosen.tip:
        check_free(chosen, live, agent)
        if launch:
            prepare_launch(launch, "")  # A client that is not installed must fail before the switch.
        way: Way = "switch" if switch else "worktree"
        if not (switch or worktree):
            way = _way_to(common, chosen, chosen.tip, rows, live, agent)
        with finishing():
            chosen = arrive(chosen, chosen.tip, way, live, agent)
        if not common.json:
            tell(one_line(f"{chosen.workspace.root} is now on {chosen.workspace.checkout().branch}."))
    _take(common, rows, chosen, brief(chosen, here, live), agent, launch)
    return 0


def _take(
    common: Common,
    rows: Sequence[Row],
    chosen: Candidate,
    briefing: Briefing,
    agent: Subject | None,
    launch: str | None,
) -> None:
    starting = prepare_launch(launch, briefing.text) if launch else None
    taker = starting.taker if starting else agent or own_subject(chosen.workspace)
    with finishing():
        path = take(chosen, briefing.summary, taker, by_prompt=bool(starting and starting.by_prompt))
    taken = {**row_json(Row(chosen, None)), "path": path, "by": {"id": taker.id, "agent": taker.agent}}
    if common.json or not starting:
        show_briefing(common, rows, briefing, taken)
    if not common.json:
        renamed = f"; it is now {path}" if path != chosen.path else ""
        tell(f"Took {chosen.name} {'as' if taker.agent == NO_AGENT else 'for'} {taker.name}{renamed}.")
    if starting:
        hand_over_streams(is_json=common.json)
        start(starting.command, chosen.workspace.root)


def _candidates(here: Workspace, live: Sequence[Session], label: str | None) -> list[Candidate]:
    """Return what can be resumed. A session that `label` names counts at any age, finished or not."""
    recent = past_sessions(live, time.time() - RECENT_SECONDS, within=here.root)
    candidates = find_candidates(here, live, recent)
    if label is None or matching(candidates, label):
        return candidates
    if is_carry(label):  # A carry that was dropped can still be taken by its path.
        return find_candidates(here, live, recent, with_dropped=True)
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


def _rows_named(here: Workspace, rows: Sequence[Row], label: str) -> list[Row]:
    found = matching([row.candidate for row in rows], label)
    named = [row for row in rows if row.candidate in found]
    if not named:
        hint = "`sess resume --peek` lists what there is. For work from another clone, run `git fetch` first."
        raise SessError(
            f"Nothing to resume matches `{one_line(label, 80)}`.",
            closing_news(here, label) or hint,
            result_json(rows),
        )
    return named


def _precedence(row: Row) -> int:
    """Work that was left here comes first, then ended sessions and other branches, and then reminders."""
    candidate = row.candidate
    if candidate.kind == "deferred":
        return 2
    is_elsewhere = candidate.tip is not None and not candidate.older
    return 1 if candidate.kind == "session" or is_elsewhere else 0


def _choose(
    common: Common, here: Workspace, rows: list[Row], label: str | None, peek: bool
) -> Candidate | None:
    """Return the candidate to take or to peek at, or None to list them all."""
    if label is None:
        free = [row for row in rows if not row.obstacle]
        first = min(map(_precedence, free), default=0)
        options = [row for row in free if _precedence(row) == first or (peek and row.candidate.tip)]
        if not options and not peek:  # With nothing else to take, a broken file's fault is the answer.
            options = [row for row in rows if row.candidate.problem and not row.candidate.tip][:1]
    else:
        named = _rows_named(here, rows, label)
        options = free = [row for row in named if not row.obstacle] or named[:1]  # The first will say why.
    if len(options) > 1 and not peek:
        return _ask(common, here, rows, free, "Resume")
    if len(options) != 1:
        return None
    candidate = options[0].candidate
    if candidate.problem:
        candidate.problem.details |= result_json(rows)
        raise candidate.problem
    return candidate


def _choose_to_drop(common: Common, here: Workspace, rows: list[Row], label: str | None) -> Candidate:
    options = rows if label is None else _rows_named(here, rows, label)
    if not options:
        raise SessError("There is nothing to drop.", "", result_json(rows))
    return options[0].candidate if len(options) == 1 else _ask(common, here, rows, options, "Drop")


def _ask(
    common: Common,
    here: Workspace,
    rows: Sequence[Row],
    options: Sequence[Row],
    verb: Literal["Resume", "Drop"],
) -> Candidate:
    if can_prompt(common):
        choices = [Choice(row.title, row, detail=row.preview(here)) for row in options]
        return choose_one(f"{verb} which?", choices).candidate
    if not common.json:
        show_list(common, here, rows)
    outcome, flag = ("resumed", "") if verb == "Resume" else ("dropped", " --drop")
    example = code(f"sess resume {shlex.quote(options[0].candidate.name)}{flag}")
    raise DecisionNeededError(
        f"{len(options)} can be {outcome}.", f"Name one, as in {example}.", result_json(rows)
    )


def _way_to(
    common: Common,
    candidate: Candidate,
    tip: Tip,
    rows: Sequence[Row],
    live: Sequence[Session],
    agent: Subject | None,
) -> Way:
    """Ask how to get to the branch that holds a carry."""
    here, branch = candidate.workspace, one_line(tip.branch)
    choices: list[Choice[Way]] = []
    root = checked_out_in(here.git, tip.branch)
    if root:
        choices.append(Choice(f"Fast-forward {branch} in {root}", "switch"))
    else:
        if not reason_to_stay(here, live, agent):
            choices.append(Choice(f"Switch this worktree to {branch}", "switch"))
        choices.append(Choice(f"Add a worktree for {branch}", "worktree"))
    problem = f"{candidate.name} is on {code(candidate.ref or '')}. {candidate.news}".rstrip()
    if can_prompt(common):
        return choose_one(f"{problem} How do you want to take it?", choices)
    commands = [code(f"sess resume {shlex.quote(candidate.name)} --{choice.value}") for choice in choices]
    details = result_json(rows, brief(candidate, here, live))
    raise DecisionNeededError(problem, f"Take it with {' or '.join(commands)}.", details)


def _drop(common: Common, here: Workspace, rows: Sequence[Row], candidate: Candidate) -> None:
    with finishing():
        copies = drop(candidate, here)
    if common.json:
        dropped = {**row_json(Row(candidate, None)), "copies": list(map(str, copies.values()))}
        show_json({**result_json(rows), "dropped": dropped})
        return
    show(f"Dropped {candidate.name}: it is no longer offered on this machine.")
    for path, copy in copies.items():
        show(one_line(f"Removed it from this worktree, and committed nothing. A copy of {path} is in {copy}"))
