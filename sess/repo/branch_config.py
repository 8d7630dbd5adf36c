"""The `branch.NAME.*` settings of many branches at once.

git rewrites the whole config file for each branch that it deletes and each key that it sets, which takes
seconds for a thousand branches. So the file is rewritten here, once.
"""

import os
import shutil
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from pathlib import Path

from sess.base.errors import SessError
from sess.repo.branches import read_config
from sess.repo.git import Git


def branch_configs(git: Git) -> dict[str, dict[str, str]]:
    """Return the settings of each branch that has any, under their full keys."""
    configs: dict[str, dict[str, str]] = {}
    for key, value in read_config(git).items():
        section, _, branch = key.rpartition(".")[0].partition(".")
        if section == "branch" and branch:
            configs.setdefault(branch, {})[key] = value
    return configs


def remove_branch_configs(git: Git, branches: Collection[str]) -> None:
    """Remove the sections of these branches. Each runs to the next line that opens with `[`."""
    headers = {_header(branch) for branch in branches}

    def without_sections(text: str) -> str:
        kept, is_removed = [], False
        for line in text.removesuffix("\n").split("\n"):
            if line.lstrip().startswith("["):
                is_removed = line.strip() in headers
            if not is_removed:
                kept.append(f"{line}\n")
        return "".join(kept)

    if branches:
        _rewrite_config(git, without_sections)


def add_branch_configs(git: Git, settings: Mapping[str, str]) -> None:
    """Add those of the settings, given by their full keys, that are not set."""
    present = read_config(git) if settings else {}
    sections: dict[str, str] = defaultdict(str)
    for key, value in settings.items():
        if key not in present:
            branch, _, name = key.removeprefix("branch.").rpartition(".")
            sections[branch] += f"\t{name} = {_quoted(value)}\n"
    added = "".join(f"{_header(branch)}\n{lines}" for branch, lines in sections.items())
    if added:
        _rewrite_config(git, lambda text: text.removesuffix("\n") + "\n" + added)


def _rewrite_config(git: Git, change: Callable[[str], str]) -> None:
    """Write the new text as `config.lock` and rename that, which is how git keeps other writers out."""
    path = Path(git.own_path("config")).resolve()
    lock = path.with_name(f"{path.name}.lock")
    try:
        lock.touch(exist_ok=False)
    except FileExistsError:
        raise SessError(f"{lock} exists: git is busy here.", "If no git is running, delete it.") from None
    try:
        shutil.copymode(path, lock)
        lock.write_bytes(os.fsencode(change(os.fsdecode(path.read_bytes()))))
        lock.replace(path)
    except BaseException:
        lock.unlink(missing_ok=True)
        raise


def _header(branch: str) -> str:
    return f"[branch {_quoted(branch)}]"


def _quoted(text: str) -> str:
    escaped = text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return f'"{escaped}"'
