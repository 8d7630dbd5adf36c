"""The merge row: the current branch into the main line."""

from pathlib import Path

from sess.agents.clients import live_sessions
from sess.base.errors import SessError
from sess.base.files import fingerprint, locked
from sess.base.text import count, listing
from sess.closeout.integration_model import is_long_lived, sessions_in
from sess.closeout.moves import Move, Outcome, Shape
from sess.ledger.situation import Situation
from sess.ledger.workspace import Workspace
from sess.repo.branches import HEADS, branches_in_operation, commit_of, is_ancestor, read_refs
from sess.repo.checkout import locate, operation_in
from sess.repo.landed import find_landings
from sess.repo.mainline import MainLine
from sess.repo.merge import build_merge, drop_scratch_worktree, fast_forward, predict_conflicts, rewind
from sess.repo.worktrees import list_worktrees


def merge_move(situation: Situation, shape: Shape, main: MainLine, *, commits_code: bool) -> Move | None:
    """Offered for a feature branch with work that the main line lacks."""
    workspace, checkout = situation.workspace, situation.checkout
    git, branch, tip = workspace.git, checkout.branch, checkout.head
    target = commit_of(git, main.local) if main.local else None
    if not (branch and tip and target) or is_long_lived(branch, main.name, workspace.settings):
        return None
    if not commits_code and _has_landed(situation, tip, main):
        return None
    uncommitted = [
        path
        for file in situation.files
        if commits_code and file.owner == "mine"
        for path in filter(None, (file.path, file.dirty.renamed_from))
    ]
    conflicts = predict_conflicts(git, workspace.common_dir, target, tip, uncommitted)
    own = int(git.out("rev-list", "--count", f"{target}..{tip}", "--"))
    amount = [count(own, "commit")] * bool(own) + ["this close's commit"] * commits_code
    home = _checked_out_in(workspace, main.name)
    cautions = ["the session is unfinished"] if shape == "park" else []
    if not is_ancestor(git, target, tip) and git.maybe("config", "merge.ff") == "only":
        cautions.append(f"will fail: merge.ff is `only`, so rebase onto {main.name} first")
    return Move(
        "merge",
        "merge",
        f"Merge {branch} into {main.name} ({listing(amount)})",
        default=False,
        evidence="; ".join(_findings(situation, main.name, home, conflicts) + cautions),
        blast=f"moves {main.name}" + (f" and updates its files in {home}" if home else ""),
        arguments=(
            ("branch", branch),
            ("into", main.name),
            ("from", f"{target} {tip}"),
            ("session", situation.subject.id),
        ),
    )


def _has_landed(situation: Situation, tip: str, main: MainLine) -> bool:
    workspace, pr = situation.workspace, situation.pr.pr
    return bool(pr and pr.state == "MERGED") or any(
        find_landings(workspace.git, workspace.common_dir, [tip], commit)[tip].how != "unproven"
        for commit in read_refs(workspace.git, *main.refs).values()
    )


def _findings(
    situation: Situation, main: str, home: Path | None, conflicts: tuple[str, ...] | None
) -> list[str]:
    if conflicts is None:
        found = ["conflicts unknown: git finds no common history, or is older than 2.38"]
    else:
        found = [f"will conflict in {listing(conflicts, 10)}" if conflicts else "merges cleanly"]
    if home and (present := sessions_in(home, situation.live, situation.subject.id)):
        found.append(f"cannot run while {listing(present)} works in {main}'s worktree")
    if (pr := situation.pr.pr) and pr.state == "OPEN":
        found.append(f"bypasses the open PR #{pr.number}")
    return found


def _checked_out_in(workspace: Workspace, branch: str) -> Path | None:
    return next((each.path for each in list_worktrees(workspace.git) if each.branch == branch), None)


def _obstacle(workspace: Workspace, main: str, home: Path | None, session: str) -> str | None:
    """Why the main line must not move now."""
    if main in branches_in_operation(workspace.common_dir):
        return f"{main} is being rebased or bisected"
    if home is None:
        return None
    if not home.is_dir():
        return f"{main} is checked out in {home}, which is gone (see `git worktree prune`)"
    if operation := operation_in(locate(home).git_dir):
        return f"a {operation} is under way in {home}"
    present = sessions_in(home, live_sessions(), session)
    return f"{listing(present)} is working in {home}" if present else None


def _record_name(workspace: Workspace) -> str:
    return f"merges/{fingerprint(bytes(workspace.root))}"


def _recorded(workspace: Workspace, move: Move) -> dict[str, str]:
    """The main line before and after this move, written down before it moved."""
    record = workspace.store.load(_record_name(workspace))
    return dict(record["undo"]) if record.get("from") == dict(move.arguments)["from"] else {}


def _scratch_folder(workspace: Workspace) -> Path:
    return workspace.common_dir / f"sess-merge-{fingerprint(bytes(workspace.root))}"


def run_merge(workspace: Workspace, move: Move) -> Outcome:
    git, arguments = workspace.git, dict(move.arguments)
    branch, main = arguments["branch"], arguments["into"]
    # Closes in other worktrees share the main line. A close may hold the lock on `common_dir` already.
    with locked(workspace.common_dir / "objects"):
        before, tip = commit_of(git, HEADS + main), commit_of(git, HEADS + branch)
        if not (before and tip):
            raise SessError(f"{branch if before else main} no longer exists.", "Run `sess close` again.")
        undo = _recorded(workspace, move)
        if not is_ancestor(git, tip, before):
            home = _checked_out_in(workspace, main)
            if obstacle := _obstacle(workspace, main, home, arguments["session"]):
                hint = "When that has changed, run `sess close --continue`."
                raise SessError(f"{branch} was not merged: {obstacle}.", hint)
            after = build_merge(git, _scratch_folder(workspace), before, tip, f"Merge branch '{branch}'")
            undo = {"before": before, "after": after}
            workspace.store.save(_record_name(workspace), {"from": arguments["from"], "undo": undo})
            fast_forward(git, main, after, home)
        elif not undo:
            return Outcome(f"Nothing to merge: {main} has all of {branch}.", acted=False)
    return Outcome(f"Merged {branch} into {main}, which is now at {undo['after'][:7]}.", undo)


def undo_merge(workspace: Workspace, move: Move, undo: dict[str, str]) -> tuple[bool, str]:
    git, arguments = workspace.git, dict(move.arguments)
    main = arguments["into"]
    drop_scratch_worktree(git, _scratch_folder(workspace))
    undo = undo or _recorded(workspace, move)
    current = commit_of(git, HEADS + main)
    if not undo or not (current and is_ancestor(git, undo["after"], current)):
        return True, ""
    home = _checked_out_in(workspace, main)
    published = read_refs(git, f"refs/remotes/*/{main}").values()
    if current != undo["after"]:
        reason: str | None = f"{main} has moved since"
    elif any(is_ancestor(git, undo["after"], commit) for commit in published):
        reason = "it has been pushed"
    elif not (reason := _obstacle(workspace, main, home, arguments["session"])):
        if rewind(git, main, undo["after"], undo["before"], home):
            return True, f"Moved {main} back to {undo['before'][:7]}."
        reason = f"its files in {home} have changed since"
    return False, f"The merge into {main} stays: {reason}."
