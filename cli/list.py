"""`sess list`."""

import time
from collections.abc import Sequence
from functools import partial
from typing import Annotated, Literal

import typer

from sess.agents.client import Session
from sess.agents.clients import live_sessions
from sess.base.errors import DecisionNeededError, UsageError
from sess.cli.options import Common, flag, option
from sess.cli.output import Styled, show, show_json, tell
from sess.cli.past import session_json, show_session, time_ago
from sess.cli.prompts import Choice, can_prompt, choose_many
from sess.cli.selection import caller_key, distinct_names
from sess.cli.watching import watch
from sess.fleet.groups import CONTINUE_MESSAGE, Group, Line, continue_session, read_groups
from sess.fleet.listing import WATCH_CACHE_SECONDS, Prerequisite, Row, minutes_between
from sess.repo.github.model import Lookup, pr_json
from sess.wording.endings import Ending

Format = Literal["table", "markdown", "json"]

RECENT = "7 days"
_WATCH_SECONDS = 3


def command(
    common: Common,
    act: Annotated[bool, flag("--act", "Tell the sessions that offered a next step to take it.")] = False,
    yes: Annotated[bool, flag("--yes", "With --act, tell all without asking.", "-y")] = False,
    keep_open: Annotated[bool, flag("--watch", "Stay open and keep the table current.")] = False,
    recent: Annotated[bool, flag("--recent", "Add the sessions that ended in the last seven days.")] = False,
    since: Annotated[str | None, option("--since", "AGE", "Like --recent, for an age: 12h, 3d, 2w.")] = None,
    form: Annotated[Format, typer.Option("--format", help="How to print the list.")] = "table",
) -> int:
    """Show every live session, grouped by what it needs next.

    Example: sess list --act
    """
    if act and keep_open:
        raise UsageError("--act cannot be combined with --watch.", "Drop either.")
    if yes and not act:
        raise UsageError("--yes answers the pick of --act.", "Add --act.")
    if form == "json":
        common.json = True
    if recent and since is None:
        since = RECENT
    read_live = partial(read_groups, common.settings(), caller=caller_key(common))

    def report(live: list[Group]) -> None:
        ended = [] if since is None else ended_groups(live_sessions(), since)
        if common.json:
            show_json([line_json(line) for line in lines_of(live + ended)])
        elif since and not live + ended:
            show(f"No sessions are live, and none ended in the last {since}.")
        else:
            _show_groups(live, ended, form)

    if keep_open:
        return watch(common, lambda: report(read_live(max_age=WATCH_CACHE_SECONDS)), _WATCH_SECONDS)
    groups = read_live()
    if not (act and common.json):  # The JSON of the deliveries holds the sessions too.
        report(groups)
    if act:
        return _tell_to_continue(common, lines_of(groups), yes=yes)
    return 0


def lines_of(groups: Sequence[Group]) -> list[Line]:
    return [line for group in groups for line in group.lines]


def ended_groups(live: Sequence[Session], since: str) -> list[Group]:
    """Return the groups that `--recent` adds."""
    from sess.history.recent import past_sessions

    unfinished = Group("needs-you", "Ended with work left", [])
    done = Group("done", "Ended and done, or parked", [])
    for past in past_sessions(live, time_ago(since)):
        row = Row(
            past.session._replace(name=past.title),
            past.title,
            "unknown",
            minutes=minutes_between(past.session.updated, time.time()),
            worktree=past.worktree,
            branch=past.branch,
            dirty=past.uncommitted if past.worktree else None,
            lookup=Lookup("unknown" if past.worktree and past.branch else "not-applicable"),  # Never asked.
            last_prompt=past.standing.last_prompt,
            last_reply=past.standing.last_reply,
            ending=Ending(past.standing.ending),
        )
        group = unfinished if past.needs_person else done
        group.lines.append(Line(row, group.bucket, past.next_step))
    return [group for group in (unfinished, done) if group.lines]


def _tell_to_continue(common: Common, lines: Sequence[Line], *, yes: bool) -> int:
    from sess.cli.send import deliver

    details = {"sessions": [line_json(line) for line in lines], "message": CONTINUE_MESSAGE}
    ready = [line for line in lines if line.bucket == "can-continue"]
    names = distinct_names([line.row.session for line in ready])
    if not ready:
        say = tell if common.json else show
        say("No session can continue on its own.")
    elif not yes and can_prompt(common):
        show(f'\nEach is told: "{CONTINUE_MESSAGE}"')
        choices = [Choice(f"{names[line.row.session.key]}: {line.step}", line, ticked=True) for line in ready]
        ready = choose_many("Tell which?", choices)
    elif not yes:
        if not common.json:
            show(*(f'\n{name}: "{CONTINUE_MESSAGE}"' for name in names.values()))
        hint = f'Pass --yes for all of them, or run `sess send "{CONTINUE_MESSAGE}" --to SESSION`.'
        raise DecisionNeededError("Nothing was sent.", hint, details)
    settings = common.settings()
    sends = {line.row.session: partial(continue_session, line.row, settings) for line in ready}
    return deliver(common, sends, lambda session: {"id": session.id, "name": session.name}, **details)


def _show_groups(live: list[Group], ended: list[Group], form: Format) -> None:
    from sess.cli.list_table import show_markdown, show_table  # JSON need not wait for rich to load.

    if form == "markdown" and live + ended:
        show_markdown(live + ended)
        return
    if live:
        show_table(live)
    else:
        show("No sessions are live.")
    for group in ended:
        is_done = group.bucket == "done"
        show("\n", Styled(group.title, "dim" if is_done else "red"))
        for line in group.lines:
            show_session(line.row.session, line.row.worktree, "" if is_done else line.step)
    if any(group.bucket != "done" for group in ended):
        tell("\nGo on with one with `sess reopen ID`, or put it aside with `sess dismiss ID`.")


def _prerequisite_json(prerequisite: Prerequisite) -> dict[str, object]:
    return {
        "via": prerequisite.via,
        "pr": prerequisite.number,
        "url": prerequisite.url,
        "base": prerequisite.base,
        "state": prerequisite.state,
        "merged": prerequisite.merged_minutes_ago,
        "deploy": prerequisite.deploy,
        "session": prerequisite.owner.name if prerequisite.owner else None,
    }


def line_json(line: Line) -> dict[str, object]:
    row = line.row
    live, call = row.session.live, row.running
    in_background = live is not None and live.kind == "background"
    status: str = row.status
    if live is None:
        status = "ended"
    elif in_background and row.waiting_for:
        status = "blocked"
    stated = [prerequisite for prerequisite in row.prerequisites if prerequisite.via != "reply"]
    return {
        **session_json(row.session, row.worktree),
        "kind": "background" if in_background else "interactive",
        "status": status,
        "idle": row.minutes,
        "waiting": row.waiting_for,
        "branch": row.branch,
        "dirty": row.dirty,
        "worktree": str(row.worktree) if row.worktree else None,
        "pr": pr_json(row.pr) if row.pr else None,
        "pr_lookup": row.lookup.outcome,
        "depends": list(map(_prerequisite_json, stated)) or None,
        "signing": "blocked" if row.signing_blocked else None,
        "running": {"tool": call.tool, "input": call.input, "minutes": call.minutes} if call else None,
        "tail": {"user": row.last_prompt or None, "assistant": row.last_reply or None},
        "ending": row.ending.kind,
        "bucket": line.bucket,
        "next_step": line.step,
        "parent": line.parent.name if line.parent else None,
    }
