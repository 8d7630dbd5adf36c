"""Recognising tests, linters, builds and formatters by their command lines."""

# ruff: noqa: SIM905
import re
from collections.abc import Sequence

from sess.agents.shell.scopes import runner_of, scoped
from sess.agents.shell.steps import HOSTS, operands

_TEST_RUNNERS = frozenset(
    "pytest py.test unittest tox nox jest vitest mocha rspec phpunit ctest bats".split()
)
_ANALYSERS = frozenset(
    "mypy pyright flake8 pylint tsc eslint rubocop shellcheck staticcheck stylelint markdownlint".split()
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
_CHECKERS = _TEST_RUNNERS | _ANALYSERS
_NAME_A_PROGRAM = ("install", "add", "show", "which", "grep")
_VALUED = ("-C", "-f", "-j", "--prefix", "--filter", "--cwd", "--dir", "-w", "--workspace", "--config")
_CHECK_TASKS = frozenset({"test", "tests", "spec", "e2e", "check", "lint", "typecheck", "build", "verify"})
_CHECK_SCRIPTS = frozenset({"test", "tests", "runtests", "check", "lint"})
_FORMAT_TASKS = frozenset({"fmt", "format", "fix", "prettier", "tidy"})
_ONLY_LOOKS = frozenset({"--check", "--diff", "--check-only", "--dry-run"})
_NO_RUN = frozenset({"--version", "--help", "-h", "--collect-only", "--co", "--list", "--watch"})
_XCODE_ACTIONS = ("test", "test-without-building", "build", "build-for-testing", "analyze")


def _task(arguments: Sequence[str]) -> str:
    """Return the task that a task runner is given, as in `yarn workspace api run test`."""
    names = [name for name in operands(arguments, _VALUED) if "=" not in name and name != "run"]
    if names[:1] == ["workspace"]:
        names = names[2:]
    # `cargo +nightly test` names a toolchain first.
    return next((name for name in names if not name.startswith("+")), "")


def _words(name: str) -> set[str]:
    return set(re.split(r"[:_.-]", name))


def formats(program: str, arguments: Sequence[str]) -> bool:
    """Return whether a command is a formatter or a fixer, which rewrites files without naming them."""
    if _ONLY_LOOKS.intersection(arguments):
        return False
    if program in _FORMATTERS or program == "pre-commit":
        return True
    if program in _FORMATTERS_ON_REQUEST:
        return not {"-w", "--write", "-i"}.isdisjoint(arguments)
    if program in _TASK_RUNNERS:
        words = _words(_task(arguments))
        if words & _FORMAT_TASKS and "check" not in words:
            return True
    elif program not in _ANALYSERS:
        return False
    return not {"--fix", "--write", "--autocorrect"}.isdisjoint(arguments)


def _task_check(program: str, arguments: Sequence[str]) -> str | None:
    """Return the name of the check that a task runner runs, if its task is one."""
    task = _task(arguments)
    rest = list(arguments[arguments.index(task) + 1 :]) if task else []
    if task in _CHECKERS:  # `pnpm vitest`
        return scoped(task, rest)
    if not (task in _TASK_RUNNERS[program] or _words(task) & _CHECK_TASKS or "--check" in arguments):
        return None
    if program == "make":  # What follows a target is another target.
        rest = []
    elif program == "cargo":
        rest = ["--package" if argument == "-p" else argument for argument in rest]
    elif program == "npm" and task not in ("t", "test"):  # Other scripts do not run without this word.
        program = "npm run"
    part = re.findall(r"^tests?[:_-](.+)", task)  # `test:unit` runs a part of the tests.
    return scoped(f"{program} {task}".strip(), [*part, *rest])


def _hosted_check(arguments: Sequence[str]) -> str | None:
    """Return the check in a line such as `docker compose run --rm web pytest`."""
    has_started = False
    for index, word in enumerate(arguments[:32]):
        if not has_started:
            has_started = word in ("run", "exec", "develop", "--")
        elif word in _NAME_A_PROGRAM:
            break
        elif word in _CHECKERS or word in _TASK_RUNNERS:
            return check_name(word, arguments[index + 1 :])
    return None


def check_name(program: str, arguments: Sequence[str]) -> str | None:
    """Return the name of the check that a command runs, such as `npm test`, with its scope."""
    if _NO_RUN.intersection(arguments):
        return None
    if program in _CHECKERS:
        return scoped(program, arguments)
    if program in _TASK_RUNNERS:
        return _task_check(program, arguments)
    if program in HOSTS:
        return _hosted_check(arguments)
    if program == "xcodebuild":  # Its actions stand anywhere among its options.
        targets = [word.partition(":")[2] for word in arguments if word.startswith("-only-testing:")]
        actions = [action for action in _XCODE_ACTIONS if action in arguments]
        return scoped(f"xcodebuild {actions[0]}", targets) if actions else None
    if program == "node" and "--test" in arguments:
        return "node --test"
    if program == "node" and "--run" in arguments[:1] and _words(_task(arguments)) & _CHECK_TASKS:
        return f"node --run {_task(arguments)}"
    if program in _FORMATTERS or program in _FORMATTERS_ON_REQUEST:
        return program if "--check" in arguments else None
    is_script = "." in program
    return program if is_script and _words(program) & _CHECK_SCRIPTS else None


def runs_tests(name: str) -> bool:
    """Return whether a check runs tests, and is not a linter or a build."""
    runner = runner_of(name)
    return runner in _TEST_RUNNERS or "test" in runner
