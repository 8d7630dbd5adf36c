"""Where `sess` keeps its own files. The hook imports this, so it loads nothing but `os`."""

import os
import sys


def _base(variable: str, on_linux: str) -> str:
    """Return the folder that an XDG variable names, or else this platform's default."""
    configured = os.environ.get(variable, "")
    if os.path.isabs(configured):
        return configured
    return os.path.expanduser("~/Library/Application Support" if sys.platform == "darwin" else on_linux)


def state_folder() -> str:
    chosen = os.environ.get("SESS_STATE_DIR")
    if chosen:
        return os.path.abspath(os.path.expanduser(chosen))
    return os.path.join(_base("XDG_STATE_HOME", "~/.local/state"), "sess")


def user_config_file() -> str:
    return os.path.join(_base("XDG_CONFIG_HOME", "~/.config"), "sess", "config.toml")
