"""A shell command line as the programs that it runs, each with its arguments and its folder."""

import os
import re
from collections.abc import Collection, Sequence

from msgspec import Struct
from msgspec.structs import replace

from sess.agents.records import posix_path
from sess.agents.shell.syntax import UNKNOWN, Script, SimpleCommand

_KEYWORDS = frozenset({"if", "then", "elif", "else", "while", "until", "do", "!", "{"})
# Programs that run the rest of their arguments as a command.
_WRAPPERS = frozenset(
    {"env", "time", "sudo", "nohup", "nice", "command", "exec", "timeout", "gtimeout", "xargs", "rtk"}
    | {"npx", "uvx", "bunx", "corepack", "caffeinate", "arch", "xcrun"}
)
_RUN_WRAPPERS = frozenset({"uv", "poetry", "pipenv", "pdm", "pipx", "bundle", "coverage"})
_WRAPPER_OPTIONS_WITH_VALUE = frozenset(
    {"-u", "-n", "-k", "-t", "-w", "-I", "-arch"}
    | {"--with", "--from", "--python", "--extra", "--group", "--project"}
)
# After these, `exec` is a pattern, a file or a command in a container, and wraps nothing here.
_NEVER_WRAP = frozenset(
    {"git", "echo", "printf", "cat", "cd", "ls", "grep", "rg", "sed", "which"}
    | {"docker", "docker-compose", "podman", "conda", "micromamba", "pixi", "nix", "dotenv"}
)
_SHELLS = frozenset({"sh", "bash", "zsh"})
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_MOST_WRAPPERS = 40
_MOST_NESTED_SHELLS = 3


class Step(Struct, frozen=True):
    """One simple command, without its wrappers. git's subcommand is part of `program`."""

    joiner: str  # The operator before it.
    program: str
    arguments: list[str]
    cwd: str
    outputs: list[str]  # The absolute paths that it redirects to.
    appends: bool  # One of them is opened with `>>`.
    stdin: str | None  # Its here-document.


def resolve(name: str, cwd: str) -> str:
    """Return an absolute path. It holds `UNKNOWN` where only the shell knew a part of it."""
    if name.startswith("~/"):
        name = os.path.expanduser(name)
    return os.path.normpath(os.path.join(cwd, posix_path(name)))


def operands(arguments: Sequence[str], valued: Collection[str] = ()) -> list[str]:
    """Return the arguments that are neither options nor the values of the `valued` options."""
    found: list[str] = []
    rest = iter(arguments)
    for argument in rest:
        if argument == "--":
            found += rest
        elif argument in valued:
            next(rest, None)
        elif argument and not argument.startswith("-"):
            found.append(argument)
    return found


def option(arguments: Sequence[str], short: str, long: str) -> str | None:
    """Return the first value of an option, however it is spelled: `-m x`, `-am x`, `-mx`, `--message=x`."""
    for argument, following in zip(arguments, [*arguments[1:], ""], strict=False):
        if argument == long:
            return following
        if argument.startswith(long + "="):
            return argument.partition("=")[2]
        flags, found, value = argument.partition(short)
        if found and flags.startswith("-") and (flags == "-" or flags[1:].isalpha()):
            return value or following
    return None


def _after_options(words: list[str], valued: Collection[str]) -> list[str]:
    start = 0
    while start < len(words) and (words[start].startswith("-") or words[start][:1].isdigit()):
        if words[start] == "-m":
            return words[start + 1 :]
        start += 2 if words[start] in valued else 1
    return words[start:]


def _wrapped_command(words: list[str]) -> list[str] | None:
    """Return the command that the first word only leads up to, or None if that word is the program."""
    if not words or words[0] in _NEVER_WRAP:
        return None
    name, rest = words[0].rpartition("/")[2], words[1:]
    first = rest[0] if rest else None
    if name.rstrip(UNKNOWN) in _KEYWORDS or _ASSIGNMENT.match(words[0]):
        return rest
    if name in _WRAPPERS and first != "-v":
        return _after_options(rest, _WRAPPER_OPTIONS_WITH_VALUE)
    if first == "exec" or (name in _RUN_WRAPPERS and first == "run"):
        return _after_options(rest[1:], _WRAPPER_OPTIONS_WITH_VALUE)
    is_interpreter = name.startswith("python") or name in _SHELLS
    if is_interpreter and rest and {"-c", "-lc", "-"}.isdisjoint(rest[:2]):
        return _after_options(rest, ("-W", "-X")) or None
    return None


def _unwrap(words: list[str]) -> list[str]:
    """Return `pytest` for `FOO=1 timeout 60 uv run python -m pytest`."""
    for _ in range(_MOST_WRAPPERS):
        inner = _wrapped_command(words)
        if inner is None:
            break
        words = inner
    return words


def _git_subcommand(arguments: list[str], cwd: str) -> tuple[str, list[str], str]:
    """Return the program, the arguments and the folder of a git command, after git's own options."""
    position = 0
    while position < len(arguments) - 1 and arguments[position].startswith("-"):
        if arguments[position] == "-C":
            cwd = resolve(arguments[position + 1], cwd)
        position += 2 if arguments[position] in ("-C", "-c") else 1
    return " ".join(["git", *arguments[position : position + 1]]), arguments[position + 1 :], cwd


def _step(script: Script, command: SimpleCommand, cwd: str) -> Step:
    words = script.expand_all(command.words)
    outputs = []
    for name in script.expand_all(command.outputs) if command.outputs else ():
        if not name.startswith("/dev/"):
            outputs.append(resolve(name, cwd))
    first, *arguments = _unwrap(words) or [""]
    program = first.rpartition("/")[2]
    if program in ("", "export"):
        script.variables.update(word.partition("=")[::2] for word in words if "=" in word)
    elif program == "git":
        program, arguments, cwd = _git_subcommand(arguments, cwd)
    return Step(command.joiner, program, arguments, cwd, outputs, command.appends, command.stdin)


def steps_of(line: str, cwd: str | None, depth: int = 0) -> list[Step]:
    """Return the steps of a command line, following `cd`, subshells and `sh -c`."""
    if not cwd or not os.path.isabs(cwd):
        cwd = f"/{UNKNOWN}"
    script = Script(line)
    steps: list[Step] = []
    outer_folders = []
    for command in script.commands:
        script.variables["PWD"] = cwd
        step = _step(script, command, cwd)
        if step.program in ("(", "pushd"):
            outer_folders.append(cwd)
        if step.program in ("cd", "pushd"):
            cwd = resolve(next(iter(operands(step.arguments)), f"/{UNKNOWN}"), cwd)
        elif step.program in (")", "popd") and outer_folders:
            cwd = outer_folders.pop()
        inner_line = option(step.arguments, "c", "--command") if step.program in _SHELLS else None
        if inner_line and depth < _MOST_NESTED_SHELLS:
            first, *rest = steps_of(inner_line, cwd, depth + 1) or [step]
            first = replace(first, joiner=step.joiner, outputs=first.outputs + step.outputs)
            steps += [replace(first, appends=first.appends or step.appends), *rest]
        elif step.program not in ("(", ")"):
            steps.append(step)
    return steps
