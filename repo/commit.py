"""Committing exactly the given paths in a checkout that others share, and taking such a commit back."""

import os
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile

from sess.base.errors import SessError
from sess.base.progress import report_progress
from sess.base.text import plain
from sess.repo.branches import commit_of
from sess.repo.checkout import Dirty
from sess.repo.git import Git, GitError, Result, literal
from sess.repo.watched import run_watched

Echo = Callable[[str], None]  # Shows a line to the person at the terminal.
IndexEntries = Mapping[str, str]  # `mode blob` by path.

_LOCK_PATIENCE = 10
_INTENT_TO_ADD = "intent-to-add"
_FROM_STDIN = ("--pathspec-from-file=-", "--pathspec-file-nul")


def recent_subjects(git: Git) -> list[str]:
    return (git.maybe("log", "-n40", "--no-merges", "--no-show-signature", "--format=%s") or "").splitlines()


def has_remote(git: Git) -> bool:
    return bool(git.out("remote"))


def read_blob(git: Git, blob: str) -> bytes:
    return git.run("cat-file", "blob", blob).data


def ignored_among(git: Git, paths: Iterable[str]) -> set[str]:
    """Tracked files are never among them."""
    names = _joined(f"./{path}" for path in paths)
    found = git.run("check-ignore", "-z", "--stdin", stdin=names).text if names else ""
    return {path.removeprefix("./") for path in found.split("\0") if path}


def hooks_switched_off() -> bool:
    """Whether the environment, rather than any config file, has pointed git away from its hooks."""
    total = os.environ.get("GIT_CONFIG_COUNT", "")
    values = [
        os.environ.get(f"GIT_CONFIG_VALUE_{number}", "")
        for number in range(min(int(total), 1000) if total.isdecimal() else 0)
        if os.environ.get(f"GIT_CONFIG_KEY_{number}", "").lower() == "core.hookspath"
    ]
    return bool(values) and values[-1] in ("", os.devnull)


def why_uncommittable(git: Git, dirty: Dirty) -> str | None:
    """A commit by path takes what is on disk, so some changes cannot go in one."""
    if dirty.conflicted:
        return "it has conflicts"
    if dirty.submodule and dirty.untracked:
        return "it is a repository of its own"
    if dirty.submodule and dirty.change == "modified":
        moved = git.maybe("diff-index", "--ignore-submodules=dirty", "HEAD", "--", literal(dirty.path))
        return None if moved else "its changes are inside the submodule"
    if dirty.staged == "A" and dirty.unstaged == "D":
        return "it exists only in the index"
    on_disk = git.root / dirty.path
    if dirty.staged == "D" and (on_disk.is_symlink() or on_disk.is_file()):
        return "its removal is staged while it is still on disk"
    return None


def index_entries(git: Git, paths: Iterable[str], dirty: Sequence[Dirty] = ()) -> dict[str, str]:
    """What the index holds for each path. `dirty` tells which are only marked as to be added."""
    wanted = set(paths)
    rows = (row.partition("\t") for row in git.out("ls-files", "-s", "-z").split("\0"))
    entries = {path: facts.rpartition(" ")[0] for facts, _, path in rows if path in wanted}
    return entries | {
        each.path: _INTENT_TO_ADD for each in dirty if each.unstaged == "A" and each.path in wanted
    }


def wait_for_index(git_dir: Path) -> None:
    """git does not wait for another writer, and its lock is never ours to delete."""
    lock, deadline = git_dir / "index.lock", time.monotonic() + _LOCK_PATIENCE
    while lock.exists():
        if time.monotonic() > deadline:
            raise SessError(f"{lock} exists: git is busy here.", "If no git is running, delete that file.")
        report_progress("Waiting for another git command")
        time.sleep(0.05)


def commit_only(git: Git, paths: Sequence[str], new: Sequence[str], message: str, echo: Echo | None) -> None:
    """Commit `paths`, of which `new` are untracked. Hooks and signing run; a failure changes nothing."""
    try:
        _change_index(git, ("add", "-N"), new)
        with NamedTemporaryFile() as names, NamedTemporaryFile() as text:
            names.write(_joined(map(literal, paths)))
            text.write(message.encode(errors="replace") + b"\n")
            names.flush()
            text.flush()
            command = ("commit", "-q", "--only", "--cleanup=whitespace", "-F", text.name)
            source = (f"--pathspec-from-file={names.name}", "--pathspec-file-nul")
            result = _patiently(lambda: _run_with_hooks(git, (*command, *source), echo))
        if not result.ok:
            raise _refusal(result, shown=echo is not None)
    except BaseException:
        with suppress(SessError):
            reset_paths(git, new)
        raise


def reset_paths(git: Git, paths: Sequence[str]) -> None:
    """Make the index agree with HEAD on these paths."""
    _change_index(git, ("reset", "-q"), paths)


def find_commit(git: Git, after: str | None, paths: Iterable[str], subject: str) -> str | None:
    """The first commit since `after` that has this subject and touches one of the paths."""
    span = f"{after}..HEAD" if after else "HEAD"
    log = git.maybe("log", "-z", "--reverse", "--first-parent", "--no-show-signature", "--format=%H %B", span)
    for commit, _, message in (entry.partition(" ") for entry in (log or "").split("\0")):
        if commit and subject in message and set(paths) & set(paths_of(git, commit)):
            return commit
    return None


def paths_of(git: Git, commit: str) -> list[str]:
    names = git.out(
        "diff-tree", "-r", "-z", "--root", "--no-commit-id", "--name-only", "--no-renames", commit
    )
    return [name for name in names.split("\0") if name]


def refs_holding(git: Git, commit: str) -> list[str]:
    places = ("refs/heads", "refs/remotes", "refs/tags")
    return git.out("for-each-ref", "--format=%(refname)", "--contains", commit, *places).splitlines()


def uncommit(git: Git, commit: str) -> None:
    """Move HEAD to before `commit`, provided that it is still there. Files and the index stay as they are."""
    parent = commit_of(git, f"{commit}^")
    target = ("HEAD", parent, commit) if parent else ("-d", "HEAD", commit)
    git.out("update-ref", "-m", "sess undo", *target)


def restore_index(git: Git, commit: str, before: IndexEntries, known: Iterable[str]) -> None:
    """After `uncommit`, put back the entries that `commit` replaced, unless they have been staged anew.

    `before` covers the `known` paths. Any other path of the commit, which a hook added, was as in HEAD.
    """
    touched = set(paths_of(git, commit))
    staged_anew = git.out("diff-index", "--cached", "--name-only", "--no-renames", "-z", commit).split("\0")
    paths = sorted(touched - set(staged_anew))
    reset_paths(git, paths)
    restored = [path for path in paths if path in set(known) & set(before)]
    rows = [f"{before[path]}\t{path}" for path in restored if before[path] != _INTENT_TO_ADD]
    if rows:
        git.out("update-index", "-z", "--index-info", stdin=_joined(rows))
    intended = [path for path in restored if before[path] == _INTENT_TO_ADD]
    _change_index(git, ("add", "-N"), [path for path in intended if os.path.lexists(git.root / path)])


def _joined(names: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(name) + b"\0" for name in names)


def _change_index(git: Git, command: Sequence[str], paths: Sequence[str]) -> None:
    if paths:  # An empty list would mean every path.
        names = _joined(map(literal, paths))
        result = _patiently(lambda: git.run(*command, *_FROM_STDIN, stdin=names))
        if not result.ok:
            raise GitError(command[0], result)


def _patiently(attempt: Callable[[], Result]) -> Result:
    deadline = time.monotonic() + _LOCK_PATIENCE
    while True:
        result = attempt()
        lost_race = result.code == 128 and ("index.lock" in result.error or "cannot lock ref" in result.error)
        if not lost_race or time.monotonic() > deadline:
            return result
        time.sleep(0.1)


def _run_with_hooks(git: Git, arguments: Sequence[str], echo: Echo | None) -> Result:
    def watch(news: str) -> None:
        if news and echo:
            echo(news.rstrip("\n"))

    return run_watched(git, arguments, watch, attended=echo is not None)


def _refusal(result: Result, *, shown: bool) -> SessError:
    lines = plain(result.error).strip().splitlines()[-20:]
    said = "" if shown else "".join(f"\n  {line}" for line in lines)
    if result.code == 1:  # With nothing to commit, git exits 1 too, but says so only on stdout.
        doubt = "" if lines else ", or it would have been empty"
        return SessError(f"A git hook refused the commit{doubt}.{said}")
    if "Author identity unknown" in result.error or "Committer identity unknown" in result.error:
        return SessError("git does not know who you are.", "Set user.name and user.email with `git config`.")
    signing = ("failed to sign", "failed to write commit", "signingkey")
    if not result.disk_hint and any(cue in result.error for cue in signing):
        return SessError(f"git could not sign the commit.{said}", "Unlock or fix the signing key.")
    return SessError(f"git commit failed.{said}", result.disk_hint)
