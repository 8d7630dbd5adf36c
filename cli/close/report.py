"""A plan, or a run of one, as text and as JSON."""

import shlex
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field

from sess.agents.clients import client
from sess.base.errors import SessError
from sess.base.frontmatter import find_frontmatter
from sess.base.text import count, listing, one_line, safe
from sess.cli.close.offer import Offer, left_dirty
from sess.cli.close.options import Answers
from sess.cli.options import Common
from sess.cli.output import Style, Styled, show, show_json, tell, tell_warnings
from sess.closeout.actions.base import CLOSE_AFRESH, Context
from sess.closeout.journal import Closer, Journal, MoveResult
from sess.closeout.moves import Move
from sess.closeout.moves.compose import MAIN_COMMIT, as_picked, commit_moves
from sess.closeout.moves.table import kind_of
from sess.closeout.plan import Plan, Review
from sess.ledger.model import OwnedFile, Subject
from sess.ledger.ownership.classify import real_dirt
from sess.ledger.workspace import Workspace
from sess.repo.branches import has_remote
from sess.repo.checkout import Checkout

_WAYS_OUT = ("Finish it", "Park it (--park)", "Accept that and close anyway (--anyway)")
_LEFT_SHOWN = 12
_UNTICKED_SHOWN = 40
_RESULT_WIDTH = 10
_COLOURS: dict[MoveResult, Style] = {"done": "green", "declined": "dim", "failed": "red", "not-run": "yellow"}


@dataclass
class Report:
    """The output of one command, which with `--all` is about several closes."""

    common: Common
    answers: Answers
    command: str  # The one to suggest, which is about the same sessions.
    left_alone: list[Review] = field(default_factory=list)  # The sessions that `--all` passes over.

    def prefix(self, session: Subject | Closer) -> str:
        """Return what the ids of the session's moves begin with."""
        return f"{client(session.agent).short_id(session.id)}/" if self.answers.everything else ""

    def plans(self, name: str, offers: Sequence[Offer]) -> None:
        if self.common.json:
            show_json(self._as_json(name, [self._plan_json(offer, offers) for offer in offers]))
            return
        for offer in offers:
            self._show_folder(offer.review.plan)
            _show_plan(offer, left_dirty(offer, offers), self.prefix(offer.review.situation.subject))
        self._show_left_alone(len(offers))
        tell_warnings()

    def how_to_answer(self, name: str | None, offers: Sequence[Offer]) -> None:
        """`name` is what `--plan` takes, or None if the plans could not be saved."""
        command = self.command
        again = f"{command} --plan {name}" if name else "repeat this command with"
        moves = [move for offer in offers for move in offer.review.plan.moves]
        ids = []
        for review, ticked, _ in offers:
            ids += [self.prefix(review.situation.subject) + move.id for move in ticked]
            if obstacle := review.obstacle:
                tell(f"{obstacle.message}\n{obstacle.hint}")
        if offers[0].review.gate:
            tell(f"Wait with `{command} --wait`, or stop a job with `{command} --stop JOB`.")
        elif offers[0].review.plan.undelivered:
            tell(f"Answer with `{command} --park`, or `{command} --done --anyway`.")
        elif moves and not ids:
            tell(f"No row is ticked. To run some: {again} --pick ID,…")
            tell(f"To finish without any: {command} --yes")
        elif moves or self.answers.everything:
            are_defaults = all(offer.ticked == offer.review.plan.ticked for offer in offers)
            answer = "--yes" if are_defaults else f"--pick {shlex.quote(','.join(ids))}"
            tell(f"Nothing has run. For the ticked rows: {again} {answer}")
            if len(moves) > 1:
                tell("Add --skip ID,… to leave rows out, or --pick ID,… to add unticked ones.")
        has_many_files = any(move.id != MAIN_COMMIT and len(move.paths) > 1 for move in commit_moves(moves))
        if has_many_files and not self.answers.everything:
            tell(f"To commit only some files of an unticked row: {command} --include PATH")

    def ways_on(self) -> str:
        undo = f"`sess undo{session_flag(self.common)}` reverses what was done"
        if self.answers.everything:
            undo = "`sess undo --session ID` reverses one session's close"
        return f"`{self.command} --continue` runs the rest; {undo}."

    def runs(self, name: str | None, closes: Sequence[Context], failures: Sequence[SessError]) -> int:
        """Show what came of the closes, and raise their failures as one."""
        details = {}
        if self.common.json:
            details = self._as_json(name, [_run_json(run, self.prefix(run.journal.closer)) for run in closes])
        else:
            for run in closes:
                self._show_folder(run.journal.plan)
                _show_run(run, self.prefix(run.journal.closer), with_evidence=self.answers.confirmed)
                if self.answers.everything:
                    show()
            self._show_left_alone(len(closes))
        if failures:
            hints = [failure.hint for failure in failures if failure.hint]
            if hints != [CLOSE_AFRESH]:
                hints.append(self.ways_on())
            raise SessError("\n".join(failure.message for failure in failures), "\n".join(hints), details)
        if self.common.json:
            show_json(details)
        return 0

    def _as_json(self, name: str | None, closes: list[dict[str, object]]) -> dict[str, object]:
        for review in self.left_alone:
            closes.append(self._plan_json(Offer(review, []), ()) | {"closed": False})
        return {"plan": name, "closes": closes} if self.answers.everything else closes[0]

    def _plan_json(self, offer: Offer, offers: Sequence[Offer]) -> dict[str, object]:
        review, ticked, _ = offer
        subject, plan, obstacle = review.situation.subject, review.plan, review.obstacle
        return {
            **_common_json(plan, ticked, Closer.of(subject)),
            "gate": _gate_rows(review),
            "compacted": review.situation.digest.compactions > 0,
            "obstacle": str(obstacle) if obstacle else None,
            "undelivered": asdict(plan.undelivered) | {"options": _WAYS_OUT} if plan.undelivered else None,
            "moves": [_move_json(move, self.prefix(subject)) for move in as_picked(plan, ticked)],
            "ahead": review.situation.checkout.ahead,
            "left_dirty": [file.path for file in left_dirty(offer, offers)],
        }

    def _show_folder(self, plan: Plan) -> None:
        if self.answers.everything:
            show(Styled(one_line(plan.root), "dim"))

    def _show_left_alone(self, others: int) -> None:
        if not others and not self.left_alone:
            show("No session is live.")
        for review in self.left_alone:
            self._show_folder(review.plan)
            reason = review.why_held or "none of its rows was picked"
            show(Styled(f"{review.situation.subject.name} is left alone", "yellow"), f": {reason}.\n")


def session_flag(common: Common) -> str:
    """Return the `--session` that a suggested command needs to act on the same session, if one was named."""
    return f" --session {shlex.quote(common.session)}" if common.session else ""


def _show_plan(offer: Offer, left: Sequence[OwnedFile], prefix: str) -> None:
    review, ticked, _ = offer
    plan, name = review.plan, review.situation.subject.name
    heading = "Commit" if plan.wishes.commit_only else f"{plan.shape.capitalize()}-close"
    plan_name = f"  plan {plan.hash}" if plan.moves and not prefix else ""
    show(Styled(heading, "bold"), f" for {name}", Styled(plan_name, "dim"))
    if plan.reason:
        _paragraph(f"Parks: {plan.reason}")
    if review.gate:
        _show_gate(review)
        return
    if plan.undelivered:
        _section("Still open", plan.undelivered.open)
        _section("Whole delivery expected", [plan.undelivered.expected])
        _section("Options", _WAYS_OUT)
    ticked_ids = offer.ticked_ids
    for move in as_picked(plan, ticked):
        _show_move(move, prefix, move.id in ticked_ids)
    offered = {path for move in commit_moves(plan.moves) for path in move.paths}
    if names := [_with_owner(file) for file in left if file.path not in offered]:
        show()
        _paragraph(f"Left alone: {listing(names, _LEFT_SHOWN)}")
    _show_deferred(plan, ticked)
    if not plan.moves and not review.obstacle:
        show("Nothing to run.")
    show()


def _show_run(close: Context, prefix: str, *, with_evidence: bool) -> None:
    """`with_evidence` repeats each move's proof, cautions and draft, for a person who has seen no pick."""
    journal, plan = close.journal, close.journal.plan
    if with_evidence and plan.reason:
        _paragraph(f"Parks: {plan.reason}")
    for move in plan.moves:
        result = journal.result(move)
        for line in (journal.said(move) or move.summary).split("\n"):
            show_result(Styled(result, _COLOURS[result]), line)
        if with_evidence and move.evidence:
            style: Style = "dim" if move.default else "yellow"
            _paragraph(f"{prefix}{move.id}: {move.evidence}", _RESULT_WIDTH, style)
    for move in journal.picked if with_evidence else ():
        if kind_of(move).echoed and move.draft and journal.result(move) == "done":
            show()
            show(Styled(move.paths[0], "bold"))
            _quote(move.draft, "")
    _show_deferred(plan, journal.picked)
    if plan.moves or plan.deferred:
        show()
    if plan.docs_checked:
        show(f"{count(plan.docs_checked, 'doc')} checked by rule.")
    _show_repository(close.workspace)
    pr_url, compare_url = journal.links()
    if pr_url or compare_url:
        show(f"Pull request: {pr_url}" if pr_url else f"To open a pull request: {compare_url}")
    _show_verdict(journal)


def show_result(label: Styled, text: str, remark: str | None = None) -> None:
    """Show what came of a step, with `label` in a column of its own and any remark below."""
    show(label._replace(text=label.text.ljust(_RESULT_WIDTH)), safe(text), indent=_RESULT_WIDTH)
    if remark:
        _paragraph(remark, _RESULT_WIDTH)


def _dirty_paths(workspace: Workspace, checkout: Checkout) -> list[str]:
    return list(dict.fromkeys(file.path for file in real_dirt(workspace, checkout)))


def _gate_rows(review: Review) -> list[dict[str, str]]:
    rows = []
    for job in review.gate:
        paths = [one_line(review.workspace.relative(path) or path) for path in job.writes]
        writes = listing(paths, 5) or "not known; it may change any file"
        how_to_stop = f"sess close --stop {job.id}" if job.roots else job.advice
        rows.append({"id": job.id, "what": job.what, "writes": writes, "how_to_stop": how_to_stop})
    return rows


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
    dirty = [one_line(path) for path in _dirty_paths(workspace, checkout)]
    _paragraph(f"Still dirty: {listing(dirty, _LEFT_SHOWN)}" if dirty else "The worktree is clean.")
    if checkout.branch is None:
        show("HEAD is detached. `git switch -c NAME` puts it on a branch.")
    elif checkout.ahead == 0:
        show(f"{checkout.branch} is not ahead of {checkout.upstream}.")
    elif checkout.ahead:
        show(f"{checkout.branch} is {count(checkout.ahead, 'commit')} ahead of {checkout.upstream}.")
    elif has_remote(workspace.git):
        show(f"{checkout.branch} has no upstream.")


def _show_gate(review: Review) -> None:
    _section("Still running, so there is nothing to pick yet:", [])
    for job in _gate_rows(review):
        show("  ", Styled(job["id"], "cyan"), "  ", job["what"], indent=4)
        _paragraph(f"writes: {job['writes']}", 4)
        _paragraph(f"to stop: {job['how_to_stop']}", 4)
    if review.situation.digest.compactions:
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
    show(box, Styled(prefix + move.id, "cyan"), "  ", safe(move.summary), indent=4)
    if move.paths:
        # What would be committed is named whole; a stray folder of thousands of files is not.
        limit = len(move.paths) if is_ticked else _UNTICKED_SHOWN
        _paragraph(listing([one_line(path) for path in move.paths], limit), 4)
    if move.evidence:
        _paragraph(move.evidence, 4, "dim" if is_ticked else "yellow")
    if move.blast:
        _paragraph(move.blast, 4, "dim")
    for relation, others in (("requires", move.requires), ("excludes", move.excludes)):
        if others:
            _paragraph(f"{relation} {listing(others, 5)}", 4, "dim")
    if move.draft:
        _quote(move.draft, "    ")


def _quote(draft: str, indent: str) -> None:
    if frontmatter := find_frontmatter(draft):
        draft = draft[frontmatter.end :]
    for line in safe(draft).strip("\n").split("\n"):
        show(indent, Styled("│ " if line else "│", "dim"), line, indent=len(indent) + 2)


def _paragraph(text: str, indent: int = 0, style: Style | None = None) -> None:
    line = safe(text).replace("\n", " ")
    show(" " * indent, Styled(line, style) if style else line, indent=indent)


def _with_owner(file: OwnedFile) -> str:
    if file.owner == "other" and file.sessions:
        return one_line(f"{file.path} ({listing(file.sessions)})")
    return one_line(file.path)


def _run_json(close: Context, prefix: str) -> dict[str, object]:
    checkout, journal, plan = close.workspace.checkout(), close.journal, close.journal.plan
    pr_url, compare_url = journal.links()
    moves = []
    for move in as_picked(plan, journal.picked):
        outcome = {"result": journal.result(move), "detail": journal.said(move)}
        moves.append(_move_json(move, prefix) | outcome)
    return {
        **_common_json(plan, journal.picked, journal.closer),
        "moves": moves,
        "commits": journal.commits(),
        "pr_url": pr_url,
        "compare_url": compare_url,
        "closed": journal.has_ended_session,
        "ahead": checkout.ahead,
        "left_dirty": _dirty_paths(close.workspace, checkout),
    }


def _common_json(plan: Plan, picked: Sequence[Move], closer: Closer) -> dict[str, object]:
    return {
        "plan": plan.hash,
        "session": asdict(closer),
        "shape": plan.shape,
        "reason": plan.reason,
        "gate": [],
        "undelivered": None,
        "deferred": [item.text for item in plan.deferred_without_card(picked)],
        "docs_checked": plan.docs_checked,
        "reading_list": plan.reading_list,
        "resume": f"sess resume {plan.label}" if plan.label else None,
    }


def _move_json(move: Move, prefix: str) -> dict[str, object]:
    return {
        "id": prefix + move.id,
        "kind": move.kind,
        "default": move.default,
        "summary": safe(move.summary),
        "paths": move.paths,
        "partial": move.partial,
        "evidence": safe(move.evidence) if move.evidence else None,
        "blast": move.blast,
        "draft": safe(move.draft) if move.draft else None,
        "requires": [prefix + other for other in move.requires],
        "excludes": [prefix + other for other in move.excludes],
        "result": None,
    }
