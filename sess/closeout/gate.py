"""The gate: nothing is picked while work that the session launched can still change files."""

import time
from typing import NamedTuple

from sess.agents.clients import client, live_sessions
from sess.agents.reading import read_digest
from sess.base.errors import UsageError
from sess.base.notices import report_progress
from sess.base.text import listing, one_line
from sess.closeout.jobs import ENDED_JOBS, Running, running_jobs
from sess.closeout.moves.stop import stop_action
from sess.ledger.situation import Situation
from sess.ledger.workspace import Workspace

_POLL_SECONDS = 0.5


class Blocker(NamedTuple):
    id: str
    what: str
    writes: str
    how_to_stop: str


class Jobs(NamedTuple):
    gate: list[Blocker]  # The jobs that will end by themselves.
    standing: list[Running]  # Those that run until someone stops them.
    compacted: bool


def find_jobs(situation: Situation) -> Jobs:
    running = _running(situation)
    gate = [_blocker(situation.workspace, job) for job in running if not job.standing]
    return Jobs(gate, [job for job in running if job.standing], situation.digest.compactions > 0)


def _running(situation: Situation) -> list[Running]:
    subject = situation.subject
    if subject.session is None:
        return []
    ended = situation.workspace.store.load(subject.document(ENDED_JOBS))
    jobs = running_jobs(subject.session, situation.digest, is_caller=subject.is_caller, ended=ended)
    if _has_running_turn(situation):
        what = one_line(f"a turn is running in session {subject.name}", 200)
        advice = f"press Esc in {client(subject.agent).title}"
        jobs.insert(0, Running("turn", what, standing=False, advice=advice))
    return jobs


def _has_running_turn(situation: Situation) -> bool:
    session, turns = situation.subject.session, situation.digest.turns
    if situation.subject.is_caller or session is None or session.live is None:
        return False
    if session.live.status in ("waiting", "unknown"):
        return bool(turns) and turns[-1].state == "running"
    return session.live.status == "busy"


def _blocker(workspace: Workspace, job: Running) -> Blocker:
    paths = [one_line(workspace.relative(path) or path) for path in job.writes]
    writes = listing(paths, 5) or "not known; it may change any file"
    return Blocker(job.id, job.what, writes, f"sess close --stop {job.id}" if job.roots else job.advice)


def stop_job(situation: Situation, job_id: str) -> str:
    """Stop the job that `--stop` names, and return what to tell the person."""
    running = {job.id: job for job in _running(situation)}
    job = running.get(job_id.removeprefix("stop:"))
    if job is None:
        if job_id in situation.digest.jobs:
            return f"{job_id} has ended already."
        hint = f"Its jobs are {listing(list(running), 10)}." if running else "It has none running."
        raise UsageError(f"This session has no running job `{one_line(job_id, 40)}`.", hint)
    if not job.roots:
        return f"{job.id} was not stopped, as no process is proven to be its own. To stop it, {job.advice}."
    return stop_action(situation.subject, job).stop(situation.workspace.store).said


def wait_for_gate(situation: Situation) -> None:
    subject = situation.subject
    had_processes: set[str] = set()
    while subject.session:
        finite = [job for job in _running(situation) if not job.standing]
        have_processes = {job.id for job in finite if job.roots}
        gone = had_processes - have_processes
        if gone:
            with situation.workspace.store.editing(subject.document(ENDED_JOBS)) as ended:
                ended.update(dict.fromkeys(gone, True))
        had_processes = have_processes
        waiting = [job.id for job in finite if job.id not in gone]
        if not waiting:
            return
        report_progress(f"Waiting for {listing(waiting)}")
        time.sleep(_POLL_SECONDS)
        live = next((other.live for other in live_sessions() if other.id == subject.id), None)
        session = subject.session._replace(live=live)
        subject = subject._replace(session=session)
        situation = situation._replace(subject=subject, digest=read_digest(session))
