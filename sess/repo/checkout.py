"""One worktree as it stands: branch, dirty files and any operation under way."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from sess.base.errors import SessError
from sess.repo.git import Git, GitError, literal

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


class NotARepositoryError(SessError):
    def __init__(self, folder: Path) -> None:
        super().__init__(
            f"{folder} is not a git repository.", "Run sess in one, pass -C DIR, or run `git init`."
        )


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
        """A rename as a removal and a new file. git pairs the two by their likeness, whoever made them."""
        if not self.renamed_from:
            return (self,)
        old = Dirty(self.renamed_from, "D", ".", head_blob=self.head_blob)
        return old, self._replace(renamed_from=None, head_blob=None)


class Checkout(NamedTuple):
    branch: str | None  # None when HEAD is detached.
    head: str | None  # None before the first commit.
    upstream: str | None
    ahead: int | None  # None without an upstream, or when it is gone.
    behind: int | None
    dirty: tuple[Dirty, ...]
    operation: str | None = None


def locate(folder: Path) -> Location:
    """The worktree that holds `folder`."""
    if not os.path.isdir(folder):
        raise SessError(f"{folder} is not a folder.", "Check the path.")
    git, ask = Git(folder), ("rev-parse", "--path-format=absolute")
    places = ("--show-toplevel", "--git-dir", "--git-common-dir")
    result = git.run(*ask, *places)
    if result.ok:
        paths = result.text.split("\n")
        if len(paths) > len(places):  # A folder's name holds a line break, and git has no -z for this.
            paths = [git.out(*ask, place) for place in places]
        return Location(*map(Path, paths))
    if "not a git repository" in result.error or "must be run in a work tree" in result.error:
        raise NotARepositoryError(folder)
    raise GitError("rev-parse", result)


def worktree_root(folder: Path) -> Path | None:
    """The same root without running git, for when many folders must be placed."""
    if not os.path.isdir(folder):
        return None
    real = Path(os.path.realpath(folder))
    return next((each for each in (real, *real.parents) if os.path.exists(each / ".git")), None)


def _entries(fields: Iterator[str], headers: dict[str, str]) -> Iterator[Dirty]:
    for entry in fields:
        kind, _, rest = entry.partition(" ")
        if kind == "#":
            name, _, value = rest.partition(" ")
            headers[name] = value
        elif kind == "?":
            yield Dirty(rest.removesuffix("/"), "?", "?", submodule=rest.endswith("/"))
        elif kind in ("1", "2", "u"):
            parts = rest.split(" ", {"1": 7, "2": 8, "u": 9}[kind])
            blob = parts[5] if kind != "u" and parts[5].strip("0") else None
            old_path = next(fields) if kind == "2" else None
            if (
                "C" in parts[0]
            ):  # Under `diff.renames=copies`, a new file comes with the one that it resembles.
                parts[0], old_path, blob = parts[0].replace("C", "A"), None, None
            yield Dirty(parts[-1], parts[0][0], parts[0][1], old_path, kind == "u", parts[1][0] == "S", blob)


def read_checkout(git: Git, git_dir: Path | None = None) -> Checkout:
    """`git_dir` is needed to tell the operation, which porcelain status does not name."""
    headers: dict[str, str] = {}
    fields = git.out("status", "--porcelain=v2", "-z", "--branch", "--ahead-behind", "-uall").split("\0")
    dirty = tuple(_entries(iter(fields), headers))
    ahead, behind = (
        [abs(int(n)) for n in headers["branch.ab"].split()] if "branch.ab" in headers else (None, None)
    )
    return Checkout(
        branch=None if headers["branch.head"] == "(detached)" else headers["branch.head"],
        head=None if headers["branch.oid"] == "(initial)" else headers["branch.oid"],
        upstream=headers.get("branch.upstream"),
        ahead=ahead,
        behind=behind,
        dirty=dirty,
        operation=operation_in(git_dir) if git_dir else None,
    )


def dirty_among(git: Git, paths: Sequence[str]) -> list[str]:
    """The dirty files at or under these paths; none where git cannot tell."""
    status = git.maybe("status", "--porcelain=v2", "-z", "-uall", "--", *map(literal, paths))
    return [each.path for each in _entries(iter((status or "").split("\0")), {})]


def is_out_of_date(git: Git, dirty: Dirty) -> bool:
    """Whether it is a submodule that lacks the commit which HEAD records, as after a pull."""
    if not (dirty.submodule and dirty.head_blob and (dirty.staged, dirty.unstaged) == (".", "M")):
        return False
    return not Git(git.root / dirty.path).run("merge-base", "--is-ancestor", dirty.head_blob, "HEAD").ok


def operation_in(git_dir: Path) -> str | None:
    return next((name for marker, name in _OPERATIONS.items() if (git_dir / marker).exists()), None)
