"""Running a git command that may take any time, as it calls the user's hooks or a remote."""

import os
import select
import signal
import subprocess
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from sess.repo.git import Git, Result, hook_locale

# It is called with what is new on stderr, or with empty text ten times a second. Raising stops the command.
Watch = Callable[[str], None]

_KEPT_BYTES = 64 * 1024
_TIDY_SECONDS = 5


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
            return Result(
                process.returncode, output[process.stdout], output[process.stderr].decode(errors="replace")
            )


def _stop(process: Any, send: Callable[[int, int], None]) -> None:
    """Stop git with SIGINT, and failing that with SIGTERM.

    Hook runners set other people's unstaged changes aside, and only on SIGINT do they put them back.
    SIGKILL would leave git's locks behind.
    """
    for number in (signal.SIGINT, signal.SIGTERM):
        with suppress(subprocess.TimeoutExpired):
            with suppress(OSError):
                send(process.pid, number)
            process.communicate(timeout=_TIDY_SECONDS)
            return
