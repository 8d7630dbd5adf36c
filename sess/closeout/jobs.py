"""What a session has left running: finite jobs, and standing ones such as servers, which never end."""

import re
import time
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from sess.agents.background import how_to_stop
from sess.agents.client import Session
from sess.agents.clients import NAMES, client, live_sessions
from sess.agents.digest import Digest, Job
from sess.agents.reading import read_digest
from sess.agents.shell.intent import read_intent
from sess.base import processes
from sess.base.errors import SessError
from sess.base.notices import report_progress
from sess.base.state import Store
from sess.base.text import listing, one_line
from sess.closeout.job_processes import SessionProcesses, command_of, roots_of, stop_processes
from sess.ledger.model import Subject

_ENDED_JOBS = "ended-jobs"  # A session's document of the jobs that `sess` saw end.
_POLL_SECONDS = 0.5
_LONGEST_COMMAND = 2000
# Whatever words follow these, they end by themselves.
_REPORTS_BACK = re.compile(rf"(?:^|[\s/])(?:gh (?:pr|run)|timeout|{'|'.join(NAMES)}) ")
_WATCHES = re.compile(
    r"--watch(?:All)?(?![\w=-])|--reload\b|\bsleep infinity\b"
    r"|\bwhile (?:true|:);(?!.*\b(?:break|exit)\b)"
    r"|\b(?:tail|logs)\b[^|;&]* (?:-\w*[fF]|--follow)\b"
    r"|\b(?:tsc|webpack|rollup)\b[^|;&]* -w\b"
)
_SERVES = re.compile(
    r"(?:^|[\s/])(?:"
    r"(?:npm|pnpm|yarn|bun|deno|make|just|next|nuxt|astro|wrangler|fastapi)(?: run| task)?"
    r" (?:dev|start|preview|watch|storybook)(?::\S+)?"
    r"|serve|server(?:\.\w{2,3})?|runserver|http[.-]server|uvicorn|gunicorn|hypercorn|vite"
    r"|nodemon|watchexec|watchmedo|cargo watch|(?:flask|streamlit) run|rails s|php -S"
    r"|ngrok|port-forward|compose up|jupyter[ -](?:lab|notebook)|redis-server|mongod"
    r")(?=$|[\s;&'])"
)
# A test run may listen on a port, or be given a path such as `server`.
_FINISHES = re.compile(
    r"(?:^|[\s/])(?:\w*test|jest|tox|build|install|ci|lint|check|mypy|git|cp|rsync|tar)(?=$|[\s;&':])"
)


@dataclass(frozen=True)
class Running:
    id: str
    what: str
    standing: bool = False
    writes: tuple[str, ...] = ()
    roots: tuple[tuple[int, str], ...] = ()  # The pid and birth of each process that is proven to be its own.
    advice: str = ""  # How to stop one that has no such process.


def is_standing(command: str, pids: Collection[int] = ()) -> bool:
    """Return whether a command runs until it is stopped. In doubt it does not, so it is waited for."""
    command = command[:_LONGEST_COMMAND]
    if _REPORTS_BACK.search(command):
        return False
    if _WATCHES.search(command):
        return True
    last_command = re.split(r"&&|;", command.rstrip("; "))[-1]
    if _FINISHES.search(last_command):
        return False
    return bool(_SERVES.search(last_command)) or any(processes.is_listening(pid) for pid in pids)


def with_liveness(subject: Subject, live: Iterable[Session]) -> Subject:
    """Return the subject as it is now, since a wait for a job, a person or a lock may have taken long."""
    if subject.session is None:
        return subject
    status = next((other.live for other in live if other.key == subject.session.key), None)
    return subject._replace(session=subject.session._replace(live=status))


def running_jobs(store: Store, subject: Subject, digest: Digest) -> list[Running]:
    """Return the session's running turn, its jobs, and the processes that no record explains."""
    session = subject.session
    if session is None:
        return []
    running = []
    if not subject.is_caller and _is_in_a_turn(session, digest):
        what = one_line(f"a turn is running in session {subject.name}", 200)
        running.append(Running("turn", what, advice=f"press Esc in {client(subject.agent).title}"))
    found = SessionProcesses(session)
    for job in _unreported(store, subject, digest):
        pids = found.claim(job) if job.kind in ("shell", "monitor") else set()
        if pids is None:
            continue
        if pids or _client_still_has(job, subject, digest, found):
            running.append(_recorded(job, pids, session, digest, found))
    for root, pids in found.strays():
        command = command_of(root.pid) or root.name
        what = one_line(f"process {root.pid}: `{command}`", 200)
        roots = ((root.pid, root.birth),)
        running.append(Running(str(root.pid), what, is_standing(command, pids), found.outputs(pids), roots))
    return running


def _is_in_a_turn(session: Session, digest: Digest) -> bool:
    status = session.live.status if session.live else None
    if status in ("waiting", "unknown") and digest.turns:
        return digest.turns[-1].state == "running"
    return status == "busy"


def _unreported(store: Store, subject: Subject, digest: Digest) -> list[Job]:
    ended = store.load(subject.document(_ENDED_JOBS))
    jobs = [job for job in digest.jobs.values() if job.outcome is None and job.id not in ended]
    subagents = [job for job in jobs if job.kind == "subagent"]
    call = digest.open_sess_call if subject.is_caller else None
    if call and call.by_subagent and len(subagents) == 1:
        jobs.remove(subagents[0])  # It is the one that runs this close.
    return jobs


def _client_still_has(job: Job, subject: Subject, digest: Digest, found: SessionProcesses) -> bool:
    """Return whether a live client still has a job of which no process can be seen."""
    live = subject.session and subject.session.live
    if not live and not subject.is_caller:
        return False
    if live and not live.seen:
        return True
    was_resumed = found.client is not None and job.started + 2 < found.client.started <= digest.updated + 2
    return not job.pid and not was_resumed


def _recorded(job: Job, pids: set[int], session: Session, digest: Digest, found: SessionProcesses) -> Running:
    command = job.command or ""
    about = [f"`{command}`"] if command else []
    if job.what not in command:
        about.append(job.what)
    label = {"shell": "background shell", "wakeup": "wake-up"}.get(job.kind, job.kind)
    writes = [write.path for write in read_intent(command, digest.cwd).writes]
    writes += filter(None, [*found.outputs(pids), job.output])
    return Running(
        job.id,
        one_line(f"{label}: {', '.join(about) or job.id}", 200),
        standing=is_standing(command, pids) if job.kind == "shell" else job.kind != "subagent",
        writes=tuple(dict.fromkeys(writes)),
        roots=tuple((root.pid, root.birth) for root in roots_of(pids)),
        advice=how_to_stop(session.agent, job),
    )


def _record_ends(store: Store, subject: Subject, ids: Collection[str]) -> None:
    """A client that has crashed, or has not noticed yet, records no end in its transcript."""
    if ids:
        with store.editing(subject.document(_ENDED_JOBS)) as ended:
            ended.update(dict.fromkeys(ids, True))


def stop_job(store: Store, subject: Subject, job: Running) -> str:
    """Stop the job if it has a process that is proven to be its own, and return what to tell the person."""
    if not job.roots and job.standing:
        return f"The {job.what} is still armed. To stop it, {job.advice}."
    if not job.roots:
        return f"{job.id} was not stopped, as no process is proven to be its own. To stop it, {job.advice}."
    if not stop_processes(job.roots):
        raise SessError(f"The {job.what} did not stop.", "End it by hand, then close again.")
    _record_ends(store, subject, [job.id])
    return f"Stopped the {job.what}."


def wait_for_jobs(store: Store, subject: Subject) -> None:
    """Return once the session has no finite job left."""
    had_processes: set[str] = set()
    while True:
        subject = with_liveness(subject, live_sessions())
        digest = read_digest(subject.session) if subject.session else Digest()
        jobs = [job for job in running_jobs(store, subject, digest) if not job.standing]
        if not jobs:
            return
        have_processes = {job.id for job in jobs if job.roots}
        _record_ends(store, subject, had_processes - have_processes)
        had_processes = have_processes
        report_progress(f"Waiting for {listing([job.id for job in jobs])}")
        time.sleep(_POLL_SECONDS)
