"""Where OpenCode keeps its files, and what it calls a session. This imports nothing slow."""

import os

from sess.agents.folders import names_in


def xdg_folder(variable: str, default: str) -> str:
    return os.path.join(os.environ.get(variable) or os.path.expanduser(default), "opencode")


def database_paths() -> list[str]:
    """Return the databases that exist. Each release channel has its own."""
    folder = xdg_folder("XDG_DATA_HOME", "~/.local/share")
    names = [name for name in names_in(folder) if name.startswith("opencode") and name.endswith(".db")]
    paths = [os.path.join(folder, name) for name in [os.environ.get("OPENCODE_DB", ""), *names]]
    return [path for path in dict.fromkeys(paths) if os.path.isfile(path)]


def given_title(title: str) -> str:
    """Return a session's title, or nothing while it has only the placeholder with its start time."""
    is_placeholder = title.startswith("New session - ") and title.endswith("Z")
    return "" if is_placeholder else title
