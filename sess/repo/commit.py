"""Committing exactly the given paths in a checkout that others share, and taking such a commit back."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from tempfile import NamedTemporaryFile
from typing import NamedTuple

from sess.base.errors import SessError
from sess.base.text import plain
from sess.repo.branches import commit_of
from sess.repo.checkout import Dirty
from sess.repo.git import PLAIN_LOG, Git, Result, as_fields, literal
from sess.repo.index import REF_MOVED, intend_to_add, patiently, private_index, reset_paths
from sess.repo.watched import run_watched

Echo = Callable[[str], None]  # Shows a line to the person at the terminal.


class Content(NamedTuple):
    """What a commit takes."""

    paths: Sequence[str]
    new: Sequence[str]  # Those that are untracked.
    removed: Sequence[str]  # Those to record as gone, whatever is on disk in their place.


class HookRefusedError(SessError):
    pass


def recent_subjects(git: Git) -> list[str]:
    return (git.maybe(*PLAIN_LOG, "-n40", "--no-merges", "--format=%s") or "").splitlines()


def has_remote(git: Git) -> bool:
    return bool(git.out("remote"))


def read_blob(git: Git, blob: str) -> bytes:
    return git.run("cat-file", "blob", blob).data


def ignored_among(git: Git, paths: Iterable[str]) -> set[str]:
    """Tracked files are never among them."""
    names = as_fields(f"./{path}" for path in paths)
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
    """A commit takes each file as it is on disk, so some changes cannot go in one."""
    if dirty.conflicted:
        return "it has conflicts"
    if dirty.submodule and dirty.untracked:
        return "it is a repository of its own"
    if dirty.submodule and dirty.change == "modified":
        moved = git.maybe("diff-index", "--ignore-submodules=dirty", "HEAD", "--", literal(dirty.path))
        return None if moved else "its changes are inside the submodule"
    if dirty.staged == "A" and dirty.unstaged == "D":
        return "it exists only in the index"
    return None


def commit_only(
    git: Git, content: Content, message: str, echo: Echo | None, check: Callable[[], None]
) -> bool:
    """False where it would be empty. Hooks and signing run; a failure leaves the index as it was.

    Each attempt reads the files and HEAD anew, so `check` runs before each. It stops the commit by raising.
    """
    commit = _commit_by_path if _suits_only(git, content) else _commit_by_index
    made = False

    def attempt() -> Result:
        check()
        return commit(git, content, message, echo)

    try:
        result = patiently(attempt)
        made = result.ok
    finally:
        if not made:
            with suppress(SessError):
                reset_paths(git, content.new)
    is_empty = result.code == 1 and result.data  # A hook's refusal is 1 too, but is all on stderr.
    if not (made or is_empty):
        raise _refusal(result, shown=echo is not None)
    return made


def _suits_only(git: Git, content: Content) -> bool:
    """`--only` takes what is on disk: a file after `git rm --cached`, or after a rename of case alone.

    It also needs `add -N`, which is refused outside a sparse checkout, and with `--sparse` crashes git 2.39.
    """
    if any(os.path.lexists(git.root / path) for path in content.removed):
        return False
    return not (content.new and git.maybe("config", "--type=bool", "core.sparseCheckout") == "true")


def _commit_by_path(git: Git, content: Content, message: str, echo: Echo | None) -> Result:
    intend_to_add(git, content.new)
    with NamedTemporaryFile() as names:
        names.write(as_fields(map(literal, content.paths)))
        names.flush()
        return _commit(
            git, ("--only", f"--pathspec-from-file={names.name}", "--pathspec-file-nul"), message, echo
        )


def _commit_by_index(git: Git, content: Content, message: str, echo: Echo | None) -> Result:
    """On a newer HEAD than its index was built from, the commit would revert what came between.

    git runs the editor once it has chosen the parent, so a check in its place leaves no gap.
    """
    base = git.out("rev-parse", "HEAD")
    guard = {"GIT_EDITOR": f'test "$(git rev-parse HEAD)" = {base} #'}
    with private_index(git, base, content.paths, content.removed) as env:
        result = _commit(git, ("--edit", "--no-status"), message, echo, env | guard)
    if result.ok or commit_of(git, "HEAD") == base:
        return result
    return Result(128, b"", f"{REF_MOVED} 'HEAD': another commit was made meanwhile")


def _commit(
    git: Git, options: Sequence[str], message: str, echo: Echo | None, env: Mapping[str, str] | None = None
) -> Result:
    def watch(news: str) -> None:
        if news and echo:
            echo(news.rstrip("\n"))

    with NamedTemporaryFile() as text:
        text.write(message.encode(errors="replace") + b"\n")
        text.flush()
        command = ("-c", "i18n.commitEncoding=UTF-8", "commit", "-q", "--cleanup=whitespace", "-F", text.name)
        return run_watched(git, (*command, *options), watch, attended=echo is not None, env=env)


def find_commit(git: Git, after: str | None, paths: Iterable[str], subject: str) -> str | None:
    """The first commit since `after` that has this subject and touches one of the paths."""
    span = f"{after}..HEAD" if after else "HEAD"
    log = git.maybe(*PLAIN_LOG, "-z", "--reverse", "--first-parent", "--format=%H %B", span)
    for commit, _, message in (entry.partition(" ") for entry in (log or "").split("\0")):
        if commit and subject in message and set(paths) & set(paths_of(git, commit)):
            return commit
    return None


def paths_of(git: Git, commit: str) -> list[str]:
    names = git.out(
        "diff-tree", "-r", "-z", "--root", "--no-commit-id", "--name-only", "--no-renames", commit
    )
    return [name for name in names.split("\0") if name]


def differing_from_head(git: Git, paths: Iterable[str]) -> set[str]:
    """Those whose content on disk is not the committed one, whatever the index holds."""
    return {
        path
        for path in paths
        if git.maybe("hash-object", "--", path) != git.maybe("rev-parse", "-q", "--verify", f"HEAD:{path}")
    }


def refs_holding(git: Git, commit: str) -> list[str]:
    places = ("refs/heads", "refs/remotes", "refs/tags")
    return git.out("for-each-ref", "--format=%(refname)", "--contains", commit, *places).splitlines()


def uncommit(git: Git, commit: str) -> None:
    """Move HEAD to before `commit`, provided that it is still there. Files and the index stay as they are."""
    parent = commit_of(git, f"{commit}^")
    target = ("HEAD", parent, commit) if parent else ("-d", "HEAD", commit)
    git.out("update-ref", "-m", "sess undo", *target)


def _refusal(result: Result, *, shown: bool) -> SessError:
    lines = plain(result.error).strip().splitlines()[-20:]
    said = "" if shown else "".join(f"\n  {line}" for line in lines)
    if result.code == 1:
        return HookRefusedError(f"A git hook refused the commit.{said}")
    if "Author identity unknown" in result.error or "Committer identity unknown" in result.error:
        return SessError("git does not know who you are.", "Set user.name and user.email with `git config`.")
    signing = ("failed to sign", "failed to write commit", "signingkey")
    if not result.disk_hint and any(cue in result.error for cue in signing):
        return SessError(f"git could not sign the commit.{said}", "Unlock or fix the signing key.")
    return SessError(f"git commit failed.{said}", result.disk_hint)
