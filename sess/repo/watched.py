"""Running a git command that may take any time, as it calls the user's hooks or a remote."""

import os
import select
import signal
import subprocess
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from sess.repo.git import Git, Result, hook_locale

# Hears what is new on stderr, or nothing ten times a second. It stops the command by raising.
Watch = Callable[[str], None]

_KEPT = 1 << 16
_TIDY_SECONDS = 5


def run_watched(
    git: Git, arguments: Sequence[str], watch: Watch, *, attended: bool, env: Mapping[str, str] | None = None
) -> Result:
    """With nobody at the terminal git gets its own session: it cannot prompt, nor die with us mid-write."""
    prompts = {} if attended else {"GIT_TERMINAL_PROMPT": "0"}
    env = {**hook_locale(), **prompts, **(env or {})}
    handle = git.start(*arguments, env=env, start_new_session=not attended)
    try:
        return _follow(handle.proc, watch)
    except BaseException:
        _stop(handle.proc, os.kill if attended else os.killpg)
        raise


def _follow(process: Any, watch: Watch) -> Result:
    """Until it exits: a hook's background child may keep the pipes open for much longer."""
    said = {process.stdout: b"", process.stderr: b""}
    pipes, over = list(said), False
    while not over:
        over = process.poll() is not None
        ready = select.select(pipes, [], [], 0 if over else 0.1 if pipes else 0.005)[0]
        chunks = {pipe: os.read(pipe.fileno(), _KEPT) for pipe in ready}
        said |= {pipe: (said[pipe] + chunk)[-_KEPT:] for pipe, chunk in chunks.items()}
        pipes = [pipe for pipe in pipes if chunks.get(pipe) != b""]
        if (news := chunks.get(process.stderr, b"")) or not over:
            watch(news.decode(errors="replace"))
    return Result(process.returncode, said[process.stdout], said[process.stderr].decode(errors="replace"))


def _stop(process: Any, send: Callable[[int, int], None]) -> None:
    """Hook runners set other people's unstaged changes aside, and only on SIGINT do they put them back.

    Never SIGKILL, which would leave git's locks behind.
    """
    for number in (signal.SIGINT, signal.SIGTERM):
        with suppress(subprocess.TimeoutExpired):
            with suppress(OSError):
                send(process.pid, number)
            process.communicate(timeout=_TIDY_SECONDS)
            return
