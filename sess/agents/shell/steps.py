"""A shell command line as the programs that it runs, each with its arguments and its folder.

This runs nothing and rejects nothing.
"""

import os
import re
from collections.abc import Collection, Sequence

from msgspec import Struct, field

from sess.agents.records import posix_path

UNKNOWN = "\0"  # Stands for a part of a word whose value only the shell knew.
# Programs that run another in a container or an environment, so that its paths are not the worktree's.
HOSTS = frozenset({"docker", "docker-compose", "podman", "conda", "micromamba", "pixi", "nix", "dotenv"})

_LONGEST_LINE = 100_000  # Without its here-documents.
_MOST_HEREDOCS = 100
_MOST_UNROLLED = 1000  # The steps of one loop, or the words from one pair of braces.
_MOST_NESTED_SHELLS = 3

_HEREDOC = re.compile(r"""<<(?<!<<<)-?[ \t]{0,9}\\?(['"]?)([A-Za-z_][\w.-]{0,60})\1""")
# Every closing mark is optional, so that an unclosed one costs one pass and no backtracking.
_SUBSTITUTION = r"\$\((?:[^()]+|\((?:[^()]+|\([^()]*\)?)*\)?)*\)?|`[^`]*`?"
_DOUBLE_QUOTED = rf'"(?:[^"\\$`]+|\\.|{_SUBSTITUTION}|\$)*"?'
_COMPARISON = r"\[\[ [^\]\n]{0,200}\]\]|\(\([^()\n]{0,200}\)\)"  # Here `>` redirects nothing.
_TOKEN = re.compile(
    rf"(?s)[ \t]*+(?:(\d?>>|&>>?|\d?>[&|]?|<<<|<<|\d?<&?)|(?!{_COMPARISON})(&&|\|[|&]?|;;?|[&\n()])"
    r"|#[^\n]*|\\\n"
    rf"""|({_COMPARISON}|(?:[^\s'"\\;&|<>()`$]+|'[^']*'?|{_DOUBLE_QUOTED}|\\[^\n]|{_SUBSTITUTION}|\$)+)|.|$)"""
)
_EXPANSION = rf"{_SUBSTITUTION}|\$\{{[^}}]*\}}?|\$[\w?@*#!$]\w*"
_WORD_PART = re.compile(rf"""(?s)'[^']*'?|{_DOUBLE_QUOTED}|\\.|{_EXPANSION}|[*?\[{{]""")
_QUOTED_PART = re.compile(rf"""(?s)\\["\\$`]|{_EXPANSION}""")
_BRACES = re.compile(r"""([^{}'"\\$`]*+)\{([^{}'"\\$`,]*+,[^{}'"\\$`]*+)\}""")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_JOINERS = {"\n": ";", ";;": ";", "|&": "|"}

_KEYWORDS = frozenset({"if", "then", "elif", "else", "while", "until", "do", "!", "{"})
# Programs that run the rest of their arguments as a command, at once or after `run`.
_WRAPPERS = frozenset(
    {"env", "time", "sudo", "nohup", "nice", "command", "exec", "timeout", "gtimeout", "xargs", "rtk"}
    | {"npx", "uvx", "bunx", "corepack", "caffeinate", "arch", "xcrun"}
)
_RUN_WRAPPERS = frozenset({"uv", "poetry", "pipenv", "pdm", "pipx", "bundle", "coverage"})
_VALUED = {"-u", "-n", "-k", "-t", "-w", "-I", "-arch"}
_VALUED |= {"--with", "--from", "--python", "--extra", "--group", "--project"}
_NEVER_WRAP = HOSTS | {"git", "echo", "printf", "cat", "cd", "ls", "grep", "rg", "sed", "which"}
_SHELLS = frozenset({"sh", "bash", "zsh"})


class Step(Struct):
    """One simple command, without its wrappers. git's subcommand is part of `program`."""

    joiner: str  # The operator before it: `;`, `&&`, `||`, `|` or `&`.
    arguments: list[str] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)  # The absolute paths that it redirects to.
    appends: bool = False  # One of them is opened with `>>`.
    stdin: str | None = None  # Its here-document.
    program: str = ""
    cwd: str = ""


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
        elif argument and argument[0] != "-":
            found.append(argument)
    return found


def option(arguments: Sequence[str], short: str, long: str) -> str | None:
    """Return the first value of an option, however it is spelled: `-m x`, `-am x`, `-mx`, `--message=x`."""
    for argument, following in zip(arguments, [*arguments[1:], ""], strict=False):
        found = re.match(rf"(?s)(?:{long}(?:=|$)|-[a-zA-Z]*?{short})(.*)", argument)
        if found:
            return found[1] or following
    return None


def _lift_heredocs(line: str) -> tuple[str, list[str]]:
    """Return the line with a numbered mark in place of each here-document, and their bodies."""
    bodies: list[str] = []
    position = 0
    for _ in range(_MOST_HEREDOCS):
        opening = _HEREDOC.search(line, position)
        start = line.find("\n", opening.end()) if opening else -1
        if not opening or start < 0:
            break
        position = opening.end()
        end = re.compile(rf"(?m)\n[ \t]*{re.escape(opening[2])}(?=\)|\r?$)").search(line, start)
        if end:
            body = line[start + 1 : end.start() + 1]
            if opening[0].startswith("<<-"):
                body = re.sub(r"(?m)^\t+", "", body)
            if not opening[1] and "\\" not in opening[0]:  # The delimiter is not quoted.
                body = re.sub(r"\\([$`\\])", r"\1", body)
            line = f"{line[: opening.start()]}<<\1{len(bodies)}{line[position:start]}{line[end.end() :]}"
            position = opening.start() + 3
            bodies.append(body)
    return line, bodies


def _unrolled(commands: list[Step]) -> list[Step]:
    """Return the commands with each innermost `for` loop written out. A long one keeps its variable."""
    result: list[Step] = []
    opened = None
    for command in commands:
        if command.arguments[:3:2] == ["for", "in"]:
            opened = len(result)
        elif command.arguments[:1] == ["done"] and opened is not None:
            loop, *body = result[opened:]
            _, name, _, *words = loop.arguments
            values = [value for word in words for value in _expand_braces(word)]
            if len(values) * len(body) <= _MOST_UNROLLED:
                del result[opened:]
                for value in values:
                    result += [Step(";", [f"{name}={value}"]), *body]
            opened = None
        result.append(command)
    return result


def _expand_braces(word: str) -> list[str]:
    """Return `src/{a,b}.py` as two words. Braces that stay make their word unknown."""
    braces = _BRACES.match(word)
    if not braces or word.count(",") > _MOST_UNROLLED:
        return [word]
    return [braces[1] + choice + word[braces.end() :] for choice in braces[2].split(",")]


class _Script:
    """A command line, with its here-documents and the variables that its words are expanded with."""

    def __init__(self, line: str) -> None:
        self._line, self._bodies = _lift_heredocs(line.replace("\1", ""))
        self.variables: dict[str, str] = {}

    def commands(self) -> list[Step]:
        """Return the simple commands with their words still quoted. A parenthesis is a command of its own."""
        commands = [Step(";")]
        redirect = ""
        for arrow, operator, word in _TOKEN.findall(self._line[:_LONGEST_LINE]):
            command = commands[-1]
            if word and redirect:
                self._redirect(command, redirect, word)
            elif word:
                command.arguments.append(word)
            elif operator in ("(", ")"):
                commands.append(Step(command.joiner, [operator]))
                commands.append(Step(command.joiner if operator == "(" else ";"))
            elif operator and (command.arguments or command.outputs):
                commands.append(Step(_JOINERS.get(operator, operator)))
            elif operator not in ("", "\n"):
                command.joiner = _JOINERS.get(operator, operator)
            redirect = arrow
        return _unrolled([command for command in commands if command.arguments or command.outputs])

    def _redirect(self, command: Step, arrow: str, word: str) -> None:
        joins_streams = arrow.endswith("&") and not word.strip("0123456789-")  # As in `2>&1`.
        if arrow == "<<<":
            command.stdin = _WORD_PART.sub(self._part, word) + "\n"
        elif arrow == "<<":
            command.stdin = self._heredoc(arrow + word)
        elif ">" in arrow and not joins_streams:
            command.outputs.append(word)
            command.appends |= ">>" in arrow

    def _heredoc(self, text: str) -> str | None:
        mark = re.search(r"<<\x01(\d+)", text)
        return self._bodies[int(mark[1])] if mark else None

    def _part(self, match: re.Match[str]) -> str:
        part = match[0]
        if part[0] == "'":
            return part[1:].removesuffix("'")
        if part[0] == '"':
            return _QUOTED_PART.sub(self._part, part[1:].removesuffix('"'))
        if part[0] == "\\":
            return part[1]
        if part.startswith("$(cat"):
            return (self._heredoc(part) or UNKNOWN).rstrip("\n")
        if part[0] == "$":
            return self.variables.get(part[1:].strip("{}"), UNKNOWN)
        return UNKNOWN if part[0] == "`" else part + UNKNOWN

    def expand(self, words: list[str]) -> list[str]:
        """Return the words as the program receives them. Globs and unknown variables leave `UNKNOWN`."""
        if not _WORD_PART.search(" ".join(words)):
            return words
        return [_WORD_PART.sub(self._part, choice) for word in words for choice in _expand_braces(word)]


def _after_options(words: list[str], valued: Collection[str] = _VALUED) -> list[str]:
    start = 0
    while start < len(words) and (words[start].startswith("-") or words[start][:1].isdigit()):
        if words[start] == "-m":
            return words[start + 1 :]
        start += 2 if words[start] in valued else 1
    return words[start:]


def _unwrap(words: list[str]) -> list[str]:
    """Return `pytest` for `FOO=1 timeout 60 uv run python -m pytest`."""
    while words and words[0] not in _NEVER_WRAP:
        name = words[0].rpartition("/")[2]
        rest = words[1:]
        is_interpreter = name.startswith("python") or name in _SHELLS
        script = []
        if is_interpreter and {"-c", "-lc", "-"}.isdisjoint(rest[:2]):
            script = _after_options(rest, ("-W", "-X"))
        if name.rstrip(UNKNOWN) in _KEYWORDS or _ASSIGNMENT.match(words[0]):
            words = rest
        elif name in _WRAPPERS and rest[:1] != ["-v"]:
            words = _after_options(rest)
        elif rest[:1] == ["exec"] or (name in _RUN_WRAPPERS and rest[:1] == ["run"]):
            words = _after_options(rest[1:])
        elif script:
            words = script
        else:
            break
    return words


def _step(script: _Script, command: Step, cwd: str) -> Step:
    """Return a command as it runs in the folder `cwd`."""
    words = script.expand(command.arguments)
    outputs = [resolve(name, cwd) for name in script.expand(command.outputs) if not name.startswith("/dev/")]
    first, *arguments = _unwrap(words) or [""]
    program = first.rpartition("/")[2]
    if program in ("", "export"):
        script.variables.update(word.partition("=")[::2] for word in words if "=" in word)
    elif program == "git":
        while len(arguments) > 1 and arguments[0].startswith("-"):  # git's own options come first.
            if arguments[0] == "-C":
                cwd = resolve(arguments[1], cwd)
            del arguments[: 2 if arguments[0] in ("-C", "-c") else 1]
        program, arguments = " ".join(["git", *arguments[:1]]), arguments[1:]
    return Step(command.joiner, arguments, outputs, command.appends, command.stdin, program, cwd)


def steps_of(line: str, cwd: str | None, depth: int = 0) -> list[Step]:
    """Return the steps of a command line, following `cd`, subshells and `sh -c`."""
    if not cwd or not cwd.startswith("/"):
        cwd = f"/{UNKNOWN}"
    script = _Script(line)
    steps: list[Step] = []
    outer_folders = []
    for command in script.commands():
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
            inner = steps_of(inner_line, cwd, depth + 1) or [Step(";", cwd=cwd)]
            inner[0].joiner = step.joiner
            inner[0].outputs += step.outputs
            inner[0].appends |= step.appends
            steps += inner
        elif step.program not in ("(", ")"):
            steps.append(step)
    return steps
