"""`sess close`. Its course is in `flow`, its questions in `pick`, and its output in `report`."""

from typing import Annotated

from sess.base.errors import UsageError
from sess.base.text import safe
from sess.cli.close import options
from sess.cli.close.flow import close_out
from sess.cli.options import Common, flag, option
from sess.closeout.plan import Shape, Wishes


def command(
    common: Common,
    done: Annotated[bool, flag("--done", "Close as finished.")] = False,
    park: Annotated[bool, flag("--park", "Close as unfinished, leaving a carry.")] = False,
    everything: Annotated[bool, flag("--all", "Close every live session, in one pick.")] = False,
    dry_run: options.DryRun = False,
    yes: options.Yes = False,
    pick: options.Pick = None,
    skip: options.Skip = None,
    plan: options.SavedPlan = None,
    message: options.Message = None,
    next_action: Annotated[str | None, option("--next", "TEXT", "Park, with this as the next step.")] = None,
    draft: Annotated[bool, flag("--draft", "Make the `pr` row open a draft.")] = False,
    include: options.Include = None,
    exclude: options.Exclude = None,
    wait: options.Wait = False,
    stop: options.Stop = None,
    anyway: Annotated[bool, flag("--anyway", "Close as done although work is left.")] = False,
    resume: options.Continue = False,
    allow_secrets: options.AllowSecrets = False,
) -> int:
    """End a session: commit its files, park what is open, and push.

    It shows a plan, and runs the rows that you pick. Off a terminal it prints the plan and exits 3.

    \b
    Examples:
      sess close
      sess close --all
      sess close --plan 9f2c1a7e --yes --skip push
    """
    if done and (park or next_action):
        problem = f"--done and {'--park' if park else '--next'} contradict each other."
        raise UsageError(problem, "Give one, or neither to let sess judge.")
    shape: Shape | None = None
    if done or park:
        shape = "done" if done else "park"
    wishes = Wishes(
        shape=shape,
        next_action=safe(next_action or "").strip() or None,
        include=tuple(include or ()),
        exclude=tuple(exclude or ()),
        message=options.joined_message(message),
        draft=draft,
        anyway=anyway,
    )
    answers = options.Answers(
        dry_run, yes, pick or (), skip or (), plan, wait, stop or (), resume, allow_secrets, everything
    )
    return close_out(common, wishes, answers)
