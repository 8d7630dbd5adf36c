"""Reading and changing the index of a checkout that others share."""

import os
import shutil
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from sess.base.errors import SessError
from sess.base.progress import report_progress
from sess.repo.checkout import Dirty
from sess.repo.git import Git, GitError, Result, as_fields, literal

IndexEntries = Mapping[str, str]  # `mode blob` by path.

REF_MOVED = "cannot lock ref"  # How git says that it lost the race for a branch.
_LOCK_PATIENCE = 10
_INTENT_TO_ADD = "intent-to-add"
_FROM_STDIN = ("--pathspec-from-file=-", "--pathspec-file-nul")


def wait_for_index(git_dir: Path) -> None:
    """git does not wait for another writer, and its lock is never ours to delete."""
    lock, deadline = git_dir / "index.lock", time.monotonic() + _LOCK_PATIENCE
    while lock.exists():
        if time.monotonic() > deadline:
            raise SessError(f"{lock} exists: git is busy here.", "If no git is running, delete that file.")
        report_progress("Waiting for another git command")
        time.sleep(0.05)


def patiently(attempt: Callable[[], Result]) -> Result:
    """Tries again while it loses the race for a lock."""
    deadline = time.monotonic() + _LOCK_PATIENCE
    while True:
        result = attempt()
        lost_race = result.code == 128 and ("index.lock" in result.error or REF_MOVED in result.error)
        if not lost_race or time.monotonic() > deadline:
            return result
        time.sleep(0.1)


def _change_index(git: Git, command: Sequence[str], paths: Sequence[str]) -> None:
    if paths:  # An empty list would mean every path.
        names = as_fields(map(literal, paths))
        result = patiently(lambda: git.run(*command, *_FROM_STDIN, stdin=names))
        if not result.ok:
            raise GitError(command[0], result)


def intend_to_add(git: Git, paths: Sequence[str]) -> None:
    _change_index(git, ("add", "-N"), paths)


def reset_paths(git: Git, paths: Sequence[str]) -> None:
    """Make the index agree with HEAD on these paths."""
    _change_index(git, ("reset", "-q"), paths)


def index_entries(git: Git, paths: Iterable[str], dirty: Sequence[Dirty]) -> dict[str, str]:
    """What the index holds for each path. `dirty` tells which are only marked as to be added."""
    wanted = set(paths)
    rows = (row.partition("\t") for row in git.out("ls-files", "-s", "-z").split("\0"))
    entries = {path: facts.rpartition(" ")[0] for facts, _, path in rows if path in wanted}
    marked = (each.path for each in dirty if each.unstaged in "AR" and each.path in wanted)
    return entries | dict.fromkeys(marked, _INTENT_TO_ADD)


def restore_index(git: Git, commit: str, touched: Collection[str], before: IndexEntries) -> None:
    """Once `commit` is taken back, put back the entries that it replaced, unless they were staged anew.

    A path that is not in `before`, as a hook added it, was as in HEAD.
    """
    staged_anew = git.out("diff-index", "--cached", "--name-only", "--no-renames", "-z", commit).split("\0")
    paths = sorted(set(touched) - set(staged_anew))
    reset_paths(git, paths)
    restored = [path for path in paths if path in before]
    if rows := [f"{before[path]}\t{path}" for path in restored if before[path] != _INTENT_TO_ADD]:
        git.out("update-index", "-z", "--index-info", stdin=as_fields(rows))
    intended = [path for path in restored if before[path] == _INTENT_TO_ADD]
    intend_to_add(git, [path for path in intended if os.path.lexists(git.root / path)])


@contextmanager
def private_index(
    git: Git, base: str, paths: Sequence[str], removed: Collection[str]
) -> Iterator[dict[str, str]]:
    """An environment whose index is `base` less `removed`, with the other `paths` as they are on disk."""
    with TemporaryDirectory(prefix="sess-") as folder:
        env = {"GIT_INDEX_FILE": f"{folder}/index"}
        real = git.own_path("index")
        shutil.copy2(real, env["GIT_INDEX_FILE"])  # It knows what is sparse, and which files are unchanged.
        update, kept = ("update-index", "-z", "--add", "--remove"), sorted(set(paths) - set(removed))
        git.out("read-tree", "--reset", base, env=env)
        git.out(*update, "--force-remove", "--stdin", stdin=as_fields(removed), env=env)
        git.out(*update, "--replace", "--stdin", stdin=as_fields(kept), env=env)
        yield env
