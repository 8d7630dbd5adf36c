"""Committing exactly the given files and hunks in a checkout that others share."""

import os
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from tempfile import NamedTemporaryFile
from typing import NamedTuple

from sess.base.errors import SessError
from sess.base.text import listing, plain
from sess.repo import index
from sess.repo.branches import commit_of
from sess.repo.git import Git, Result, as_fields, literal, run_watched
from sess.repo.history import commits_if_any
from sess.repo.hunks import has_words, split_lines
from sess.repo.objects import RAW, blob_of
from sess.repo.partial import read_version, write_version

Echo = Callable[[str], None]  # Shows a line to the person at the terminal.
# What git says when the guard, which stands in for the editor, stops a commit.
_EDITOR_FAILED = ("problem with the editor", "Please supply the message")


class Content(NamedTuple):
    """What a commit takes."""

    paths: Sequence[str]  # The files that go in whole.
    new: Sequence[str]  # Those of them that are untracked.
    removed: Sequence[str]  # Those to record as gone, whatever is on disk in their place.
    partial: Mapping[str, bytes]  # The content of each file that goes in only in part.


def commit_only(
    git: Git, content: Content, message: str, echo: Echo | None, check: Callable[[], None]
) -> bool:
    """Make the commit, with hooks and signing, and return False if it would have been empty.

    Each attempt reads the files and HEAD anew, so `check` runs before each. It stops the commit by raising.
    A failure leaves the index as it was.
    """
    commit = _commit_by_path if _suits_only(git, content) else _commit_by_index
    is_made = False

    def attempt() -> Result:
        check()
        return commit(git, content, message, echo)

    try:
        result = index.patiently(attempt)
        is_made = result.ok
    finally:
        if not is_made:
            with suppress(SessError):
                index.reset_paths(git, content.new)
    is_empty = result.code == 1 and result.data  # A hook's refusal is 1 too, but is all on stderr.
    if not is_made and not is_empty:
        raise _refusal(result, shown=echo is not None)
    return is_made


def _suits_only(git: Git, content: Content) -> bool:
    """Return whether `git commit --only` can do it. That keeps the real index locked and up to date.

    It takes whole files as they are on disk, even after `git rm --cached` or a rename of case alone. It also
    needs `add -N`, which is refused outside a sparse checkout, and with `--sparse` crashes git 2.39.
    """
    if content.partial or any(os.path.lexists(git.root / path) for path in content.removed):
        return False
    return not content.new or git.maybe("config", "--type=bool", "core.sparseCheckout") != "true"


def _commit_by_path(git: Git, content: Content, message: str, echo: Echo | None) -> Result:
    index.intend_to_add(git, content.new)
    with NamedTemporaryFile() as names:
        names.write(as_fields(map(literal, content.paths)))
        names.flush()
        options = ("--only", f"--pathspec-from-file={names.name}", "--pathspec-file-nul")
        return _commit(git, options, message, echo)


def _commit_by_index(git: Git, content: Content, message: str, echo: Echo | None) -> Result:
    base = git.out("rev-parse", "HEAD")
    on_disk = {path: (git.root / path).read_bytes() for path in content.partial}
    with index.private_index(git, base, content.paths, content.removed) as env:
        entries = {}
        for path, entry in index.read_index(git, content.partial, env).items():
            entries[path] = f"{entry.split()[0]} {write_version(git, path, content.partial[path])}"
        index.set_entries(git, entries, env)
        result = _guarded_commit(git, base, entries, message, echo, env)
        restaged = {} if result.ok else _restaged(git, entries, env)
        if restaged:
            for path, entry in restaged.items():
                entries[path] = _settle_restaged(git, path, entries[path], entry, on_disk[path], env)
            result = _guarded_commit(git, base, entries, message, echo, env)
            if not result.ok and _restaged(git, entries, env):
                raise _hook_takes_the_rest(list(restaged))
    if result.ok or commit_of(git, "HEAD") == base:
        return result
    return Result(128, b"", f"{index.REF_MOVED} 'HEAD': another commit was made meanwhile")


def _guarded_commit(
    git: Git, base: str, entries: Mapping[str, str], message: str, echo: Echo | None, env: Mapping[str, str]
) -> Result:
    """Commit the index in `env`, unless HEAD is no longer `base` or a hook has changed one of `entries`.

    On a newer HEAD the commit would revert what came between. git runs the editor after the pre-commit hook,
    and once it has chosen the parent, so a check in the editor's place leaves no gap.
    """
    names = shlex.join(["HEAD", *(f":0:{path}" for path in entries)])
    expected = " ".join([base, *(blob_of(entry) for entry in entries.values())])
    guard = f'test "$(echo $(git rev-parse {names}))" = "{expected}" #'
    return _commit(git, ("--edit", "--no-status"), message, echo, {**env, "GIT_EDITOR": guard})


def _restaged(git: Git, entries: Mapping[str, str], env: Mapping[str, str]) -> dict[str, str]:
    return dict(index.read_index(git, entries, env).items() - entries.items())


def _settle_restaged(
    git: Git, path: str, planned: str, restaged: str, on_disk: bytes, env: Mapping[str, str]
) -> str:
    """Return the entry to commit, now that a hook has staged another version of a partly committed file."""
    if blob_of(restaged) == git.maybe("hash-object", "--", path):
        # The hook ran `git add` on the whole file. That passes over an entry which is assumed unchanged.
        # The mark is not set from the start, because a hook that stashes would then lose the other hunks.
        index.set_entries(git, {path: planned}, env)
        git.out("update-index", "--assume-unchanged", "--", path, env=env)
        return planned
    # The hook has put the other hunks aside and reformatted these, as lint-staged does.
    own_lines = set(split_lines(read_version(git, path, blob_of(planned))))
    added = set(split_lines(read_version(git, path, blob_of(restaged)))) - own_lines
    if any(map(has_words, added.intersection(split_lines(on_disk)))):
        raise _hook_takes_the_rest([path])
    return restaged


def _hook_takes_the_rest(paths: Sequence[str]) -> SessError:
    return SessError(
        f"A git hook stages more of {listing(paths)} than this session's hunks, so nothing was committed.",
        "Close again with `--include PATH` to commit the whole file, or `--exclude PATH` to leave it out.",
    )


def _commit(
    git: Git, options: Sequence[str], message: str, echo: Echo | None, env: Mapping[str, str] | None = None
) -> Result:
    def watch(news: str) -> None:
        lines = [line for line in news.splitlines() if not any(cue in line for cue in _EDITOR_FAILED)]
        if lines and echo:
            echo("\n".join(lines))

    with NamedTemporaryFile() as text:
        text.write(message.encode(errors="replace") + b"\n")
        text.flush()
        command = ("-c", "i18n.commitEncoding=UTF-8", "commit", "-q", "--cleanup=whitespace", "-F", text.name)
        return run_watched(git, (*command, *options), watch, attended=echo is not None, env=env)


def _refusal(result: Result, *, shown: bool) -> SessError:
    """Return the error for a failed commit. `shown` says that the person has seen git's output already."""
    lines = [] if shown else plain(result.error).strip().splitlines()[-20:]
    said = "".join(f"\n  {line}" for line in lines)
    if result.code == 1:
        return SessError(f"A git hook refused the commit.{said}")
    if "Author identity unknown" in result.error or "Committer identity unknown" in result.error:
        return SessError("git does not know who you are.", "Set user.name and user.email with `git config`.")
    signing = ("failed to sign", "failed to write commit", "signingkey")
    if not result.disk_hint and any(cue in result.error for cue in signing):
        return SessError(f"git could not sign the commit.{said}", "Unlock or fix the signing key.")
    return SessError(f"git commit failed.{said}", result.disk_hint)


def find_commit(git: Git, after: str | None, paths: Iterable[str], subject: str) -> str | None:
    """Return the first commit since `after` that has this subject and touches one of the paths."""
    span = f"{after}..HEAD" if after else "HEAD"
    for commit in commits_if_any(git, *RAW, "--reverse", "--first-parent", "--no-merges", span):
        if subject in commit.message and commit.files.keys() & paths:
            return commit.id
    return None


def uncommit(git: Git, commit: str) -> None:
    """Move HEAD to before `commit`, provided that it is still there. Files and the index stay as they are."""
    parent = commit_of(git, f"{commit}^")
    target = ("HEAD", parent, commit) if parent else ("-d", "HEAD", commit)
    git.out("update-ref", "-m", "sess undo", *target)
