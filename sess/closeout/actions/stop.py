"""The action that stops a job."""

from sess.closeout.actions.base import Action, Context, Outcome
from sess.closeout.jobs import Running, stop_job


class StopJob(Action, tag="stop"):
    needs_git = False

    job: Running

    def run(self, context: Context) -> Outcome:
        said = stop_job(context.workspace.store, context.journal.closer.as_subject(), self.job)
        return Outcome(said, acted=bool(self.job.roots))

    def why_it_stays(self, context: Context) -> str | None:
        return "a stopped job is not started again"
