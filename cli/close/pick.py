"""What comes between a plan and its run: the gate, the notice of open work, and the pick."""

from collections.abc import Sequence
from typing import Literal

import typer

from sess.base.errors import UsageError
from sess.base.notices import take_warnings
from sess.base.text import listing, one_line
from sess.cli.close.offer import Offer
from sess.cli.output import Styled, tell
from sess.cli.prompts import Choice, choose_one
from sess.closeout.jobs import stop_job, wait_for_jobs
from sess.closeout.plan import Review, Wishes
from sess.closeout.planning import look
from sess.ledger.model import Subject
from sess.ledger.workspace import Workspace

WayOut = Literal["finish", "park", "anyway", "look again"]


def pick_moves(offers: Sequence[Offer], left_alone: Sequence[Review]) -> list[Offer]:
    """Return the offers as the person leaves them in the pick. Esc raises `typer.Abort`."""
    if not any(offer.review.plan.moves for offer in offers):
        return list(offers)
    from sess.cli.ui.pick import Pick
    from sess.cli.ui.terminal import run_screen

    warnings = take_warnings()
    for warning in warnings:  # The pick has room for only the first few.
        tell(Styled("warning: ", "yellow"), warning)
    if names := [one_line(review.situation.subject.name, 30) for review in left_alone]:
        warnings.append(f"Still busy or unsettled, so left alone: {listing(names, 2)}")
    try:
        return run_screen(Pick(offers, warnings))
    except (typer.Abort, KeyboardInterrupt):
        tell("Nothing was run.")
        raise


def way_out(review: Review) -> WayOut:
    """Ask what to do about running jobs, and do it, or else about the open items of a done-close."""
    if not review.gate:
        ways: list[Choice[WayOut]] = [
            Choice("Finish it first", "finish"),
            Choice("Park it for a later session", "park"),
            Choice("Accept that, and close as done anyway", "anyway"),
        ]
        return choose_one("What now?", ways)
    stop = []
    for job in review.gate:
        stopping = "Stop it" if job.roots else one_line(f"Stop it yourself: {job.advice}")
        choices = [Choice("Wait for it", False), Choice(stopping, bool(job.roots))]
        if choose_one(f"Still running: {job.what}", choices):
            stop.append(job.id)
    clear_gate(review.situation.workspace, review.situation.subject, stop, wait=len(stop) < len(review.gate))
    return "look again"


def clear_gate(workspace: Workspace, subject: Subject, stop: Sequence[str], *, wait: bool) -> None:
    """Stop the jobs with these ids, and then wait for the other finite ones."""
    for job_id in stop:
        situation, jobs, _ = look(workspace, subject, Wishes())
        running = {job.id: job for job in jobs}
        if job := running.get(job_id.removeprefix("stop:")):
            tell(stop_job(workspace.store, subject, job))
        elif job_id in situation.digest.jobs:
            tell(f"{job_id} has ended already.")
        else:
            hint = f"Its jobs are {listing(list(running), 10)}." if running else "It has none running."
            raise UsageError(f"This session has no running job `{one_line(job_id, 40)}`.", hint)
    if wait:
        wait_for_jobs(workspace.store, subject)
