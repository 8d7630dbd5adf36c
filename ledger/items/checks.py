"""What the runs of tests, linters and builds say about the work."""

import re
from collections.abc import Sequence

from sess.agents.digest import Check, Turn
from sess.agents.shell.scopes import covers, runner_of

_LANGUAGES = ("pytest unittest tox", "npm pnpm yarn bun jest vitest", "go", "cargo")  # The programs of each.


def _repeats(check: Check, earlier: Check) -> bool:
    """Return whether a check ran all that an earlier one did. `make test` may run any language's tests."""
    if not covers(check.name, earlier.name):
        return False
    runners = {runner_of(check.name), runner_of(earlier.name)}
    if len(runners) == 1:
        return True
    words = set(" ".join(runners).split())
    languages = [programs for programs in _LANGUAGES if words.intersection(programs.split())]
    are_tests = all(re.search("test|spec|jest|tox", runner) for runner in runners)
    return are_tests and len(languages) < 2


def command_of(check: Check) -> str:
    """Return the check's command as a code span, without a pipe that only trimmed its output."""
    command = re.sub(r" *\| *(?:tail|head)\b[^|;&]*$", "", check.command)
    runner = runner_of(check.name)
    if runner.partition(" ")[0] not in command:  # The command was cut before the check in it began.
        command = re.sub(r"^npm (?!test$)", "npm run ", runner)
    return "`" + command.removesuffix(" 2>&1").replace("`", "'") + "`"


def checks_in(turns: Sequence[Turn]) -> list[Check]:
    """Return the checks that gave a verdict, oldest first."""
    return [check for turn in turns for check in turn.checks if check.passed is not None]


def fresh_failures(all_turns: Sequence[Turn], work_turns: Sequence[Turn]) -> list[Check]:
    """Return the checks whose last run failed in the last working turn, after the last edit."""
    worked = [turn for turn in work_turns if turn.files or turn.commits or turn.checks]
    if not worked:
        return []
    working = worked[-1]
    is_review = not any(turn.files for turn in work_turns)
    if is_review and not working.ends_in_failure:  # A review only observes failures, unless one stops it.
        return []
    # The person may have run the check again themselves, in a turn that is not about the work.
    since = [turn for turn in all_turns if turn.updated >= working.started]
    fresh_from = max([working.started, *(turn.edited_at for turn in since)])
    failing: list[Check] = []
    for check in checks_in(since):
        failing = [earlier for earlier in failing if not _repeats(check, earlier)]
        if not check.passed and check.at >= fresh_from:
            failing.append(check)
    return failing
