"""The `stop` moves, for the servers, watchers and timers that the session has left running."""

from collections.abc import Iterator

from sess.base.text import listing
from sess.closeout.actions.stop import StopJob
from sess.closeout.moves import Move
from sess.closeout.plan import Facts, Plan


def propose(facts: Facts, plan: Plan) -> Iterator[Move]:
    for job in facts.jobs:
        if job.roots:
            evidence = f"this session started process {listing([str(pid) for pid, _ in job.roots])}"
            blast = "ends it and its children; `sess undo` does not start it again"
            yield Move(f"stop:{job.id}", f"Stop the {job.what}", StopJob(job), evidence=evidence, blast=blast)
        else:
            evidence = f"only the client can: {job.advice}"
            yield Move(f"stop:{job.id}", f"Say how to stop the {job.what}", StopJob(job), evidence=evidence)
