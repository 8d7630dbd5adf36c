"""The table of `sess list`, for a terminal and as Markdown."""

import io
import shutil
import sys
from collections.abc import Sequence

from rich.console import Console
from rich.style import Style
from rich.table import Column, Table
from rich.text import Text

from sess.agents.clients import client
from sess.base.text import markdown, one_line, plain
from sess.cli.output import progress_line, show, uses_colour
from sess.cli.past import whereabouts
from sess.cli.selection import distinct_names
from sess.fleet.groups import Group, Line
from sess.fleet.listing import Row
from sess.ledger.select_session import subject_of
from sess.repo.github.model import PullRequest

COLOURS = {"needs-you": "red", "can-continue": "green", "waiting": "yellow", "working": "cyan"}
_BRAILLE_BLANK = "\u2800"  # A Markdown table drops the spaces that begin a cell.
_PADDING = 2
_WIDE = 140  # From this width on there is room to say which client it is, and on which branch.
_MOST_PERCENT = {"Session": 32, "Where": 18, "PR": 28}  # The next step takes the rest of the width.


def pr_words(pr: PullRequest) -> str:
    """Return the PR's status. That of an approved PR names who approved it and who commented."""
    words = pr.status
    if pr.review != "Approved":
        return words
    if pr.approvers:
        words = words.replace("Approved", f"Approved by {' and '.join(pr.approvers)}", 1)
    if pr.commenters is None:
        words += "; comments did not load"
    elif pr.commenters:
        words += f"; comments from {' and '.join(pr.commenters)}"
    return words


def _without_pr(row: Row) -> str:
    was_unanswered = row.session.live and row.lookup.outcome == "unknown"
    return "unknown" if was_unanswered else "-"


def _markdown_cell(text: str) -> str:
    # Nothing opens a block inside a cell, so the text is escaped as if it followed a word.
    return markdown(f"a {text}").removeprefix("a ").replace("|", "\\|")


def show_markdown(groups: Sequence[Group]) -> None:
    show("| Session | PR | Next step |\n| --- | --- | --- |")
    for group in groups:
        show(f"| **{group.title}** | | |")
        for line in group.lines:
            row = line.row
            name = row.name
            if not row.session.live:
                name += f" ({subject_of(row.session).short_id} · {whereabouts(row.session, row.worktree)})"
            pr = _without_pr(row)
            if row.pr:
                pr = f"[#{row.pr.number}]({row.pr.url}) {_markdown_cell(pr_words(row.pr))}"
            tree = line.tree.lstrip().rjust(len(line.tree), _BRAILLE_BLANK)
            show(f"| {tree}{_markdown_cell(name)} | {pr} | {_markdown_cell(line.step)} |")


def _cells(line: Line, name: str) -> dict[str, Text]:
    """Return a session's cells, by the titles of their columns."""
    row = line.row
    folder = row.session.cwd.name if row.session.cwd else ""
    where = one_line(f"{client(row.session.agent).nickname} {row.branch or folder}")
    pr = Text(_without_pr(row))
    if row.pr:
        number = (f"#{row.pr.number}", Style(color="blue", link=row.pr.url))
        pr = Text.assemble(number, f" {plain(pr_words(row.pr))}")
    return {"Session": Text(line.tree + name), "Where": Text(where), "PR": pr, "Next step": Text(line.step)}


def show_table(groups: Sequence[Group]) -> None:
    """Print a grid for each group. They share their column widths, so they read as one table."""
    width = max(shutil.get_terminal_size().columns, 40)
    lines = {line.row.session.key: line for group in groups for line in group.lines}
    names = distinct_names([line.row.session for line in lines.values()])
    cells = {key: _cells(line, names[key]) for key, line in lines.items()}
    widths = {}
    for title, percent in _MOST_PERCENT.items():
        if title != "Where" or width >= _WIDE:
            widest = max(len(title), *(row[title].cell_len for row in cells.values()))
            widths[title] = min(widest, width * percent // 100)
    widths["Next step"] = width - sum(widths.values()) - _PADDING * len(widths)

    def grid(*rows: dict[str, Text]) -> Table:
        columns = [Column(width=size, overflow="fold") for size in widths.values()]
        table = Table.grid(*columns, padding=(0, _PADDING))
        for row in rows:
            table.add_row(*(row[title] for title in widths))
        return table

    # With stdout as its file, rich exits 1 on a closed pipe. Without a height, TERM can overrule the width.
    drawn = io.StringIO()
    has_colour = uses_colour(sys.stdout)
    console = Console(file=drawn, width=width, height=1, color_system="standard" if has_colour else None)
    console.print(grid({title: Text.assemble((title, "dim")) for title in widths}))
    for group in groups:
        console.print(Text(f"\n{group.title}", f"bold {COLOURS.get(group.bucket, 'dim')}"))
        console.print(grid(*(cells[line.row.session.key] for line in group.lines)))
    progress_line.clear()
    sys.stdout.writelines(text.rstrip(" ") + "\n" for text in drawn.getvalue().splitlines())
