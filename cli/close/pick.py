"""The questions that a close asks at a terminal."""

import shutil
from collections.abc import Sequence
from typing import Literal

from sess.base.text import one_line
from sess.cli.prompts import Choice, choose_many, choose_one, confirm
from sess.closeout.gate import Blocker, Jobs
from sess.closeout.moves import Move
from sess.closeout.plan import Plan

WayOut = Literal["finish", "park", "anyway"]
_SWITCH = {"done": "Park instead (shows a new plan)", "park": "Close as done instead (shows a new plan)"}


def pick_moves(plan: Plan, ticked: Sequence[Move]) -> list[Move] | None:
    """Return the moves that the person picks, or None where they ask for a plan of the other shape."""
    if len(plan.moves) < 2:
        return [move for move in plan.moves if confirm(f"{_fitted(move.summary)}?", default=move in ticked)]
    choices: list[Choice[Move | None]] = [
        Choice(_fitted(move.summary), move, move in ticked) for move in plan.moves
    ]
    if not plan.wishes.commit_only:
        choices.append(Choice(_SWITCH[plan.shape], None))
    picked = choose_many("Run which?", choices)
    return None if None in picked else [move for move in plan.moves if move in picked]


def jobs_to_stop(jobs: Jobs) -> list[str]:
    """Return the ids of the jobs that the person wants stopped. The others are waited for."""
    return [job.id for job in jobs.gate if choose_one(f"Still running: {_fitted(job.what, 20)}", _ways(job))]


def _ways(job: Blocker) -> list[Choice[bool]]:
    if job.how_to_stop.startswith("sess "):
        return [Choice("Wait for it", False), Choice("Stop it", True)]
    return [Choice("Wait for it", False), Choice(_fitted(f"Stop it yourself: {job.how_to_stop}"), False)]


def way_out_of_undelivered() -> WayOut:
    ways: list[Choice[WayOut]] = [
        Choice("Finish it first", "finish"),
        Choice("Park it for a later session", "park"),
        Choice("Accept that, and close as done anyway", "anyway"),
    ]
    return choose_one("What now?", ways)


def _fitted(text: str, margin: int = 10) -> str:
    return one_line(text, max(shutil.get_terminal_size().columns - margin, 20))
