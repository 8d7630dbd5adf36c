"""Reading from a check's output whether it passed, for when a pipe has hidden its exit code.

Only a runner's own summary or a compiler's diagnostic counts. Passing tests often log errors.
"""

import re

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


def verdict(output: str) -> bool | None:
    """Return whether the output says that the checks passed, or None where it does not say."""
    if re.search("|".join(_FAILED), output, re.MULTILINE):
        return False
    if re.search("|".join(_PASSED), output, re.MULTILINE):
        return True
    return None


def shows_tests(output: str) -> bool:
    """Return whether the output is a test runner's, and not a linter's or a compiler's."""
    return bool(re.search(_TESTS_RAN, output, re.MULTILINE))


def never_began(output: str) -> bool:
    """Return whether a failure was only a missing runner or a mistyped path."""
    return bool(re.search(_NEVER_BEGAN, output[-1000:]))
