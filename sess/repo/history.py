"""Reading commits and past file contents, each in one call however many are wanted."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from msgspec import Struct

from sess.base.cache import recall, remember
from sess.repo.git import PLAIN_LOG, Git, GitError, as_lines, literal
from sess.repo.objects import RAW, Entry, parse_raw, read_blobs

Found = TypeVar("Found")
BRANCHES = ("--branches", "--remotes")  # As revisions: every local and every fetched branch.
WITH_FILES = (*RAW, "--diff-merges=first-parent")  # As options: what each commit changed.
MOST_COMMITS = 500
_MOST_PATHSPECS = 100


class Commit(Struct, frozen=True):
    id: str
    message: str
    at: int  # When it was written. A rebase keeps this.
    author: str
    committed_at: int
    date: str  # When it was committed, as YYYY-MM-DD.
    files: Mapping[str, Entry]  # Only where they were asked for.

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0]


class _Walk(Struct, frozen=True):
    tips: Sequence[str]
    found: list[Any]


def read_commits(
    git: Git, *arguments: str, pathspecs: Iterable[str] = (), stdin: bytes | None = None
) -> list[Commit]:
    """Return the commits that `git log` lists with these arguments. With `RAW`, they have their files."""
    layout = "--format=%H%n%at%n%aN%n%ct%n%cs%n%B"
    log = git.out(*PLAIN_LOG, "-z", layout, *arguments, "--", *pathspecs, stdin=stdin)
    commits = []
    for heading, files in parse_raw(log):
        commit, at, author, committed_at, date, message = heading.split("\n", 5)
        commits.append(Commit(commit, message, int(at or 0), author, int(committed_at or 0), date, files))
    return commits


def commits_if_any(git: Git, *arguments: str, paths: Iterable[str] = ()) -> list[Commit]:
    """Return what `read_commits` does, or none for an unknown revision or a branch with no commit yet."""
    with suppress(GitError):
        return read_commits(git, *arguments, pathspecs=map(literal, paths))
    return []


def authored(git: Git, commits: Iterable[str], *options: str) -> list[Commit]:
    """Return the commits with these ids."""
    stdin = as_lines(commits)
    return read_commits(git, "--no-walk=unsorted", "--stdin", *options, stdin=stdin) if stdin else []


def cached_walk(
    git: Git, name: str, revisions: Sequence[str], walk: Callable[[Sequence[str]], list[Found]]
) -> list[Found]:
    """Return what `walk` finds in the history behind `revisions`, newest first.

    The result is cached under `name`, so while history only grows, a later call walks just the new commits.
    """
    tips = git.out("rev-list", "--no-walk", "--ignore-missing", *revisions, "--").split()
    if not tips:
        return []
    key = repr((str(git.root), name))
    earlier = recall("history", key, _Walk)
    if earlier and earlier.tips == tips:
        return earlier.found
    if not earlier or git.maybe("rev-list", "-1", *earlier.tips, "--not", *tips, "--") != "":
        earlier = _Walk((), [])  # History was rewritten.
    found = walk([*tips, "--not", *earlier.tips]) + earlier.found
    # Deepening a shallow clone adds commits behind the same tips.
    if git.out("rev-parse", "--is-shallow-repository") == "false":
        remember("history", key, _Walk(tips, found))
    return found


def commits_containing(git: Git, revisions: Sequence[str], words: Sequence[str]) -> list[Commit]:
    """Return the commits behind `revisions` whose message has one of `words` in any case, newest first."""
    if not revisions:
        return []
    search = ["-i", "-F", *(f"--grep={word}" for word in words)]
    return cached_walk(
        git, repr(words), ["--end-of-options", *revisions], lambda span: read_commits(git, *search, *span)
    )


def file_changes(git: Git, status: str, revisions: Sequence[str], pathspecs: Sequence[str]) -> list[Commit]:
    """Return the commits that added (`status` A) or deleted (D) matching files, with those, newest first."""
    options = ("--ignore-missing", "--full-history", "--no-merges", *RAW, f"--diff-filter={status}")
    return read_commits(git, *options, *revisions, pathspecs=pathspecs)


def commits_by_path(git: Git, paths: Collection[str], since: float) -> dict[str, dict[str, int]]:
    """Return the commits on HEAD that changed each path after `since`, as their times by their ids."""
    named = paths if len(paths) <= _MOST_PATHSPECS else ()
    found: dict[str, dict[str, int]] = {}
    for commit in commits_if_any(git, _max_age(since), *RAW, paths=named):
        for path in commit.files.keys() & paths:
            found.setdefault(path, {})[commit.id] = commit.committed_at
    return found


def _max_age(since: float) -> str:
    return f"--max-age={max(int(since) - 1, 0)}"


def commits_since(git: Git, base: str, tip: str = "HEAD") -> list[Commit]:
    """Return the commits from `base` to `tip`, oldest first. Only the newest `MOST_COMMITS` are read."""
    options = (*WITH_FILES, "--topo-order", "--reverse", f"-{MOST_COMMITS}")
    return commits_if_any(git, *options, "--end-of-options", f"{base}..{tip}")


def unpushed_commits(git: Git, since: float) -> list[Commit]:
    """Return the local commits made after `since` that are on no remote, if there is any remote."""
    commits = commits_if_any(git, _max_age(since), "HEAD", "--branches", "--not", "--remotes")
    return commits if commits and git.maybe("remote") else []


def stash_times(git: Git) -> dict[str, int]:
    """Return when each stash was made, by its name and newest first."""
    stashes = commits_if_any(git, "--walk-reflogs", "refs/stash")
    return {f"stash@{{{number}}}": stash.committed_at for number, stash in enumerate(stashes)}


def last_committed(git: Git, path: str) -> float | None:
    """Return the time of the last commit that changed a file."""
    return next((commit.committed_at for commit in commits_if_any(git, "-1", paths=[path])), None)


def last_commit_of(git: Git, path: str, tip: str) -> str | None:
    return git.maybe("rev-list", "-1", tip, "--", literal(path)) or None


def adding_commit(git: Git, path: str) -> str | None:
    """Return the short id of the newest commit that created `path`."""
    options = ("-1", "--format=%h", "--diff-filter=A", "--no-renames")
    return git.maybe(*PLAIN_LOG, *options, "--", literal(path)) or None


def file_versions(git: Git, wanted: Sequence[tuple[str, str]]) -> dict[tuple[str, str], bytes]:
    """Return the content of each (revision, path) that exists. A partial clone fetches what it lacks."""
    versions = {f"{revision}:{path}": (revision, path) for revision, path in wanted}
    return {versions[name]: content for name, content in read_blobs(git, list(versions), env={}).items()}


def files_containing(git: Git, word: str) -> list[str]:
    """Return the worktree's text files that hold `word`, tracked or not. Ignored files are left out."""
    listed = git.maybe("grep", "--untracked", "--no-recurse-submodules", "-zlIF", "-e", word) or ""
    return list(dict.fromkeys(listed.split("\0")[:-1]))


def ever_used(git: Git, word: str) -> bool:
    """Return whether `word` occurs in a tracked file, or in a commit message on any ref."""
    if git.run("grep", "-qiIF", "-e", word).ok:
        return True
    return bool(git.maybe("rev-list", "--all", "-1", "-i", "-F", f"--grep={word}"))


def index_mtimes(git: Git) -> dict[str, float]:
    """Return, for each file with unstaged changes, its time when git last saw it equal its index entry.

    An entry that `git add -p` made has the time 0: https://git-scm.com/docs/racy-git
    """
    listed = git.out("ls-files", "--modified", "--debug", "-z")
    entries = re.findall(r"([^\0]+)\0.*\n  mtime: (\d+):(\d+)\n.*\n.*\n.*\n?", listed)
    return {path: int(seconds) + int(nanoseconds) / 1e9 for path, seconds, nanoseconds in entries}
