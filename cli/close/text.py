"""A plan, or a run of one, as text."""

import shlex
import sys
from collections.abc import Sequence

from sess.base.frontmatter import find_frontmatter
from sess.base.text import count, listing, one_line, safe
from sess.cli.options import Common
from sess.cli.output import Style, Styled, show, tell, wrapped
from sess.closeout.gate import Jobs
from sess.closeout.journal import Journal, MoveResult
from sess.closeout.moves import Move
from sess.closeout.moves.compose import MAIN_COMMIT, as_picked, commit_moves
from sess.closeout.moves.table import kind_of
from sess.closeout.plan import Plan
from sess.closeout.review import Review, dirty_paths
from sess.ledger.model import OwnedFile
from sess.ledger.workspace import Workspace
from sess.repo.branches import has_remote

WAYS_OUT = ("Finish it", "Park it (--park)", "Accept that and close anyway (--anyway)")
_LEFT_SHOWN = 12
_UNTICKED_SHOWN = 40
_RESULT_WIDTH = 10
_COLOURS: dict[MoveResult, Style] = {"done": "green", "declined": "dim", "failed": "red", "not-run": "yellow"}


def show_plan(seen: Review, ticked: Sequence[Move], prefix: str = "") -> None:
    """`prefix` goes before each move's id, where the plan is one of several."""
    plan, name = seen.plan, seen.situation.subject.name
    heading = "Commit" if plan.wishes.commit_only else f"{plan.shape.capitalize()}-close"
    show(
        Styled(heading, "bold"),
        f" for {name}",
        Styled(f"  plan {plan.hash}" if plan.moves and not prefix else "", "dim"),
    )
    if plan.reason:
        _paragraph(f"Parks: {plan.reason}")
    if seen.jobs.gate:
        _show_gate(seen.jobs)
        return
    if plan.undelivered:
        _section("Still open", plan.undelivered.open)
        _section("Whole delivery expected", [plan.undelivered.expected])
        _section("Options", WAYS_OUT)
    ticked_ids = {move.id for move in ticked}
    for move in as_picked(plan, ticked):
        _show_move(move, prefix, move.id in ticked_ids)
    offered = {path for move in commit_moves(plan.moves) for path in move.paths}
    if left := [_with_owner(file) for file in seen.left_dirty(ticked) if file.path not in offered]:
        show()
        _paragraph(f"Left alone: {listing(left, _LEFT_SHOWN)}")
    _show_deferred(plan, ticked)
    if not plan.moves and not seen.obstacle:
        show("Nothing to run.")
    show()


def tell_how_to_answer(seen: Review, ticked: Sequence[Move], common: Common, *, is_saved: bool) -> None:
    plan = seen.plan
    command = "sess commit" if plan.wishes.commit_only else "sess close"
    if common.session:
        command += f" --session {shlex.quote(common.session)}"
    again = f"{command} --plan {plan.hash}" if is_saved else "repeat this command with"
    if obstacle := seen.obstacle:
        tell(obstacle.message)
        tell(obstacle.hint)
    if seen.jobs.gate:
        tell(f"Wait with `{command} --wait`, or stop a job with `{command} --stop JOB`.")
    elif plan.undelivered:
        tell(f"Answer with `{command} --park`, or `{command} --done --anyway`.")
    elif ticked:
        answer = "--yes"
        if list(ticked) != plan.ticked:
            answer = f"--pick {shlex.quote(','.join(move.id for move in ticked))}"
        tell(f"Nothing has run. For the ticked rows: {again} {answer}")
        if len(plan.moves) > 1:
            tell("Add --skip ID,… to leave rows out, or --pick ID,… to add unticked ones.")
    elif plan.moves:
        tell(f"No row is ticked. To run some: {again} --pick ID,…")
        tell(f"To finish without any: {command} --yes")
    if any(move.id != MAIN_COMMIT and len(move.paths) > 1 for move in commit_moves(plan.moves)):
        tell(f"To commit only some files of an unticked row: {command} --include PATH")


def show_run(workspace: Workspace, journal: Journal, prefix: str = "", *, with_evidence: bool) -> None:
    """`with_evidence` repeats each move's proof, cautions and draft, for a person who has seen no pick."""
    plan = journal.plan
    if with_evidence and plan.reason:
        _paragraph(f"Parks: {plan.reason}")
    for move in plan.moves:
        result = journal.result(move)
        first, *rest = wrapped(safe(journal.said(move) or move.summary), _RESULT_WIDTH)
        show(Styled(result.ljust(_RESULT_WIDTH), _COLOURS[result]), first)
        for line in rest:
            show(" " * _RESULT_WIDTH, line)
        if with_evidence and move.evidence:
            _paragraph(
                f"{prefix}{move.id}: {move.evidence}", _RESULT_WIDTH, "dim" if move.default else "yellow"
            )
    for move in plan.moves:
        if with_evidence and kind_of(move).echoed and move.draft and journal.result(move) == "done":
            show()
            show(Styled(move.paths[0], "bold"))
            _quote(move.draft, "")
    _show_deferred(plan, journal.picked)
    if plan.moves or plan.deferred:
        show()
    if plan.docs_checked:
        show(f"{count(plan.docs_checked, 'doc')} checked by rule.")
    _show_repository(workspace)
    pr_url, compare_url = journal.links()
    if pr_url or compare_url:
        show(f"Pull request: {pr_url}" if pr_url else f"To open a pull request: {compare_url}")
    _show_verdict(journal)


def _show_verdict(journal: Journal) -> None:
    plan, name = journal.plan, journal.closer.name
    if plan.wishes.commit_only:
        if not plan.moves:
            show(Styled(f"Nothing to commit for {name}.", "bold"))
    elif journal.state != "finished":
        show(Styled(f"The {plan.shape}-close of {name} has stopped.", "bold"))
    elif journal.stays_open:
        show(Styled(f"{name} stays open, as none of its changes were committed.", "bold"))
        show("Pick a commit row, or close with --park or --anyway.")
    elif plan.shape == "done":
        show(Styled(f"Closed {name} as done.", "bold"))
    else:
        show(Styled(f"Parked {name}.", "bold"))
        essential = [move for move in plan.moves if kind_of(move).essential]
        if plan.label and all(journal.result(move) != "declined" for move in essential):
            show(f"Next session: sess resume {plan.label}")


def _show_repository(workspace: Workspace) -> None:
    checkout = workspace.checkout()
    dirty = [one_line(path) for path in dirty_paths(workspace, checkout)]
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
        _paragraph(f"writes: {job.writes}", 4)
        if job.how_to_stop:
            _paragraph(f"to stop: {job.how_to_stop}", 4)
    if jobs.compacted:
        show("The context was compacted, so a job whose launch went unrecorded may be missing.")
    show()


def _show_deferred(plan: Plan, picked: Sequence[Move]) -> None:
    if items := plan.deferred_without_card(picked):
        _section("Deferred, and still offered by `sess resume`", [item.text for item in items])


def _section(title: str, lines: Sequence[str]) -> None:
    show()
    show(Styled(title, "yellow"))
    for line in lines:
        _paragraph(line, 2)


def _show_move(move: Move, prefix: str, is_ticked: bool) -> None:
    show()
    box = Styled("[x] ", "green") if is_ticked else "[ ] "
    _headed([box, Styled(prefix + move.id, "cyan")], move.summary, len(prefix + move.id) + 4)
    if move.paths:
        # What would be committed is named whole; a stray folder of thousands of files is not.
        limit = len(move.paths) if is_ticked else _UNTICKED_SHOWN
        _paragraph(listing([one_line(path) for path in move.paths], limit), 4)
    if move.evidence:
        _paragraph(move.evidence, 4, "dim" if is_ticked else "yellow")
    if move.blast:
        _paragraph(move.blast, 4, "dim")
    if move.requires:
        _paragraph(f"requires {listing(move.requires, 5)}", 4, "dim")
    if move.excludes:
        _paragraph(f"excludes {listing(move.excludes, 5)}", 4, "dim")
    if move.draft:
        _quote(move.draft, "    ")


def _headed(head: Sequence[str | Styled], text: str, width: int) -> None:
    """Show `text` starting on the line of `head`, which is `width` columns wide."""
    first, *rest = wrapped(safe(text), width + 2)
    show(*head, f"  {first}")
    if rest:
        _paragraph(" ".join(rest), 4)


def _quote(draft: str, indent: str) -> None:
    if frontmatter := find_frontmatter(draft):
        draft = draft[frontmatter.end :]
    for line in safe(draft).strip("\n").split("\n"):
        # Only a terminal would break a long line through the margin; a pipe gets the draft as it is.
        parts = wrapped(line, len(indent) + 2) if sys.stdout.isatty() else [line]
        for part in parts:
            show(indent, Styled("│ " if part else "│", "dim"), part)


def _paragraph(text: str, indent: int = 0, style: Style | None = None) -> None:
    for line in wrapped(safe(text), indent):
        show(" " * indent, Styled(line, style) if style else line)


def _with_owner(file: OwnedFile) -> str:
    if file.owner == "other" and file.sessions:
        return one_line(f"{file.path} ({listing(file.sessions)})")
    return one_line(file.path)
