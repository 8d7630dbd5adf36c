"""A plan, or a run of one, as text."""

import shlex
import sys
from collections.abc import Sequence

from sess.base.markdown import find_frontmatter
from sess.base.text import count, listing, one_line, safe
from sess.cli.options import Common
from sess.cli.output import Style, Styled, show, tell
from sess.cli.wrapping import wrapped
from sess.closeout.commit_rows import as_picked
from sess.closeout.commits import MAIN_ROW
from sess.closeout.gate import Jobs
from sess.closeout.journal import Journal, MoveResult
from sess.closeout.leftovers import left_by, left_now
from sess.closeout.moves import Move
from sess.closeout.plan import Plan, Undelivered
from sess.closeout.review import Review
from sess.ledger.model import OwnedFile
from sess.ledger.workspace import Workspace
from sess.repo.checkout import Checkout
from sess.repo.commit import has_remote

_LEFT_SHOWN = 12
_UNTICKED_SHOWN = 40
_MARKS: dict[MoveResult, Style] = {"done": "green", "declined": "dim", "failed": "red", "not-run": "yellow"}


def show_plan(seen: Review, ticked: Sequence[Move]) -> None:
    plan, name = seen.plan, seen.situation.subject.name
    heading = "Commit" if plan.wishes.commit_only else f"{plan.shape.capitalize()}-close"
    show(Styled(heading, "bold"), f" for {name}", Styled(f"  plan {plan.hash}" if plan.moves else "", "dim"))
    if plan.reason:
        _paragraph(f"Parks: {plan.reason}")
    if seen.jobs.gate:
        _show_gate(seen.jobs)
        return
    if plan.undelivered:
        _show_undelivered(plan.undelivered)
    for move in as_picked(plan, ticked):
        _show_row(move, move.id in {each.id for each in ticked})
    on_rows = {path for move in plan.moves if move.kind == "commit" for path in move.paths}
    if left := [file for file in left_by(seen.situation, plan, ticked) if file.path not in on_rows]:
        show()
        _paragraph(f"Left alone: {listing([_named(file) for file in left], _LEFT_SHOWN)}")
    if not plan.moves and not seen.obstacle:
        show("Nothing to run.")
    show()


def tell_how_to_answer(seen: Review, ticked: Sequence[Move], common: Common, *, is_saved: bool) -> None:
    plan = seen.plan
    session = f" --session {shlex.quote(common.session)}" if common.session else ""
    command = f"sess {'commit' if plan.wishes.commit_only else 'close'}{session}"
    again = f"{command} --plan {plan.hash}" if is_saved else "repeat this command with"
    if obstacle := seen.obstacle:
        tell(obstacle.message)
        tell(obstacle.hint)
    if seen.jobs.gate:
        tell(f"Wait with `{command} --wait`, or stop a job with `{command} --stop JOB`.")
    elif plan.undelivered:
        tell(f"Answer with `{command} --park`, or `{command} --done --anyway`.")
    elif ticked:
        is_default = list(ticked) == [move for move in plan.moves if move.default]
        answer = "--yes" if is_default else f"--pick {shlex.quote(','.join(move.id for move in ticked))}"
        tell(f"Nothing has run. For the ticked rows: {again} {answer}")
        if len(plan.moves) > 1:
            tell("Add --skip ID,… to leave rows out, or --pick ID,… to add unticked ones.")
    elif plan.moves:
        tell(f"No row is ticked. To run some: {again} --pick ID,…")
        tell(f"To finish without any: {command} --yes")
    if any(move.kind == "commit" and move.id != MAIN_ROW and move.paths[1:] for move in plan.moves):
        tell(f"To commit only some files of an unticked row: {command} --include PATH")


def show_run(workspace: Workspace, journal: Journal) -> None:
    plan, finished = journal.plan, journal.state == "finished"
    for move in plan.moves:
        result = journal.result(move)
        first, *rest = wrapped(journal.said(move) or move.summary, 10)
        show(Styled(f"{result:<10}", _MARKS[result]), first)
        for line in rest:
            show(" " * 10, line)
    for move in plan.moves:
        if move.kind in ("progress", "ledger-write") and move.draft and journal.result(move) == "done":
            show()
            show(Styled(move.paths[0], "bold"))
            _quote(move.draft, "")
    if plan.moves:
        show()
    if plan.docs_checked:
        show(f"{count(plan.docs_checked, 'doc')} checked by rule.")
    _show_repository(workspace, workspace.checkout())
    if verdict := _verdict(plan, journal.closer.name, finished):
        show(Styled(verdict, "bold"))
    if finished and plan.shape == "park" and plan.label and not _carry_declined(journal):
        show(f"Next session: sess resume {plan.label}")


def _verdict(plan: Plan, name: str, finished: bool) -> str | None:
    if plan.wishes.commit_only:
        return None if plan.moves else f"Nothing to commit for {name}."
    if not finished:
        return f"The {plan.shape}-close of {name} has stopped."
    return f"Closed {name} as done." if plan.shape == "done" else f"Parked {name}."


def _carry_declined(journal: Journal) -> bool:
    return any(move.kind == "ledger-write" and move not in journal.picked for move in journal.plan.moves)


def _show_repository(workspace: Workspace, checkout: Checkout) -> None:
    dirty = [one_line(path) for path in left_now(workspace, checkout)]
    _paragraph(f"Still dirty: {listing(dirty, _LEFT_SHOWN)}" if dirty else "The worktree is clean.")
    if checkout.branch is None:
        show("HEAD is detached. `git switch -c NAME` puts it on a branch.")
    elif checkout.ahead is not None:
        show(f"{checkout.branch} is {count(checkout.ahead, 'commit')} ahead of {checkout.upstream}.")
    elif has_remote(workspace.git):
        show(f"{checkout.branch} has no upstream.")


def _show_gate(jobs: Jobs) -> None:
    show()
    show(Styled("Still running, so there is nothing to pick yet:", "yellow"))
    for job in jobs.gate:
        _headed(["  ", Styled(job.id, "cyan")], job.what, len(job.id) + 2)
        for label, text in (("writes", job.writes), ("to stop", job.how_to_stop)):
            if text:
                _paragraph(f"{label}: {text}", 4)
    if jobs.compacted:
        show("The context was compacted, so a job whose launch went unrecorded may be missing.")
    show()


def _show_undelivered(notice: Undelivered) -> None:
    for title, lines in (
        ("Still open", notice.open),
        ("Whole delivery expected", [notice.expected]),
        ("Options", notice.options),
    ):
        show()
        show(Styled(title, "yellow"))
        for line in lines:
            _paragraph(line, 2)


def _show_row(move: Move, is_ticked: bool) -> None:
    show()
    box = Styled("[x] ", "green") if is_ticked else "[ ] "
    _headed([box, Styled(move.id, "cyan")], move.summary, len(move.id) + 4)
    if move.paths:
        # What would be committed is named whole; a stray folder of thousands of files is not.
        limit = len(move.paths) if is_ticked else _UNTICKED_SHOWN
        _paragraph(listing([one_line(path) for path in move.paths], limit), 4)
    ties = (("requires", move.requires), ("excludes", move.excludes))
    bound = "; ".join(f"{word} {listing(ids, 5)}" for word, ids in ties if ids)
    for remark in filter(None, (move.evidence, move.blast, bound)):
        _paragraph(remark, 4, "yellow" if remark is move.evidence and not is_ticked else "dim")
    if move.draft:
        _quote(move.draft, "    ")


def _headed(head: Sequence[str | Styled], text: str, width: int) -> None:
    """`text` starts on the line of `head`, which is `width` columns wide."""
    first, *rest = wrapped(safe(text), width + 2)
    show(*head, f"  {first}")
    if rest:
        _paragraph(" ".join(rest), 4)


def _quote(draft: str, indent: str) -> None:
    block = find_frontmatter(draft)
    for line in safe(draft[block.end :] if block else draft).strip("\n").split("\n"):
        # Only a terminal would break a long line through the margin; a pipe gets the draft as it is.
        for part in wrapped(line, len(indent) + 2) if sys.stdout.isatty() else [line]:
            show(indent, Styled("│ " if part else "│", "dim"), part)


def _paragraph(text: str, indent: int = 0, style: Style | None = None) -> None:
    for line in wrapped(safe(text), indent):
        show(" " * indent, Styled(line, style) if style else line)


def _named(file: OwnedFile) -> str:
    whose = listing(file.sessions) if file.owner == "other" else ""
    return one_line(f"{file.path} ({whose})" if whose else file.path)
