"""The `stop` moves, for the servers, watchers and timers that the session has left running."""

from collections.abc import Iterator

from sess.base.text import listing
from sess.closeout.actions.stop import StopJob
from sess.closeout.facts import Facts
from sess.closeout.jobs import ENDED_JOBS, Running
from sess.closeout.moves import Move
from sess.closeout.plan import Plan
from sess.ledger.model import Subject


def propose(facts: Facts, plan: Plan) -> Iterator[Move]:
    for job in facts.standing_jobs:
        action = stop_action(facts.situation.subject, job)
        if job.roots:
            yield Move(
                f"stop:{job.id}",
                f"Stop the {job.what}",
                action,
                evidence=f"this session started process {listing([str(pid) for pid, _ in job.roots])}",
                blast="ends it and its children; `sess undo` does not start it again",
            )
        else:
            evidence = f"only the client can: {job.advice}"
            yield Move(f"stop:{job.id}", f"Say how to stop the {job.what}", action, evidence=evidence)


def stop_action(subject: Subject, job: Running) -> StopJob:
    return StopJob(job.id, job.what, job.roots, job.advice, subject.document(ENDED_JOBS))
