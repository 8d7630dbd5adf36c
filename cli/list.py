"""`sess list`, as a terminal table, a Markdown table and JSON."""

import io
import shutil
import sys
import time
from collections.abc import Sequence
from functools import partial
from typing import Annotated, Literal

import typer

from sess.agents.client import Session
from sess.agents.clients import client, live_sessions
from sess.base.config import Settings
from sess.base.errors import DecisionNeededError, UsageError
from sess.base.text import markdown, one_line, plain
from sess.cli.addressing import caller_key, distinct_names
from sess.cli.options import Common, flag, option
from sess.cli.output import Styled, progress_line, show, show_json, tell, uses_colour
from sess.cli.past import show_session, time_ago, whereabouts, whereabouts_json
from sess.cli.prompts import Choice, can_prompt, choose_many
from sess.cli.watching import watch
from sess.fleet.groups import Group, Line, read_groups
from sess.fleet.listing import WATCH_CACHE_SECONDS, Prerequisite, Row, minutes_between
from sess.fleet.state import fleet_settings
from sess.ledger.select_session import subject_of
from sess.repo.github.model import Lookup, PullRequest, pr_json
from sess.wording.endings import Ending

Format = Literal["table", "markdown", "json"]

COLOURS = {"needs-you": "red", "can-continue": "green", "waiting": "yellow", "working": "cyan"}
RECENT = "7 days"
_BRAILLE_BLANK = "\u2800"  # A Markdown table drops the spaces that begin a cell.
_WATCH_SECONDS = 3
_PADDING = 2
_WIDE = 140  # From this width on there is room to say which client it is, and on which branch.
_MOST_PERCENT = {"Session": 32, "Where": 18, "PR": 28}  # The next step takes the rest of the width.


def command(
    common: Common,
    act: Annotated[bool, flag("--act", "Pick which sessions to tell to take the step they offered.")] = False,
    yes: Annotated[bool, flag("--yes", "With --act, tell all of them without asking.")] = False,
    keep_open: Annotated[bool, flag("--watch", "Stay open and keep the table current.")] = False,
    recent: Annotated[bool, flag("--recent", "Add the sessions that ended in the last seven days.")] = False,
    since: Annotated[str | None, option("--since", "AGE", "Like --recent, for 12h, 2w or the like.")] = None,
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
    settings = fleet_settings(common.folder, offline=common.offline)
    read_live = partial(read_groups, settings, caller=caller_key(common))

    def report(live: list[Group]) -> None:
        ended = [] if since is None else ended_groups(live_sessions(), since)
        groups = [*live, *ended]
        if common.json:
            show_json([line_json(line) for line in lines_of(groups)])
        elif since and not groups:
            show(f"No sessions are live, and none ended in the last {since}.")
        elif form == "markdown" and groups:
            _show_markdown(groups)
        else:
            _show_table(live)
            _show_ended(ended)

    if keep_open:
        return watch(common, lambda: report(read_live(max_age=WATCH_CACHE_SECONDS)), _WATCH_SECONDS)
    groups = read_live()
    if not (act and common.json):  # Its one value holds the sessions too.
        report(groups)
    return _tell_to_continue(common, lines_of(groups), settings, yes=yes) if act else 0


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


def _tell_to_continue(common: Common, lines: Sequence[Line], settings: Settings, *, yes: bool) -> int:
    from sess.cli.send import Recipient, deliver
    from sess.fleet.groups import CONTINUE_MESSAGE, continue_session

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
    recipients = []
    for line in ready:
        row = line.row
        send = partial(continue_session, row, settings)
        recipients.append(Recipient(row.name, {"id": row.session.id, "name": row.name}, send))
    return deliver(common, recipients, details)


def pr_words(pr: PullRequest) -> str:
    """Return the PR's status. That of an approved PR names who approved it and who commented."""
    words = pr.status
    if pr.review != "Approved":
        return words
    if pr.approvers:
        words = words.replace("Approved", f"Approved by {' and '.join(pr.approvers)}", 1)
    if pr.commenters is None:
        return f"{words}; comments did not load"
    return f"{words}; comments from {' and '.join(pr.commenters)}" if pr.commenters else words


def _pr_cell(row: Row) -> str:
    if row.pr:
        return plain(f"#{row.pr.number} {pr_words(row.pr)}")
    return "unknown" if row.session.live and row.lookup.outcome == "unknown" else "-"


def _markdown_cell(text: str) -> str:
    # Nothing opens a block inside a cell, so the text is escaped as if it followed a word.
    return markdown(f"a {text}")[2:].replace("|", "\\|")


def _show_markdown(groups: Sequence[Group]) -> None:
    show("| Session | PR | Next step |\n| --- | --- | --- |")
    for group in groups:
        show(f"| **{group.title}** | | |")
        for line in group.lines:
            row = line.row
            name = row.name
            if not row.session.live:
                name += f" ({subject_of(row.session).short_id} · {whereabouts(row.session, row.worktree)})"
            pr = _pr_cell(row)
            if row.pr:
                pr = f"[#{row.pr.number}]({row.pr.url}) {_markdown_cell(pr_words(row.pr))}"
            tree = line.tree.lstrip().rjust(len(line.tree), _BRAILLE_BLANK)
            show(f"| {tree}{_markdown_cell(name)} | {pr} | {_markdown_cell(line.step)} |")


def _where_cell(row: Row) -> str:
    folder = row.session.cwd.name if row.session.cwd else ""
    return one_line(f"{client(row.session.agent).nickname} {row.branch or folder}")


def _show_table(groups: Sequence[Group]) -> None:
    if not groups:
        show("No sessions are live.")
        return
    from rich.cells import cell_len
    from rich.console import Console
    from rich.style import Style
    from rich.table import Column, Table
    from rich.text import Text

    lines = lines_of(groups)
    width = max(shutil.get_terminal_size().columns, 40)
    names = distinct_names([line.row.session for line in lines])
    columns = {"Session": [line.tree + names[line.row.session.key] for line in lines]}
    if width >= _WIDE:
        columns["Where"] = [_where_cell(line.row) for line in lines]
    columns["PR"] = [_pr_cell(line.row) for line in lines]
    widths = []
    for title, texts in columns.items():
        widths.append(min(max(map(cell_len, [title, *texts])), width * _MOST_PERCENT[title] // 100))
    widths.append(width - sum(widths) - _PADDING * len(widths))

    def grid() -> Table:
        return Table.grid(*(Column(width=size, overflow="fold") for size in widths), padding=(0, _PADDING))

    drawn = io.StringIO()  # With stdout as its file, rich exits 1 on a closed pipe.
    colours: Literal["standard"] | None = "standard" if uses_colour(sys.stdout) else None
    # Without a height, TERM can overrule the width.
    console = Console(file=drawn, width=width, height=1, color_system=colours)
    header = grid()
    header.add_row(*(Text.assemble((title, "dim")) for title in [*columns, "Next step"]))
    console.print(header)
    texts_by_line = zip(*columns.values(), strict=True)
    for group in groups:
        table = grid()
        for line in group.lines:
            cells = [Text(text) for text in next(texts_by_line)]
            if line.row.pr:
                cells[-1].stylize(Style(color="blue", link=line.row.pr.url), 0, len(f"#{line.row.pr.number}"))
            table.add_row(*cells, Text(line.step))
        console.print(Text(f"\n{group.title}", f"bold {COLOURS.get(group.bucket, 'dim')}"), table)
    progress_line.clear()
    sys.stdout.writelines(text.rstrip(" ") + "\n" for text in drawn.getvalue().splitlines())


def _show_ended(groups: Sequence[Group]) -> None:
    for group in groups:
        is_done = group.bucket == "done"
        show("\n", Styled(group.title, "dim" if is_done else "red"))
        for line in group.lines:
            show_session(line.row.session, line.row.worktree, "" if is_done else line.step)
    if any(group.bucket != "done" for group in groups):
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
    status = "blocked" if in_background and row.waiting_for else row.status
    stated = [prerequisite for prerequisite in row.prerequisites if prerequisite.via != "reply"]
    return {
        "id": row.session.id,
        "agent": row.session.agent,
        "name": row.name,
        "kind": "background" if in_background else "interactive",
        "status": status if live else "ended",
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
        **whereabouts_json(row.session, row.worktree),
    }
