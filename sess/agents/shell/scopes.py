"""How much of a project a check was run on, so that a narrow pass does not hide a wide failure.

A narrowed check is named like `pytest -- tests/test_a *`: its runner, its targets, and a star where only
some of their tests were picked.
"""

import re
from collections.abc import Sequence
from itertools import pairwise

_NARROWED = " -- "
_SOME = "*"
_PICKS = frozenset(
    "-k -m -t -g -e -run --run --grep --tests --test --filter --testNamePattern --deselect --ignore".split()  # noqa: SIM905
)
_BEFORE_A_TARGET = frozenset(("--", "--package", "--workspace", "--project"))
_TAKES_A_PATH = r"-[cCfopsr]$|--.*(?:cov|config|dir|file|path|report|xml|out|project|prefix|cwd|manifest)"
_EVERYTHING = frozenset(
    "test tests spec src lib run discover all ci cov coverage once check lint build".split()  # noqa: SIM905
)


def _is_target(argument: str, before: str) -> bool:
    """Return whether an argument names what to check, given the argument before it."""
    if before in _PICKS or "=" in argument:
        return False
    if before in _BEFORE_A_TARGET or not before.startswith("-"):
        return True
    # After an option that is not known here, only what looks like a path is more than its value.
    return bool(re.search(r"/|\.[a-z]", argument)) and not re.match(_TAKES_A_PATH, before)


def scoped(runner: str, arguments: Sequence[str]) -> str:
    """Return the name of a run of `runner` with these arguments."""
    scope = set()
    for before, argument in pairwise(["", *arguments]):
        if argument.startswith("-"):
            if argument.partition("=")[0] in _PICKS or argument.startswith("-Dtest="):
                scope.add(_SOME)
        elif _is_target(argument, before):
            # One spelling serves for `./tests/test_a.py` and `tests.test_a`.
            path, picks_tests, _ = argument.partition("::")
            scope.add("/".join(re.findall(r"[\w-]+", re.sub(r"\.[a-z]{1,3}$", "", path))))
            scope.add(_SOME if picks_tests else "")
    scope -= {"", *_EVERYTHING}
    return f"{runner}{_NARROWED}{' '.join(sorted(scope))}" if scope else runner


def runner_of(name: str) -> str:
    return name.partition(_NARROWED)[0]


def without_reach(name: str) -> str:
    """Return the name for a run that never got to its tests, which any later run makes up for."""
    return f"{runner_of(name)}{_NARROWED}{_SOME}"


def _includes(wider: str, target: str) -> bool:
    """Return whether one target includes another. Either may have been given from a folder further in."""
    return f"/{wider}/" in f"/{target}/" or wider.endswith(f"/{target}")


def covers(later: str, earlier: str) -> bool:
    """Return whether the check named `later` ran what `earlier` did, going by their scopes alone."""
    new, old = (set(name.partition(_NARROWED)[2].split()) for name in (later, earlier))
    if not new or old == {_SOME}:
        return True
    if not old or _SOME in new - old:
        return False
    if new == {_SOME}:
        return True
    return all(any(_includes(wider, target) for wider in new) for target in old - {_SOME})
