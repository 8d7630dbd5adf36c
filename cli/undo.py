"""`sess undo`."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Annotated, Literal

import typer

from sess.base.errors import DecisionNeededError, SessError
from sess.base.text import safe
from sess.cli.close.last_close import open_closer
from sess.cli.interrupts import if_interrupted
from sess.cli.options import Common
from sess.cli.output import Styled, show, show_json, tell, wrapped
from sess.cli.prompts import can_prompt, confirm
from sess.closeout.journal import Journal, last_journal, one_close_at_a_time
from sess.closeout.undo import Reversal, preview_undo, undo_close
from sess.ledger.workspace import Workspace

Label = Literal["to undo", "undone"]
_LABEL_WIDTH = 9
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
    if journal is None or journal.state == "undone":
        _report(common, f"Nothing to undo for {subject.name}.", None, [], "undone")
        return 0
    if not yes:
        preview = preview_undo(journal)
        _report(common, f"The last close of {journal.closer.name}:", journal, preview, "to undo")
        if not can_prompt(common):
            tell("Nothing has been undone. Confirm with `sess undo --yes`.")
            return DecisionNeededError.exit_code
        if preview and all(reversal.stays for reversal in preview):
            tell("None of it can be undone.")
            return 0
        if not confirm("Undo it?"):
            return 0
    with one_close_at_a_time(workspace, tell):
        current = last_journal(workspace, subject, named=is_named)
        if current is None or current.started != journal.started:
            raise SessError("Another close has run meanwhile, so nothing was undone.", "Run it again.")
        reversals = _undo(workspace, current)
    _report(common, f"Undo of the last close of {journal.closer.name}:", journal, reversals, "undone")
    if current.replaced:
        tell("An unfinished close came before it. Another `sess undo` reverses that.")
    return 0


def _undo(workspace: Workspace, journal: Journal) -> list[Reversal]:
    try:
        with if_interrupted(lambda: _WAY_ON):
            return undo_close(workspace, journal)
    except DecisionNeededError:
        raise
    except SessError as error:
        raise SessError(error.message, f"{error.hint} {_WAY_ON}".strip()) from error


def _report(
    common: Common, heading: str, journal: Journal | None, reversals: Sequence[Reversal], label: Label
) -> None:
    if common.json:
        show_json(_as_json(journal, reversals, label))
        return
    show(Styled(heading, "bold"))
    if journal and not reversals:
        show("It had changed nothing.")
    for reversal in reversals:
        first, *rest = wrapped(safe(reversal.what), _LABEL_WIDTH)
        if reversal.stays:
            show(Styled("stays".ljust(_LABEL_WIDTH), "yellow"), first)
            rest += wrapped(safe(reversal.stays), _LABEL_WIDTH)
        else:
            show(Styled(label.ljust(_LABEL_WIDTH), "green"), first)
        for line in rest:
            show(" " * _LABEL_WIDTH, line)


def _as_json(journal: Journal | None, reversals: Sequence[Reversal], label: Label) -> dict[str, object]:
    reversible, staying = [], []
    for move_id, what, stays in reversals:
        if stays:
            staying.append({"id": move_id, "what": what, "why": stays})
        else:
            reversible.append({"id": move_id, "what": what})
    return {
        "session": asdict(journal.closer) if journal else None,
        "undone": [],
        label.replace(" ", "_"): reversible,
        "stays": staying,
    }
