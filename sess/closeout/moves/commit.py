"""The `commit` moves: the session's own changes, and in moves of their own the files that may not be."""

import os
import re
from collections.abc import Iterable, Sequence

from sess.agents.hooks.observations import load_observations
from sess.agents.shell.checks import runs_tests
from sess.base.files import size_label
from sess.base.notices import warn
from sess.base.text import count, listing
from sess.cards.ids import id_of_file
from sess.closeout.actions.commit import Commit
from sess.closeout.drafts import covers, try_out
from sess.closeout.leaks import find_leaks
from sess.closeout.message import draft_message, style_of
from sess.closeout.moves import Move, cautioned, unticked
from sess.closeout.moves.compose import MAIN_COMMIT, compose_commits, describe_commit
from sess.closeout.objections import against_commit
from sess.closeout.plan import CommitBasis, CommitDraft, Facts, Plan, Wishes
from sess.closeout.purposes import purposes
from sess.ledger.files.backups import committed_bytes
from sess.ledger.gather import Situation
from sess.ledger.items.checks import command_of
from sess.ledger.model import OwnedFile
from sess.ledger.ownership.contents import Contents
from sess.ledger.ownership.evidence import Author, run_at
from sess.ledger.ownership.history import last_script
from sess.ledger.select_session import own_subject
from sess.ledger.state.notes import Note, load_notes
from sess.ledger.state.session_flags import load_marks
from sess.ledger.workspace import CARRY_FOLDER, HANDOVER_FILE, Workspace
from sess.repo.checkout import ignored_among, why_uncommittable
from sess.repo.git import has_hook, hooks_switched_off
from sess.repo.history import commits_if_any
from sess.repo.objects import filtered_among
from sess.repo.partial import Part, content_of

# The steps that run are composed from the pick, so this action only stands for them.
_PLACEHOLDER = Commit("", ())
_DETACHED = "HEAD is detached, so a commit would be on no branch; run `git switch -c NAME` first"
_NOT_OBSERVED = "`sess setup` would let sess see which files the session's commands change"
_COMMIT_HOOKS = ("pre-commit", "prepare-commit-msg", "commit-msg", "post-commit")
_MOST_REASONS = 5
_LARGEST_FILE = 10 * 1024 * 1024
# Matched against the whole path of a new file.
_UNFIT_NAMES = {
    "a backup": re.compile(r".*(?:\.(?:bak|backup|orig|rej|old|tmp|sw[op])|~)", re.IGNORECASE),
    "a log": re.compile(r".*\.log(?:\.\d+)?(?:\.gz)?|(?:.*/)?nohup\.out", re.IGNORECASE),
    "a dump": re.compile(
        r".*\.(?:dump|dmp|hprof|heapsnapshot|har|db|sqlite3?)|(?:.*/)?core\.\d+"
        r"|(?:.*[/._-])?(?:\w*dump|backup)s?(?:[._-][^/]*)?\.(?:sql|csv|json|gz|tgz|tar|zip)",
        re.IGNORECASE,
    ),
    "a tool's output": re.compile(
        r"(?:.*/)?(?:(?:node_modules|__pycache__|\.venv)/.*|\.DS_Store|\.coverage)"
    ),
}
_KEPT_ON_PURPOSE = re.compile(r"(?:^|/)(?:testdata|_*fixtures_*|migrations|migrate)/")


def offered_files(situation: Situation, wishes: Wishes) -> list[OwnedFile]:
    """Return the files that some move may commit. `--include` and `--exclude` overrule their owners."""
    files = {file.path: file for file in situation.files}
    for dirty in situation.checkout.dirty:
        files.setdefault(dirty.path, OwnedFile(dirty, "other"))
    offered = []
    for path, file in files.items():
        # The longer name wins, so `--exclude src --include src/a.py` means what it says.
        included = max((len(name) for name in wishes.include if covers([name], path)), default=-1)
        excluded = max((len(name) for name in wishes.exclude if covers([name], path)), default=-1)
        if included > excluded:
            file = file._replace(owner="mine", hunks=())
        elif excluded >= 0 or file.owner == "other":
            continue
        if _is_private(situation.workspace, path) and file.dirty.change != "deleted":
            continue
        if path == HANDOVER_FILE and file.dirty.untracked and path not in wishes.include:
            continue
        if file.dirty.submodule and file.dirty.untracked and file.owner != "mine":
            continue  # Such as the worktrees that clients keep inside the checkout.
        if reason := why_uncommittable(situation.workspace.git, file.dirty):
            warn(f"{path} is left out of the commit: {reason}.")
        else:
            offered.append(file)
    return offered


def own_files(files: Iterable[OwnedFile]) -> list[OwnedFile]:
    """Return the files of which all, or some hunks, are the session's."""
    return [file for file in files if file.owner == "mine" or file.hunks]


def propose(facts: Facts, plan: Plan) -> list[Move]:
    situation, workspace = facts.situation, facts.situation.workspace
    fit, unfit = [], []
    for file in _with_script_hints(situation, facts.offered):
        if file.path not in plan.wishes.include and (reason := _why_unfit(workspace, file)):
            unfit.append(file._replace(reason=reason))
        else:
            fit.append(file)
    own = own_files(fit)
    subjects = [commit.subject for commit in commits_if_any(workspace.git, "-n40", "--no-merges")]
    plan.basis = _commit_basis(facts, plan, own, subjects)
    work = [file for file in fit if not workspace.is_ledger(file.path)]
    seems_its_own = {file.path for file in work if file.reason and not file.dirty.submodule}
    plan.own_work = tuple(file.path for file in work if file.owner != "unknown" or file.path in seems_its_own)

    moves = []
    main = Move(MAIN_COMMIT, "Commit what the picked rows write", _PLACEHOLDER)
    if compose_commits(plan, [*plan.moves, main]):
        moves.append(_main_move(situation, plan, describe_commit(plan, main, plan.ticked), own))
    for name, which, files in (
        ("shared", "that others also changed", [file for file in fit if file.owner == "shared"]),
        ("unknown", "that no record explains", [file for file in fit if file.owner == "unknown"]),
        ("unfit", "that git should probably not keep", unfit),
    ):
        if not files:
            continue
        move = Move(
            f"commit:{name}",
            f"Commit {count(len(files), 'file')} {which}",
            _PLACEHOLDER,
            default=False,
            paths=_paths_of(situation, files),
            evidence=_reasons(files),
            draft=_message_for(situation, plan, subjects, files),
        )
        if name != "unfit" and _hooks_could_explain(situation, files):
            move = cautioned(move, _NOT_OBSERVED)
        moves.append(_with_cautions(situation, move, files))
    return moves


def _with_script_hints(situation: Situation, files: Sequence[OwnedFile]) -> Sequence[OwnedFile]:
    """A later save hides a script's change. Reading every script is slow, so only a close looks for one."""
    unexplained = [file.dirty for file in files if file.owner == "unknown" and not file.reason]
    tracked = [file for file in unexplained if not file.untracked]
    if not tracked:
        return files
    contents = Contents(situation.workspace, situation.checkout.head, tracked)
    author = Author(situation.workspace, situation.subject, situation.digest, situation.inheritance)
    runs, reasons = author.unseen_runs(), {}
    for file in tracked:
        if script := last_script(file, contents, runs):
            reasons[file.path] = f"may have been changed by {script}"
    return [file._replace(reason=reasons.get(file.path, file.reason)) for file in files]


def _why_unfit(workspace: Workspace, file: OwnedFile) -> str | None:
    if file.dirty.change == "new" and not _KEPT_ON_PURPOSE.search(file.path):
        for kind, name in _UNFIT_NAMES.items():
            if name.fullmatch(file.path):
                return f"it looks like {kind}"
    place = workspace.root / file.path
    if file.dirty.change not in ("new", "modified") or not os.path.lexists(place):
        return None
    # A filter such as LFS keeps a large file out of the repository.
    if place.lstat().st_size > _LARGEST_FILE and not filtered_among(workspace.git, [file.path]):
        return f"it is larger than {size_label(_LARGEST_FILE)}"
    return None


def _main_move(situation: Situation, plan: Plan, move: Move, own: Sequence[OwnedFile]) -> Move:
    if bans := against_commit(situation):
        move = unticked(move, bans[-1])
    if move.partial:
        reasons = _reasons([file for file in own if file.hunks])
        move = cautioned(move, f"takes only this session's hunks of {reasons}")
    missing_cards = [path for path in plan.basis.new_cards if path not in move.paths]
    writes_carry = any(covers([CARRY_FOLDER], path) for other in plan.ticked for path in other.paths)
    if missing_cards and writes_carry:
        move = cautioned(move, f"the carry goes in only with its card, {listing(missing_cards)}")
    passed = [check for turn in situation.digest.turns for check in turn.checks if check.passed]
    # A run of tests counts before any later check of another kind.
    check = max(passed, key=lambda check: (runs_tests(check.name), check.at), default=None)
    if check and (changed := _code_changed_after(situation, own, check.at)):
        move = cautioned(
            move, f"{listing(changed)} changed after the last passing check ({command_of(check)})"
        )
    return _with_cautions(situation, move, own, plan.basis.parts)


def _reasons(files: Sequence[OwnedFile]) -> str | None:
    """Return each reason once, with its files: a single command may explain a hundred."""
    paths: dict[str, list[str]] = {}
    for file in files:
        if file.reason:
            paths.setdefault(file.reason, []).append(file.path)
    reasons = [f"{listing(named)}: {reason}" for reason, named in paths.items()]
    if len(reasons) > _MOST_REASONS:
        reasons[_MOST_REASONS:] = [f"and {count(len(reasons) - _MOST_REASONS, 'more reason')}"]
    return "; ".join(reasons) or None


def _with_cautions(
    situation: Situation, move: Move, files: Sequence[OwnedFile], parts: Sequence[Part] = ()
) -> Move:
    """Return a move that commits these files, with the cautions that apply to any commit."""
    git = situation.workspace.git
    if situation.checkout.branch is None:
        move = unticked(move, _DETACHED)
    contents = {part.path: content_of(git, part, part.base) or b"" for part in parts}
    leaks = find_leaks(git, [file.dirty for file in files], contents)
    if certain := [str(leak) for leak in leaks if leak.stops]:
        move = cautioned(move, f"will stop on a secret in {listing(certain)}")
    elif leaks:
        move = cautioned(move, f"may hold a secret in {listing([str(leak) for leak in leaks])}")
    # Hooks that git's config defines run whatever `core.hooksPath` says.
    if hooks_switched_off(git) and not any(has_hook(git, event) for event in _COMMIT_HOOKS):
        move = cautioned(move, "git hooks will not run: this environment has switched them off")
    return move


def _hooks_could_explain(situation: Situation, files: Sequence[OwnedFile]) -> bool:
    """Return whether an unobserved command may have changed them. A reason quotes one in backticks."""
    may_be_its_own = any(file.owner == "unknown" or "`" in file.reason for file in files)
    has_written = any(not run.only_checks for run in situation.digest.runs)
    subject = situation.subject
    return may_be_its_own and has_written and not load_observations(subject.agent, subject.id)


def _code_changed_after(situation: Situation, files: Sequence[OwnedFile], at: float) -> list[str]:
    workspace, digest = situation.workspace, situation.digest
    edited = {workspace.relative(path) for path, touches in digest.files.items() if touches[-1].at > at}
    changing_runs = [run for run in digest.runs if not (run.formats or run.stashes)]
    later_runs = sorted((run for run in changing_runs if run.started > at), key=lambda run: run.ended)
    changed = []
    for file in files:
        place = workspace.root / file.path
        if workspace.is_ledger(file.path) or file.path.endswith((".md", ".mdx", ".rst")):
            continue
        was_saved_by_a_run = place.is_file() and run_at(later_runs, place.stat().st_mtime)
        if file.path in edited or was_saved_by_a_run:
            changed.append(file.path)
    return changed


def _commit_basis(facts: Facts, plan: Plan, own: Sequence[OwnedFile], subjects: list[str]) -> CommitBasis:
    """Return the basis for a plan that has its moves that write files. `own` goes into the main commit."""
    situation = facts.situation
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
        style=style_of(subjects, situation.checkout.branch),
        work=_paths_of(situation, own),
        work_message=_message_for(situation, plan, subjects, work) if work else "",
        noted=tuple(noted),
        resolved=tuple(resolved.values()),
        left_out=tuple(sorted(_left_out(situation, plan))),
        riders=_riders(situation, plan),
        removals=tuple(sorted(gone - {file.path for file in facts.offered if file.dirty.untracked})),
        parts=tuple(Part(file.path, file.dirty.head_blob or "", file.hunks) for file in own if file.hunks),
        new_cards=tuple(card.path for card in situation.cards if card.path in new),
    )


def _paths_of(situation: Situation, files: Sequence[OwnedFile]) -> tuple[str, ...]:
    """Return the paths to commit. A rename has two, unless a new file with its own owner has the old one."""
    dirty_paths = {file.path for file in situation.files}
    paths = []
    for file in files:
        paths.append(file.path)
        if file.dirty.renamed_from and file.dirty.renamed_from not in dirty_paths:
            paths.append(file.dirty.renamed_from)
    return tuple(paths)


def _gives_a_cards_reason(note: Note) -> bool:
    return note.kind == "commit" and bool(note.card) and list(map(id_of_file, note.paths)) == [note.card]


def _resolved_cards(facts: Facts) -> dict[str, CommitDraft]:
    """Return the reason for each card that `sess card resolve` deleted, in the session or from a terminal."""
    workspace = facts.situation.workspace
    deleted = {file.path for file in facts.offered if file.dirty.change == "deleted"}
    if not any(map(id_of_file, deleted)):
        return {}
    reasons = {}
    for note in (*load_notes(workspace.store, own_subject(workspace)), *facts.situation.notes):
        if _gives_a_cards_reason(note) and note.paths[0] in deleted and note.key not in facts.settled:
            reasons[note.paths[0]] = CommitDraft(note.text, note.paths, (note.key,))
    return reasons


def _is_private(workspace: Workspace, path: str) -> bool:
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
        if edit.path in plan.foreign or _is_private(workspace, edit.path):
            left_out |= {edit.path} - deleted  # A removal commits none of the file's text.
    left_out |= {edit.path for edit in edits if covers(plan.wishes.exclude, edit.path)}
    writers = [move for move in plan.moves if HANDOVER_FILE in move.paths]
    if [move.kind for move in writers] == ["ledger-clear"]:
        # Clearing a region that was never committed leaves nothing to commit.
        cleared = try_out(workspace.root, writers[0].edits)[HANDOVER_FILE]
        if cleared == committed_bytes(workspace, HANDOVER_FILE):
            left_out.add(HANDOVER_FILE)
    return left_out


def _riders(situation: Situation, plan: Plan) -> tuple[str, ...]:
    """Return a tracked handover file in which only regions have changed, if one of them is this session's."""
    workspace, subject = situation.workspace, situation.subject
    is_changed = any(file.path == HANDOVER_FILE and not file.untracked for file in situation.checkout.dirty)
    if not is_changed or any(file.path == HANDOVER_FILE for file in situation.files):
        return ()
    if _is_private(workspace, HANDOVER_FILE) or covers(plan.wishes.exclude, HANDOVER_FILE):
        return ()
    has_region = load_marks(workspace.store, subject.agent, subject.id).last("handed_over")
    return (HANDOVER_FILE,) if has_region else ()


def _message_for(situation: Situation, plan: Plan, subjects: list[str], files: Sequence[OwnedFile]) -> str:
    """Return the drafted message of a commit of these files. `subjects` are the log's newest."""
    paths = [file.path for file in files]
    message = draft_message(style_of(subjects, plan.branch), purposes(situation, files, subjects), paths)
    return f"{message}\n\nWork in progress." if plan.parks and situation.ledger.unfinished else message
