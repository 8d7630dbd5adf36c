"""Reading and changing the index of a checkout that others share."""

import os
import shutil
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from sess.base.errors import SessError
from sess.base.notices import report_progress
from sess.repo.checkout import Dirty
from sess.repo.git import Git, GitError, Result, as_fields, literal
from sess.repo.objects import read_entries
from sess.repo.partial import staged_after_commit

IndexEntries = Mapping[str, str]  # `mode blob` by path.

REF_MOVED = "cannot lock ref"  # How git says that it lost the race for a branch.
_LOCK_PATIENCE = 10
_INTENT_TO_ADD = "intent-to-add"
_FROM_STDIN = ("--pathspec-from-file=-", "--pathspec-file-nul")


def wait_for_index(git_dir: Path) -> None:
    """Wait until no other git holds the index. git itself does not, and its lock is never ours to delete."""
    lock = git_dir / "index.lock"
    deadline = time.monotonic() + _LOCK_PATIENCE
    while lock.exists():
        if time.monotonic() > deadline:
            raise SessError(f"{lock} exists: git is busy here.", "If no git is running, delete that file.")
        report_progress("Waiting for another git command")
        time.sleep(0.05)


def patiently(attempt: Callable[[], Result]) -> Result:
    """Return the result of a git command, which is tried again while it loses the race for a lock."""
    deadline = time.monotonic() + _LOCK_PATIENCE
    while True:
        result = attempt()
        lost_race = result.code == 128 and ("index.lock" in result.error or REF_MOVED in result.error)
        if not lost_race or time.monotonic() > deadline:
            return result
        time.sleep(0.1)


def _change_index(
    git: Git, command: Sequence[str], fields: Sequence[str], env: Mapping[str, str] | None = None
) -> None:
    if not fields:  # An empty list of paths would mean every path.
        return
    result = patiently(lambda: git.run(*command, stdin=as_fields(fields), env=env))
    if not result.ok:
        raise GitError(command[0], result)


def intend_to_add(git: Git, paths: Sequence[str]) -> None:
    _change_index(git, ("add", "-N", *_FROM_STDIN), [literal(path) for path in paths])


def reset_paths(git: Git, paths: Sequence[str]) -> None:
    """Make the index agree with HEAD on these paths."""
    _change_index(git, ("reset", "-q", *_FROM_STDIN), [literal(path) for path in paths])


def set_entries(git: Git, entries: IndexEntries, env: Mapping[str, str] | None = None) -> None:
    """Replace entries in one write of the index. Mode 0 removes one."""
    rows = [f"{entry}\t{path}" for path, entry in entries.items()]
    _change_index(git, ("update-index", "-z", "--index-info"), rows, env)


def read_index(git: Git, paths: Iterable[str], env: Mapping[str, str] | None = None) -> dict[str, str]:
    """Return the entry of each of these paths that the index has."""
    wanted = set(paths)
    if not wanted:
        return {}
    entries = {}
    for row in git.out("ls-files", "-s", "-z", env=env).split("\0"):
        details, _, path = row.partition("\t")
        if path in wanted:
            entries[path] = details.rpartition(" ")[0]
    return entries


def index_entries(git: Git, paths: Collection[str], dirty: Sequence[Dirty]) -> dict[str, str]:
    """Return what `restore_index` needs of these paths. `dirty` tells which are only marked to be added."""
    entries = read_index(git, paths)
    for file in dirty:
        if file.unstaged in "AR" and file.path in entries:
            entries[file.path] = _INTENT_TO_ADD
    return entries


def _entries_after(git: Git, commit: str, entries: IndexEntries) -> dict[str, str]:
    """Return what these entries become once `commit` has taken some hunks of their files."""
    changes = read_entries(git, [commit])[0] if entries else {}
    result = {}
    for path, entry in entries.items():
        parent_entry, committed_entry = changes.get(path, (None, None))
        if parent_entry and committed_entry:
            result[path] = staged_after_commit(git, path, entry, parent_entry, committed_entry)
    return result


def update_partial_entries(git: Git, commit: str, paths: Collection[str]) -> None:
    """Bring into the index the hunks that `commit` took of these files. What else is staged stays so."""
    set_entries(git, _entries_after(git, commit, read_index(git, paths)))


def restore_index(
    git: Git, commit: str, paths: Collection[str], before: IndexEntries, partial: Collection[str]
) -> None:
    """Once `commit` is taken back, put back the entries that it replaced, unless they were staged anew.

    `before` has the earlier entries of `paths`. Any other file in the commit, which a hook added, was as in
    the parent. This is safe to kill and to run again.
    """
    changes = read_entries(git, [commit])[0]
    current = read_index(git, changes)
    merged = _entries_after(git, commit, {path: before[path] for path in partial if path in before})
    restored, intended = {}, []
    for path, change in changes.items():
        if current.get(path) not in (change.before, change.after, merged.get(path, change.after)):
            continue
        entry = before.get(path) if path in paths else change.before
        if entry == _INTENT_TO_ADD:
            intended.append(path)
            entry = None
        restored[path] = entry or f"0 {'0' * len(commit)}"
    set_entries(git, restored)
    intend_to_add(git, [path for path in intended if os.path.lexists(git.root / path)])
    git.run("update-index", "-q", "--refresh")  # The new entries lack their files' times.


@contextmanager
def private_index(
    git: Git, base: str, paths: Sequence[str], removed: Collection[str]
) -> Iterator[dict[str, str]]:
    """Yield an environment whose index is `base` less `removed`, with the other `paths` as on disk."""
    with TemporaryDirectory(prefix="sess-") as folder:
        env = {"GIT_INDEX_FILE": f"{folder}/index"}
        # The real index knows what is sparse, and which files are unchanged.
        shutil.copy2(git.own_path("index"), env["GIT_INDEX_FILE"])
        git.out("read-tree", "--reset", base, env=env)
        update = ("update-index", "-z", "--add", "--remove")
        _change_index(git, (*update, "--force-remove", "--stdin"), sorted(removed), env)
        _change_index(git, (*update, "--replace", "--stdin"), sorted(set(paths) - set(removed)), env)
        yield env
