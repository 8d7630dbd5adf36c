"""Recognising tests, linters, builds and formatters, and reading a verdict from their output."""

import re
from collections.abc import Sequence

from sess.agents.shell.scopes import runner_of, scoped, without_reach
from sess.agents.shell.writes import operands

_TEST_RUNNERS = frozenset(
    {
        "pytest",
        "py.test",
        "unittest",
        "tox",
        "nox",
        "jest",
        "vitest",
        "mocha",
        "rspec",
        "phpunit",
        "ctest",
        "bats",
    }
)
_ANALYSERS = frozenset(
    {
        "mypy",
        "pyright",
        "flake8",
        "pylint",
        "tsc",
        "eslint",
        "rubocop",
        "shellcheck",
        "staticcheck",
        "stylelint",
    }
)
_FORMATTERS = frozenset({"black", "isort", "rustfmt", "autopep8", "yapf", "mdformat", "lint-staged"})
_FORMATTERS_ON_REQUEST = frozenset({"prettier", "gofmt", "gofumpt", "goimports", "shfmt", "clang-format"})
# Programs whose first operand says what they do, with the operands that make a check beyond the usual.
_TASK_RUNNERS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(
        ("yarn", "pnpm", "bun", "deno", "just", "task", "mise", "rake", "mix", "nx", "turbo"), ()
    ),
    **dict.fromkeys(("dotnet", "swift", "zig", "bazel", "gradle", "gradlew", "sbt", "composer", "dart"), ()),
    **dict.fromkeys(("flutter", "ruff", "biome", "playwright", "rails", "manage.py", "hatch", "dprint"), ()),
    **dict.fromkeys(("mvn", "mvnw"), ("package", "compile")),
    "npm": ("t",),
    "make": ("", "all", "ci"),
    "go": ("vet",),
    "cargo": ("clippy", "nextest"),
    "terraform": ("validate",),
    "golangci-lint": ("",),
    "pre-commit": ("",),
}
# Programs that run another in a container or an environment, and the words after which it may stand.
HOSTS = frozenset({"docker", "docker-compose", "podman", "conda", "micromamba", "pixi", "nix", "dotenv"})
_HOSTS_FROM = ("run", "exec", "develop", "--")
_NAME_A_PROGRAM = ("install", "add", "show", "which", "grep")
_VALUED = ("-C", "-f", "-j", "--prefix", "--filter", "--cwd", "--dir", "-w", "--workspace", "--config")
_CHECK_TASKS = frozenset({"test", "tests", "spec", "e2e", "check", "lint", "typecheck", "build", "verify"})
_FORMAT_TASKS = frozenset({"fmt", "format", "fix", "prettier", "tidy"})
_ONLY_LOOKS = frozenset({"--check", "--diff", "--check-only", "--dry-run"})
_NO_RUN = frozenset({"--version", "--help", "-h", "--collect-only", "--co", "--list", "--watch"})

_FAILED = re.compile(
    r"(?m)\b[1-9]\d{0,6} (?:failed|failing|failures?|errors?)\b|^(?:FAILED|FAIL|--- FAIL|not ok|panic:)\b"
    r"|^error(?:\[\w{1,9}\])?:|\berror TS\d|: error\b|test result: FAILED|BUILD FAIL|npm (?:ERR!|error)"
    r"|^make(?:\[\d{1,3}\])?: \*\*\*|^# fail [1-9]|\.Failed$|^[\w./-]{1,200}\.go:\d{1,7}:\d{1,5}: "
    r"|^(?i:exit(?: code| status)?|rc)[=: ]{1,2}[1-9]|^[1-9]\d{0,6} issues?\b"
)
_PASSED = re.compile(
    r"(?m)\b[1-9]\d{0,6} (?:passed|passing)\b|^OK\b|^ok\s|^PASS\b|test result: ok|BUILD SUCCESS|^# fail 0"
    r"|All checks passed|Success: no issues|\b0 (?:errors|failures|issues)\b|\.Passed$|^ {0,8}Finished "
    r"|^(?i:exit(?: code| status)?|rc)[=: ]{1,2}0"
)
_BROKE = re.compile(r"(?m)^Traceback \(most recent|command not found|No module named")
_NEVER_BEGAN = re.compile(
    r"command not found|: not found|No module named '?pytest|[Nn]o tests? (?:ran|found|files found)"
    r"|Missing script|unrecognized arguments|No rule to make target|directory not found"
)
_TESTS_RAN = re.compile(
    r"(?m)\b\d{1,7} (?:passed|passing|failed|failing)\b|^Ran \d|^(?:ok|FAIL|--- FAIL)\s|test result:"
)


def _task(arguments: Sequence[str]) -> str:
    names = [name for name in operands(arguments, _VALUED) if "=" not in name and name != "run"]
    names = [name for name in names[2 if names[:1] == ["workspace"] else 0 :] if name[0] != "+"]
    return names[0] if names else ""


def _words(task: str) -> set[str]:
    return set(re.split(r"[:_.-]", task))


def formats(program: str, arguments: Sequence[str]) -> bool:
    if _ONLY_LOOKS.intersection(arguments):
        return False
    if program in _FORMATTERS_ON_REQUEST:
        return not {"-w", "--write", "-i"}.isdisjoint(arguments)
    if program in _TASK_RUNNERS:
        words = _words(_task(arguments))
        if program == "pre-commit" or (words & _FORMAT_TASKS and "check" not in words):
            return True
    fixes = not {"--fix", "--write", "--autocorrect"}.isdisjoint(arguments)
    return program in _FORMATTERS or (fixes and (program in _ANALYSERS or program in _TASK_RUNNERS))


def _task_limits(program: str, task: str, arguments: Sequence[str]) -> list[str]:
    """`test:unit` runs a part of the tests. What follows a target of `make` is another target."""
    part = re.findall(r"^tests?[:_-](.+)", task)
    if program == "make" or not task:
        return part
    rest = arguments[arguments.index(task) + 1 :]
    return [*part, *("--package" if (program, each) == ("cargo", "-p") else each for each in rest)]


def _hosted_check(arguments: Sequence[str]) -> str | None:
    """As in `docker compose run --rm web pytest`. Its files may be elsewhere, but its verdict holds."""
    start = next((n for n, each in enumerate(arguments[:12]) if each in _HOSTS_FROM), len(arguments))
    for position, word in enumerate(arguments[start + 1 : start + 20], start + 1):
        if word in _NAME_A_PROGRAM:
            break
        if word in _TEST_RUNNERS or word in _ANALYSERS or word in _TASK_RUNNERS:
            return check_name(word, arguments[position + 1 :])
    return None


def check_name(program: str, arguments: Sequence[str]) -> str | None:
    """Such as `pytest` or `npm test`, with its scope, if this is a check."""
    if _NO_RUN.intersection(arguments):
        return None
    if program in HOSTS:
        return _hosted_check(arguments)
    if program in _TEST_RUNNERS or program in _ANALYSERS:
        return scoped(program, arguments)
    if program in _TASK_RUNNERS:
        task = _task(arguments)
        if task in _TASK_RUNNERS[program] or _words(task) & _CHECK_TASKS or "--check" in arguments:
            return scoped(f"{program} {task}".strip(), _task_limits(program, task, arguments))
    elif program in _FORMATTERS or program in _FORMATTERS_ON_REQUEST:
        return program if "--check" in arguments else None
    elif program == "node":
        return "node --test" if "--test" in arguments else None
    elif "." in program and _words(program) & {"test", "tests", "runtests", "check", "lint"}:
        return program
    return None


def runs_tests(name: str) -> bool:
    runner = runner_of(name)
    return runner in _TEST_RUNNERS or "test" in runner


def as_run(verdicts: dict[str, bool | None], output: str) -> dict[str, bool | None]:
    """A missing runner or a mistyped path says nothing about the tests that were meant."""
    if False not in verdicts.values() or not _NEVER_BEGAN.search(output[-1000:]):
        return verdicts
    return {without_reach(name) if passed is False else name: passed for name, passed in verdicts.items()}


def verdict(output: str) -> bool | None:
    """Whether the output says that the checks passed. None where it does not say."""
    for pattern, passed in ((_FAILED, False), (_PASSED, True), (_BROKE, False)):
        if pattern.search(output):
            return passed
    return None


def shows_tests(output: str) -> bool:
    return bool(_TESTS_RAN.search(output))
