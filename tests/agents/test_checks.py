"""Which commands are checks, and what their output says when a pipe hides the exit code."""

import shlex

import pytest

from sess.agents.shell.checks import check_name
from sess.agents.shell.verdicts import verdict


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("xcodebuild -scheme Shop -destination platform=macOS test", "xcodebuild test"),
        ("xcodebuild test -only-testing:ShopTests/Cart", "xcodebuild test -- ShopTests/Cart"),
        ("xcodebuild -list", None),
        ("pnpm vitest run", "vitest"),
        ("node --run typecheck", "node --run typecheck"),
        ("node --run dev", None),
    ],
)
def test_names(command, name):
    program, *arguments = shlex.split(command)
    assert check_name(program, arguments) == name


@pytest.mark.parametrize(
    ("output", "passed"),
    [
        ("error: the socket closed\n[worker] Job 2 failed: timeout\n 12 pass\n 0 fail\n", True),
        (" 11 pass\n 1 fail\n", False),
        ("=== 1 failed, 40 passed in 1.2s ===", False),
        ("Tests:       2 failed, 3 passed, 5 total", False),
        ("5 examples, 1 failure", False),
        ("5 examples, 0 failures", True),
        ("ℹ pass 5\nℹ fail 0", True),
        ("** TEST FAILED **", False),
        ("** TEST SUCCEEDED **", True),
        ("src/a.ts(3,1): error TS2304: Cannot find name", False),
        ("Retrying after 3 errors", None),
        ("sh: vitest: command not found", None),
    ],
)
def test_only_a_summary_or_a_diagnostic_is_a_verdict(output, passed):
    assert verdict(output) is passed
