"""The questions that a close asks at a terminal."""

from collections.abc import Sequence
from typing import Literal

import typer

from sess.base.notices import take_warnings
from sess.base.text import one_line
from sess.cli.close.offer import Offer, Replan
from sess.cli.output import Styled, tell
from sess.cli.prompts import Choice, choose_one
from sess.closeout.gate import Blocker, Jobs

WayOut = Literal["finish", "park", "anyway"]


def pick_moves(offers: Sequence[Offer], replan: Replan, remarks: Sequence[str] = ()) -> list[Offer]:
    """Return the offers as the person leaves them in the pick. Esc raises `typer.Abort`."""
    if not any(offer.seen.plan.moves for offer in offers):
        return list(offers)
    from sess.cli.ui.pick import Pick
    from sess.cli.ui.widgets import run_screen

    warnings = take_warnings()
    for warning in warnings:  # The pick has room for only the first few.
        tell(Styled("warning: ", "yellow"), warning)
    try:
        return run_screen(Pick(offers, replan, [*warnings, *remarks]))
    except (typer.Abort, KeyboardInterrupt):
        tell("Nothing was run.")
        raise


def jobs_to_stop(jobs: Jobs) -> list[str]:
    """Return the ids of the jobs that the person wants stopped. The others are waited for."""
    return [
        job.id for job in jobs.gate if choose_one(f"Still running: {one_line(job.what, 200)}", _ways(job))
    ]


def _ways(job: Blocker) -> list[Choice[bool]]:
    if job.how_to_stop.startswith("sess "):
        return [Choice("Wait for it", False), Choice("Stop it", True)]
    return [Choice("Wait for it", False), Choice(one_line(f"Stop it yourself: {job.how_to_stop}"), False)]


def way_out_of_undelivered() -> WayOut:
    ways: list[Choice[WayOut]] = [
        Choice("Finish it first", "finish"),
        Choice("Park it for a later session", "park"),
        Choice("Accept that, and close as done anyway", "anyway"),
    ]
    return choose_one("What now?", ways)
