"""What a close leaves uncommitted."""

from collections.abc import Sequence

from sess.closeout.commits import compose_commits
from sess.closeout.moves import Move
from sess.closeout.plan import Plan
from sess.ledger.model import OwnedFile
from sess.ledger.ownership.classify import real_dirt
from sess.ledger.situation import Situation
from sess.ledger.workspace import Workspace
from sess.repo.checkout import Checkout


def left_by(situation: Situation, plan: Plan, picked: Sequence[Move]) -> list[OwnedFile]:
    """The files that are dirty now, and would be after these rows."""
    taken = {path for commit in compose_commits(plan, picked) for path in commit.paths}
    deleted = {edit.path for move in picked for edit in move.edits if edit.delete}
    return [
        file
        for file in situation.files
        if file.path not in taken and not (file.dirty.untracked and file.path in deleted)
    ]


def left_now(workspace: Workspace, checkout: Checkout) -> list[str]:
    return list(dict.fromkeys(each.path for each in real_dirt(workspace, checkout)))
