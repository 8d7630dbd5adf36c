"""The list as a terminal table, a Markdown table and JSON."""

import io
import shutil
import sys
from collections import Counter
from collections.abc import Iterator, Sequence

from sess.agents.clients import client
from sess.base.text import markdown, one_line, plain
from sess.cli.output import progress_line, uses_colour
from sess.fleet.chains import Group, Line
from sess.fleet.row import Edge, Row
from sess.ledger.select_session import subject_of
from sess.repo.github.model import PullRequest, pr_json

_COLOURS = {"needs-you": "red", "can-continue": "green", "waiting": "yellow", "working": "cyan"}
_BRAILLE_BLANK = "\u2800"  # A Markdown table drops the spaces that begin a cell.
_GAP = 2
_WIDE = 140  # From here on there is room to say which client it is, and on which branch.
_SHARES = {"Session": 32, "Where": 18, "PR": 28}  # The most that each takes of the width, in percent.


def pr_words(pr: PullRequest) -> str:
    if pr.review != "Approved":
        return pr.status
    approvers = f" by {' and '.join(pr.approvers)}" if pr.approvers else ""
    words = pr.status.replace("Approved", f"Approved{approvers}", 1)
    if pr.commenters is None:
        return f"{words}; comments did not load"
    return f"{words}; comments from {' and '.join(pr.commenters)}" if pr.commenters else words


def _pr_cell(row: Row) -> str:
    if row.pr:
        return f"#{row.pr.number} {pr_words(row.pr)}"
    return "unknown" if row.lookup.outcome == "unknown" else "-"


def _cell(text: str) -> str:
    """Nothing opens a block inside a cell, so the text is escaped as if it followed a word."""
    return markdown(f"a {text}")[2:].replace("|", "\\|")


def markdown_table(groups: Sequence[Group]) -> Iterator[str]:
    yield "| Session | PR | Next step |"
    yield "| --- | --- | --- |"
    for group in groups:
        yield f"| **{group.title}** | | |"
        for row, _, step, _, tree in group.lines:
            indented = tree.lstrip().rjust(len(tree), _BRAILLE_BLANK)
            pr = f"[#{row.pr.number}]({row.pr.url}) {_cell(pr_words(row.pr))}" if row.pr else _pr_cell(row)
            yield f"| {indented}{_cell(row.name)} | {pr} | {_cell(step)} |"


def labels(lines: Sequence[Line]) -> list[str]:
    """Names repeat; one that does is followed by the id."""
    uses = Counter(line.row.name for line in lines)
    return [row.name + f" [{subject_of(row.session).short_id}]" * (uses[row.name] > 1) for row, *_ in lines]


def _whereabouts(row: Row) -> str:
    place = row.branch or (row.session.cwd.name if row.session.cwd else "")
    return one_line(f"{client(row.session.agent).nickname} {place}")


def _columns(lines: Sequence[Line], width: int) -> dict[str, list[str]]:
    return {
        "Session": [line.tree + label for line, label in zip(lines, labels(lines), strict=True)],
        **({"Where": [_whereabouts(line.row) for line in lines]} if width >= _WIDE else {}),
        "PR": [plain(_pr_cell(line.row)) for line in lines],
        "Next step": [line.step for line in lines],
    }


def show_table(groups: Sequence[Group]) -> None:
    from rich.cells import cell_len
    from rich.console import Console
    from rich.style import Style
    from rich.table import Column, Table
    from rich.text import Text

    width, colour = max(shutil.get_terminal_size().columns, 40), uses_colour(sys.stdout)
    # With stdout as its file, rich exits 1 on a closed pipe. Without a height, TERM can overrule the width.
    console = Console(
        file=io.StringIO(),
        width=width,
        height=1,
        force_terminal=colour,
        color_system="standard" if colour else None,
    )
    columns = _columns([line for group in groups for line in group.lines], width)
    sizes = [
        min(max(map(cell_len, [title, *texts])), width * _SHARES[title] // 100)
        for title, texts in columns.items()
        if title in _SHARES
    ]
    sizes.append(width - sum(sizes) - _GAP * len(sizes))
    texts_by_line = zip(*columns.values(), strict=True)

    def write(part: Table | Text) -> None:
        with console.capture() as drawn:
            console.print(part)
        sys.stdout.writelines(line.rstrip(" ") + "\n" for line in drawn.get().splitlines())

    def draw(rows: Sequence[Sequence[Text]]) -> None:
        table = Table.grid(*(Column(width=size, overflow="fold") for size in sizes), padding=(0, _GAP))
        for row in rows:
            table.add_row(*row)
        write(table)

    def next_row(line: Line) -> list[Text]:
        row = list(map(Text, next(texts_by_line)))
        if pr := line.row.pr:
            row[-2].stylize(Style(color="blue", link=pr.url), 0, len(str(pr.number)) + 1)
        return row

    progress_line.clear()
    draw([[Text.assemble((title, "dim")) for title in columns]])
    for group in groups:
        write(Text(f"\n{group.title}", f"bold {_COLOURS.get(group.bucket, 'dim')}"))
        draw([next_row(line) for line in group.lines])


def _edge_json(edge: Edge) -> dict[str, object]:
    return {
        "via": edge.via,
        "pr": edge.number,
        "url": edge.url,
        "base": edge.base,
        "state": edge.state,
        "merged": edge.merged,
        "deploy": edge.deploy,
        "session": edge.owner.name if edge.owner else None,
    }


def line_json(line: Line) -> dict[str, object]:
    row, running = line.row, line.row.running
    in_background = bool(row.session.live and row.session.live.kind == "background")
    return {
        "id": row.session.id,
        "agent": row.session.agent,
        "name": row.name,
        "kind": "background" if in_background else "interactive",
        "status": "blocked" if in_background and row.waiting else row.status,
        "idle": row.idle,
        "waiting": row.waiting,
        "branch": row.branch,
        "dirty": row.dirty,
        "worktree": str(row.worktree) if row.worktree else None,
        "pr": pr_json(row.pr) if row.pr else None,
        "pr_lookup": row.lookup.outcome,
        "depends": [_edge_json(edge) for edge in row.edges if edge.via != "reply"] or None,
        "signing": "blocked" if row.signing_blocked else None,
        "running": running and {"tool": running.tool, "input": running.input, "minutes": running.minutes},
        "tail": {"user": row.asked or None, "assistant": row.replied or None},
        "ending": row.ending.kind,
        "bucket": line.bucket,
        "next_step": line.step,
        "parent": line.parent.name if line.parent else None,
    }
