"""The open cards, which a close reads once, and the moves that add one."""

import posixpath
from collections.abc import Iterable
from functools import cached_property

from sess.cards.folder import read_cards
from sess.cards.model import Card
from sess.closeout.moves import Move, edit_move, unticked
from sess.ledger.backlog.new_cards import draft_card
from sess.ledger.workspace import Workspace


class Backlog:
    def __init__(self, workspace: Workspace, earlier: Iterable[Move] = ()) -> None:
        """`earlier` are the moves of the closes that run before this one."""
        self._workspace = workspace
        self._drafted = [move for move in earlier if move.kind == "log"]
        self._folder = workspace.settings.cards_dir
        self.has_folder = (workspace.root / self._folder).is_dir()

    @cached_property
    def cards(self) -> list[Card]:
        return read_cards(self._workspace.root, self._folder)

    def log(self, move_id: str, card_type: str, summary: str, evidence: str | None, **fields: str) -> Move:
        """Return a move that opens a card, with an ID that no other move has drafted."""
        taken = [posixpath.basename(move.paths[0]).removesuffix(".md") for move in self._drafted]
        _, edits = draft_card(self._workspace, card_type, summary, taken=taken, **fields)
        title = f"Log a {card_type} card: {summary}"
        move = edit_move(move_id, title, edits, evidence=evidence, draft=edits[0].content)
        self._drafted.append(move)
        return move if self.has_folder else unticked(move, f"it would create {self._folder}/")

    def log_debt(self, move_id: str, summary: str, *, problem: str, area: str) -> Move | None:
        """Return a move that logs something which the close itself noticed, or None where a card has it."""
        is_drafted = any(move.summary.endswith(f": {summary}") for move in self._drafted)
        if is_drafted or any(card.summary == summary for card in self.cards):
            return None
        return self.log(move_id, "DEBT", summary, problem, problem=problem, area=area, source="sess close")
