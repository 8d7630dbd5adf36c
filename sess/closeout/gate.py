"""The gate: nothing is picked while work that the session launched can still change files."""

import json
import time
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sess.agents.clients import client, live_sessions
from sess.agents.reading import read_digest
from sess.base.errors import SessError, UsageError
from sess.base.progress import report_progress
from sess.base.text import listing, one_line
from sess.closeout.job_processes import stop_processes
from sess.closeout.jobs import Running, running_jobs
from sess.closeout.moves import Move, Outcome
from sess.ledger.situation import Situation
from sess.ledger.workspace import Workspace

_TURN = "turn"
_ENDED = "ended-jobs"
_POLL_SECONDS = 0.5


class Blocker(NamedTuple):
    id: str
    what: str
    writes: str
    how_to_stop: str


class Jobs(NamedTuple):
    gate: list[Blocker]
    stop_moves: list[Move]
    compacted: bool


def find_jobs(situation: Situation) -> Jobs:
    running = _running(situation)
    gate = [_blocker(situation.workspace, job) for job in running if not job.standing]
    rows = [_stop_move(situation, job) for job in running if job.standing]
    return Jobs(gate, rows, situation.digest.compactions > 0)


def _running(situation: Situation) -> list[Running]:
    subject = situation.subject
    if subject.session is None:
        return []
    ended = situation.workspace.store.load(subject.document(_ENDED))
    jobs = running_jobs(subject.session, situation.digest, is_caller=subject.is_caller, ended=ended)
    if not _has_running_turn(situation):
        return jobs
    what = one_line(f"a turn is running in session {subject.name}", 200)
    return [Running(_TURN, what, False, advice=f"press Esc in {client(subject.agent).title}"), *jobs]


def _has_running_turn(situation: Situation) -> bool:
    session, turns = situation.subject.session, situation.digest.turns
    if situation.subject.is_caller or not (session and session.live):
        return False
    live, is_open = session.live, bool(turns) and turns[-1].state == "running"
    return live.status == "busy" or (is_open and live.status in ("waiting", "unknown"))


def _blocker(workspace: Workspace, job: Running) -> Blocker:
    paths = [one_line(workspace.relative(path) or path) for path in job.writes]
    writes = listing(paths, 5) or "not known; it may change any file"
    return Blocker(job.id, job.what, writes, f"sess close --stop {job.id}" if job.roots else job.advice)


def _stop_move(situation: Situation, job: Running) -> Move:
    pids = listing([str(pid) for pid, _ in job.roots])
    return Move(
        f"stop:{job.id}",
        "stop",
        f"Stop the {job.what}" if job.roots else f"Say how to stop the {job.what}",
        evidence=f"this session started process {pids}"
        if job.roots
        else f"only the client can: {job.advice}",
        blast="ends it and its children; `sess undo` does not start it again" if job.roots else None,
        arguments=(
            ("job", job.id),
            ("what", job.what),
            ("roots", json.dumps(job.roots)),
            ("advice", job.advice),
            ("ended", situation.subject.document(_ENDED)),
        ),
    )


def _remember_ended(workspace: Workspace, document: str, job_ids: Iterable[str]) -> None:
    """A client that has crashed, or has not noticed yet, writes no notice."""
    with workspace.store.editing(document) as ended:
        ended.update(dict.fromkeys(job_ids, True))


def run_stop(workspace: Workspace, move: Move) -> Outcome:
    arguments = dict(move.arguments)
    what = arguments["what"]
    roots: Sequence[tuple[int, str]] = json.loads(arguments["roots"])
    if not roots:
        return Outcome(f"The {what} is still armed. To stop it, {arguments['advice']}.", acted=False)
    if not stop_processes(roots):
        raise SessError(f"The {what} did not stop.", "End it by hand, then close again.")
    _remember_ended(workspace, arguments["ended"], [arguments["job"]])
    return Outcome(f"Stopped the {what}.")


def stop_job(situation: Situation, job_id: str) -> str:
    running = {job.id: job for job in _running(situation)}
    job = running.get(job_id.removeprefix("stop:"))
    if job is None:
        if job_id in situation.digest.jobs:
            return f"{job_id} has ended already."
        hint = f"Its jobs are {listing(list(running), 10)}." if running else "It has none running."
        raise UsageError(f"This session has no running job `{one_line(job_id, 40)}`.", hint)
    if not job.roots:
        return f"{job.id} was not stopped, as no process is proven to be its own. To stop it, {job.advice}."
    return run_stop(situation.workspace, _stop_move(situation, job)).message


def wait_for_gate(situation: Situation) -> None:
    subject, seen = situation.subject, set[str]()
    while subject.session:
        finite = [job for job in _running(situation) if not job.standing]
        visible = {job.id for job in finite if job.roots}
        if gone := seen - visible:
            _remember_ended(situation.workspace, subject.document(_ENDED), gone)
        seen = visible
        if not (waiting := [job.id for job in finite if job.id not in gone]):
            return
        report_progress(f"Waiting for {listing(waiting)}")
        time.sleep(_POLL_SECONDS)
        live = next((each.live for each in live_sessions() if each.id == subject.id), None)
        subject = subject._replace(session=(session := subject.session._replace(live=live)))
        situation = situation._replace(subject=subject, digest=read_digest(session))
