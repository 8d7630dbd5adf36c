"""Whether a session's touches explain a dirty file. Content decides where it can, and times elsewhere."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

from sess.agents.digest import Commit, Run, Touch
from sess.base.text import clip

DIRTY_BEFORE = "it had uncommitted changes before this session changed it"
CHANGED_AFTERWARDS = "it was changed afterwards by another hand"
MOVED_DIRTY = "it had uncommitted changes before this session moved it"
_CLOCK_GRAIN = 0.02  # File times come from a clock that lags the real one.


class Version(NamedTuple):
    """One content of a file."""

    fingerprints: frozenset[str]  # Empty for a file too large to read.
    line_sum: int | None


class FileState(NamedTuple):
    head: Version | None  # None where there is no file.
    now: Version | None
    modified: float


def _slack(at: float) -> float:
    """How long after a recorded time a write may still belong to it."""
    return 1 if at == int(at) else 0.1


def _is_in(fingerprint: str | None, version: Version | None) -> bool:
    return version is not None and fingerprint in version.fingerprints


def _ran_during(run: Run, at: float) -> bool:
    return run.started - _CLOCK_GRAIN <= at <= run.ended + _slack(run.ended)


def run_at(runs: Sequence[Run], at: float) -> Run | None:
    return next((each for each in reversed(runs) if _ran_during(each, at)), None)


def what_ran(runs: Sequence[Run], at: float) -> str | None:
    """Only a hint: an editor may have saved the file just then."""
    run = run_at(runs, at)
    return run and f"while `{clip(run.command, 60)}` ran"


def _left_as_is(touch: Touch, file: FileState, runs: Sequence[Run] = ()) -> bool:
    """Whether the file is still as this touch left it."""
    if touch.change == "deleted" or file.now is None:
        return touch.change == "deleted" and file.now is None
    if touch.after and file.now.fingerprints:
        return _is_in(touch.after, file.now)
    is_restored = any(run.stashes and _ran_during(run, file.modified) for run in runs)
    return is_restored or file.modified <= touch.at + _slack(touch.at)


def _exact_time(commit_time: int, commits: Sequence[Commit]) -> float:
    """git keeps whole seconds. The session's own record of that commit is finer."""
    return max(
        [commit_time, *(each.ended for each in commits if each.started - 1 <= commit_time <= each.ended)]
    )


def _part_after(commit_time: float, touch: Touch) -> Touch:
    """Merged touches that span a commit no longer say where the uncommitted part starts."""
    spans_it = touch.merged_from is not None and touch.merged_from <= commit_time
    return touch._replace(before=None, shift=None) if spans_it else touch


def uncommitted(
    touches: Sequence[Touch], file: FileState, commits: Sequence[Commit], last_commit: Callable[[], int]
) -> Sequence[Touch]:
    """The touches that no commit has taken in. `last_commit` runs git, and is called only when need be."""
    for position in reversed(range(len(touches))):
        touch = touches[position]
        if _is_in(touch.after, file.head):
            return touches[position + 1 :]
        if _is_in(touch.before, file.head) or (touch.change == "created" and file.head is None):
            return touches[position:]
    if file.head is None or not touches or _explain_it(touches, file):
        return touches
    tails = (touches[position:] for position in range(1, len(touches)))
    if tail := next((each for each in tails if _patches_add_up(each, file)), None):
        return tail
    cutoff = _exact_time(last_commit(), commits)
    later = [_part_after(cutoff, touch) for touch in touches if (touch.began or touch.at) > cutoff]
    return later or [touch for touch in touches[-1:] if _explain_it([touch], file)]


def _patches_add_up(touches: Sequence[Touch], file: FileState) -> bool | None:
    """Whether the patches alone lead from HEAD to the file. None where there are not patches enough."""
    shifts = [touch.shift for touch in touches if touch.shift is not None]
    start = file.head.line_sum if file.head else 0
    if len(shifts) < len(touches) or start is None or file.now is None or file.now.line_sum is None:
        return None
    return start + sum(shifts) == file.now.line_sum


def rests_on_trust(touches: Sequence[Touch], file: FileState) -> bool:
    """Whether nothing in the record shows what the file held before these touches."""
    first = touches[0]
    # What `sess` writes or takes over is no call, and answers for the whole file.
    is_call = first.by == "shell" or first.began is not None
    return is_call and first.before is None and file.now is not None and not _patches_add_up(touches, file)


def _explain_it(touches: Sequence[Touch], file: FileState) -> bool:
    """Whether the file's difference from HEAD is plainly the work of just these."""
    if _patches_add_up(touches, file):
        return True
    only = touches[0]
    return len(touches) == 1 and bool(only.after or only.shift is None) and _left_as_is(only, file)


def is_superseded(earlier: Sequence[Touch], later: Sequence[Touch], file: FileState) -> bool:
    """Whether `later` began afresh from HEAD, as after `git restore` or on another branch."""
    if not (earlier and later and earlier[-1].at < later[0].at and _patches_add_up(later, file)):
        return False
    # Patches add up just as well over lines that were only indented or reordered.
    return _is_in(later[0].before, file.head) or sum(touch.shift or 0 for touch in earlier) != 0


def _rewritten_in_call(touch: Touch, file: FileState) -> bool:
    """As by a hook that formats each file that the agent edits."""
    return touch.began is not None and touch.began <= file.modified <= touch.at - _CLOCK_GRAIN


def _has_gap(touches: Sequence[Touch], formatters: Sequence[Run]) -> bool:
    return any(
        first.after
        and second.before
        and first.after != second.before
        and not any(first.at <= run.ended <= second.at for run in formatters)
        for first, second in pairwise(touches)
    )


def other_hand(touches: Sequence[Touch], file: FileState, runs: Sequence[Run]) -> str | None:
    """Why these uncommitted touches are not the whole story of the file; None if they are."""
    first, last = touches[0], touches[-1]
    if file.now is None:
        return None if last.change == "deleted" else "it was deleted afterwards by another hand"
    adds_up = _patches_add_up(touches, file)
    if first.before and not _is_in(first.before, file.head):
        # Where git has carried the edits onto another commit, it has rewritten the file.
        is_rewritten = not last.after or _has_gap(touches, ()) or not _left_as_is(last, file)
        was_stashed = any(run.stashes and run.ended >= first.at for run in runs)
        return None if adds_up and is_rewritten and was_stashed else DIRTY_BEFORE
    if adds_up and (last.after is None or _left_as_is(last, file)):
        return None
    formatters = [run for run in runs if run.formats and run.ended >= first.at]
    if not _left_as_is(last, file, runs):
        if _rewritten_in_call(last, file):
            return None
        if not any(run.ended >= last.at and _ran_during(run, file.modified) for run in formatters):
            hint = what_ran(
                [run for run in runs if run.started >= last.at and not run.stashes], file.modified
            )
            return f"changed again {hint}" if hint else CHANGED_AFTERWARDS
    if _has_gap(touches, formatters):
        return "another hand changed it between this session's edits"
    is_chain_whole = last.after and all(touch.before or touch.change == "created" for touch in touches)
    is_formatted = any(run.ended <= last.at or _ran_during(run, file.modified) for run in formatters)
    return DIRTY_BEFORE if adds_up is False and not is_formatted and not is_chain_whole else None


def other_hand_in_moved(move: Touch, file: FileState, runs: Sequence[Run]) -> str | None:
    """The same for a file that was only moved. `file.head` is what HEAD has under its old name."""
    head, now = (each.fingerprints if each else frozenset() for each in (file.head, file.now))
    if head & now:
        return None
    if file.modified >= (move.began or move.at):  # A move keeps the file's time, and a write does not.
        return other_hand([move], file, runs)
    return None if file.head and not (head and now) else MOVED_DIRTY
