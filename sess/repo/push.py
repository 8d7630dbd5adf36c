"""Where a branch is pushed, what would go out, and the push itself."""

import re
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from sess.base.errors import SessError
from sess.base.notices import report_progress
from sess.repo.branches import HEADS, REMOTES, count_commits, is_long_lived, read_config, read_refs
from sess.repo.git import Git, GitError, Result, Watch, as_lines, has_hook, run_watched
from sess.repo.history import Commit, read_commits

_PROBE_SECONDS = 10
_UNATTENDED_SECONDS = 30
_STALL_SECONDS = 120
_HOOK_LINES = 20
_PROGRESS = r"\d% \(\d+/\d+\)|Enumerating objects|Delta compression|Total \d+ \(delta"


class Destination(NamedTuple):
    """The branch of the same name on a remote. Another name is never pushed to."""

    remote: str
    branch: str
    tip: str | None  # As last fetched.
    guessed: bool  # Nothing says that this is the right remote.
    gone: bool  # It was there and has been deleted.
    untracked: bool  # It may be there, but this clone does not fetch it.
    sets_upstream: bool
    follows: str | None  # The branch of another name that it pulls from there.

    @property
    def name(self) -> str:
        return f"{self.remote}/{self.branch}"

    @property
    def may_exist(self) -> bool:
        return self.tip is not None or self.untracked


def find_destination(git: Git, branch: str, default: str | None) -> Destination | None:
    """Return where the branch would be pushed, or None where there is no remote."""
    config = read_config(git)
    remote, guessed = _push_remote(config, branch)
    if remote is None:
        return None
    fetched = read_refs(git, f"{REMOTES}{remote}/")
    tip = fetched.get(f"{REMOTES}{remote}/{branch}")
    upstream = config.get(f"branch.{branch}.merge", "").removeprefix(HEADS)
    pulls_from_there = config.get(f"branch.{branch}.remote") == remote
    follows = None
    if pulls_from_there and upstream not in ("", branch):
        follows = upstream
    # A branch that was cut from the remote's default branch tracks it by accident.
    sets_upstream = follows == default if follows else not upstream

    gone = untracked = False
    if tip is None:
        # A bare clone, the usual home of a set of worktrees, fetches no branch at all.
        untracked = f"remote.{remote}.fetch" not in config
        # With nothing fetched, this is the clone of an empty repository, whose upstream never existed.
        if fetched and pulls_from_there and upstream == branch:
            gone = git.maybe("for-each-ref", "--format=%(upstream)", HEADS + branch) != ""
            untracked = not gone
    return Destination(remote, branch, tip, guessed, gone, untracked, sets_upstream, follows)


def _push_remote(config: Mapping[str, str], branch: str) -> tuple[str | None, bool]:
    """Return the remote that the branch pushes to, and whether that is only a guess."""
    remotes = [match[1] for key in config if (match := re.fullmatch(r"remote\.(.+)\.url", key))]
    if not remotes:
        return None, False
    keys = (f"branch.{branch}.pushremote", "remote.pushdefault", f"branch.{branch}.remote")
    named = next((config[key] for key in keys if config.get(key)), ".")
    if named in remotes:
        return named, False
    if "origin" in remotes:
        return "origin", named != "."
    return remotes[0], named != "." or len(remotes) > 1


def outgoing_commits(git: Git, destination: Destination, *revisions: str) -> list[Commit]:
    """Return the commits of `revisions` that the destination lacks, newest first."""
    published = destination.tip or f"--remotes={destination.remote}"
    return read_commits(git, "--stdin", "--not", published, stdin=as_lines(revisions))


def new_to_remote(git: Git, remote: str, commits: Sequence[str]) -> list[str]:
    """Return those of the commits that no fetched branch of the remote has."""
    walk = ("rev-list", "--stdin", "--not", f"--remotes={remote}")
    unpublished = set(git.lines(*walk, stdin=as_lines(commits)))
    return [commit for commit in commits if commit in unpublished]


def is_on_a_remote(repository: Path, commit: str) -> bool | None:
    """Return whether a fetched branch of that repository has the commit, or None where it cannot tell."""
    if not (repository / ".git").exists():
        return None
    unpublished = Git(repository).maybe("rev-list", "-n1", commit, "--not", "--remotes", "--")
    return None if unpublished is None else not unpublished


class _SilenceError(Exception):
    pass


def _silence_watch(seconds: float, *, from_start: bool) -> Watch:
    """Return a watch that stops git after so long a silence: at any time, or once it has begun to send."""
    heard = time.monotonic() if from_start else None

    def watch(news: str) -> None:
        nonlocal heard
        if lines := news.strip().splitlines():
            report_progress(lines[-1].strip())
        if news and (heard or re.search(_PROGRESS, news)):
            heard = time.monotonic()
        if heard and time.monotonic() > heard + seconds:
            raise _SilenceError

    return watch


def absent_from_remote(git: Git, destination: Destination, *, interactive: bool) -> bool:
    """Ask the remote whether it lacks the branch, since a clone only learns that from a pruning fetch.

    git waits for ever on a silent remote, so that is an error where nobody could press Ctrl-C.
    """
    url = git.maybe("remote", "get-url", "--push", "--", destination.remote) or destination.remote
    probe = ("ls-remote", "--exit-code", "--", url, HEADS + destination.branch)
    seconds = _PROBE_SECONDS if interactive else _UNATTENDED_SECONDS
    try:
        return run_watched(git, probe, _silence_watch(seconds, from_start=True), attended=False).code == 2
    except _SilenceError:
        if interactive:
            return False
        raise SessError(
            f"{destination.branch} was not pushed: {destination.remote} did not answer within {seconds:g} s.",
            "Check the network and the remote's address.",
        ) from None


def push_branch(git: Git, destination: Destination, *, interactive: bool) -> None:
    """Push with a full refspec, because config can make a short one a force, or aim it at another branch."""
    ref = HEADS + destination.branch
    options = ["--porcelain", "--progress", "--no-follow-tags"]
    if destination.sets_upstream:
        options.append("--set-upstream")
    # A password prompt or a hook's tests may rightly be silent for any time.
    may_be_silent = interactive or has_hook(git, "pre-push")
    watch = _silence_watch(_STALL_SECONDS, from_start=not may_be_silent)
    try:
        result = run_watched(
            git, ("push", *options, "--", destination.remote, f"{ref}:{ref}"), watch, attended=interactive
        )
    except _SilenceError:
        raise SessError(
            f"The push of {destination.branch} was stopped after {_STALL_SECONDS:g} s without progress.",
            "It may have arrived all the same; pushing again is safe.",
        ) from None
    if not result.ok:
        raise _refusal(destination, result)


def _refusal(destination: Destination, result: Result) -> GitError:
    """Return the error for a failed push, with git's reason and without its progress and hints."""
    report = result.text.split("\n")
    refusals = [line.split("\t")[-1] for line in report if line.startswith("!")]
    # A pre-push hook writes to the same stdout as git's own report, which then never begins.
    lines = refusals[:1] or report[-_HOOK_LINES:]
    hint = f"{destination.branch} was not pushed."
    if lines[0].startswith("[rejected]"):
        hint += f" Pull {destination.name} first."
    lines += [
        line.rstrip() for line in result.error.split("\n") if not re.search(f"^hint:|{_PROGRESS}", line)
    ]
    return GitError("push", result._replace(error="\n".join(lines)), hint)


def find_base(
    git: Git, destination: Destination, default: str, remote: str | None, long_lived: Sequence[str]
) -> tuple[str, str]:
    """Return the name and the ref of the branch on `remote` that HEAD adds the fewest commits to.

    That is the default branch, a long-lived one, or the one below in a stack. With no `remote`, or nothing
    fetched from it, it is the default branch.
    """
    prefix = f"{REMOTES}{remote or destination.remote}/"
    fetched = [ref.removeprefix(prefix) for ref in read_refs(git, prefix)]
    if default not in fetched:
        return default, HEADS + default
    if remote is None:
        return default, prefix + default
    chosen = git.maybe("config", f"branch.{destination.branch}.gh-merge-base")  # As `gh pr create` reads it.
    if chosen in fetched:
        return chosen, prefix + chosen
    below = read_refs(git, "--merged=HEAD", f"--no-merged={prefix}{default}", prefix)
    candidates = [default]
    for name in fetched:
        if name in (default, destination.branch):
            continue
        if prefix + name in below or name == destination.follows or is_long_lived(name, None, long_lived):
            candidates.append(name)
    # Of those that tie, the default branch comes first.
    nearest = min(candidates, key=lambda name: count_commits(git, f"{prefix}{name}..HEAD"))
    return nearest, prefix + nearest
