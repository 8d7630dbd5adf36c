"""The `log` rows, which open a card for what cannot be put right now."""

from collections.abc import Collection

from sess.cards.folder import read_cards
from sess.closeout.drafts import unticked, written_paths
from sess.closeout.moves import Move
from sess.ledger.backlog.card_edits import draft_card
from sess.ledger.workspace import Workspace


def log_move(
    workspace: Workspace,
    row_id: str,
    card_type: str,
    summary: str,
    *,
    evidence: str | None,
    taken: Collection[str],
    **fields: str,
) -> Move:
    _, edits = draft_card(workspace, card_type, summary, taken=taken, **fields)
    move = Move(
        row_id,
        "log",
        f"Log a {card_type} card: {summary}",
        paths=written_paths(edits),
        evidence=evidence,
        draft=edits[0].content,
        edits=edits,
    )
    folder = workspace.settings.cards_dir
    return move if (workspace.root / folder).is_dir() else unticked(move, f"it would create {folder}/")


def debt_move(
    workspace: Workspace, row_id: str, summary: str, *, problem: str, area: str, taken: Collection[str]
) -> Move | None:
    """For something that the close itself noticed. None where an open card has that summary already."""
    if any(card.summary == summary for card in read_cards(workspace.root, workspace.settings.cards_dir)):
        return None
    fields = {"problem": problem, "area": area, "source": "sess close"}
    return log_move(workspace, row_id, "DEBT", summary, evidence=problem, taken=taken, **fields)
