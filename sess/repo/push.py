"""Where a branch is pushed, what would go out, and the push itself."""

import os
import re
import time
from typing import NamedTuple

from sess.base.errors import SessError
from sess.base.progress import report_progress
from sess.repo.branches import HEADS, read_config, read_refs
from sess.repo.git import PLAIN_LOG, Git, GitError, Result
from sess.repo.watched import Watch, run_watched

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


class Commit(NamedTuple):
    id: str
    subject: str


def find_destination(git: Git, branch: str, main: str | None) -> Destination | None:
    """None where there is no remote."""
    config = read_config(git)
    remotes = [key[7:-4] for key in config if key.startswith("remote.") and key.endswith(".url")]
    if not remotes:
        return None
    pulls_from, pulls = config.get(f"branch.{branch}.remote", "."), config.get(f"branch.{branch}.merge")
    named = config.get(f"branch.{branch}.pushremote") or config.get("remote.pushdefault") or pulls_from
    remote = next(name for name in (named, "origin", remotes[0]) if name in remotes)
    guessed = remote != named and (named != "." or (remote != "origin" and len(remotes) > 1))
    fetched = read_refs(git, f"refs/remotes/{remote}/")
    tip = fetched.get(f"refs/remotes/{remote}/{branch}")
    absent = not tip and (pulls_from, pulls) == (remote, HEADS + branch)
    untracked = absent and git.maybe("for-each-ref", "--format=%(upstream)", HEADS + branch) == ""
    # A branch that was cut from the remote main line tracks it by accident.
    by_accident = branch != main and (pulls_from, pulls) == (remote, f"{HEADS}{main}")
    # The clone of an empty repository has an upstream that never existed.
    gone = absent and not untracked and bool(fetched)
    # A bare clone, the usual home of a set of worktrees, fetches no branch at all.
    untracked = (untracked and bool(fetched)) or not (tip or f"remote.{remote}.fetch" in config)
    pulled = pulls.removeprefix(HEADS) if pulls and pulls_from == remote else branch
    follows = None if pulled == branch else pulled
    return Destination(remote, branch, tip, guessed, gone, untracked, not pulls or by_accident, follows)


def _unpublished(to: Destination, *tips: str) -> list[str]:
    return [*tips, "--not", to.tip or f"--remotes={to.remote}", "--"]


def outgoing_commits(git: Git, to: Destination, *tips: str) -> list[Commit]:
    """Newest first."""
    listing = git.out(*PLAIN_LOG, "--format=%H %s", *_unpublished(to, *tips))
    return [Commit(*line.partition(" ")[::2]) for line in listing.split("\n") if line]


def outgoing_paths(git: Git, to: Destination, tip: str) -> set[str]:
    options = ("--format=", "--name-only", "--no-renames", "-z")
    return set(filter(None, git.out(*PLAIN_LOG, *options, *_unpublished(to, tip)).split("\0")))


def commits_behind(git: Git, to: Destination, tip: str) -> int:
    return int(git.out("rev-list", "--count", f"{tip}..{to.tip}", "--")) if to.tip else 0


class _SilenceError(Exception):
    pass


def _silence_watch(seconds: float, *, from_start: bool) -> Watch:
    """Counts from git's last word, and unless `from_start` only once git has begun to send."""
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


def absent_from_remote(git: Git, to: Destination, *, interactive: bool) -> bool:
    """Asks the remote: a clone learns of a deletion only from a pruning fetch. False where it cannot ask.

    git waits for ever on a silent remote, so that is an error where nobody could press Ctrl-C.
    """
    url = git.maybe("remote", "get-url", "--push", "--", to.remote) or to.remote
    probe = ("ls-remote", "--exit-code", "--", url, HEADS + to.branch)
    seconds = _PROBE_SECONDS if interactive else _UNATTENDED_SECONDS
    try:
        return run_watched(git, probe, _silence_watch(seconds, from_start=True), attended=False).code == 2
    except _SilenceError:
        if interactive:
            return False
        raise SessError(
            f"{to.branch} was not pushed: {to.remote} did not answer within {seconds:g} s.",
            "Check the network and the remote's address.",
        ) from None


def push_branch(git: Git, to: Destination, *, interactive: bool) -> None:
    """The refspec is whole because config can turn a short one into a force, or a push to the main line."""
    ref = HEADS + to.branch
    options = ["--porcelain", "--progress", "--no-follow-tags", *["--set-upstream"] * to.sets_upstream]
    # A password prompt or a hook's tests may rightly be silent for any time.
    hook = git.own_path("hooks/pre-push")
    watch = _silence_watch(_STALL_SECONDS, from_start=not (interactive or os.access(hook, os.X_OK)))
    try:
        result = run_watched(
            git, ("push", *options, "--", to.remote, f"{ref}:{ref}"), watch, attended=interactive
        )
    except _SilenceError:
        raise SessError(
            f"The push of {to.branch} was stopped after {_STALL_SECONDS:g} s without progress.",
            "It may have arrived all the same; pushing again is safe.",
        ) from None
    if not result.ok:
        raise _refusal(to, result)


def _refusal(to: Destination, result: Result) -> GitError:
    report = result.text.split("\n")
    refusal = next((line.split("\t")[-1] for line in report if line.startswith("!")), "")
    # A pre-push hook writes to the same stdout as git's own report, which then never begins.
    said = [refusal] if refusal else report[-_HOOK_LINES:]
    said += [line.rstrip() for line in result.error.split("\n") if not re.search(f"^hint:|{_PROGRESS}", line)]
    fix = f" Pull {to.remote}/{to.branch} first." if refusal.startswith("[rejected]") else ""
    return GitError("push", result._replace(error="\n".join(said)), f"{to.branch} was not pushed.{fix}")
