"""The action that stops a job."""

from typing import TYPE_CHECKING, ClassVar

from sess.base.errors import SessError
from sess.base.state import Store
from sess.closeout.actions.base import Action, Context, Outcome
from sess.closeout.job_processes import stop_processes

if TYPE_CHECKING:
    from sess.closeout.journal import Journal

_NOT_RESTARTED = "a stopped job is not started again"


class StopJob(Action, tag="stop"):
    needs_git: ClassVar[bool] = False

    job: str
    what: str
    processes: tuple[tuple[int, str], ...]  # The pid and birth of each process that is proven to be its own.
    advice: str  # How to stop a job that has no such process.
    ended_jobs: str  # The name of the session's document of ended jobs.

    def run(self, context: Context) -> Outcome:
        return self.stop(context.workspace.store)

    def stop(self, store: Store) -> Outcome:
        if not self.processes:
            return Outcome(f"The {self.what} is still armed. To stop it, {self.advice}.", acted=False)
        if not stop_processes(self.processes):
            raise SessError(f"The {self.what} did not stop.", "End it by hand, then close again.")
        # A client that has crashed, or has not noticed yet, records no end in its transcript.
        with store.editing(self.ended_jobs) as ended:
            ended[self.job] = True
        return Outcome(f"Stopped the {self.what}.")

    def undo(self, context: Context) -> str | None:
        return _NOT_RESTARTED

    def why_it_stays(self, journal: "Journal") -> str | None:
        return _NOT_RESTARTED
