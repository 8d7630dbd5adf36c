"""Finding all of a client's config folders. Someone with two accounts has two.

The hook imports this, so it loads nothing slow.
"""

import os
import zlib

from sess.base.paths import state_folder


def _entries(folder: str, prefix: str = "") -> list[str]:
    try:
        return [f"{folder}/{name}" for name in sorted(os.listdir(folder)) if name.startswith(prefix)]
    except OSError:
        return []


def _links_folder(variable: str) -> str:
    return f"{state_folder()}/config-folders/{variable}"


def folder_in_use(variable: str, default_name: str) -> str:
    """Return the folder that the environment variable names, or else the default in the home folder."""
    return os.path.abspath(os.path.expanduser(os.environ.get(variable) or f"~/{default_name}"))


def remember_folder_in_use(variable: str, default_name: str) -> None:
    """Keep a link to the folder, so that a command that runs without the variable finds it too."""
    folder = folder_in_use(variable, default_name)
    if folder.startswith(os.path.expanduser(f"~/{default_name}")):
        return
    try:
        os.makedirs(state_folder(), mode=0o700, exist_ok=True)
        os.makedirs(_links_folder(variable), exist_ok=True)
        os.symlink(folder, f"{_links_folder(variable)}/{zlib.crc32(os.fsencode(folder)):08x}")
    except OSError:
        pass  # It is known already, or the state folder is read-only.


def config_folders(variable: str, default_name: str) -> list[str]:
    """Return the folder in use, those named like the default (`~/.claude-work`), and the remembered ones."""
    folders = [folder_in_use(variable, default_name), *_entries(os.path.expanduser("~"), default_name)]
    folders += [os.readlink(link) for link in _entries(_links_folder(variable)) if os.path.islink(link)]
    by_real_path: dict[str, str] = {}
    for folder in dict.fromkeys(folders):
        if os.path.isdir(folder):
            by_real_path.setdefault(os.path.realpath(folder), folder)
    return list(by_real_path.values())
