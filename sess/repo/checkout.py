"""One worktree as it stands: branch, dirty files and any operation under way."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec import Struct

from sess.base.errors import SessError
from sess.repo.git import Git, GitError, as_fields, literal, unless_zero
from sess.repo.quick_status import find_worktree

_OPERATIONS = {
    "rebase-merge": "rebase",
    "rebase-apply/applying": "git am",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "sequencer": "cherry-pick",
    "BISECT_LOG": "bisect",
}
# How many fields precede the path in each kind of `git status --porcelain=v2` entry.
_FIELDS_BEFORE_PATH = {"1": 7, "2": 8, "u": 9}


class NotARepositoryError(SessError):
    """The folder is in no worktree."""


class Location(NamedTuple):
    root: Path
    git_dir: Path  # This worktree's own.
    common_dir: Path


class Dirty(NamedTuple):
    path: str
    staged: str  # git's status letters: `.` for unchanged, `?` for untracked.
    unstaged: str
    renamed_from: str | None = None
    conflicted: bool = False
    submodule: bool = False
    head_blob: str | None = None
    index_blob: str | None = None
    mode_changed: bool = False  # The file is in HEAD and on disk, with different modes.

    @property
    def untracked(self) -> bool:
        return self.staged == "?"

    @property
    def path_in_head(self) -> str:
        return self.renamed_from or self.path

    @property
    def partly_staged(self) -> bool:
        return self.staged not in ".?" and self.unstaged != "."

    @property
    def change(self) -> Literal["new", "modified", "deleted", "renamed", "conflicted"]:
        if self.conflicted:
            return "conflicted"
        if "D" in (self.staged, self.unstaged):
            return "deleted"
        if self.renamed_from:
            return "renamed"
        return "modified" if self.head_blob else "new"

    def ends(self) -> tuple["Dirty", ...]:
        """Split a rename into a removal and a new file. git pairs the two by likeness, whoever made them."""
        if not self.renamed_from:
            return (self,)
        old = Dirty(self.renamed_from, "D", ".", head_blob=self.head_blob)
        return old, self._replace(renamed_from=None, head_blob=None)


class Checkout(Struct, frozen=True):
    branch: str | None  # None when HEAD is detached.
    head: str | None  # None before the first commit.
    upstream: str | None
    ahead: int | None  # None without an upstream, or when it is gone.
    behind: int | None
    dirty: tuple[Dirty, ...]
    operation: str | None = None


def locate(folder: Path) -> Location:
    """Ask git for the worktree that holds `folder`."""
    if not os.path.isdir(folder):
        raise SessError(f"{folder} is not a folder.", "Check the path.")
    git = Git(folder)
    ask = ("rev-parse", "--path-format=absolute")
    places = ("--show-toplevel", "--git-dir", "--git-common-dir")
    result = git.run(*ask, *places)
    if result.ok:
        paths = result.text.split("\n")
        if len(paths) > len(places):  # A folder's name holds a line break, and git has no -z for this.
            paths = [git.out(*ask, place) for place in places]
        return Location(*map(Path, paths))
    if "not a git repository" in result.error:
        hint = "Run sess in one, pass -C DIR, or run `git init`."
        raise NotARepositoryError(f"{folder} is not a git repository.", hint)
    if "must be run in a work tree" in result.error:
        hint = "Run sess in one of its worktrees, or pass -C DIR."
        raise NotARepositoryError(f"{folder} belongs to a repository, but is not in a worktree.", hint)
    raise GitError("rev-parse", result)


def worktree_root(folder: Path) -> Path | None:
    """Return the root of the worktree that holds `folder`. Unlike `locate`, this does not run git."""
    root = find_worktree(os.path.realpath(folder)) if os.path.isdir(folder) else None
    return Path(root) if root else None


def is_worktree(root: Path) -> bool:
    """Return whether git agrees with `worktree_root`. A bare repository's folder may hold a `.git` too."""
    return Git(root).maybe("rev-parse", "--is-inside-work-tree") == "true"


def _tracked_entry(kind: str, entry: str, old_path: str | None) -> Dirty:
    """Parse an entry as https://git-scm.com/docs/git-status#_changed_tracked_entries describes it."""
    letters, kind_of_file, *details, path = entry.split(" ", _FIELDS_BEFORE_PATH[kind])
    staged, unstaged = list(letters.replace("C", "A"))
    is_submodule = kind_of_file.startswith("S")
    if kind == "u":
        return Dirty(path, staged, unstaged, conflicted=True, submodule=is_submodule)
    head_mode, _, worktree_mode, head_blob, index_blob, *_ = map(unless_zero, details)
    if "C" in letters:  # Under `diff.renames=copies`, a new file comes with the one that it resembles.
        old_path = head_blob = None
    mode_changed = None not in (head_mode, worktree_mode) and head_mode != worktree_mode
    return Dirty(path, staged, unstaged, old_path, False, is_submodule, head_blob, index_blob, mode_changed)


def _parse_status(output: str) -> tuple[dict[str, str], list[Dirty]]:
    """Return the headers and the dirty files in the output of `git status --porcelain=v2 -z`."""
    headers = {}
    files = []
    records = iter(output.split("\0"))
    for record in records:
        kind, _, entry = record.partition(" ")
        if kind == "#":
            name, _, value = entry.partition(" ")
            headers[name] = value
        elif kind == "?":
            files.append(Dirty(entry.removesuffix("/"), "?", "?", submodule=entry.endswith("/")))
        elif kind in _FIELDS_BEFORE_PATH:
            old_path = next(records) if kind == "2" else None
            files.append(_tracked_entry(kind, entry, old_path))
    return headers, files


def read_checkout(git: Git, git_dir: Path | None = None) -> Checkout:
    """Ask git for a worktree's state. The operation under way is known only if `git_dir` is given."""
    output = git.out("status", "--porcelain=v2", "-z", "--branch", "--ahead-behind", "-uall")
    headers, files = _parse_status(output)
    ahead = behind = None
    if "branch.ab" in headers:
        ahead, behind = (abs(int(number)) for number in headers["branch.ab"].split())
    return Checkout(
        branch=None if headers["branch.head"] == "(detached)" else headers["branch.head"],
        head=None if headers["branch.oid"] == "(initial)" else headers["branch.oid"],
        upstream=headers.get("branch.upstream"),
        ahead=ahead,
        behind=behind,
        dirty=tuple(files),
        operation=operation_in(git_dir) if git_dir else None,
    )


def dirty_among(git: Git, paths: Sequence[str]) -> list[str]:
    """Return the dirty files at or under these paths, or none if git cannot tell."""
    output = git.maybe("status", "--porcelain=v2", "-z", "-uall", "--", *map(literal, paths))
    _, files = _parse_status(output or "")
    return [file.path for file in files]


def is_out_of_date(git: Git, file: Dirty) -> bool:
    """Return whether `file` is a submodule that lacks the commit which HEAD records, as after a pull."""
    has_moved = file.submodule and (file.staged, file.unstaged) == (".", "M")
    if not has_moved or not file.head_blob:
        return False
    return not Git(git.root / file.path).run("merge-base", "--is-ancestor", file.head_blob, "HEAD").ok


def operation_in(git_dir: Path) -> str | None:
    """Return the name of the merge, rebase or other operation that is under way, if there is one."""
    has_reftable = (git_dir / "reftable").is_dir()
    for marker, operation in _OPERATIONS.items():
        if (git_dir / marker).exists():
            return operation
        # With a reftable these two are refs, and no file shows them.
        is_ref = has_reftable and marker in ("CHERRY_PICK_HEAD", "REVERT_HEAD")
        if is_ref and Git(git_dir).run("--git-dir=.", "rev-parse", "-q", "--verify", marker).ok:
            return operation
    return None


def clone_of(root: Path) -> Path:
    """Return the git folder that the worktrees of one clone share, found without running git."""
    try:
        git_dir = root / os.fsdecode((root / ".git").read_bytes()).removeprefix("gitdir:").strip()
        return (git_dir / os.fsdecode((git_dir / "commondir").read_bytes()).strip()).resolve()
    except (OSError, ValueError):
        return root / ".git"


def repository_name(folder: Path | None) -> str | None:
    """Return the name of the repository that holds a folder, which all of its worktrees share."""
    if folder is None:
        return None
    root = worktree_root(folder)
    if root is None:
        return folder.name
    git_folder = clone_of(root)
    if git_folder.name.startswith("."):
        return git_folder.parent.name
    return git_folder.name.removesuffix(".git")


def ignored_among(git: Git, paths: Iterable[str]) -> set[str]:
    """Return the paths that git ignores. Tracked files are never among them."""
    names = as_fields(f"./{path}" for path in paths)
    if not names:
        return set()
    found = git.run("check-ignore", "-z", "--stdin", stdin=names).text
    return {path.removeprefix("./") for path in found.split("\0") if path}


def why_uncommittable(git: Git, dirty: Dirty) -> str | None:
    """Return why a file cannot be committed as it is on disk, or None if it can."""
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
