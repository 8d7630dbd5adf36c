"""What `sess resume` prints: the list of candidates, a briefing, and the JSON of both."""

import time
from collections.abc import Sequence
from typing import NamedTuple

from sess.base.text import age, one_line
from sess.cli.options import Common
from sess.cli.output import Styled, show, show_folded, show_json
from sess.ledger.model import Subject
from sess.ledger.resume.briefing import Briefing
from sess.ledger.resume.candidate import Candidate
from sess.ledger.workspace import Workspace


class Row(NamedTuple):
    candidate: Candidate
    holder: Subject | None

    @property
    def obstacle(self) -> str | None:
        if self.holder:
            return f"in use by {self.holder.name}"
        return one_line(self.candidate.problem.message) if self.candidate.problem else None

    @property
    def title(self) -> str:
        candidate = self.candidate
        parts = [one_line(candidate.name), candidate.kind]
        if candidate.written:
            parts.append(f"{age(time.time() - candidate.written)} ago")
        for part in (candidate.ref or candidate.header.branch, candidate.author):
            if part:
                parts.append(part)
        return " · ".join(parts)

    def details(self, here: Workspace, width: int | None = 78) -> list[str]:
        """Return the lines that say what the work is, what comes next and where it stands."""
        candidate, summary = self.candidate, self.candidate.summary
        lines = []
        if candidate.kind == "deferred":
            lines += [item.text for item in summary.open_items]
        elif summary.topic:
            lines.append(one_line(summary.topic, width))
        if summary.next_action and candidate.kind != "deferred":
            lines.append(one_line(f"Next: {summary.next_action}", width))
        if candidate.workspace.root != here.root:
            lines.append(f"In {candidate.workspace.root}")
        if candidate.news:
            lines.append(candidate.news)
        return lines

    def preview(self, here: Workspace) -> str:
        """Return the details whole, and the open items, for the pane beside a pick."""
        lines = self.details(here, width=None)
        if self.candidate.kind != "deferred":
            lines += [one_line(f"- {item.status}: {item.text}") for item in self.candidate.summary.open_items]
        return "\n".join(lines)


def row_json(row: Row) -> dict[str, object]:
    candidate, header = row.candidate, row.candidate.header
    return {
        "label": candidate.label,
        "name": candidate.name,
        "kind": candidate.kind,
        "path": candidate.path,
        "also": [older.path for older in candidate.older if older.path],
        "worktree": str(candidate.workspace.root),
        "session": header.session or candidate.short_id or None,
        "agent": header.agent or None,
        "branch": header.branch,
        "ref": candidate.ref,
        "author": candidate.author,
        "age": int(time.time() - candidate.written) if candidate.written else None,
        "topic": candidate.summary.topic,
        "next_action": candidate.summary.next_action,
        "held_by": row.holder and row.holder.id,
        "problem": candidate.problem and str(candidate.problem),
    }


def result_json(rows: Sequence[Row], briefing: Briefing | None = None) -> dict[str, object]:
    result: dict[str, object] = {
        "candidates": list(map(row_json, rows)),
        "taken": None,
        "dropped": None,
        "briefing": None,
        "drift": [],
        "inbox": [],
    }
    if briefing:
        result["briefing"] = briefing.text
        result["drift"] = [change._asdict() for change in briefing.drift]
        result["inbox"] = [{"path": path, **message._asdict()} for path, message in briefing.inbox]
    return result


def show_list(common: Common, here: Workspace, rows: Sequence[Row]) -> None:
    if common.json:
        show_json(result_json(rows))
        return
    for row in rows:
        show(Styled(row.title, "dim" if row.obstacle else "bold"))
        for line in row.details(here):
            show("  ", line)
        if row.obstacle:
            show("  ", Styled(f"Not offered: {row.obstacle}", "yellow"))
    if not rows:
        show("Nothing to resume: no carry, handover or crashed session in any worktree or on any branch.")


def show_briefing(common: Common, rows: Sequence[Row], briefing: Briefing, taken: object = None) -> None:
    if common.json:
        show_json({**result_json(rows, briefing), "taken": taken})
        return
    for line in briefing.text.split("\n"):
        show_folded(line, indent=len(line) - len(line.lstrip(" -")))
