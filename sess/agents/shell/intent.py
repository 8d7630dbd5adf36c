"""What a shell command line does, as far as its words and then its exit code and output tell."""

import os
import re
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from sess.agents.events import UNKNOWN_EXIT
from sess.agents.records import output_ends
from sess.agents.shell.checks import HOSTS, as_run, check_name, formats, runs_tests, shows_tests, verdict
from sess.agents.shell.syntax import UNKNOWN, Script, Simple
from sess.agents.shell.writes import (
    PATCHERS,
    WRITERS,
    Write,
    operands,
    option,
    patched,
    put_back,
    resolve,
)
from sess.base.files import is_path
from sess.base.text import plain

_KEYWORDS = frozenset({"if", "then", "elif", "else", "while", "until", "do", "!", "{"})
_WRAPPERS = frozenset(
    {"env", "time", "sudo", "nohup", "nice", "command", "exec", "timeout", "npx", "uvx", "bunx"}
)
_RUN_WRAPPERS = frozenset({"uv", "poetry", "pipenv", "pdm", "pipx", "bundle", "coverage"})
_WRAPPER_VALUED = frozenset(
    {"-u", "-n", "-k", "--with", "--from", "--python", "--extra", "--group", "--project"}
)
_SHELLS = frozenset({"sh", "bash", "zsh"})
# These change nothing, and seldom fail.
_PLUMBING = frozenset(
    {
        "",
        "cd",
        "pushd",
        "popd",
        "echo",
        "printf",
        "cat",
        "head",
        "tail",
        "jq",
        "true",
        "export",
        "set",
        "fi",
        "done",
    }
)
_READERS = frozenset(
    {"ls", "grep", "rg", "wc", "pwd", "which", "diff", "sleep", "test", "sed", "sort", "tree"}
)
_GIT_READERS = frozenset(
    {"git status", "git diff", "git log", "git show", "git branch", "git add", "git push"}
)
_NO_DEED = _PLUMBING | _READERS | _GIT_READERS - {"git push"}
_WRAPS_NOTHING = (_PLUMBING | _READERS | HOSTS | {"git"}) - {""}
_RESTORERS = frozenset({"git checkout", "git restore", "git reset"})
_CHANGERS = frozenset({*WRITERS, *PATCHERS, *_RESTORERS})
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_COMMIT_LINE = re.compile(r"^\[[^\]\n]{1,200} ([0-9a-f]{7,40})\] (.*)", re.MULTILINE)
_GIT_REFUSED = re.compile(
    r"^(?:fatal|error):|nothing (?:added )?to commit|no changes added|\[rejected\]", re.M
)
_CANNOT_SIGN = ("failed to sign the data", "signing failed", "failed to write commit object")


class Step(NamedTuple):
    """One simple command, without its wrappers. git's subcommand is part of `program`."""

    joiner: str
    program: str
    arguments: list[str]
    cwd: str
    outputs: list[str]
    stdin: str


class Deed(NamedTuple):
    """Something that a step sets out to do."""

    name: str  # A check's name, or a commit's subject.
    decisive: bool  # Its failure would be the whole line's.
    last: bool = False  # Nothing that could fail comes after it.


@dataclass(slots=True)
class Intent:
    """What a command line sets out to do."""

    writes: list[Write] = field(default_factory=list)
    sure_writes: list[Write] = field(default_factory=list)  # Those that happen even if the line fails.
    restores: list[str] = field(default_factory=list)  # Files and folders whose changes it discards.
    checks: list[Deed] = field(default_factory=list)
    commits: list[Deed] = field(default_factory=list)
    push: Deed | None = None
    sess_calls: list[str] = field(default_factory=list)
    status_in: str | None = None  # The folder in which it runs `git status`.
    only_sess: bool = False
    formats: bool = False
    stashes: bool = False
    may_write: bool = False


class Effects(NamedTuple):
    writes: list[Write]
    checks: dict[str, bool | None]
    commits: list[tuple[str, str]]  # The abbreviated id, if git printed it, and the subject.
    pushed: bool
    signing_failed: bool | None  # None where it tried no commit.


def _after_options(words: list[str], valued: frozenset[str]) -> list[str]:
    start = 0
    while start < len(words) and (words[start][:1] == "-" or words[start][:1].isdigit()):
        if words[start] == "-m":
            return words[start + 1 :]
        start += 2 if words[start] in valued else 1
    return words[start:]


def _unwrap(words: list[str]) -> list[str]:
    """Drops what only leads up to the program: `FOO=1 timeout 60 uv run python -m pytest`."""
    for _ in range(40):
        if not words or words[0] in _WRAPS_NOTHING:
            break
        name, rest = words[0].rpartition("/")[2], words[1:]
        if name.rstrip(UNKNOWN) in _KEYWORDS or ("=" in words[0] and _ASSIGNMENT.match(words[0])):
            words = rest
        elif name in _WRAPPERS and rest[:1] != ["-v"]:
            words = _after_options(rest, _WRAPPER_VALUED)
        elif rest[:1] == ["exec"] or (name in _RUN_WRAPPERS and rest[:1] == ["run"]):
            words = _after_options(rest[1:], _WRAPPER_VALUED)
        elif (
            (name.startswith("python") or name in _SHELLS) and rest and not {"-c", "-lc", "-"} & set(rest[:2])
        ):
            words = _after_options(rest, frozenset({"-W", "-X"}))
        else:
            break
    return words


def _git(arguments: list[str], cwd: str) -> tuple[str, list[str], str]:
    position = 0
    while position < len(arguments) - 1 and arguments[position].startswith("-"):
        if arguments[position] == "-C":
            cwd = resolve(arguments[position + 1], cwd)
        position += 2 if arguments[position] in ("-C", "-c") else 1
    return " ".join(["git", *arguments[position : position + 1]]), arguments[position + 1 :], cwd


def _step(script: Script, command: Simple, cwd: str) -> Step:
    words = script.expand_all(command.words)
    outputs = command.outputs and [resolve(word, cwd) for word in script.expand_all(command.outputs)]
    first, *arguments = _unwrap(words) or [""]
    program = first.rpartition("/")[2]
    if program in ("", "export"):
        script.variables.update(word.partition("=")[::2] for word in words if "=" in word)
    elif program == "git":
        program, arguments, cwd = _git(arguments, cwd)
    return Step(command.joiner, program, arguments, cwd, outputs, command.stdin)


def _steps(line: str, cwd: str, depth: int = 0) -> list[Step]:
    script, steps, outer = Script(line), [], []
    for command in script.commands:
        script.variables["PWD"] = cwd
        step = _step(script, command, cwd)
        if step.program in ("(", "pushd"):
            outer.append(cwd)
        if step.program in ("cd", "pushd"):
            cwd = resolve(next(iter(operands(step.arguments)), f"/{UNKNOWN}"), cwd)
        elif step.program in (")", "popd") and outer:
            cwd = outer.pop()
        if step.program in _SHELLS and depth < 3 and (inner := option(step.arguments, "c", "--command")):
            first, *rest = _steps(inner, cwd, depth + 1) or [step]
            steps += [first._replace(joiner=step.joiner, outputs=first.outputs + step.outputs), *rest]
        elif step.program not in ("(", ")"):
            steps.append(step)
    return steps


def _decisive(steps: list[Step], pipefail: bool) -> list[bool]:
    """For each step, whether only `&&` stands between it and the end."""
    flags, reaches = [], True
    for step in reversed(steps):
        flags.append(reaches)
        reaches = reaches and (step.joiner == "&&" or (pipefail and step.joiner == "|"))
    return flags[::-1]


def _subject(step: Step) -> str:
    message = option(step.arguments, "m", "--message") or step.stdin
    subject = message.strip().partition("\n")[0]
    return "" if UNKNOWN in subject else subject


def _known(writes: list[Write]) -> list[Write]:
    return [write for write in writes if UNKNOWN not in write.path and not write.path.startswith("/dev/")]


def _named_by(step: Step) -> list[Write]:
    if step.program in PATCHERS:
        return patched(step.arguments, step.cwd, step.stdin)
    return WRITERS[step.program](step.arguments, step.cwd) if step.program in WRITERS else []


def _add_writes(intent: Intent, steps: list[Step]) -> None:
    reached = True
    for step in steps:
        reached = reached or step.joiner == ";"
        redirected = _known([Write(path, "edited") for path in step.outputs])
        named = _known(_named_by(step))
        if step.joiner != "||":
            if step.program in _RESTORERS and (restored := put_back(step.program, step.arguments, step.cwd)):
                intent.restores += restored
                intent.writes = [write for write in intent.writes if write.path not in restored]
            intent.writes += redirected + named
            # When the line fails, its last step is the likeliest cause. `tee` writes all the same.
            finished = step is not steps[-1] or step.program == "tee"
            intent.sure_writes += (redirected + (named if finished else [])) if reached else []
        reached = reached and (
            step.program in _PLUMBING or step.program in WRITERS or step.program == "mkdir"
        )


def _add_deed(intent: Intent, step: Step, decisive: bool, last: bool) -> None:
    if step.program == "sess":
        intent.sess_calls += operands(step.arguments)[:1] or ["help"]
    elif step.program == "git commit" and "--dry-run" not in step.arguments:
        intent.commits.append(Deed(_subject(step), decisive))
    elif step.program == "git push" and not {"--dry-run", "-n"} & set(step.arguments):
        intent.push = Deed("", decisive)
    elif name := check_name(step.program, step.arguments):
        intent.checks.append(Deed(name, decisive, last))
    intent.formats |= formats(step.program, step.arguments)
    intent.stashes |= step.program == "git stash" or "--autostash" in step.arguments


@lru_cache(maxsize=256)
def read_intent(line: str, cwd: str | None) -> Intent:
    """What `line` would do if it succeeded. With no `cwd`, relative names are passed over."""
    steps = _steps(line, cwd if cwd and os.path.isabs(cwd) else f"/{UNKNOWN}")
    intent = Intent()
    redirects = any(step.outputs for step in steps)
    if redirects or any(step.program in _CHANGERS for step in steps):
        _add_writes(intent, steps)
    others = [step for step in steps if step.program != "sess" and step.program not in _PLUMBING]
    for step, decisive in zip(steps, _decisive(steps, "pipefail" in line), strict=True):
        if step.program not in _NO_DEED:
            _add_deed(intent, step, decisive, last=bool(others) and step is others[-1])
    intent.status_in = next((step.cwd for step in others if step.program == "git status"), None)
    intent.only_sess = bool(intent.sess_calls) and all(step.joiner == "|" for step in others)
    intent.may_write = redirects or any(map(_may_write, others))
    return intent


def _may_write(step: Step) -> bool:
    is_reader = step.program in _READERS or step.program in _GIT_READERS
    return not is_reader or (step.program == "sed" and "-n" not in step.arguments)


def _likeliest(checks: list[Deed], output: str) -> Deed:
    """The check that the output seems to come from."""
    tested = len(checks) > 1 and shows_tests(output)
    return next((check for check in checks if runs_tests(check.name) == tested), checks[0])


def _verdicts_from_output(checks: list[Deed], output: str) -> dict[str, bool | None]:
    said, speaker = verdict(output), _likeliest(checks, output)
    return {check.name: said if said or check is speaker else None for check in checks}


def _verdicts_of_failure(checks: list[Deed], output: str) -> dict[str, bool | None]:
    """In a chain, the checks before the one that failed passed, and those after it never ran."""
    position = checks.index(_likeliest(checks, output))
    if not checks[position].last and verdict(output):
        position += 1
    passed: dict[str, bool | None] = {check.name: check.decisive or None for check in checks[:position]}
    return passed | {check.name: False for check in checks[position : position + 1]}


def _verdicts(checks: list[Deed], code: int, output: str) -> dict[str, bool | None]:
    if code > 0 and checks[-1].decisive:
        return _verdicts_of_failure(checks, plain(output))
    hidden = [check for check in checks if code != 0 or not check.decisive]
    passed: dict[str, bool | None] = {check.name: True for check in checks}
    return passed | _verdicts_from_output(hidden, plain(output)) if hidden else passed


def _worked(deed: Deed, code: int, output: str) -> bool:
    if code == 0 and deed.decisive:
        return True
    return code in (0, UNKNOWN_EXIT) and not _GIT_REFUSED.search(output)


def restored_by(intent: Intent, code: int, output: str) -> tuple[str, ...]:
    worked = intent.restores and _worked(Deed("", decisive=False), code, output_ends(output))
    return tuple(filter(is_path, intent.restores)) if worked else ()


def read_effects(intent: Intent, code: int, output: str) -> Effects:
    """What the line did, given how it ended."""
    output, commits, signing_failed = output_ends(output), [], None
    if intent.commits:
        commits = _COMMIT_LINE.findall(output) or [
            ("", commit.name) for commit in intent.commits if _worked(commit, code, output)
        ]
        signing_failed = not commits and any(phrase in output for phrase in _CANNOT_SIGN)
    return Effects(
        writes=intent.writes if code <= 0 else intent.sure_writes,
        checks=as_run(_verdicts(intent.checks, code, output), output) if intent.checks else {},
        commits=commits,
        pushed=intent.push is not None and _worked(intent.push, code, output),
        signing_failed=signing_failed,
    )
