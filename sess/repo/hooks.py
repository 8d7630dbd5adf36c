"""Which of the user's git hooks exist."""

import os

from sess.repo.git import Git


def has_hook(git: Git, event: str) -> bool:
    """Return whether git would run a hook for `event`, from its hooks folder or from its config."""
    if os.access(git.own_path(f"hooks/{event}"), os.X_OK):
        return True
    # Git 2.54 brought both this command and the hooks in config: https://git-scm.com/docs/git-hook
    return bool(git.maybe("hook", "list", event))
