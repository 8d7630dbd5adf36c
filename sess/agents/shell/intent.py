"""What a shell command line does, as far as its words and then its exit code and output tell."""

import os
import re
from functools import lru_cache

from msgspec import Struct, field

from sess.agents.changes import Install
from sess.agents.events import UNKNOWN_EXIT
from sess.agents.records import output_ends
from sess.agents.shell.checks import as_run, check_name, formats, runs_tests
from sess.agents.shell.packages import install_by
from sess.agents.shell.steps import Step, operands, option, resolve, steps_of
from sess.agents.shell.syntax import UNKNOWN
from sess.agents.shell.verdicts import shows_tests, verdict
from sess.agents.shell.writes import WRITERS, Write, named_by, redirected_by
from sess.base.text import plain

# These change nothing, and seldom fail.
_PLUMBING = frozenset(
    {"", "cd", "pushd", "popd", "echo", "printf", "cat", "head", "tail", "jq", "true", "export", "set"}
    | {"fi", "done"}
)
# These write no file, unless their output is redirected or `WRITERS` finds one in their arguments.
_READERS = frozenset(
    {"ls", "grep", "rg", "wc", "pwd", "which", "diff", "sleep", "test", "sort", "tree", "nl", "ps", "gh"}
    | {"sed", "curl", "find", "mkdir", "uniq", "cut", "tr", "date", "stat", "kill", f"[{UNKNOWN}"}
    | {"git status", "git diff", "git log", "git show", "git branch", "git add", "git fetch", "git remote"}
    | {"git rev-parse", "git config", "git ls-files", "git grep", "git blame", "git tag", "git worktree"}
    | {"git ls-remote", "git ls-tree", "git describe", "git check-ignore", "file", "case", "esac", "break"}
)
_PRINTERS = frozenset({"cat", "head", "tail", "nl", "sed"})
_FIND_ACTIONS = frozenset({"-exec", "-execdir", "-delete"})
_COMMIT_LINE = r"(?m)^\[[^\]\n]{1,200} ([0-9a-f]{7,40})\] (.*)"
_GIT_REFUSED = r"(?m)^(?:fatal|error):|nothing (?:added )?to commit|no changes added|\[rejected\]"
_CANNOT_SIGN = ("failed to sign the data", "signing failed", "failed to write commit object")
# A person is unlikely to save a file during a command that is over this soon.
QUICK_SECONDS = 2


class Deed(Struct, frozen=True):
    """A check, a commit or a push that a step sets out to make."""

    name: str  # A check's name, or a commit's subject.
    decisive: bool  # Its failure would be the whole line's.
    last: bool = False  # Nothing that could fail comes after it.


class Intent(Struct):
    """What a command line sets out to do."""

    writes: list[Write] = field(default_factory=list)
    sure_writes: list[Write] = field(default_factory=list)  # Those that happen even if the line fails.
    reads: list[str] = field(default_factory=list)  # The files that it prints.
    checks: list[Deed] = field(default_factory=list)
    commits: list[Deed] = field(default_factory=list)
    push: Deed | None = None
    sess_calls: list[str] = field(default_factory=list)
    only_sess: bool = False
    formats: list[str] = field(default_factory=list)  # A formatter's folder, and then its operands.
    installs: list[Install] = field(default_factory=list)
    stashes: bool = False
    # The steps that may write files, apart from checks, commits, pushes and `sess`.
    writers: list[Step] = field(default_factory=list)

    @property
    def may_write(self) -> bool:
        return bool(self.writers or self.checks or self.commits)


class Effects(Struct, frozen=True):
    writes: list[Write]
    checks: dict[str, bool | None]
    commits: list[tuple[str, str]]  # The abbreviated id, if git printed it, and the subject.
    pushed: bool
    signing_failed: bool | None  # None where it tried no commit.


def _decisive(steps: list[Step], pipefail: bool) -> list[bool]:
    """Return for each step whether only `&&` stands between it and the end of the line."""
    flags = []
    reaches_end = True
    for step in reversed(steps):
        flags.append(reaches_end)
        if step.joiner != "&&" and not (pipefail and step.joiner == "|"):
            reaches_end = False
    return flags[::-1]


def _commit_subject(step: Step) -> str:
    message = option(step.arguments, "m", "--message") or step.stdin or ""
    subject = message.strip().partition("\n")[0]
    return "" if UNKNOWN in subject else subject


def _add_writes(intent: Intent, steps: list[Step]) -> None:
    is_reached = True
    for index, step in enumerate(steps):
        if step.joiner == ";":
            is_reached = True
        if step.joiner != "||" and (step.outputs or step.program in WRITERS):
            redirected, named = redirected_by(steps, index), named_by(steps, index)
            intent.writes += redirected + named
            if is_reached:
                intent.sure_writes += redirected
            # When the line fails, its last step is the likeliest cause. `tee` writes all the same.
            if is_reached and (step is not steps[-1] or step.program == "tee"):
                intent.sure_writes += named
        if step.program not in _PLUMBING and step.program not in WRITERS and step.program != "mkdir":
            is_reached = False


def _only_reads(step: Step) -> bool:
    if step.program not in _PLUMBING and step.program not in _READERS:
        return False
    if step.program == "sed":
        return not any(argument.startswith(("-i", "-Ei", "--in-place")) for argument in step.arguments)
    if step.program == "curl":
        return not WRITERS["curl"](step)
    return step.program != "find" or _FIND_ACTIONS.isdisjoint(step.arguments)


def _add_step(intent: Intent, step: Step, decisive: bool, is_last: bool) -> None:
    """Record what a step that does more than read sets out to do."""
    program, arguments = step.program, step.arguments
    if program.startswith("git ") and (program == "git stash" or any("stash" in word for word in arguments)):
        intent.stashes = intent.stashes or program != "git commit"
    if program == "sess":
        intent.sess_calls += operands(arguments)[:1] or ["help"]
        return
    if program == "git commit":
        if "--dry-run" not in arguments:
            intent.commits.append(Deed(_commit_subject(step), decisive))
        return
    if program == "git push":
        if {"--dry-run", "-n"}.isdisjoint(arguments):
            intent.push = Deed("", decisive)
        return
    check = check_name(program, arguments)
    if check:
        intent.checks.append(Deed(check, decisive, is_last))
    install = install_by(program, arguments)
    is_formatter = not install and formats(program, arguments)
    if install:
        intent.installs.append(install)
    if is_formatter:
        intent.formats = intent.formats or [step.cwd]
        # Where only the shell knew which files were meant, they may be any in the folder.
        for name in operands(arguments):
            intent.formats.append(step.cwd if UNKNOWN in name else resolve(name, step.cwd))
    if is_formatter or not check:
        intent.writers.append(step)


@lru_cache(maxsize=256)
def read_intent(line: str, cwd: str | None) -> Intent:
    """Return what `line` would do if it succeeded. With no `cwd`, relative names are passed over."""
    steps = steps_of(line, cwd)
    intent = Intent()
    _add_writes(intent, steps)
    working = [step for step in steps if step.program != "sess" and step.program not in _PLUMBING]
    for step, decisive in zip(steps, _decisive(steps, "pipefail" in line), strict=True):
        if not _only_reads(step):
            _add_step(intent, step, decisive, is_last=bool(working) and step is working[-1])
        elif step.outputs:
            intent.writers.append(step)
        elif step.program in _PRINTERS:
            intent.reads += [resolve(name, step.cwd) for name in operands(step.arguments, ("-n", "-c"))]
    intent.only_sess = bool(intent.sess_calls) and all(step.joiner == "|" for step in working)
    return intent


def _names_file(intent: Intent, path: str) -> bool:
    name = os.path.basename(path)
    if any(name == install.manifest or name in install.locks for install in intent.installs):
        return True
    mention = re.compile(rf"(?<![\w.-]){re.escape(name)}(?![\w/-]|\.\w)")
    for step in intent.writers:
        if any(map(mention.search, [*step.arguments, *step.outputs, step.stdin or ""])):
            return True
    return False


def made_change(intent: Intent, path: str, is_new: bool, seconds: float) -> bool:
    """Return whether a command, rather than a person meanwhile, made a change that was seen after it.

    A stash brings back anyone's changes. Checks and the hooks of a commit leave files that nobody asked for.
    """
    if intent.stashes or not intent.writers:
        return False
    if _names_file(intent, path):
        return True
    if intent.commits or (intent.checks and not intent.formats):
        return False
    return is_new or seconds <= QUICK_SECONDS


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
    return code in (0, UNKNOWN_EXIT) and not re.search(_GIT_REFUSED, output)


def read_effects(intent: Intent, code: int, output: str) -> Effects:
    """Return what the line did, given how it ended."""
    output = output_ends(output)
    commits, signing_failed = [], None
    if intent.commits:
        commits = re.findall(_COMMIT_LINE, output)
        if not commits:  # As with `git commit -q`.
            commits = [("", commit.name) for commit in intent.commits if _worked(commit, code, output)]
        signing_failed = not commits and any(phrase in output for phrase in _CANNOT_SIGN)
    return Effects(
        writes=intent.writes if code <= 0 else intent.sure_writes,
        checks=as_run(_verdicts(intent.checks, code, output), output) if intent.checks else {},
        commits=commits,
        pushed=intent.push is not None and _worked(intent.push, code, output),
        signing_failed=signing_failed,
    )
