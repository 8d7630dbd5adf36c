"""What a session has left running: finite jobs, and standing ones such as servers, which never end."""

import os
import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from sess.agents.background import how_to_stop
from sess.agents.client import Session
from sess.agents.clients import NAMES
from sess.agents.digest import Digest, Job
from sess.agents.shell.intent import read_intent
from sess.base import processes
from sess.base.text import one_line
from sess.closeout.job_processes import SessionProcesses, command_of

ENDED_JOBS = "ended-jobs"  # A session's document of the jobs that `sess` saw end.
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


class Running(NamedTuple):
    id: str
    what: str
    standing: bool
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


def running_jobs(
    session: Session, digest: Digest, *, is_caller: bool, ended: Collection[str]
) -> list[Running]:
    """Return the session's running jobs, less those in `ended`, which `sess` itself saw end."""
    found = SessionProcesses(session)
    unreported = [job for job in digest.jobs.values() if job.outcome is None and job.id not in ended]
    subagents = [job for job in unreported if job.kind == "subagent"]
    if is_caller and len(subagents) == 1 and digest.open_sess_call and digest.open_sess_call.by_subagent:
        unreported.remove(subagents[0])  # It is the one that runs this close.
    running = []
    for job in unreported:
        pids = found.claim(job) if job.kind in ("shell", "monitor") else set()
        if pids is None:
            continue
        if pids or _client_still_has(job, session, digest, found, is_caller=is_caller):
            running.append(_recorded(job, pids, session, digest, found))
    return [*running, *_strays(found)]


def _client_still_has(
    job: Job, session: Session, digest: Digest, found: SessionProcesses, *, is_caller: bool
) -> bool:
    """Return whether a job with no process to see still runs: until its client reports it, or dies."""
    if not (session.live or is_caller):
        return False
    if session.live and not session.live.seen:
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
    writes += _outputs(pids, found)
    if job.output:
        writes.append(job.output)
    return Running(
        job.id,
        one_line(f"{label}: {', '.join(about) or job.id}", 200),
        standing=is_standing(command, pids) if job.kind == "shell" else job.kind != "subagent",
        writes=tuple(dict.fromkeys(writes)),
        roots=tuple((root.pid, root.birth) for root in found.table.roots(pids)),
        advice=how_to_stop(session.agent, job),
    )


def _strays(found: SessionProcesses) -> Iterator[Running]:
    for pids in found.strays():
        (root,) = found.table.roots(pids)
        command = command_of(root.pid) or root.name
        what = one_line(f"process {root.pid}: `{command}`", 200)
        yield Running(
            str(root.pid), what, is_standing(command, pids), _outputs(pids, found), ((root.pid, root.birth),)
        )


def _outputs(pids: Collection[int], found: SessionProcesses) -> tuple[str, ...]:
    """Return the files that the standard output and error of these processes go to."""
    streams = [stream for pid in sorted(pids) for stream in found.table.streams(pid)[1:]]
    files = [stream for stream in streams if os.path.isabs(stream) and os.path.isfile(stream)]
    return tuple(dict.fromkeys(files))
