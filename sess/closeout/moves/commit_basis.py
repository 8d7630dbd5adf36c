"""What the commits of a close are composed from: its files, its messages, and what must be left out."""

from collections.abc import Sequence

from sess.closeout.drafts import Overlay, covers
from sess.closeout.message import Style, card_of, describe_files, draft_message, style_of
from sess.closeout.plan import CommitBasis, CommitDraft, Facts, Plan
from sess.closeout.purposes import purposes
from sess.ledger.files.backups import committed_bytes
from sess.ledger.model import OwnedFile
from sess.ledger.select_session import own_subject
from sess.ledger.situation import Situation
from sess.ledger.state.notes import Note, load_notes
from sess.ledger.state.session_flags import load_marks
from sess.ledger.workspace import CARRY_FOLDER, HANDOVER_FILE, Workspace
from sess.repo.checkout import ignored_among
from sess.repo.history import recent_subjects
from sess.repo.partial import Part


def commit_basis(facts: Facts, plan: Plan, own: Sequence[OwnedFile]) -> CommitBasis:
    """Return the basis for a plan that has its moves that write files. `own` goes into the main commit."""
    situation = facts.situation
    style = style_of(recent_subjects(situation.workspace.git), situation.checkout.branch)
    resolved = _resolved_cards(facts)
    work = [file for file in own if file.path not in resolved]
    # A message that was noted before the session's own `git commit` was for that commit.
    committed_at = max((turn.started for turn in situation.digest.turns if turn.commits), default=0)
    noted = []
    for note in situation.notes:
        if note.kind == "commit" and note.at > committed_at and not _gives_a_cards_reason(note):
            noted.append(CommitDraft(note.text, note.paths, (note.key,)))
    gone = {end.path for file in facts.offered for end in file.dirty.ends() if end.staged == "D"}
    new = {file.path for file in situation.checkout.dirty if file.change == "new"}
    return CommitBasis(
        style=style,
        work=paths_of(situation, own),
        work_message=message_for(situation, plan, style, work) if work else "",
        noted=tuple(noted),
        resolved=tuple(resolved.values()),
        left_out=tuple(sorted(_left_out(situation, plan))),
        riders=_riders(situation, plan),
        removals=tuple(sorted(gone - {file.path for file in facts.offered if file.dirty.untracked})),
        parts=tuple(Part(file.path, file.dirty.head_blob or "", file.hunks) for file in own if file.hunks),
        new_cards=tuple(card.path for card in situation.cards if card.path in new),
    )


def paths_of(situation: Situation, files: Sequence[OwnedFile]) -> tuple[str, ...]:
    """Return the paths to commit. A rename has two, unless a new file with its own owner has the old one."""
    dirty_paths = {file.path for file in situation.files}
    paths = []
    for file in files:
        paths.append(file.path)
        if file.dirty.renamed_from and file.dirty.renamed_from not in dirty_paths:
            paths.append(file.dirty.renamed_from)
    return tuple(paths)


def _gives_a_cards_reason(note: Note) -> bool:
    return note.kind == "commit" and bool(note.card) and [card_of(path) for path in note.paths] == [note.card]


def _resolved_cards(facts: Facts) -> dict[str, CommitDraft]:
    """Return the reason for each card that `sess card resolve` deleted, in the session or from a terminal."""
    workspace = facts.situation.workspace
    deleted = {file.path for file in facts.offered if file.dirty.change == "deleted" and card_of(file.path)}
    if not deleted:
        return {}
    reasons = {}
    for note in (*load_notes(workspace.store, own_subject(workspace)), *facts.situation.notes):
        if _gives_a_cards_reason(note) and note.paths[0] in deleted and note.key not in facts.settled:
            reasons[note.paths[0]] = CommitDraft(note.text, note.paths, (note.key,))
    return reasons


def is_private(workspace: Workspace, path: str) -> bool:
    """Return whether the setting `ledger.carries` keeps the file's text out of every commit."""
    return workspace.settings.carries == "private" and covers([CARRY_FOLDER, HANDOVER_FILE], path)


def _left_out(situation: Situation, plan: Plan) -> set[str]:
    """Return the paths that some move writes, and that no commit may take for that reason."""
    workspace = situation.workspace
    edits = [edit for move in plan.moves for edit in move.edits]
    deleted = {edit.path for edit in edits if edit.delete}
    untracked = {file.path for file in situation.checkout.dirty if file.untracked}
    left_out = ignored_among(workspace.git, {edit.path for edit in edits})
    left_out |= untracked & {*deleted, HANDOVER_FILE}
    for edit in edits:
        must_stay_out = edit.path in plan.foreign or is_private(workspace, edit.path)
        if covers(plan.wishes.exclude, edit.path) or (must_stay_out and edit.path not in deleted):
            left_out.add(edit.path)
    writers = [move for move in plan.moves if HANDOVER_FILE in move.paths]
    if [move.kind for move in writers] == ["ledger-clear"]:
        # Clearing a region that was never committed leaves nothing to commit.
        cleared = Overlay(workspace.root).try_out(writers[0])[HANDOVER_FILE]
        if cleared == committed_bytes(workspace, HANDOVER_FILE):
            left_out.add(HANDOVER_FILE)
    return left_out


def _riders(situation: Situation, plan: Plan) -> tuple[str, ...]:
    """Return a tracked handover file in which only regions have changed, if one of them is this session's."""
    workspace, subject = situation.workspace, situation.subject
    is_changed = any(file.path == HANDOVER_FILE and not file.untracked for file in situation.checkout.dirty)
    if not is_changed or any(file.path == HANDOVER_FILE for file in situation.files):
        return ()
    if is_private(workspace, HANDOVER_FILE) or covers(plan.wishes.exclude, HANDOVER_FILE):
        return ()
    has_region = load_marks(workspace.store, subject.agent, subject.id).last("handed_over")
    return (HANDOVER_FILE,) if has_region else ()


def message_for(situation: Situation, plan: Plan, style: Style, files: Sequence[OwnedFile]) -> str:
    """Return the drafted message of a commit of these files."""
    paths = [file.path for file in files]
    changes = purposes(situation, set(paths))
    if not changes:
        return draft_message(
            style, [describe_files(situation.workspace, [file.dirty for file in files])], paths
        )
    message = draft_message(style, changes, paths)
    return f"{message}\n\nWork in progress." if plan.parks and situation.ledger.unfinished else message
