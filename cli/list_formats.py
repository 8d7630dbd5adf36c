"""The list as a terminal table, a Markdown table and JSON."""

import io
import shutil
import sys
from collections import Counter
from collections.abc import Iterator, Sequence

from rich.cells import cell_len

from sess.agents.clients import client
from sess.base.text import markdown, one_line, plain
from sess.cli.output import progress_line, uses_colour
from sess.cli.past import whereabouts_json
from sess.fleet.groups import Group, Line
from sess.fleet.row import Prerequisite, Row
from sess.ledger.select_session import subject_of
from sess.repo.checkout import repository_name
from sess.repo.github.model import PullRequest, pr_json

COLOURS = {"needs-you": "red", "can-continue": "green", "waiting": "yellow", "working": "cyan"}
_BRAILLE_BLANK = "\u2800"  # A Markdown table drops the spaces that begin a cell.
_PADDING = 2
_WIDE = 140  # From this width on there is room to say which client it is, and on which branch.
_MOST_PERCENT = {"Session": 32, "Where": 18, "PR": 28}  # The next step takes the rest of the width.


def pr_words(pr: PullRequest) -> str:
    """Return the PR's status. That of an approved PR names who approved it and who commented."""
    if pr.review != "Approved":
        return pr.status
    words = pr.status
    if pr.approvers:
        words = words.replace("Approved", f"Approved by {' and '.join(pr.approvers)}", 1)
    if pr.commenters is None:
        return f"{words}; comments did not load"
    if pr.commenters:
        return f"{words}; comments from {' and '.join(pr.commenters)}"
    return words


def _pr_cell(row: Row) -> str:
    if row.pr:
        return f"#{row.pr.number} {pr_words(row.pr)}"
    return "unknown" if row.lookup.outcome == "unknown" else "-"


def markdown_cell(text: str) -> str:
    # Nothing opens a block inside a cell, so the text is escaped as if it followed a word.
    return markdown(f"a {text}")[2:].replace("|", "\\|")


def markdown_table(groups: Sequence[Group]) -> Iterator[str]:
    yield "| Session | PR | Next step |"
    yield "| --- | --- | --- |"
    for group in groups:
        yield f"| **{group.title}** | | |"
        for line in group.lines:
            row = line.row
            tree = line.tree.lstrip().rjust(len(line.tree), _BRAILLE_BLANK)
            pr = _pr_cell(row)
            if row.pr:
                pr = f"[#{row.pr.number}]({row.pr.url}) {markdown_cell(pr_words(row.pr))}"
            yield f"| {tree}{markdown_cell(row.name)} | {pr} | {markdown_cell(line.step)} |"


def labels(lines: Sequence[Line]) -> list[str]:
    """Return each session's name, followed by its id if another session has the same name."""
    uses = Counter(line.row.name for line in lines)
    names = []
    for line in lines:
        name = line.row.name
        names.append(f"{name} [{subject_of(line.row.session).short_id}]" if uses[name] > 1 else name)
    return names


def _where_cell(row: Row) -> str:
    folder = row.session.cwd.name if row.session.cwd else ""
    return one_line(f"{client(row.session.agent).nickname} {row.branch or folder}")


def _columns(lines: Sequence[Line], width: int) -> dict[str, list[str]]:
    columns = {"Session": [line.tree + label for line, label in zip(lines, labels(lines), strict=True)]}
    if width >= _WIDE:
        columns["Where"] = [_where_cell(line.row) for line in lines]
    columns["PR"] = [plain(_pr_cell(line.row)) for line in lines]
    columns["Next step"] = [line.step for line in lines]
    return columns


def _column_widths(columns: dict[str, list[str]], width: int) -> list[int]:
    widths = []
    for title, texts in columns.items():
        if title in _MOST_PERCENT:
            widest = max(map(cell_len, [title, *texts]))
            widths.append(min(widest, width * _MOST_PERCENT[title] // 100))
    return [*widths, width - sum(widths) - _PADDING * len(widths)]


def show_table(groups: Sequence[Group]) -> None:
    from rich.console import Console
    from rich.style import Style
    from rich.table import Column, Table
    from rich.text import Text

    width = max(shutil.get_terminal_size().columns, 40)
    colour = uses_colour(sys.stdout)
    drawn = io.StringIO()  # With stdout as its file, rich exits 1 on a closed pipe.
    console = Console(
        file=drawn,
        width=width,
        height=1,  # Without a height, TERM can overrule the width.
        force_terminal=colour,
        color_system="standard" if colour else None,
    )
    columns = _columns([line for group in groups for line in group.lines], width)
    widths = _column_widths(columns, width)

    def new_table() -> Table:
        return Table.grid(*(Column(width=size, overflow="fold") for size in widths), padding=(0, _PADDING))

    header = new_table()
    header.add_row(*(Text.assemble((title, "dim")) for title in columns))
    console.print(header)
    texts_by_line = zip(*columns.values(), strict=True)
    for group in groups:
        table = new_table()
        for line in group.lines:
            *first_cells, pr_cell, step_cell = map(Text, next(texts_by_line))
            if line.row.pr:
                pr_cell.stylize(Style(color="blue", link=line.row.pr.url), 0, len(f"#{line.row.pr.number}"))
            table.add_row(*first_cells, pr_cell, step_cell)
        console.print(Text(f"\n{group.title}", f"bold {COLOURS.get(group.bucket, 'dim')}"), table)
    progress_line.clear()
    sys.stdout.writelines(text.rstrip(" ") + "\n" for text in drawn.getvalue().splitlines())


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
    in_background = row.session.live is not None and row.session.live.kind == "background"
    stated = [prerequisite for prerequisite in row.prerequisites if prerequisite.via != "reply"]
    running = None
    if row.running:
        running = {"tool": row.running.tool, "input": row.running.input, "minutes": row.running.minutes}
    return {
        "id": row.session.id,
        "agent": row.session.agent,
        "name": row.name,
        "kind": "background" if in_background else "interactive",
        "status": "blocked" if in_background and row.waiting_for else row.status,
        "idle": row.minutes,
        "waiting": row.waiting_for,
        "branch": row.branch,
        "dirty": row.dirty,
        "worktree": str(row.worktree) if row.worktree else None,
        "pr": pr_json(row.pr) if row.pr else None,
        "pr_lookup": row.lookup.outcome,
        "depends": list(map(_prerequisite_json, stated)) or None,
        "signing": "blocked" if row.signing_blocked else None,
        "running": running,
        "tail": {"user": row.last_prompt or None, "assistant": row.last_reply or None},
        "ending": row.ending.kind,
        "bucket": line.bucket,
        "next_step": line.step,
        "parent": line.parent.name if line.parent else None,
        **whereabouts_json(row.session, repository_name(row.worktree or row.session.cwd)),
    }
