"""What the runs of tests, linters and builds say about the work."""

import re
from collections.abc import Sequence

from sess.agents.digest import Check, Turn
from sess.agents.shell.scopes import covers, runner_of

_TEST_RUNNERS = ("test", "spec", "jest", "tox")
_LANGUAGES = {
    "python": {"pytest", "unittest", "tox"},
    "javascript": {"npm", "pnpm", "yarn", "bun", "jest", "vitest"},
    "go": {"go"},
    "rust": {"cargo"},
}


def _language_of(runner: str) -> str | None:
    for language, programs in _LANGUAGES.items():
        if not programs.isdisjoint(runner.split()):
            return language
    return None


def _is_same_suite(one: Check, other: Check) -> bool:
    """Return whether two checks can stand for each other. `make test` may run the tests of any language."""
    runners = runner_of(one.name), runner_of(other.name)
    if runners[0] == runners[1]:
        return True
    if not all(any(word in runner for word in _TEST_RUNNERS) for runner in runners):
        return False
    languages = {_language_of(runner) for runner in runners}
    return len(languages) == 1 or None in languages


def command_of(check: Check) -> str:
    """Return the check's command as a code span, without a pipe that only trimmed its output."""
    command = check.command
    if "|" in command:
        command = re.sub(r" *\| *(?:tail|head)\b[^|;&]*$", "", command)
    command = command.removesuffix(" 2>&1")
    runner = runner_of(check.name)
    if runner.partition(" ")[0] not in command:  # The command was cut before the check in it began.
        command = runner
    return "`" + command.replace("`", "'") + "`"


def checks_in(turns: Sequence[Turn]) -> list[Check]:
    """Return the checks that gave a verdict, oldest first."""
    return [check for turn in turns for check in turn.checks if check.passed is not None]


def still_failing(checks: Sequence[Check]) -> list[Check]:
    """Return the failures that no later run of at least the same reach has replaced."""
    failing: list[Check] = []
    for check in checks:
        failing = [
            earlier
            for earlier in failing
            if not (_is_same_suite(check, earlier) and covers(check.name, earlier.name))
        ]
        if not check.passed:
            failing.append(check)
    return failing


def fresh_failures(all_turns: Sequence[Turn], work_turns: Sequence[Turn]) -> list[Check]:
    """Return the checks whose last run failed in the last working turn, after the last edit."""
    working = next((turn for turn in reversed(work_turns) if turn.files or turn.commits or turn.checks), None)
    if working is None:
        return []
    # A session that changed nothing, such as a review, only observes failures, unless it stopped on one.
    if not working.ends_in_failure and not any(turn.files for turn in work_turns):
        return []
    # The person may have run the check again themselves, in a turn that is not about the work.
    since = [turn for turn in all_turns if turn.updated >= working.started]
    edited_at = max((turn.edited_at for turn in since), default=0)
    failing = still_failing(checks_in(since))
    return [check for check in failing if check.at >= max(edited_at, working.started)]
