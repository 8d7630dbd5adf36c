"""What a commit move warns of, and what unticks it."""

from collections.abc import Sequence

from sess.agents.digest import Check
from sess.agents.hooks.observations import load_observations
from sess.agents.shell.checks import runs_tests
from sess.base.text import clip, listing
from sess.closeout.leaks import find_leaks
from sess.closeout.moves import Move, cautioned, unticked
from sess.ledger.model import OwnedFile
from sess.ledger.ownership.evidence import run_at
from sess.ledger.situation import Situation
from sess.repo.git import has_hook, hooks_switched_off
from sess.repo.partial import Part, content_of
from sess.wording.instructions import forbids_commit

_DETACHED = "HEAD is detached, so a commit would be on no branch; run `git switch -c NAME` first"
_NO_GIT_HOOKS = "git hooks will not run: this environment has switched them off"
_NOT_OBSERVED = "`sess setup` would let sess see which files the session's commands change"
_COMMIT_HOOKS = ("pre-commit", "prepare-commit-msg", "commit-msg", "post-commit")
_PROSE = (".md", ".mdx", ".rst")
_MOST_REASONS = 5


def reasons_for(files: Sequence[OwnedFile]) -> str | None:
    """Return each reason once, with its files: a single command may explain a hundred."""
    paths: dict[str, list[str]] = {}
    for file in files:
        if file.reason:
            paths.setdefault(file.reason, []).append(file.path)
    reasons = [f"{listing(named)}: {reason}" for reason, named in paths.items()]
    if len(reasons) > _MOST_REASONS:
        reasons[_MOST_REASONS:] = ["…"]
    return "; ".join(reasons) or None


def with_cautions(
    situation: Situation, move: Move, files: Sequence[OwnedFile], parts: Sequence[Part] = ()
) -> Move:
    """Return a move that commits these files, with the cautions that apply to any commit."""
    git = situation.workspace.git
    if situation.checkout.branch is None:
        move = unticked(move, _DETACHED)
    contents = {part.path: content_of(git, part, part.base) or b"" for part in parts}
    leaks = find_leaks(git, [file.dirty for file in files], contents)
    certain = [str(leak) for leak in leaks if leak.stops]
    if certain:
        move = cautioned(move, f"will stop on a secret in {listing(certain)}")
    elif leaks:
        move = cautioned(move, f"may hold a secret in {listing([str(leak) for leak in leaks])}")
    # Hooks that git's config defines run whatever `core.hooksPath` says.
    if hooks_switched_off() and not any(has_hook(git, event) for event in _COMMIT_HOOKS):
        move = cautioned(move, _NO_GIT_HOOKS)
    return move


def with_instructions(move: Move, instructions: Sequence[str]) -> Move:
    """Return the move unticked if a standing instruction forbids committing."""
    for instruction in reversed(instructions):
        if forbids_commit(instruction):
            return unticked(move, f'you said "{clip(instruction, 200)}"')
    return move


def with_setup_hint(situation: Situation, move: Move, files: Sequence[OwnedFile]) -> Move:
    """Return the move with the advice to install the hooks, if they could have explained one of its files."""
    subject = situation.subject
    may_be_its_own = any(file.owner == "unknown" or "`" in file.reason for file in files)
    has_written = any(not run.only_checks for run in situation.digest.runs)
    if may_be_its_own and has_written and not load_observations(subject.agent, subject.id):
        return cautioned(move, _NOT_OBSERVED)
    return move


def _last_passing_check(situation: Situation) -> Check | None:
    """Return the last run of tests that passed, or else the last check of any kind that did."""
    passed = []
    for turn in situation.digest.turns:
        passed += [check for check in turn.checks if check.passed]
    return max(passed, key=lambda check: (runs_tests(check.name), check.at), default=None)


def _changed_after(situation: Situation, files: Sequence[OwnedFile], at: float) -> list[str]:
    workspace, digest = situation.workspace, situation.digest
    edited = {workspace.relative(path) for path, touches in digest.files.items() if touches[-1].at > at}
    later_runs = [run for run in digest.runs if run.started > at and not (run.formats or run.stashes)]
    later_runs.sort(key=lambda run: run.ended)
    changed = []
    for file in files:
        place = workspace.root / file.path
        if workspace.is_ledger(file.path) or file.path.endswith(_PROSE):
            continue
        if file.path in edited or (place.is_file() and run_at(later_runs, place.stat().st_mtime)):
            changed.append(file.path)
    return changed


def with_untested_changes(situation: Situation, move: Move, files: Sequence[OwnedFile]) -> Move:
    """Return the move with the code that the session changed after its last passing check."""
    check = _last_passing_check(situation)
    changed = _changed_after(situation, files, check.at) if check else []
    if check and changed:
        return cautioned(move, f"{listing(changed)} changed after the last passing check (`{check.name}`)")
    return move
