"""Whether the checks of a command line passed, by its exit code, or by its output where a pipe hid that.

Only a runner's own summary or a compiler's diagnostic counts. Passing tests often log errors.
"""

import re

from msgspec import Struct

from sess.agents.shell.checks import runs_tests
from sess.agents.shell.scopes import without_reach
from sess.base.text import plain

_COUNT_LINE = r"^[^\w\n]{0,99}(?:(?:Tests?|Test Files|Test Suites|Found):? +)?(?:\d+ \w+ ?[,;|] +){0,6}"
_FAILED = (
    # `1 failed, 40 passed`, `Tests: 2 failed`, `5 examples, 1 failure`, `Found 3 errors`
    _COUNT_LINE + r"[1-9]\d* (?:failed|failing|fail|failures?|errors?|issues?)\b",
    r"\d problems? \([1-9]\d* errors?",  # ESLint
    r"^(?:FAILED|FAIL|--- FAIL|not ok|panic:|FAILURES!|Failed!)(?!\w)",
    r"^[#ℹ] fail [1-9]|test result: FAILED|BUILD FAIL|\*\* TEST FAILED|\.Failed$",
    # What runs a script says that it failed.
    r"^npm (?:ERR!|error)|^error: (?:script |could not compile)|ELIFECYCLE|_RUN_FIRST_FAIL",
    r"^make(?:\[\d+\])?: \*\*\*|^(?i:exit(?: code| status)?|rc)[=: ]{1,2}[1-9]",
    # Compilers.
    r"^error\[E\d+\]|\berror TS\d|^\S{1,300}:\d+: error\b|^(?:vet: )?[\w./-]{1,200}\.go:\d+:\d+: ",
)
_PASSED = (
    r"\b[1-9]\d* (?:passed|passing|pass)\b|\b0 (?:errors|failures|issues)\b",
    r"^(?:OK|PASS)\b|^ok\s|^[#ℹ] fail 0|test result: ok|\.Passed$",
    r"BUILD SUCCE|\*\* TEST SUCCEEDED|All checks passed|Success: no issues|^ {0,8}Finished ",
    r"^(?i:exit(?: code| status)?|rc)[=: ]{1,2}0",
)
_TESTS_RAN = r"\b\d+ (?:passed|passing|pass|failed|failing)\b|^Ran \d|^(?:ok|FAIL|--- FAIL)\s|test result:"
_NEVER_BEGAN = (
    r"command not found|: not found|No module named '?pytest|[Nn]o tests? (?:ran|found|files found)"
    r"|Missing script|unrecognized arguments|No rule to make target|directory not found"
)


class Deed(Struct, frozen=True):
    """A check, a commit or a push that a step sets out to make."""

    name: str  # A check's name, or a commit's subject.
    decisive: bool  # Its failure would be the whole line's.
    last: bool  # Nothing that could fail comes after it.


def verdict(output: str) -> bool | None:
    """Return whether the output says that the checks passed, or None where it does not say."""
    if re.search("|".join(_FAILED), output, re.MULTILINE):
        return False
    if re.search("|".join(_PASSED), output, re.MULTILINE):
        return True
    return None


def _speaker(checks: list[Deed], output: str) -> Deed:
    """Return the check that the output seems to come from: a test runner, or else a linter or a build."""
    shows_tests = len(checks) > 1 and bool(re.search(_TESTS_RAN, output, re.MULTILINE))
    return next((check for check in checks if runs_tests(check.name) == shows_tests), checks[0])


def check_verdicts(checks: list[Deed], code: int, output: str) -> dict[str, bool | None]:
    """Return whether each check that ran passed, by its name. None means that nothing shows it."""
    passed: dict[str, bool | None] = {check.name: True for check in checks}
    hidden = [check for check in checks if code != 0 or not check.decisive]
    if not hidden:
        return passed
    output = plain(output)
    said = verdict(output)
    if code > 0 and checks[-1].decisive:
        # In a chain, the checks before the one that failed passed, and those after it never ran.
        position = checks.index(_speaker(checks, output))
        if said and not checks[position].last:
            position += 1
        passed = {check.name: check.decisive or None for check in checks[:position]}
        passed |= {check.name: False for check in checks[position : position + 1]}
    else:
        passed |= {check.name: said or None for check in hidden}
        passed[_speaker(hidden, output).name] = said
    if False in passed.values() and re.search(_NEVER_BEGAN, output[-1000:]):
        return {without_reach(name) if value is False else name: value for name, value in passed.items()}
    return passed
