"""The `commit` moves: the session's own changes, and in moves of their own the files that may not be."""

from collections.abc import Sequence

from sess.base.text import count, listing
from sess.closeout.actions.commit import Commit
from sess.closeout.facts import Facts
from sess.closeout.moves import Move, cautioned
from sess.closeout.moves.commit_basis import commit_basis, message_for, paths_of
from sess.closeout.moves.commit_cautions import (
    reasons_for,
    with_cautions,
    with_instructions,
    with_setup_hint,
    with_untested_changes,
)
from sess.closeout.moves.commit_files import unfit_files
from sess.closeout.moves.compose import MAIN_COMMIT, compose_commits, describe_main_commit
from sess.closeout.plan import Plan
from sess.ledger.model import OwnedFile
from sess.ledger.situation import Situation
from sess.ledger.workspace import CARRY_FOLDER, Workspace

# The steps that run are composed from the pick, so this action only stands for them.
_PLACEHOLDER = Commit("", ())


def propose(facts: Facts, plan: Plan) -> list[Move]:
    situation = facts.situation
    unfit = unfit_files(situation.workspace, facts.offered, plan.wishes)
    unfit_paths = {file.path for file in unfit}
    fit = [file for file in facts.offered if file.path not in unfit_paths]
    own = [file for file in fit if file.owner == "mine" or file.hunks]
    plan.basis = commit_basis(facts, plan, own)
    plan.own_work = _own_work(situation.workspace, fit)

    moves = []
    main = Move(MAIN_COMMIT, "Commit what the picked rows write", _PLACEHOLDER)
    if compose_commits(plan, [*plan.moves, main]):
        moves.append(_main_move(situation, plan, describe_main_commit(plan, main, plan.ticked), own))
    for name, which, files in (
        ("shared", "that others also changed", [file for file in fit if file.owner == "shared"]),
        ("unknown", "that no record explains", [file for file in fit if file.owner == "unknown"]),
        ("unfit", "that git should probably not keep", unfit),
    ):
        if files:
            moves.append(_unticked_move(situation, plan, name, which, files))
    return moves


def _main_move(situation: Situation, plan: Plan, move: Move, own: Sequence[OwnedFile]) -> Move:
    move = with_instructions(move, situation.ledger.instructions)
    if move.partial:
        reasons = reasons_for([file for file in own if file.hunks])
        move = cautioned(move, f"takes only this session's hunks of {reasons}")
    missing_cards = [path for path in plan.basis.new_cards if path not in move.paths]
    writes_carry = any(path.startswith(f"{CARRY_FOLDER}/") for other in plan.ticked for path in other.paths)
    if missing_cards and writes_carry:
        move = cautioned(move, f"the carry goes in only with its card, {listing(missing_cards)}")
    move = with_untested_changes(situation, move, own)
    return with_cautions(situation, move, own, plan.basis.parts)


def _unticked_move(
    situation: Situation, plan: Plan, name: str, which: str, files: Sequence[OwnedFile]
) -> Move:
    move = Move(
        f"commit:{name}",
        f"Commit {count(len(files), 'file')} {which}",
        _PLACEHOLDER,
        default=False,
        paths=paths_of(situation, files),
        evidence=reasons_for(files),
        draft=plan.wishes.message or message_for(situation, plan, plan.basis.style, files),
    )
    if name != "unfit":
        move = with_setup_hint(situation, move, files)
    return with_cautions(situation, move, files)


def _own_work(workspace: Workspace, offered: Sequence[OwnedFile]) -> tuple[str, ...]:
    """Return the project's files that the session changed, or that one of its commands seems to have."""
    paths = []
    for file in offered:
        has_hint = bool(file.reason) and not file.dirty.submodule
        if (file.owner != "unknown" or has_hint) and not workspace.is_ledger(file.path):
            paths.append(file.path)
    return tuple(paths)
