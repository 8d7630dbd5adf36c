"""Which checks still fail, going by the runs so far."""

from collections.abc import Sequence

from sess.agents.digest import Check
from sess.agents.shell.scopes import covers, runner_of
from sess.base.sentences import find, pattern
from sess.base.text import code, one_line

_TESTS = "tests:"
_LANGUAGES = {
    "python": r"pytest|unittest|tox",
    "javascript": r"\b(?:npm|pnpm|yarn|bun|jest|vitest)\b",
    "go": r"\bgo test",
    "rust": r"cargo",
}
_MOST = 8
_ASKS_FOR_A_FAILURE = (
    r"\b(?:write|add|create|make|give me|need|want|start with|commit) (?:(?!the\b)\S+ ){0,3}"
    r"(?:(?:failing|red) (?:\w+ )?(?:tests?|specs?|cases?)|(?:tests?|specs?|cases?) (?:\S+ ){0,5}?"
    r"(?:(?:that|which|should|must|to) (?:currently )?fails?\b(?! (?:if|when|unless))|"
    r"(?:reproduc|demonstrat|expos)\w+|(?:shows?|showing|proves?|proving) (?:the|this|that) (?:bug|crash)))|"
    r"(?:^|\n|[,.:] |\b(?:you|you to|try to|and|just|first|please) )repro(?:duce)?\b|\btests? first\b|"
    r"\bred phase\b|"
    r"\b(?:confirm|verify|check|show|prove|see|make sure) (?:that )?(?:it|they|the (?:new )?tests?) fails?\b"
)
_ASKS_FOR_THE_CURE = (
    r"(?:^|[,.;:] |\n\W*\d?\W*|\b(?:and|then) )(?:fix|implement|patch|solve|(?:make|get) \S+(?: \S+)? "
    r"(?:to )?(?:pass|green))"
)
_CHECKS = r"(?:tests|suite|ci|build|lint\w*)"
_ASKS_FOR_A_PASS = (
    rf"\b(?:make|get) (?!sure)(?:\S+ ){{0,2}}(?:it|{_CHECKS}) (?:to )?(?:pass|green)|"
    rf"\bfix (?:(?:all|the|failing|broken) )*{_CHECKS}\b"
)


def _family(check: Check) -> str:
    """One suite is run in many ways, but `pytest` says nothing about `npm test`."""
    runner = runner_of(check.name)
    if not find(r"test|spec|jest|tox", runner):
        return runner
    return _TESTS + next((name for name, runners in _LANGUAGES.items() if find(runners, runner)), "")


def is_test(check: Check) -> bool:
    return _family(check).startswith(_TESTS)


def _are_akin(one: Check, other: Check) -> bool:
    """`make test` may run the tests of any language."""
    families = {_family(one), _family(other)}
    return len(families) == 1 or (_TESTS in families and is_test(one) and is_test(other))


def still_failing(failing: Sequence[Check], checks: Sequence[Check]) -> list[Check]:
    """Oldest first. A run replaces the failures that it covers."""
    left = list(failing)
    for check in sorted(checks, key=lambda each: each.at):
        if check.passed is not None:
            left = [each for each in left if not (_are_akin(check, each) and covers(check.name, each.name))]
            left += [] if check.passed else [check]
    return left[-_MOST:]


def not_mended(failing: Sequence[Check], checks: Sequence[Check]) -> list[Check]:
    """Those that no pass among `checks` covers. New failures are other work's."""
    return still_failing(failing, [each for each in checks if each.passed])


def passed_in_part(failure: Check, checks: Sequence[Check]) -> Check | None:
    """The narrower run that has passed since, so that the failure may be mended already."""
    later = (each for each in reversed(checks) if each.passed and each.at >= failure.at)
    return next(
        (each for each in later if _are_akin(each, failure) and covers(failure.name, each.name)), None
    )


def asks_for_a_failure(prompt: str) -> bool:
    """Like "write a failing test" or "reproduce the bug", with no word of mending it."""
    return bool(find(_ASKS_FOR_A_FAILURE, prompt[:1500])) and not find(_ASKS_FOR_THE_CURE, prompt[:1500])


def asks_for_a_pass(prompt: str) -> bool:
    """Like "get CI green" or "fix the failing tests", where it is no excuse that they failed before."""
    return bool(find(_ASKS_FOR_A_PASS, prompt[:1500]))


def command_of(check: Check) -> str:
    """As one would type it again: without the plumbing that only trimmed its output."""
    return code(
        one_line(pattern(r"(?: 2>&1)?(?: *\| *(?:tail|head)\b[^|;&]*)?$").sub("", check.command), 100)
    )
