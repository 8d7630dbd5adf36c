"""`sess close`. Its course is in `flow`, its questions in `pick`, and its output in `text`."""

from typing import Annotated

import typer

from sess.base.errors import UsageError
from sess.cli.close import options
from sess.cli.close.all_sessions import close_all
from sess.cli.close.flow import check_flags, close_out
from sess.cli.options import Common
from sess.closeout.plan import Shape, Wishes


def command(
    common: Common,
    done: Annotated[bool, typer.Option("--done", help="Close as finished.")] = False,
    park: Annotated[bool, typer.Option("--park", help="Close as unfinished, leaving a carry.")] = False,
    everything: Annotated[bool, typer.Option("--all", help="Close every live session, in one pick.")] = False,
    dry_run: options.DryRun = False,
    yes: options.Yes = False,
    pick: options.Pick = None,
    skip: options.Skip = None,
    plan: options.SavedPlan = None,
    message: options.Message = None,
    next_action: Annotated[
        str | None, typer.Option("--next", metavar="TEXT", help="Park, with this as the next step.")
    ] = None,
    draft: Annotated[bool, typer.Option("--draft", help="Make the `pr` row open a draft.")] = False,
    include: options.Include = None,
    exclude: options.Exclude = None,
    wait: options.Wait = False,
    stop: options.Stop = None,
    anyway: Annotated[bool, typer.Option("--anyway", help="Close as done although work is left.")] = False,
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
    if done and park:
        raise UsageError(
            "--done and --park contradict each other.", "Give one, or neither to let sess judge."
        )
    shape: Shape | None = None
    if done or park:
        shape = "done" if done else "park"
    wishes = Wishes(
        shape=shape,
        next_action=(next_action or "").strip() or None,
        include=tuple(include or ()),
        exclude=tuple(exclude or ()),
        message=options.joined_message(message),
        draft=draft,
    )
    answers = options.Answers(
        dry_run, yes, pick or (), skip or (), plan, wait, stop or (), resume, allow_secrets, anyway
    )
    if everything:
        check_flags(wishes, answers)
        return close_all(common, wishes, answers)
    return close_out(common, wishes, answers)
