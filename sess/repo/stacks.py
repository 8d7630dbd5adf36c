"""Which branch the current branch builds on, and what it adds to that."""

from collections.abc import Sequence

from sess.repo.branches import HEADS, REMOTES, count_commits, read_refs
from sess.repo.default_branch import is_long_lived
from sess.repo.git import PLAIN_LOG, Git
from sess.repo.push import Destination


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
        is_a_base = prefix + name in below or name == destination.follows
        if name not in (default, destination.branch) and (is_a_base or is_long_lived(name, None, long_lived)):
            candidates.append(name)
    # Of those that tie, the default branch comes first.
    nearest = min(candidates, key=lambda name: count_commits(git, f"{prefix}{name}..HEAD"))
    return nearest, prefix + nearest


def messages_since(git: Git, base_ref: str) -> list[str]:
    """Return the messages of the commits that HEAD adds to a ref, oldest first and without merges."""
    log = git.maybe(*PLAIN_LOG, "-z", "--reverse", "--no-merges", "--format=%B", f"{base_ref}..HEAD", "--")
    return [message.strip() for message in (log or "").split("\0") if message.strip()]
