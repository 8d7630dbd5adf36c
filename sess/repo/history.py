"""Reading commit messages and past file contents, each in one call however many are wanted."""

import io
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sess.base.cache import recall, remember
from sess.repo.git import PLAIN_LOG, Git, as_lines, literal

# A user's config could hide root commits, or follow a path to its earlier names.
_LOG = ("-c", "log.showRoot=true", "-c", "log.follow=false", *PLAIN_LOG)


class Commit(NamedTuple):
    id: str
    message: str


class _Search(NamedTuple):
    tips: Sequence[str]
    commits: list[Commit]


def _search(git: Git, revisions: Sequence[str], words: Sequence[str]) -> list[Commit]:
    patterns = ("-i", "-F", *(f"--grep={word}" for word in words))
    log = git.out(*_LOG, "-z", "--format=%H %B", *patterns, *revisions, "--")
    return [Commit(*record.partition(" ")[::2]) for record in log.split("\0") if record]


def commits_containing(git: Git, revisions: Sequence[str], words: Sequence[str]) -> list[Commit]:
    """Those reachable from `revisions` whose message has one of `words` in any case, newest first.

    While history only grows, a later call walks just the new commits.
    """
    tips = (
        git.out("rev-list", "--no-walk", "--ignore-missing", "--end-of-options", *revisions, "--").split()
        if revisions
        else []
    )
    if not tips:
        return []
    key = repr((str(git.root), words))
    earlier = recall("history", key, _Search)
    if not earlier or git.maybe("rev-list", "-1", *earlier.tips, "--not", *tips, "--") != "":
        earlier = _Search((), [])
    if earlier.tips == tips:
        return earlier.commits
    commits = _search(git, [*tips, "--not", *earlier.tips], words) + earlier.commits
    # Deepening a shallow clone adds commits behind the same tips.
    if git.out("rev-parse", "--is-shallow-repository") == "false":
        remember("history", key, _Search(tips, commits))
    return commits


def changes(git: Git, commits: Iterable[str]) -> dict[str, dict[str, str]]:
    """For each commit, the status letter of each path that differs from its first parent."""
    stdin = as_lines(commits)
    if not stdin:
        return {}
    options = ("--no-walk=unsorted", "--stdin", "-z", "--format=%H", "--name-status", "--no-renames")
    fields = iter(git.out(*_LOG, *options, "--diff-merges=first-parent", stdin=stdin).split("\0"))
    found: dict[str, dict[str, str]] = {}
    paths: dict[str, str] = {}
    for field in map(str.strip, fields):
        if len(field) == 1:
            paths[next(fields)] = field
        elif field:
            paths = found.setdefault(field, {})
    return found


def file_versions(git: Git, wanted: Sequence[tuple[str, str]]) -> dict[tuple[str, str], bytes]:
    """The content of each (revision, path) that exists."""
    askable = [pair for pair in wanted if "\n" not in pair[1]]
    if not askable:
        return {}
    stdin = "".join(f"{revision}:{path}\n" for revision, path in askable).encode(errors="surrogateescape")
    stream = io.BytesIO(git.run("cat-file", "--batch", stdin=stdin).data)
    found = {}
    for pair in askable:
        header = stream.readline().split()
        if len(header) == 3 and header[2].isdigit():
            content = stream.read(int(header[2]) + 1)[:-1]
            if header[1] == b"blob":
                found[pair] = content
    return found


def ever_used(git: Git, word: str) -> bool:
    """Whether `word` occurs in a tracked file, or in a commit message on any ref."""
    return git.run("grep", "-qiIF", "-e", word).ok or bool(
        git.maybe("rev-list", "--all", "-1", "-i", "-F", f"--grep={word}")
    )


def fork_point(git: Git, base: str) -> str | None:
    """Where HEAD left `base`, or `base` itself in a shallow clone. None for no such commit."""
    commit = git.maybe("rev-parse", "--verify", "--quiet", "--end-of-options", f"{base}^{{commit}}")
    return commit and (git.maybe("merge-base", commit, "HEAD") or commit)


def last_committed(git: Git, path: str) -> float | None:
    stamp = git.maybe(*_LOG, "-1", "--format=%ct", "--", literal(path))
    return float(stamp) if stamp else None
