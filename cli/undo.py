"""`sess undo`."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Annotated, Literal

import typer

from sess.base.errors import DecisionNeededError, SessError
from sess.cli.close.report import session_flag, show_result
from sess.cli.close.sessions import one_close_at_a_time, open_closer
from sess.cli.interrupts import if_interrupted
from sess.cli.options import Common
from sess.cli.output import Styled, show, show_json, tell
from sess.cli.prompts import can_prompt, confirm
from sess.closeout.actions.base import Context
from sess.closeout.journal import Journal, Step, last_journal
from sess.closeout.run import undo_close

_WAY_ON = "Another `sess undo` reverses the rest."


def command(
    common: Common, yes: Annotated[bool, typer.Option("--yes", "-y", help="Undo without asking.")] = False
) -> int:
    """Reverse the last close as far as is safe, and say what stays.

    Example: sess undo --yes
    """
    workspace, subject = open_closer(common)
    is_named = common.session is not None
    journal = last_journal(workspace, subject, named=is_named)
    if journal is None or not journal.can_be_undone:
        if common.json:
            show_json({"session": None, "undone": [], "stays": []})
        else:
            show(Styled(f"Nothing to undo for {subject.name}.", "bold"))
        return 0
    if not yes:
        context = Context(workspace, journal)
        preview = [(step, step.action.why_it_stays(context)) for step in journal.reversible_steps()]
        _report(common, journal, preview, "to undo")
        if not can_prompt(common):
            tell(f"Nothing has been undone. Confirm with `sess undo{session_flag(common)} --yes`.")
            return DecisionNeededError.exit_code
        if preview and all(why for _, why in preview):
            tell("None of it can be undone.")
            return 0
        if not confirm("Undo it?"):
            return 0
    with one_close_at_a_time([(workspace, subject)]):
        current = last_journal(workspace, subject, named=is_named)
        if current is None or current.started != journal.started:
            raise SessError("Another close has run meanwhile, so nothing was undone.", "Run it again.")
        try:
            with if_interrupted(lambda: _WAY_ON):
                reversals = undo_close(Context(workspace, current))
        except SessError as error:
            if current.state == "undoing":
                error.hint = f"{error.hint} {_WAY_ON}".strip()
            raise
    _report(common, current, reversals, "undone")
    if current.replaced:
        tell("An unfinished close came before it. Another `sess undo` reverses that.")
    return 0


def _report(
    common: Common,
    journal: Journal,
    reversals: Sequence[tuple[Step, str | None]],
    label: Literal["to undo", "undone"],
) -> None:
    """Each reversal is a step, with the reason why it stays if it does."""
    reversible, staying = [], []
    for step, why in reversals:
        move = journal.move_of(step)
        row = {"id": move.id, "what": step.said or move.summary}
        if why:
            staying.append(row | {"why": why})
        else:
            reversible.append(row)
    if common.json:
        key = label.replace(" ", "_")
        show_json({"session": asdict(journal.closer), "undone": [], key: reversible, "stays": staying})
        return
    heading = "Undo of the last close" if label == "undone" else "The last close"
    show(Styled(f"{heading} of {journal.closer.name}:", "bold"))
    if not reversals:
        show("It had changed nothing.")
    for row in reversible:
        show_result(Styled(label, "green"), row["what"])
    for row in staying:
        show_result(Styled("stays", "yellow"), row["what"], row["why"])
