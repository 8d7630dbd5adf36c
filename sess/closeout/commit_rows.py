"""The commit rows: the session's own files, and on rows of their own those that may not be."""

from collections.abc import Sequence

from sess.base.notices import warn
from sess.base.text import count, listing, one_line
from sess.cards.folder import card_ids
from sess.cards.ids import mentions
from sess.closeout.commits import MAIN_ROW, card_of, compose_commits, covers
from sess.closeout.drafts import Overlay
from sess.closeout.leaks import find_leaks
from sess.closeout.message import Style, describe_files, draft_message, style_of
from sess.closeout.moves import Move
from sess.closeout.plan import Commit, CommitBasis, Plan, Wishes
from sess.closeout.purposes import purposes
from sess.ledger.files.backups import committed_bytes
from sess.ledger.model import OwnedFile
from sess.ledger.situation import Situation
from sess.ledger.state.notes import Note
from sess.ledger.state.session_flags import Marks, load_marks
from sess.ledger.story.orders import is_imperative
from sess.ledger.workspace import CARRY_FOLDER, HANDOVER_FILE, Workspace
from sess.repo.commit import hooks_switched_off, ignored_among, recent_subjects, why_uncommittable

_DETACHED = "HEAD is detached, so a commit would be on no branch; run `git switch -c NAME` first"
_NO_HOOKS = "git hooks will not run: this environment has switched them off"


def offered_files(situation: Situation, wishes: Wishes) -> list[OwnedFile]:
    """The dirty files that some row may commit, with `--include` and `--exclude` overruling their owners."""
    by_path = {file.path: file for file in situation.files}
    passed_over = [each for each in situation.checkout.dirty if each.path not in by_path]
    by_path |= {each.path: OwnedFile(each, "other") for each in passed_over}
    offered = []
    for path, file in by_path.items():
        included, excluded = (_specificity(names, path) for names in (wishes.include, wishes.exclude))
        owner = "mine" if included > excluded else "other" if excluded >= 0 else file.owner
        if owner == "other" or (
            path == HANDOVER_FILE and file.dirty.untracked and path not in wishes.include
        ):
            continue
        if file.dirty.submodule and file.dirty.untracked and owner != "mine":
            continue  # Such as the worktrees that clients keep inside the checkout.
        if why := why_uncommittable(situation.workspace.git, file.dirty):
            warn(f"{path} is left out of the commit: {why}.")
        else:
            offered.append(file._replace(owner=owner))
    return offered


def _specificity(names: Sequence[str], path: str) -> int:
    """So that `--exclude src --include src/a.py` means what it says. -1 where no name covers the path."""
    return max((len(name) for name in names if covers([name], path)), default=-1)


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


def commit_basis(situation: Situation, plan: Plan, offered: Sequence[OwnedFile]) -> CommitBasis:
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


def _as_commit(note: Note) -> Commit:
    return Commit(note.text, note.paths, (note.key,))


def _left_out(situation: Situation, plan: Plan) -> set[str]:
    edits = [edit for move in plan.moves for edit in move.edits]
    written, deleted = {edit.path for edit in edits}, {edit.path for edit in edits if edit.delete}
    untracked = {each.path for each in situation.checkout.dirty if each.untracked}
    return (
        ignored_among(situation.workspace.git, written)
        | {path for path in written if covers(plan.wishes.exclude, path)}
        | (written & set(plan.foreign)) - deleted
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
    joins = _marks(situation).last("handed_over") and not covers(plan.wishes.exclude, HANDOVER_FILE)
    return (HANDOVER_FILE,) if joins else ()


def _marks(situation: Situation) -> Marks:
    return load_marks(situation.workspace.store, situation.subject.agent, situation.subject.id)


def commit_rows(situation: Situation, plan: Plan, offered: Sequence[OwnedFile]) -> list[Move]:
    rows = []
    main = Move(MAIN_ROW, "commit", "Commit what the picked rows write")
    if compose_commits(plan, [*plan.moves, main]):
        ticked = [move for move in plan.moves if move.default]
        mine = [file for file in offered if file.owner == "mine"]
        rows.append(_with_cautions(situation, _describe_main_row(plan, main, ticked), mine))
    for owner, whose in (("shared", "that others also changed"), ("unknown", "that no record explains")):
        if files := [file for file in offered if file.owner == owner]:
            reasons = _reasons(files)
            row = Move(
                f"commit:{owner}",
                "commit",
                f"Commit {count(len(files), 'file')} {whose}",
                default=False,
                paths=_paths_of(situation, files),
                evidence="; ".join(reasons[:5] + ["…"] * (len(reasons) > 5)) or None,
                draft=plan.wishes.message or _message(situation, plan, plan.basis.style, files),
            )
            rows.append(_with_cautions(situation, row, files))
    return rows


def _reasons(files: Sequence[OwnedFile]) -> list[str]:
    """Each one once: a single `npm install` may explain a hundred files."""
    paths: dict[str, list[str]] = {}
    for file in files:
        paths.setdefault(file.reason, []).append(file.path)
    return [f"{listing(named)}: {reason}" for reason, named in paths.items() if reason]


def as_picked(plan: Plan, picked: Sequence[Move]) -> list[Move]:
    """The plan's rows, with only the paths of `picked` rows in the `commit` row."""
    return [_describe_main_row(plan, move, picked) if move.id == MAIN_ROW else move for move in plan.moves]


def with_message(plan: Plan, message: str | None) -> Plan:
    if message == plan.wishes.message:
        return plan
    moves = [move._replace(draft=message) if move.kind == "commit" else move for move in plan.moves]
    return plan._replace(wishes=plan.wishes._replace(message=message), moves=tuple(moves))


def _describe_main_row(plan: Plan, row: Move, beside: Sequence[Move]) -> Move:
    """The `commit` row as it is when these rows are picked with it."""
    commits = compose_commits(plan, [*(move for move in beside if move.kind != "commit"), row])
    paths = tuple(path for commit in commits for path in commit.paths)
    if not commits:
        return row._replace(paths=(), draft=None)
    split = f" (splits into {len(commits)} commits)" if len(commits) > 1 else ""
    draft = "\n\n".join(commit.message for commit in commits)
    return row._replace(summary=f"Commit {count(len(paths), 'file')}{split}", paths=paths, draft=draft)


def _with_cautions(situation: Situation, row: Move, files: Sequence[OwnedFile]) -> Move:
    cautions = [row.evidence] if row.evidence else []
    if situation.checkout.branch is None:
        row = row._replace(default=False)
        cautions.append(_DETACHED)
    leaks = find_leaks(situation.workspace.git, [file.dirty for file in files])
    if certain := [str(leak) for leak in leaks if leak.stops]:
        cautions.append(f"will stop on a secret in {listing(certain)}")
    elif leaks:
        cautions.append(f"may hold a secret in {listing([str(leak) for leak in leaks])}")
    if hooks_switched_off():
        cautions.append(_NO_HOOKS)
    return row._replace(evidence="; ".join(cautions) or None)


def _message(situation: Situation, plan: Plan, style: Style, files: Sequence[OwnedFile]) -> str:
    paths = [file.path for file in files]
    asked = [_without_card_ids(situation, text) for text in purposes(situation, paths)]
    changes = [text for text in asked if text] or [_described(situation, files)]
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
    return one_line(describe_files([file.dirty for file in files]))


def _without_card_ids(situation: Situation, text: str) -> str:
    """On the main line, "Fix BUG-012" would say that the card is finished. Only its resolve row may."""
    named = [mention.id for mention in mentions(text)]
    workspace = situation.workspace
    if not named or set(named).isdisjoint(card_ids(workspace.root, workspace.settings.cards_dir)):
        return text
    summary = next((card.summary for card in situation.cards if card.id in named), "")
    return summary and one_line(summary if is_imperative(summary) else f'Work on "{summary}"')
