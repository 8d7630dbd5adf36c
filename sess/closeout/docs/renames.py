"""Pairing the files and folders that a change removes with those that take their place."""

import posixpath
from collections.abc import Collection, Mapping

_MOST_COMPARED = 100  # With more new files than this, only those with the same name are compared.


def _lines(content: bytes) -> set[bytes]:
    return set(content.splitlines()) - {b""}


def renamed_files(removed: Mapping[str, bytes], added: Mapping[str, bytes]) -> dict[str, str]:
    """Return new paths by old ones. As in git, two files are a pair if half of their lines are the same."""
    unpaired = {path: _lines(content) for path, content in added.items()}
    renames = {}
    for old_path, content in removed.items():
        old_lines = _lines(content)
        candidates = [path for path in unpaired if posixpath.basename(path) == posixpath.basename(old_path)]
        if len(added) <= _MOST_COMPARED:
            candidates += unpaired
        likeness = {}
        for path in candidates:
            likeness[path] = len(old_lines & unpaired[path]) / max(len(old_lines), len(unpaired[path]), 1)
        best = max(likeness, key=likeness.__getitem__, default=None)
        if best and likeness[best] >= 0.5:
            renames[old_path] = best
            del unpaired[best]
    return renames


def renamed_folders(
    removed: Collection[str], present: Collection[str], files: Mapping[str, str]
) -> dict[str, str]:
    """Return the new path of each removed folder whose renamed `files` all went to one folder."""
    renames = {}
    for folder in removed:
        homes = set()
        for old_path, new_path in files.items():
            if old_path.startswith(f"{folder}/"):
                homes.add(new_path.removesuffix(old_path.removeprefix(folder)))
        if len(homes) == 1 and homes.issubset(present):
            renames[folder] = homes.pop()
    return renames
