"""One session's plan in the pick, and what each key makes of it. A change to the plan is one of the flags."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

from sess.closeout.moves import Move
from sess.closeout.moves.compose import PARKED_TRAILER, committed_paths, compose_commits
from sess.closeout.plan import Review, Wishes
from sess.closeout.planning import plan_closes, with_wishes
from sess.closeout.reconcile import without_orphans
from sess.ledger.model import OwnedFile


class Offer(NamedTuple):
    review: Review
    ticked: list[Move]
    declined_before: frozenset[str] = frozenset()  # The ids of moves that were unticked in earlier plans.

    @property
    def ticked_ids(self) -> set[str]:
        return {move.id for move in self.ticked}

    @property
    def committed(self) -> set[str]:
        return committed_paths(self.review.plan, self.ticked)

    def with_tick(self, move: Move, is_ticked: bool) -> "Offer":
        """Return the offer with the move ticked or unticked. What it requires and excludes follows suit."""
        moves = self.review.plan.moves
        if not is_ticked:
            return self._replace(ticked=_consistent(moves, self.ticked_ids - {move.id}))
        offer = self
        for other in moves:
            if other.id in move.requires:
                offer = offer.with_tick(other, True)
        rivals = {other.id for other in moves if other.id in move.excludes or move.id in other.excludes}
        return self._replace(ticked=_consistent(moves, (offer.ticked_ids - rivals) | {move.id}))

    def replanned(self, review: Review) -> "Offer":
        """Return the offer of a new plan. What was unticked stays so, and a new caution unticks its move."""
        was_default = {move.id for move in self.review.plan.ticked}
        declined = (self.declined_before | was_default) - self.ticked_ids
        accepted = {move.id: move for move in self.ticked if not move.default}
        ids = {move.id for move in review.plan.ticked} - declined
        for move in review.plan.moves:
            earlier = accepted.get(move.id)
            if earlier is None:
                continue
            # The evidence of a commit names its files, so it also changes when one is left out.
            if move.evidence == earlier.evidence or set(move.paths) < set(earlier.paths):
                ids.add(move.id)
        return Offer(review, _consistent(review.plan.moves, ids), declined)

    def flags_for_file(self, path: str, is_wanted: bool) -> list[Wishes]:
        """Return the flags to try in turn, to get the file into the commit or out of it.

        Taking an earlier `--include` or `--exclude` back comes first, so that a file which went in by hunk
        does so again.
        """
        wishes = self.review.plan.wishes
        include = tuple(name for name in wishes.include if name != path)
        exclude = tuple(name for name in wishes.exclude if name != path)
        unnamed = replace(wishes, include=include, exclude=exclude)
        if is_wanted:
            named = replace(unnamed, include=(*include, path))
        else:
            named = replace(unnamed, exclude=(*exclude, path))
        return [named] if unnamed == wishes else [unnamed, named]

    def message_to_edit(self) -> str:
        """Return the commit message without the lines that the close adds to any message."""
        plan = self.review.plan
        commits = compose_commits(plan, self.ticked) or compose_commits(plan, plan.moves)
        if plan.wishes.message or not commits:
            return plan.wishes.message or ""
        paragraphs = commits[0].message.replace(f"\n{PARKED_TRAILER}", "").strip().split("\n\n")
        return "\n\n".join(paragraph for paragraph in paragraphs if not paragraph.startswith("Resolves "))


def left_dirty(offer: Offer, offers: Sequence[Offer]) -> list[OwnedFile]:
    """Return the files of the offer's worktree that would still be dirty after all these offers."""
    committed, deleted = set(), set()
    for other in offers:
        if other.review.plan.root == offer.review.plan.root:
            committed |= other.committed
            deleted |= {edit.path for move in other.ticked for edit in move.edits if edit.delete}
    left = [file for file in offer.review.situation.files if file.path not in committed]
    return [file for file in left if not (file.dirty.untracked and file.path in deleted)]


def _consistent(moves: Sequence[Move], ids: Collection[str]) -> list[Move]:
    return list(without_orphans([move for move in moves if move.id in ids]))


def replan(offers: Sequence[Offer], index: int, wishes: Wishes) -> list[Offer]:
    """Return the offers with other flags for one of them. Closes that run together depend on each other."""
    flags = [offer.review.plan.wishes for offer in offers]
    flags[index] = wishes
    reviews = list(map(with_wishes, [offer.review for offer in offers], flags))
    return [offer.replanned(review) for offer, review in zip(offers, plan_closes(reviews), strict=True)]
