"""From the picked moves to the commits that they come to. It is pure, so a saved plan gives the same ones."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from sess.base.text import count, listing, safe
from sess.cards.ids import id_of_file
from sess.closeout.actions.commit import Commit
from sess.closeout.drafts import covers, written_paths
from sess.closeout.journal import Step
from sess.closeout.message import draft_message, wrapped
from sess.closeout.moves import Move
from sess.closeout.plan import CommitBasis, CommitDraft, Plan
from sess.ledger.files.edits import Edit
from sess.ledger.workspace import CARRY_FOLDER
from sess.repo.partial import Part

MAIN_COMMIT = "commit"  # The id of the move that commits the session's own files.
PARKED_TRAILER = "Session-State: parked"
_PARKING = {"progress", "ledger-write"}


def commit_moves(moves: Sequence[Move]) -> list[Move]:
    return [move for move in moves if move.kind == "commit"]


def commit_steps(plan: Plan, picked: Sequence[Move]) -> list[Step]:
    """Return a step for each commit that the picked moves come to."""
    ids = [move.id for move in commit_moves(picked)]
    written = {edit.path for move in picked for edit in move.edits}
    riders = tuple(path for path in plan.basis.riders if path not in written)
    partial = partial_files(plan, picked)
    steps = []
    for draft in compose_commits(plan, picked):
        parts = tuple(partial[path] for path in draft.paths if path in partial)
        commit = Commit(draft.message, draft.paths, riders, plan.basis.removals, parts=parts)
        steps.append(Step(ids, commit, draft.notes))
    return steps or [Step(ids, Commit("", ()), state="empty")]


def partial_files(plan: Plan, picked: Sequence[Move]) -> dict[str, Part]:
    """Return, by path, the hunks that these moves commit. Only the `commit` move takes a file in part."""
    if not any(move.id == MAIN_COMMIT for move in picked):
        return {}
    whole = {path for move in commit_moves(picked) if move.id != MAIN_COMMIT for path in move.paths}
    return {part.path: part for part in plan.basis.parts if part.path not in whole}


def committed_paths(plan: Plan, picked: Sequence[Move]) -> set[str]:
    return {path for commit in compose_commits(plan, picked) for path in commit.paths}


def expected_commits(plan: Plan) -> list[CommitDraft]:
    """Return the commits of the ticked moves together with the `commit` move, ticked or not."""
    return compose_commits(plan, [move for move in plan.moves if move.default or move.id == MAIN_COMMIT])


def expected_paths(plan: Plan) -> set[str]:
    return {path for commit in expected_commits(plan) for path in commit.paths}


def as_picked(plan: Plan, picked: Sequence[Move]) -> list[Move]:
    """Return the plan's moves, with each commit move describing what it would commit beside `picked`."""
    moves = []
    for move in plan.moves:
        if move.id == MAIN_COMMIT:
            move = describe_commit(plan, move, picked)
        elif move.kind == "commit":
            move = replace(move, draft=plan.wishes.message or move.draft)
        moves.append(move)
    return moves


def describe_commit(plan: Plan, move: Move, beside: Sequence[Move]) -> Move:
    """Return the `commit` move as it is when these moves are picked with it."""
    commits = compose_commits(plan, [*(other for other in beside if other.edits), move])
    if not commits:
        return replace(move, paths=(), partial=(), draft=None)
    paths = tuple(path for commit in commits for path in commit.paths)
    summary = f"Commit {count(len(paths), 'file')}"
    if len(commits) > 1:
        summary += f" (splits into {len(commits)} commits)"
    partial = tuple(partial_files(plan, [*beside, move]))
    draft = "\n\n".join(commit.message for commit in commits)
    return replace(move, summary=summary, paths=paths, partial=partial, draft=draft)


def compose_commits(plan: Plan, picked: Sequence[Move]) -> list[CommitDraft]:
    """Return one commit, unless `commit` notes split it. A declined move's paths and words are in none."""
    basis = plan.basis
    others = [move for move in commit_moves(picked) if move.id != MAIN_COMMIT]
    work = [path for move in others for path in move.paths]
    drafts = [move.draft for move in others]
    writers, riders = [], []
    if any(move.id == MAIN_COMMIT for move in picked):  # Only it takes what the other moves write.
        work = [*basis.work, *work]
        drafts = [basis.work_message, *drafts]
        writers = [move for move in picked if move.edits]
        riders = list(basis.riders)
    edits = [edit for move in writers for edit in move.edits]
    paths = _paths_to_commit(basis, work, edits)
    if not paths:
        return []

    # Why each card was resolved, by its path: earlier by command, or by one of these moves.
    reasons = {draft.paths[0]: draft.message for draft in basis.resolved if draft.paths[0] in paths}
    reasons |= {move.edits[-1].path: move.reason for move in writers if move.kind == "resolve"}
    if plan.wishes.message:
        commits = [CommitDraft(plan.wishes.message, tuple(paths))]
    else:
        message = next(filter(None, drafts), None) or _message_for_moves(plan, writers, paths, reasons)
        commits = _split_by_notes(basis.noted, paths, work, message)
    riders = [path for path in riders if path not in (*paths, *written_paths(edits))]
    commits[-1] = replace(commits[-1], paths=(*commits[-1].paths, *riders))
    return [_finished(plan, commit, reasons) for commit in commits]


def _paths_to_commit(basis: CommitBasis, work: Sequence[str], edits: Sequence[Edit]) -> list[str]:
    """Return the dirty files of `work` and the files that the edits write, less those that must stay out."""
    removed = {edit.path for edit in edits if edit.delete}
    paths = [path for path in work if path not in removed]
    paths += [path for path in written_paths(edits) if path not in basis.left_out]
    if not set(basis.new_cards).issubset(paths):  # A carry would point to a card that nobody else has.
        paths = [path for path in paths if path in removed or not covers([CARRY_FOLDER], path)]
    return list(dict.fromkeys(paths))


def _split_by_notes(
    noted: Sequence[CommitDraft], paths: Sequence[str], work: Sequence[str], drafted: str
) -> list[CommitDraft]:
    """A later note takes a path from an earlier one, and one that names no path takes the rest."""
    owners = {path: note for note in noted for path in paths if covers(note.paths, path)}
    commits = []
    for note in noted:
        if taken := tuple(path for path in paths if owners.get(path) is note):
            commits.append(CommitDraft(note.message, taken))
    rest = tuple(path for path in paths if path not in owners)
    if not rest:
        return commits
    if general := [note.message for note in noted if not note.paths]:
        return [*commits, CommitDraft(general[-1], rest)]
    if commits and set(rest).isdisjoint(work):  # What the close itself writes needs no commit of its own.
        return [*commits[:-1], replace(commits[-1], paths=commits[-1].paths + rest)]
    return [*commits, CommitDraft(drafted, rest)]


def _message_for_moves(
    plan: Plan, writers: Sequence[Move], paths: Sequence[str], reasons: Mapping[str, str]
) -> str:
    """Return the message of a commit that holds only what the close itself writes."""
    phrases = [move.summary for move in writers if move.kind == "fix-now"]
    commit_type = None if phrases else "chore"
    if reasons:
        phrases.append(f"Resolve {listing(list(filter(None, map(id_of_file, reasons))))}")
    kinds = {move.kind for move in writers}
    if kinds & _PARKING:
        # Beside changes to other files, a card's ID would read as work on that card.
        only_ledgers = kinds <= {*_PARKING, "log", "triage"} and not reasons
        phrases.append(f"Park {plan.label}" if only_ledgers else "Park the session")
    for move in writers:
        if move.kind == "triage":
            phrases.append("Add evidence to a card")
        elif move.kind not in ("fix-now", "resolve", *_PARKING):
            phrases.append(move.summary)
    return draft_message(plan.basis.style, phrases, paths, commit_type)


def _finished(plan: Plan, commit: CommitDraft, reasons: Mapping[str, str]) -> CommitDraft:
    """Return the commit with the notes that it uses up, and with what even `-m` must not displace."""
    paragraphs = [commit.message.strip()]
    for path, reason in reasons.items():
        if path in commit.paths:  # A resolved card leaves nothing behind but this reason.
            paragraphs.append(wrapped(f"Resolves {id_of_file(path)}. {reason}"))
    message = safe("\n\n".join(paragraphs))
    if plan.parks and PARKED_TRAILER not in message.split("\n"):
        # git reads trailers only from the last paragraph, so this one joins those that are there.
        has_trailers = re.search(r"\n(?:\n[\w-]+: .+)+\Z", message)
        message += f"\n{PARKED_TRAILER}" if has_trailers else f"\n\n{PARKED_TRAILER}"
    used_notes: list[str] = []
    for note in (*plan.basis.noted, *plan.basis.resolved):
        if not note.paths or any(covers(note.paths, path) for path in commit.paths):
            used_notes += note.notes
    return CommitDraft(message, commit.paths, tuple(used_notes))
