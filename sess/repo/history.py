"""Reading commit messages and past file contents, each in one call however many are wanted."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

from sess.base.cache import recall, remember
from sess.repo.git import PLAIN_LOG, Git, as_lines, literal
from sess.repo.objects import read_blobs

Found = TypeVar("Found")
# A user's config could hide root commits, or follow a path to its earlier names.
LOG = ("-c", "log.showRoot=true", "-c", "log.follow=false", *PLAIN_LOG)
BRANCHES = ("--branches", "--remotes")  # As revisions: every local and every fetched branch.
_MOST_PATHSPECS = 100
MOST_COMMITS = 500


class Commit(NamedTuple):
    id: str
    message: str

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0]


class FileChange(NamedTuple):
    """A commit that added or deleted a file."""

    path: str
    commit: str
    date: str  # YYYY-MM-DD.
    message: str


class _Walk(NamedTuple):
    tips: Sequence[str]
    found: list[Any]


def read_commits(git: Git, *arguments: str, stdin: bytes | None = None) -> list[Commit]:
    """Return the commits that `git log` lists with these arguments."""
    entries = git.fields(*LOG, "-z", "--format=%H %B", *arguments, "--", stdin=stdin)
    return [Commit(*entry.split(" ", 1)) for entry in entries]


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


def changes(git: Git, commits: Iterable[str]) -> dict[str, dict[str, str]]:
    """Return, for each commit, git's status letter for each path that differs from its first parent."""
    stdin = as_lines(commits)
    if not stdin:
        return {}
    options = ("--no-walk=unsorted", "--stdin", "-z", "--format=%H", "--name-status", "--no-renames")
    fields = iter(git.out(*LOG, *options, "--diff-merges=first-parent", stdin=stdin).split("\0"))
    found: dict[str, dict[str, str]] = {}
    paths: dict[str, str] = {}
    for field in map(str.strip, fields):
        if len(field) == 1:
            paths[next(fields)] = field
        elif field:
            paths = found.setdefault(field, {})
    return found


def folder_pathspec(folder: str) -> str:
    """Return a pathspec for everything in a folder, which may be `.` for the root."""
    return literal("" if folder == "." else folder)


def file_changes(
    git: Git, status: str, revisions: Sequence[str], pathspecs: Sequence[str]
) -> list[FileChange]:
    """Return each time that a commit added (`status` A) or deleted (D) a matching file, newest first."""
    options = ("--ignore-missing", "--full-history", "--no-merges", "--no-renames", f"--diff-filter={status}")
    layout = ("-z", "--name-only", "--format=%x00%H %cs %B")
    log = git.out(*LOG, *options, *layout, *revisions, "--", *pathspecs)
    found = []
    for record in log.strip("\0").split("\0\0"):
        header, _, paths = record.partition("\0\n")
        if paths:
            commit, date, message = header.split(" ", 2)
            found += [FileChange(path, commit, date, message) for path in paths.split("\0")]
    return found


def file_versions(git: Git, wanted: Sequence[tuple[str, str]]) -> dict[tuple[str, str], bytes]:
    """Return the content of each (revision, path) that exists. A partial clone fetches what it lacks."""
    versions = {f"{revision}:{path}": (revision, path) for revision, path in wanted}
    return {versions[name]: content for name, content in read_blobs(git, list(versions), env={}).items()}


def versions_on_branches(git: Git, path: str) -> set[bytes]:
    """Return the distinct contents that a file has on the local and the fetched branches."""
    tips = git.out("rev-list", "--no-walk", *BRANCHES).split()
    return set(file_versions(git, [(tip, path) for tip in tips]).values())


def files_containing(git: Git, word: str) -> list[str]:
    """Return the worktree's text files that hold `word`, tracked or not. Ignored files are left out."""
    listed = git.maybe("grep", "--untracked", "--no-recurse-submodules", "-zlIF", "-e", word) or ""
    return list(dict.fromkeys(listed.split("\0")[:-1]))


def ever_used(git: Git, word: str) -> bool:
    """Return whether `word` occurs in a tracked file, or in a commit message on any ref."""
    if git.run("grep", "-qiIF", "-e", word).ok:
        return True
    return bool(git.maybe("rev-list", "--all", "-1", "-i", "-F", f"--grep={word}"))


def last_committed(git: Git, path: str) -> float | None:
    """Return the time of the last commit that changed a file."""
    stamp = git.maybe(*LOG, "-1", "--format=%ct", "--", literal(path))
    return float(stamp) if stamp else None


class Authored(NamedTuple):
    id: str
    at: int  # A rebase keeps this and the subject.
    subject: str


def commits_by_path(git: Git, paths: Collection[str], since: float) -> dict[str, dict[str, int]]:
    """Return the commits on HEAD that changed each path after `since`, as their times by their ids."""
    pathspecs = [literal(path) for path in paths] if len(paths) <= _MOST_PATHSPECS else []
    options = (f"--max-age={max(int(since) - 1, 0)}", "--format=/%H %ct", "--name-only", "--no-renames")
    commits: dict[str, dict[str, int]] = {}
    commit, at = "", "0"
    for field in (git.maybe(*PLAIN_LOG, "-z", *options, "--", *pathspecs) or "").split("\0"):
        path = field.removeprefix("\n")
        if field.startswith("/"):  # No path does.
            commit, at = field[1:].split()
        elif path in paths:
            commits.setdefault(path, {})[commit] = int(at)
    return commits


def index_mtime(git: Git, path: str) -> float:
    """Return the file's time when git last saw it equal its index entry, or 0 if it never did.

    An entry that `git add -p` made has no time: https://git-scm.com/docs/racy-git
    """
    found = re.search(r"^  mtime: (\d+):(\d+)", git.out("ls-files", "--debug", "--", literal(path)), re.M)
    return int(found[1]) + int(found[2]) / 1e9 if found else 0


def stash_times(git: Git) -> dict[str, int]:
    """Return when each stash was made, by its name and newest first."""
    times = (git.maybe(*PLAIN_LOG, "--walk-reflogs", "--format=%ct", "refs/stash", "--") or "").split()
    return {f"stash@{{{number}}}": int(at) for number, at in enumerate(times)}


def authored(git: Git, commits: Sequence[str]) -> list[Authored]:
    """Return the author time and the subject of each commit."""
    options = ("-z", "--no-walk=unsorted", "--stdin", "--format=%H %at %s")
    found = []
    for row in git.fields(*PLAIN_LOG, *options, stdin=as_lines(commits)):
        commit, at, subject = row.split(" ", 2)
        found.append(Authored(commit, int(at or 0), subject))
    return found


class Change(NamedTuple):
    commit: str
    subject: str
    paths: frozenset[str]


def commits_since(git: Git, base: str, tip: str = "HEAD") -> list[Change]:
    """Return the commits from `base` to `tip`, oldest first. Only the newest `MOST_COMMITS` are read."""
    options = ("--no-commit-header", "--format=%H %s", "--topo-order", "--reverse", f"-{MOST_COMMITS}")
    subjects = {}
    listed = git.maybe("rev-list", *options, "--end-of-options", f"{base}..{tip}", "--") or ""
    for line in listed.split("\n"):
        commit, _, subject = line.partition(" ")
        if commit:
            subjects[commit] = subject
    paths = changes(git, subjects)
    return [Change(commit, subject, frozenset(paths.get(commit, ()))) for commit, subject in subjects.items()]


def last_commit_of(git: Git, path: str, tip: str = "HEAD") -> str | None:
    return git.maybe("rev-list", "-1", tip, "--", literal(path)) or None


def unpushed_commits(git: Git, since: float) -> list[Authored]:
    """Return the local commits made after `since` that are on no remote, if there is any remote."""
    revisions = ("HEAD", "--branches", "--not", "--remotes")
    commits = git.maybe("rev-list", f"--max-age={max(int(since) - 1, 0)}", *revisions)
    if not commits or not git.maybe("remote"):
        return []
    return authored(git, commits.split())


def adding_commit(git: Git, path: str) -> str | None:
    """Return the short id of the newest commit that created `path`."""
    options = ("-1", "--format=%h", "--diff-filter=A", "--no-renames")
    return git.maybe(*PLAIN_LOG, *options, "--", literal(path)) or None


def recent_subjects(git: Git) -> list[str]:
    return (git.maybe(*PLAIN_LOG, "-n40", "--no-merges", "--format=%s") or "").splitlines()
