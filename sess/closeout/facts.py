"""What the proposers know. It is gathered once for each plan, and gathering it writes nothing."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sess.closeout.jobs import Running
from sess.closeout.moves import Move
from sess.closeout.moves.commit_files import offered_files
from sess.closeout.plan import Plan, Wishes
from sess.closeout.settled import load_settled
from sess.ledger.model import OwnedFile
from sess.ledger.situation import Situation
from sess.repo.branches import DefaultBranch, find_default_branch


class PlannedClose(NamedTuple):
    situation: Situation
    plan: Plan


class Company(NamedTuple):
    """The other closes of a `close --all` in the same repository."""

    earlier: Sequence[PlannedClose] = ()  # Those that are planned and run before this one.
    publishes: bool = True  # Of the closes in one worktree, the last merges and pushes for all.

    @property
    def moves(self) -> list[Move]:
        return [move for close in self.earlier for move in close.plan.moves]


ALONE = Company()


@dataclass(frozen=True)
class Facts:
    situation: Situation  # Without the notes that earlier closes have used up.
    offered: Sequence[OwnedFile]  # The dirty files that some move may commit.
    settled: set[str]
    standing_jobs: Sequence[Running]
    default_branch: DefaultBranch | None
    company: Company

    def closes_here(self, plan: Plan) -> list[PlannedClose]:
        """Return the closes that add commits to this branch, ending with that of `plan`."""
        earlier = [close for close in self.company.earlier if close.plan.root == plan.root]
        return [*earlier, PlannedClose(self.situation, plan)]


def gather_facts(
    situation: Situation, wishes: Wishes, standing_jobs: Sequence[Running], company: Company
) -> Facts:
    workspace = situation.workspace
    settled = load_settled(workspace)
    unused_notes = tuple(note for note in situation.notes if note.key not in settled)
    return Facts(
        situation=situation._replace(notes=unused_notes),
        offered=offered_files(situation, wishes),
        settled=settled,
        standing_jobs=standing_jobs,
        default_branch=find_default_branch(workspace.git, workspace.settings.main_branch),
        company=company,
    )
