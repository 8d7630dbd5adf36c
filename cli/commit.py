"""`sess commit`."""

from sess.cli.close import options
from sess.cli.close.flow import close_out
from sess.cli.options import Common
from sess.closeout.plan import Wishes


def command(
    common: Common,
    message: options.Message = None,
    dry_run: options.DryRun = False,
    yes: options.Yes = False,
    pick: options.Pick = None,
    skip: options.Skip = None,
    plan: options.SavedPlan = None,
    include: options.Include = None,
    exclude: options.Exclude = None,
    wait: options.Wait = False,
    stop: options.Stop = None,
    resume: options.Continue = False,
    allow_secrets: options.AllowSecrets = False,
) -> int:
    """Commit this session's files and nobody else's.

    Example: sess commit -m "Fix the rounding of refunds"
    """
    wishes = Wishes(
        commit_only=True,
        include=tuple(include or ()),
        exclude=tuple(exclude or ()),
        message=options.joined_message(message),
    )
    answers = options.Answers(
        dry_run, yes, pick or (), skip or (), plan, wait, stop or (), resume, allow_secrets
    )
    return close_out(common, wishes, answers)
