"""`git status` for the hook, which cannot afford to import GitPython or `subprocess`."""

import os
import select
import signal
import time

_STATUS = (
    "--no-optional-locks",  # The index's lock would make the agent's own `git commit` fail.
    "status",
    "--porcelain=v2",
    "-z",
    "--branch",
    "--no-ahead-behind",
    "--no-renames",
    "--untracked-files=all",
    "--ignore-submodules=dirty",
)
# A git hook that runs `sess` exports these, and they would override the directory.
INHERITED = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")
# How many fields come before the path: https://git-scm.com/docs/git-status#_porcelain_format_version_2
_FIELDS_BEFORE_PATH = {"1": 8, "u": 10, "?": 1}
_HEAD_HEADER = "# branch.oid "


def find_worktree(folder: str) -> str | None:
    """Return the real path of the worktree around the absolute path `folder`, without running git."""
    if not os.path.isabs(folder):
        return None
    folder = os.path.realpath(folder)
    while not os.path.exists(os.path.join(folder, ".git")):
        if folder == os.path.dirname(folder):
            return None
        folder = os.path.dirname(folder)
    return folder


def _read_until(descriptor: int, deadline: float) -> bytes:
    chunks: list[bytes] = []
    while select.select([descriptor], [], [], max(deadline - time.monotonic(), 0))[0]:
        chunk = os.read(descriptor, 1 << 16)
        if not chunk:
            return b"".join(chunks)
        chunks.append(chunk)
    raise TimeoutError


def _run_status(root: str, seconds: float) -> bytes | None:
    environment = {name: value for name, value in os.environ.items() if name not in INHERITED}
    reading, writing = os.pipe()
    streams = [(os.POSIX_SPAWN_DUP2, writing, 1), (os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0)]
    try:
        try:
            pid = os.posix_spawnp("git", ["git", "-C", root, *_STATUS], environment, file_actions=streams)
        finally:
            os.close(writing)
        try:
            output = _read_until(reading, time.monotonic() + seconds)
        except TimeoutError:
            os.kill(pid, signal.SIGKILL)
            raise
        finally:
            _, status = os.waitpid(pid, 0)
    finally:
        os.close(reading)
    return output if status == 0 else None


def head_and_dirty_paths(root: str, seconds: float) -> tuple[str, list[str]] | None:
    """Return HEAD's commit ID (empty before the first commit) and the dirty paths, or None if git fails.

    Raises `TimeoutError` if git needs more than `seconds`.
    """
    output = _run_status(root, seconds)
    if output is None:
        return None
    head, paths = "", []
    for entry in os.fsdecode(output).split("\0"):
        if entry.startswith(_HEAD_HEADER):
            head = entry.removeprefix(_HEAD_HEADER).replace("(initial)", "")
        elif entry[:1] in _FIELDS_BEFORE_PATH:
            path = entry.split(" ", _FIELDS_BEFORE_PATH[entry[0]])[-1]
            paths.append(path.removesuffix("/"))
    return head, paths
