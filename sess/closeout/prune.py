"""The prune rows: local branches that are proven to have landed."""

import json
from collections.abc import Iterator, Mapping

from sess.closeout.integration_model import is_long_lived
from sess.closeout.moves import Move, Outcome
from sess.closeout.prune_worktrees import worktree_moves
from sess.ledger.situation import Situation
from sess.ledger.workspace import Workspace
from sess.repo.branches import (
    HEADS,
    KEPT_DAYS,
    PRUNED,
    branch_config,
    branches_in_operation,
    commit_of,
    is_ancestor,
    kept_ref,
    prune_branch,
    read_config,
    read_reflogs,
    read_refs,
    restore_branch,
    was_worked_on,
)
from sess.repo.github.lookup import lookup_branches, open_pr_bases
from sess.repo.landed import find_landings, joined_by_merge
from sess.repo.mainline import MainLine
from sess.repo.worktrees import list_worktrees

_PROOFS = {
    "ancestry": "merged: its tip is an ancestor of {main}",
    "content": "squashed or rebased: merging it into {main} would change nothing",
    "squash": "squashed into {main} as {commit:.7}, which has the same patch",
    "rebase": "rebased onto {main}: each commit has a copy there, the last at {commit:.7}",
}


def prune_moves(situation: Situation, main: MainLine) -> list[Move]:
    workspace = situation.workspace
    git = workspace.git
    refs = read_refs(git, HEADS, "refs/remotes/")
    in_use = {situation.checkout.branch, *branches_in_operation(workspace.common_dir)}
    tips = {
        name: tip
        for ref, tip in refs.items()
        if (name := ref.removeprefix(HEADS)) != ref
        and name not in in_use
        and not is_long_lived(name, main.name, workspace.settings)
    }
    proofs = _find_proofs(workspace, main, tips, refs) if tips else {}
    if not proofs:
        return []
    worktrees = list_worktrees(git)
    free = sorted(proofs.keys() - {worktree.branch for worktree in worktrees})
    bases = open_pr_bases(git, free, workspace.settings, max_age=0) if free else set()
    published = {ref.split("/", 3)[-1] for ref in refs if not ref.startswith(HEADS)}
    config = read_config(git)
    return [
        _row(name, tips[name], proofs[name], config, may_be_base=bases is None and name in published)
        for name in free
        if name not in (bases or ())
    ] + worktree_moves(situation, worktrees, proofs)


def _row(branch: str, tip: str, proof: str, config: Mapping[str, str], *, may_be_base: bool) -> Move:
    return Move(
        f"prune:{branch}",
        "prune",
        f"Delete the local branch {branch} ({tip[:7]})",
        default=not may_be_base,
        evidence=proof + ("; whether an open PR is based on it is unknown" if may_be_base else ""),
        blast=f"its tip is kept under {PRUNED} for {KEPT_DAYS} days",
        arguments=(("branch", branch), ("tip", tip), ("config", json.dumps(branch_config(config, branch)))),
    )


def _find_proofs(
    workspace: Workspace, main: MainLine, tips: Mapping[str, str], refs: Mapping[str, str]
) -> dict[str, str]:
    """The proof for each branch that has work of its own, all of it landed."""
    git, proofs, undecided = workspace.git, {}, dict(tips)
    for label, commit in _main_tips(workspace, main, refs).items():
        landings = find_landings(git, workspace.common_dir, set(undecided.values()), commit)
        for name, tip in list(undecided.items()):
            how, carrier = landings[tip]
            if how in _PROOFS:
                proofs[name] = _PROOFS[how].format(main=label, commit=carrier)
            if how in ("ancestry", "empty"):
                del undecided[name]
        merged = {
            name: tip for name, tip in tips.items() if tip in landings and landings[tip].how == "ancestry"
        }
        for name in _without_work(workspace, merged, commit):
            del proofs[name]
    return proofs | dict(_merged_prs(workspace, main, sorted(undecided)))


def _main_tips(workspace: Workspace, main: MainLine, refs: Mapping[str, str]) -> dict[str, str]:
    """The local and the remote main line by name, less the one that the other contains."""
    tips = {ref.split("/", 2)[2]: refs[ref] for ref in main.refs if ref in refs}
    for name in reversed(list(tips)):
        if any(is_ancestor(workspace.git, tips[name], tips[other]) for other in tips if other != name):
            del tips[name]
    return tips


def _without_work(workspace: Workspace, merged: Mapping[str, str], main: str) -> list[str]:
    """A branch that was only just made is an ancestor of the main line too."""
    reflogs = read_reflogs(workspace.git, list(merged))
    worked = {name: was_worked_on(name, reflog) for name, reflog in reflogs.items()}
    joined = joined_by_merge(workspace.git, {merged[name] for name in merged if worked[name] is None}, main)
    return [name for name in merged if not (merged[name] in joined if worked[name] is None else worked[name])]


def _merged_prs(workspace: Workspace, main: MainLine, branches: list[str]) -> Iterator[tuple[str, str]]:
    """A lookup finds a merged PR only if it holds the branch's tip, since a name can be used again."""
    lookups = lookup_branches(workspace.git, branches, workspace.settings)
    for name, lookup in lookups.items():
        pr = lookup.pr
        if pr and pr.state == "MERGED" and is_long_lived(pr.base, main.name, workspace.settings):
            yield name, f"PR #{pr.number} was merged into {pr.base} with all of its commits"


def run_prune(workspace: Workspace, move: Move) -> Outcome:
    arguments = dict(move.arguments)
    branch, tip = arguments["branch"], arguments["tip"]
    kept = prune_branch(workspace.git, branch, tip)
    return Outcome(f"Deleted {branch} ({tip[:7]}); its tip is kept as {kept}.", {"kept": kept})


def undo_prune(workspace: Workspace, move: Move) -> tuple[bool, str]:
    arguments = dict(move.arguments)
    branch, tip = arguments["branch"], arguments["tip"]
    if not kept_ref(workspace.git, branch, tip) and commit_of(workspace.git, HEADS + branch):
        return True, ""
    if restore_branch(workspace.git, branch, tip, json.loads(arguments["config"])):
        return True, f"Restored {branch} at {tip[:7]}."
    return False, f"{branch} was not restored, as its name is in use again. Its old tip is {tip[:12]}."
