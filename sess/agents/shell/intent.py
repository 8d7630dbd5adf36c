"""What a shell command line does, as far as its words and then its exit code and output tell."""

import os
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import lru_cache

from msgspec import Struct, field

from sess.agents.changes import Change, Install
from sess.agents.events import UNKNOWN_EXIT
from sess.agents.records import output_ends
from sess.agents.shell.checks import check_name, formats
from sess.agents.shell.packages import install_by
from sess.agents.shell.steps import UNKNOWN, Step, operands, option, resolve, steps_of
from sess.agents.shell.verdicts import Deed, check_verdicts
from sess.agents.shell.writes import WRITERS, Write, edits_in_place, writes_of

# These change nothing, and seldom fail.
_PLUMBING = frozenset(
    {"", "cd", "pushd", "popd", "echo", "printf", "cat", "head", "tail", "jq", "true", "export", "set"}
    | {"fi", "for", "done"}
)
# These write no file, unless their output is redirected.
_READERS = _PLUMBING | (
    {"ls", "grep", "rg", "wc", "pwd", "which", "diff", "sleep", "test", "sort", "tree", "nl", "ps", "gh"}
    | {"mkdir", "uniq", "cut", "tr", "date", "stat", "kill", f"[{UNKNOWN}", "file", "case", "esac", "break"}
    | {"git status", "git diff", "git log", "git show", "git branch", "git add", "git fetch", "git remote"}
    | {"git rev-parse", "git config", "git ls-files", "git grep", "git blame", "git tag", "git worktree"}
    | {"git ls-remote", "git ls-tree", "git describe", "git check-ignore"}
)
_SESS = ("sess", "sess-read")
_IDLE = _PLUMBING | {*_SESS}
_SELDOM_FAIL = _PLUMBING | {"mkdir", *WRITERS}
_PRINTERS = frozenset({"cat", "head", "tail", "nl", "sed"})
_COMMIT_LINE = r"(?m)^\[[^\]\n]{1,200} ([0-9a-f]{7,40})\] (.*)"
_GIT_REFUSED = r"(?m)^(?:fatal|error):|nothing (?:added )?to commit|no changes added|\[rejected\]"
_CANNOT_SIGN = ("failed to sign the data", "signing failed", "failed to write commit object")
QUICK_SECONDS = 2  # A person is unlikely to save a file during a command that is over this soon.


class Intent(Struct):
    """What a command line sets out to do."""

    writes: list[Write] = field(default_factory=list)
    sure_writes: list[Write] = field(default_factory=list)  # Those that happen even if the line fails.
    # Those to files that only the shell knew. Each has a pattern for its path.
    blind_writes: list[Write] = field(default_factory=list)
    reads: list[str] = field(default_factory=list)  # The files that it prints.
    copied: list[str] = field(default_factory=list)  # The files or folders whose lines it prints into others.
    diffs_in: str = ""  # The folder in which it runs `git diff`.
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
    script_words: list[str] = field(default_factory=list)  # What those are given whose writes are unknown.

    @property
    def may_write(self) -> bool:
        return bool(self.writers or self.checks or self.commits)

    def files_shown(self, output: str) -> list[str]:
        """Return the files of which the line's output holds some lines."""
        diffed = re.findall(r"\n\+\+\+ b/([^\t\n]+)", output) if self.diffs_in else []
        return [*self.reads, *(resolve(name, self.diffs_in) for name in diffed)]

    def is_aimed_at(self, path: str, *, is_gone: bool = False) -> bool:
        """Return whether a script or a glob in the line may write the file, beyond what `writes` holds."""
        for write in self.blind_writes:
            if (write.change == "deleted") == is_gone and fnmatchcase(path, write.path):
                return True
        return _names(self.script_words, path)


class Effects(Struct, frozen=True):
    writes: list[Write]
    checks: dict[str, bool | None]
    commits: list[tuple[str, str]]  # The abbreviated id, if git printed it, and the subject.
    pushed: bool
    signing_failed: bool | None  # None where it tried no commit.


def _names(words: Iterable[str], path: str) -> bool:
    """Return whether the words hold the file's name, and not merely as a part of another."""
    name = os.path.basename(path)
    text = "\n".join(words)
    return name in text and bool(re.search(rf"(?<![\w.-]){re.escape(name)}(?![\w/-]|\.\w)", text))


def _only_reads(step: Step) -> bool:
    if step.program == "sed":
        return not edits_in_place(step)
    if step.program == "curl":
        return option(step.arguments, "[oO]", "--output") is None
    if step.program == "find":
        return {"-exec", "-execdir", "-delete"}.isdisjoint(step.arguments)
    return step.program in _READERS


def _places(steps: list[Step], pipefail: bool) -> list[Deed]:
    """Return for each step a deed without a name, which tells what comes after that step."""
    places = []
    place = Deed("", decisive=True, last=True)
    for step in reversed(steps):
        places.append(place)
        passes_failure_on = step.joiner == "&&" or (pipefail and step.joiner == "|")
        place = Deed("", place.decisive and passes_failure_on, place.last and step.program in _IDLE)
    return places[::-1]


def _piped_files(steps: list[Step]) -> list[str]:
    """Return the files whose lines may reach the output of the last step, as in `cat a | sort > b`."""
    files = []
    for step in reversed(steps):
        if step.program == "git diff":
            files.append(step.cwd)
        elif _only_reads(step):
            files += [resolve(name, step.cwd) for name in operands(step.arguments)]
        if step.joiner != "|":
            break
    return files


def _add_blind_write(intent: Intent, path: str, change: Change = "edited") -> None:
    intent.blind_writes.append(Write(re.sub(r"[\[{]\0[^/]*|\0", "*", path), change))


def _add_writes(intent: Intent, steps: list[Step], index: int, *, is_reached: bool) -> None:
    """`is_reached` says that the step begins even if the line fails."""
    redirected, named = writes_of(steps, index)
    for write in named:
        if UNKNOWN in write.path:
            _add_blind_write(intent, write.path, write.change)
    redirected = [write for write in redirected if UNKNOWN not in write.path]
    named = [write for write in named if UNKNOWN not in write.path]
    intent.writes += redirected + named
    is_tee = steps[index].program == "tee"
    if redirected or is_tee:
        intent.copied += _piped_files(steps[: index + 1])
    if is_reached:
        intent.sure_writes += redirected
        # When the line fails, its last step is the likeliest cause. `tee` writes all the same.
        if index < len(steps) - 1 or is_tee:
            intent.sure_writes += named


def _add_commit(intent: Intent, step: Step, place: Deed) -> None:
    message = option(step.arguments, "m", "--message") or step.stdin or ""
    subject = message.strip().partition("\n")[0]
    if "--dry-run" not in step.arguments:
        intent.commits.append(Deed("" if UNKNOWN in subject else subject, place.decisive, place.last))


def _add_tool(intent: Intent, step: Step, place: Deed) -> None:
    if step.program.startswith("git "):
        intent.stashes |= any("stash" in word for word in (step.program, *step.arguments))
    if check := check_name(step.program, step.arguments):
        intent.checks.append(Deed(check, place.decisive, place.last))
    if install := install_by(step.program, step.arguments):
        intent.installs.append(install)
    if formats(step.program, step.arguments):
        intent.formats = intent.formats or [step.cwd]
        for name in operands(step.arguments):
            # Where only the shell knew which files were meant, they may be any in the folder.
            intent.formats.append(step.cwd if UNKNOWN in name else resolve(name, step.cwd))
    elif check:
        return
    intent.writers.append(step)
    if step.program not in WRITERS or step.joiner == "||":
        intent.script_words += [*step.arguments, step.stdin or ""]
    for word in step.arguments:
        if f"*{UNKNOWN}" in word:
            _add_blind_write(intent, resolve(word, step.cwd))
    if step.program == "find" and {"-delete", *WRITERS}.intersection(step.arguments):
        change: Change = "deleted" if {"-delete", "rm"}.intersection(step.arguments) else "edited"
        _add_blind_write(intent, resolve(f"{step.arguments[0]}/*", step.cwd), change)


@lru_cache(maxsize=256)
def read_intent(line: str, cwd: str | None) -> Intent:
    """Return what `line` would do if it succeeded. With no `cwd`, relative names are passed over."""
    steps = steps_of(line, cwd)
    intent = Intent()
    is_reached = True
    for index, (step, place) in enumerate(zip(steps, _places(steps, "pipefail" in line), strict=True)):
        is_reached |= step.joiner == ";"
        if step.joiner != "||" and (step.outputs or step.program in WRITERS):
            _add_writes(intent, steps, index, is_reached=is_reached)
        else:  # It may not have run, as in `grep -q x a || echo x >> a`.
            intent.script_words += step.outputs
        is_reached &= step.program in _SELDOM_FAIL
        if step.program in _SESS:
            intent.sess_calls += operands(step.arguments)[:1] or ["help"]
        elif step.program == "git commit":
            _add_commit(intent, step, place)
        elif step.program == "git push":
            if {"--dry-run", "-n"}.isdisjoint(step.arguments):
                intent.push = place
        elif not _only_reads(step):
            _add_tool(intent, step, place)
        elif step.outputs:
            intent.writers.append(step)
        elif step.program == "git diff":
            intent.diffs_in = step.cwd
        elif step.program in _PRINTERS:
            intent.reads += [resolve(name, step.cwd) for name in operands(step.arguments, ("-n", "-c"))]
    if intent.sess_calls:
        intent.only_sess = all(step.joiner == "|" for step in steps if step.program not in _IDLE)
    return intent


def made_change(intent: Intent, path: str, is_new: bool, seconds: float) -> bool:
    """Return whether a command, rather than a person meanwhile, made a change that was seen after it.

    A stash brings back anyone's changes. Checks and the hooks of a commit leave files that nobody asked for.
    """
    is_quick = seconds <= QUICK_SECONDS
    if intent.stashes:
        return False
    if intent.formats and is_quick and not intent.commits:
        return True
    # A formatter in a longer command accounts only for formatting, even in the files that it names.
    writers = [step for step in intent.writers if not formats(step.program, step.arguments)]
    if not writers:
        return False
    words = [file for install in intent.installs for file in (install.manifest, *install.locks)]
    for step in writers:
        words += [*step.arguments, *step.outputs, step.stdin or ""]
    if _names(words, path):
        return True
    if intent.commits or (intent.checks and not intent.formats):
        return False
    return is_new or is_quick


def _worked(deed: Deed, code: int, output: str) -> bool:
    if code == 0 and deed.decisive:
        return True
    return code in (0, UNKNOWN_EXIT) and not re.search(_GIT_REFUSED, output)


def read_effects(intent: Intent, code: int, output: str) -> Effects:
    """Return what the line did, given how it ended."""
    output = output_ends(output)
    commits = []
    signing_failed = None
    if intent.commits:
        commits = re.findall(_COMMIT_LINE, output)
        if not commits:  # As with `git commit -q`.
            commits = [("", commit.name) for commit in intent.commits if _worked(commit, code, output)]
        signing_failed = not commits and any(phrase in output for phrase in _CANNOT_SIGN)
    return Effects(
        writes=intent.writes if code <= 0 else intent.sure_writes,
        checks=check_verdicts(intent.checks, code, output) if intent.checks else {},
        commits=commits,
        pushed=intent.push is not None and _worked(intent.push, code, output),
        signing_failed=signing_failed,
    )
