"""The one place that runs git."""

import os
import select
import signal
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from subprocess import PIPE, TimeoutExpired
from typing import Any, BinaryIO, NamedTuple

from sess.base.errors import SessError
from sess.repo.quick_status import INHERITED

_ENVIRONMENT = {
    "GIT_OPTIONAL_LOCKS": "0",  # They would rewrite the index on a read, and make another's commit fail.
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_FLUSH": "0",  # Into a pipe git flushes after every record, which doubles the cost of a long log.
}
# A user's config could hide root commits, follow a path to its earlier names, add signature lines, or recode.
PLAIN_LOG = ("log", "--root", "--no-follow", "--no-show-signature", "--encoding=UTF-8")
# git has no exit code for these, and often leaves the system's reason out.
_CANNOT_WRITE = (
    "No space left",
    "quota exceeded",
    "Read-only file system",
    "insufficient permission",
    "couldn't write",
    "unable to write",
)
# It is called with what is new on stderr, or with empty text ten times a second. Raising stops the command.
Watch = Callable[[str], None]
_KEPT_BYTES = 64 * 1024
_TIDY_SECONDS = 5


class Result(NamedTuple):
    code: int
    data: bytes
    error: str

    @property
    def ok(self) -> bool:
        return self.code == 0

    @property
    def text(self) -> str:
        return os.fsdecode(self.data).removesuffix("\n")

    @property
    def disk_hint(self) -> str:
        """Return advice if git failed to write a file, or else an empty string."""
        cannot_write = any(cue in self.error for cue in _CANNOT_WRITE)
        return "Check the free space and the repository's permissions." if cannot_write else ""


class GitError(SessError):
    def __init__(self, command: str, result: Result, hint: str = "") -> None:
        reason = (result.error or result.text).strip().removeprefix("fatal: ")
        reason = reason or f"exit code {result.code}"
        super().__init__(f"git {command} failed: {reason}", hint or result.disk_hint)


def _input_file(content: bytes, cleanup: ExitStack) -> BinaryIO | None:
    """Return a temporary file that holds `content`, or None where a sandbox or a full disk allows none.

    Through a pipe, killing `sess` would cut git's input short, and `git reset` takes no paths to mean all.
    """
    try:
        file = cleanup.enter_context(tempfile.TemporaryFile(buffering=0))  # noqa: SIM115
        if file.write(content) < len(content):
            return None
    except OSError:
        return None
    file.seek(0)
    return file


class Git:
    """Runs git in one folder. GitPython's object layer is not used: it skips hooks and signing."""

    def __init__(self, root: Path) -> None:
        self.root = root

    def start(self, *arguments: str, **options: Any) -> Any:
        """Start git and return the process, for a caller that streams its output or signals it."""
        for name in INHERITED:
            os.environ.pop(name, None)
        try:
            import git  # Slow to import, and it fails where git is not installed.
        except ImportError as error:
            raise SessError("git was not found.", "Install git and put it on PATH.") from error
        command = ["git", "-C", str(self.root), *arguments]
        return git.Git().execute(command, as_process=True, **options)

    def run(
        self, *arguments: str, stdin: bytes | None = None, env: Mapping[str, str] | None = None
    ) -> Result:
        """Run git, whether or not it succeeds. It asks for no password unless `env` says so."""
        with ExitStack() as cleanup:
            source: Any = None
            if stdin is not None:
                source = _input_file(stdin, cleanup) or PIPE
            handle = self.start(*arguments, istream=source, env={**_ENVIRONMENT, **(env or {})})
            data, error = handle.proc.communicate(stdin if source == PIPE else None)
        return Result(handle.proc.returncode, data, error.decode(errors="replace"))

    def out(self, *arguments: str, stdin: bytes | None = None, env: Mapping[str, str] | None = None) -> str:
        """Return the output of a git command, or raise `GitError` if the command fails."""
        result = self.run(*arguments, stdin=stdin, env=env)
        if not result.ok:
            raise GitError(arguments[0], result)
        return result.text

    def lines(self, *arguments: str, stdin: bytes | None = None) -> list[str]:
        """Return the lines that a git command prints, less the empty ones, or raise `GitError`."""
        return [line for line in self.out(*arguments, stdin=stdin).split("\n") if line]

    def fields(self, *arguments: str, stdin: bytes | None = None) -> list[str]:
        """Return the fields that a git command prints with `-z`, less the empty ones, or raise `GitError`."""
        return [field for field in self.out(*arguments, stdin=stdin).split("\0") if field]

    def own_path(self, name: str) -> str:
        """Return where git keeps `name`, such as `index` or `hooks`. A worktree or a setting may move it."""
        return self.out("rev-parse", "--path-format=absolute", "--git-path", name)

    def maybe(self, *arguments: str) -> str | None:
        """Return the output of a git command, or None if the command fails."""
        result = self.run(*arguments)
        return result.text if result.ok else None


def hook_locale() -> dict[str, str]:
    """Return the user's locale for a command that runs their hooks. GitPython would force the C locale."""
    return {name: os.environ.get(name, "") for name in ("LC_ALL", "LANGUAGE")}


def as_lines(items: Iterable[str]) -> bytes:
    """Return the input for a git command that takes `--stdin`."""
    return "".join(f"{item}\n" for item in items).encode(errors="surrogateescape")


def as_fields(names: Iterable[str]) -> bytes:
    """Return the input for a git command that takes `-z --stdin`."""
    return b"".join(os.fsencode(name) + b"\0" for name in names)


def unless_zero(field: str) -> str | None:
    """Return an object's id or a mode, or None for the zeros that git prints where there is none."""
    return field if field.strip("0") else None


def literal(path: str) -> str:
    """Return a pathspec for exactly this path. Unlike `--literal-pathspecs`, it does not leak into hooks."""
    return ":(literal,top)" + ("" if path == "." else path)


def run_watched(
    git: Git, arguments: Sequence[str], watch: Watch, *, attended: bool, env: Mapping[str, str] | None = None
) -> Result:
    """Run git under `watch`. Unattended, it gets its own session, so it neither prompts nor dies with us."""
    prompts = {} if attended else {"GIT_TERMINAL_PROMPT": "0"}
    env = {**hook_locale(), **prompts, **(env or {})}
    handle = git.start(*arguments, env=env, start_new_session=not attended)
    try:
        return _follow(handle.proc, watch)
    except BaseException:
        _stop(handle.proc, os.kill if attended else os.killpg)
        raise


def _follow(process: Any, watch: Watch) -> Result:
    """Read its output until it exits. A hook's background child may keep the pipes open for much longer."""
    output = {process.stdout: b"", process.stderr: b""}
    open_pipes = list(output)
    while True:
        has_exited = process.poll() is not None
        timeout = 0.1 if open_pipes else 0.005
        news = b""
        for pipe in select.select(open_pipes, [], [], 0 if has_exited else timeout)[0]:
            chunk = os.read(pipe.fileno(), _KEPT_BYTES)
            output[pipe] = (output[pipe] + chunk)[-_KEPT_BYTES:]
            if not chunk:
                open_pipes.remove(pipe)
            if pipe is process.stderr:
                news = chunk
        if news or not has_exited:
            watch(news.decode(errors="replace"))
        if has_exited:
            data, error = output.values()
            return Result(process.returncode, data, error.decode(errors="replace"))


def _stop(process: Any, send: Callable[[int, int], None]) -> None:
    """Stop git with SIGINT, and failing that with SIGTERM.

    Hook runners set other people's unstaged changes aside, and only on SIGINT do they put them back.
    SIGKILL would leave git's locks behind.
    """
    for number in (signal.SIGINT, signal.SIGTERM):
        with suppress(TimeoutExpired):
            with suppress(OSError):
                send(process.pid, number)
            process.communicate(timeout=_TIDY_SECONDS)
            return


def has_hook(git: Git, event: str) -> bool:
    """Return whether git would run a hook for `event`, from its hooks folder or from its config."""
    if os.access(git.own_path(f"hooks/{event}"), os.X_OK):
        return True
    # Git 2.54 brought both this command and the hooks in config: https://git-scm.com/docs/git-hook
    return bool(git.maybe("hook", "list", event))


def hooks_switched_off(git: Git) -> bool:
    """Return whether the environment, rather than any config file, has pointed git away from its hooks."""
    setting = git.maybe("config", "--show-scope", "--get", "core.hooksPath")
    return setting in ("command\t", f"command\t{os.devnull}")
