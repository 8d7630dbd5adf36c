"""The `commit` moves: the session's own files, and in moves of their own the files that may not be."""

from collections.abc import Sequence

from sess.base.text import count, listing, one_line
from sess.closeout.actions.commit import Commit
from sess.closeout.drafts import Overlay
from sess.closeout.facts import Facts
from sess.closeout.leaks import find_leaks
from sess.closeout.message import Style, describe_files, draft_message, style_of
from sess.closeout.moves import Move, cautioned, unticked
from sess.closeout.moves.commit_files import is_private
from sess.closeout.moves.compose import MAIN_COMMIT, card_of, compose_commits, describe_main_commit
from sess.closeout.paths import covers
from sess.closeout.plan import CommitBasis, CommitDraft, Plan
from sess.closeout.purposes import purposes
from sess.ledger.files.backups import committed_bytes
from sess.ledger.model import OwnedFile
from sess.ledger.situation import Situation
from sess.ledger.state.notes import Note
from sess.ledger.state.session_flags import Marks, load_marks
from sess.ledger.workspace import CARRY_FOLDER, HANDOVER_FILE, Workspace
from sess.repo.commit import hooks_switched_off, ignored_among, recent_subjects
from sess.repo.hooks import has_hook

_DETACHED = "HEAD is detached, so a commit would be on no branch; run `git switch -c NAME` first"
_NO_HOOKS = "git hooks will not run: this environment has switched them off"
_COMMIT_HOOKS = ("pre-commit", "prepare-commit-msg", "commit-msg", "post-commit")
_NOT_ONLY_MINE = {"shared": "that others also changed", "unknown": "that no record explains"}


def propose(facts: Facts, plan: Plan) -> list[Move]:
    situation, offered = facts.situation, facts.offered
    plan.basis = _commit_basis(situation, plan, offered)
    plan.own_work = _own_work(situation.workspace, offered)
    moves = []
    # The steps that run are composed from the pick, so these actions only stand for them.
    main = Move(MAIN_COMMIT, "Commit what the picked rows write", Commit("", ()))
    if compose_commits(plan, [*plan.moves, main]):
        mine = [file for file in offered if file.owner == "mine"]
        moves.append(_with_cautions(situation, describe_main_commit(plan, main, plan.ticked), mine))
    for owner, whose in _NOT_ONLY_MINE.items():
        if files := [file for file in offered if file.owner == owner]:
            move = Move(
                f"commit:{owner}",
                f"Commit {count(len(files), 'file')} {whose}",
                Commit("", ()),
                default=False,
                paths=_paths_of(situation, files),
                evidence=_reasons(files),
                draft=plan.wishes.message or _message(situation, plan, plan.basis.style, files),
            )
            moves.append(_with_cautions(situation, move, files))
    return moves


def _own_work(workspace: Workspace, offered: Sequence[OwnedFile]) -> tuple[str, ...]:
    """Return the project's files that the session changed, or that one of its commands seems to have."""
    paths = []
    for file in offered:
        has_hint = bool(file.reason) and not file.dirty.submodule
        if (file.owner != "unknown" or has_hint) and not workspace.is_ledger(file.path):
            paths.append(file.path)
    return tuple(paths)


def _reasons(files: Sequence[OwnedFile]) -> str | None:
    """Return each reason once, with its files: a single `npm install` may explain a hundred."""
    paths: dict[str, list[str]] = {}
    for file in files:
        if file.reason:
            paths.setdefault(file.reason, []).append(file.path)
    reasons = [f"{listing(named)}: {reason}" for reason, named in paths.items()]
    if len(reasons) > 5:
        reasons[5:] = ["…"]
    return "; ".join(reasons) or None


def _with_cautions(situation: Situation, move: Move, files: Sequence[OwnedFile]) -> Move:
    git = situation.workspace.git
    if situation.checkout.branch is None:
        move = unticked(move, _DETACHED)
    leaks = find_leaks(git, [file.dirty for file in files])
    if certain := [str(leak) for leak in leaks if leak.stops]:
        move = cautioned(move, f"will stop on a secret in {listing(certain)}")
    elif leaks:
        move = cautioned(move, f"may hold a secret in {listing([str(leak) for leak in leaks])}")
    # Hooks that git's config defines run whatever `core.hooksPath` says.
    if hooks_switched_off() and not any(has_hook(git, event) for event in _COMMIT_HOOKS):
        move = cautioned(move, _NO_HOOKS)
    return move


def _paths_of(situation: Situation, files: Sequence[OwnedFile]) -> tuple[str, ...]:
    """A rename needs both of its paths, unless a new file has the old one: that has an owner of its own."""
    taken = {file.path for file in situation.files}
    ends = (
        (file.path, None if file.dirty.renamed_from in taken else file.dirty.renamed_from) for file in files
    )
    return tuple(path for pair in ends for path in pair if path)


def _removals(offered: Sequence[OwnedFile]) -> tuple[str, ...]:
    gone = {end.path for file in offered for end in file.dirty.ends() if end.staged == "D"}
    return tuple(sorted(gone - {file.path for file in offered if file.dirty.untracked}))


def _commit_basis(situation: Situation, plan: Plan, offered: Sequence[OwnedFile]) -> CommitBasis:
    """`plan` has the rows that write files."""
    style = style_of(recent_subjects(situation.workspace.git), situation.checkout.branch)
    mine = [file for file in offered if file.owner == "mine"]
    # A message that was noted before the session's own `git commit` was for that commit.
    committed = max((turn.started for turn in situation.digest.turns if turn.commits), default=0)
    notes = [note for note in situation.notes if note.kind == "commit"]
    deleted = {file.path for file in offered if file.dirty.change == "deleted"}
    reasons = [note for note in notes if _gives_a_cards_reason(note)]
    resolved = {note.paths[0]: note for note in reasons if note.paths[0] in deleted}
    work = [file for file in mine if file.path not in resolved]
    return CommitBasis(
        style=style,
        work=_paths_of(situation, mine),
        work_message=_message(situation, plan, style, work) if work else "",
        noted=tuple(_as_commit(note) for note in notes if note.at > committed and note not in reasons),
        resolved=tuple(map(_as_commit, resolved.values())),
        left_out=tuple(sorted(_left_out(situation, plan))),
        riders=_riders(situation, plan),
        removals=_removals(offered),
    )


def _gives_a_cards_reason(note: Note) -> bool:
    return bool(note.card) and [card_of(path) for path in note.paths] == [note.card]


def _as_commit(note: Note) -> CommitDraft:
    return CommitDraft(note.text, note.paths, (note.key,))


def _left_out(situation: Situation, plan: Plan) -> set[str]:
    edits = [edit for move in plan.moves for edit in move.edits]
    written, deleted = {edit.path for edit in edits}, {edit.path for edit in edits if edit.delete}
    untracked = {each.path for each in situation.checkout.dirty if each.untracked}
    return (
        ignored_among(situation.workspace.git, written)
        | {path for path in written if covers(plan.wishes.exclude, path)}
        | (written & set(plan.foreign)) - deleted
        | {path for path in written - deleted if is_private(situation.workspace, path)}
        | untracked & (deleted | {HANDOVER_FILE})
        | _back_as_committed(situation.workspace, plan)
    )


def _back_as_committed(workspace: Workspace, plan: Plan) -> set[str]:
    """Clearing a region that was never committed leaves nothing to commit."""
    overlay = Overlay(workspace.root)
    for move in (move for move in plan.moves if HANDOVER_FILE in move.paths):
        if move.kind != "ledger-clear":
            return set()
        overlay.try_out(move)
    written = overlay.contents
    is_back = HANDOVER_FILE in written and written[HANDOVER_FILE] == committed_bytes(workspace, HANDOVER_FILE)
    return {HANDOVER_FILE} if is_back else set()


def _riders(situation: Situation, plan: Plan) -> tuple[str, ...]:
    """A tracked handover file, where nothing but regions has changed and one of them is this session's."""
    changed = any(each.path == HANDOVER_FILE and not each.untracked for each in situation.checkout.dirty)
    if not changed or any(file.path == HANDOVER_FILE for file in situation.files):
        return ()
    if is_private(situation.workspace, HANDOVER_FILE):
        return ()
    joins = _marks(situation).last("handed_over") and not covers(plan.wishes.exclude, HANDOVER_FILE)
    return (HANDOVER_FILE,) if joins else ()


def _marks(situation: Situation) -> Marks:
    return load_marks(situation.workspace.store, situation.subject.agent, situation.subject.id)


def _message(situation: Situation, plan: Plan, style: Style, files: Sequence[OwnedFile]) -> str:
    paths = [file.path for file in files]
    asked = purposes(situation, paths)
    changes = asked or [_described(situation, files)]
    message = draft_message(style, changes, paths)
    unfinished = plan.shape == "park" and not plan.wishes.commit_only and situation.ledger.unfinished
    return f"{message}\n\nWork in progress." if unfinished and any(asked) else message


def _described(situation: Situation, files: Sequence[OwnedFile]) -> str:
    cards = [card for file in files if (card := card_of(file.path))]
    if cards and all(
        file.dirty.change == "new" and situation.workspace.is_ledger(file.path) for file in files
    ):
        return f"Log {listing(cards)}"
    if all(file.path.startswith(f"{CARRY_FOLDER}/") for file in files):
        return "Update the carry"
    work = [file for file in files if not situation.workspace.is_ledger(file.path)]
    return one_line(describe_files([file.dirty for file in work or files]))
