"""Telling a package manager's changes to a manifest from all others."""

import re
from collections.abc import Collection, Iterable

from sess.ledger.model import OwnedFile
from sess.ledger.ownership.contents import Contents
from sess.repo.hunks import Hunk, Lines, apply_hunks, diff

_WORD = r"[\w@][\w@./-]*"
# What a package manager writes around a package: a version, a section's name, an option's key.
_SCAFFOLDING = (
    r"(?i)v?\d.*|.*dependenc.*|require(?:-dev)?|dev|(?:dev-)?packages|imports|tool\..*|gem|indirect"
    r"|version|extras|default-features|optional|workspace|true|false|latest|npm|jsr"
)
_FEATURES = r"features = \[.*?\]|(?<=\w)\[[\w, -]+\]"


def _words(lines: Iterable[str]) -> set[str]:
    """Python and Rust treat `-` and `_` in a package's name alike."""
    return set(re.findall(_WORD, re.sub(_FEATURES, "", "\n".join(lines)).lower().replace("_", "-")))


def _is_about(hunk: Hunk, old: Lines, packages: set[str]) -> bool:
    removed = hunk.replaces(old)
    old_words = _words(removed)
    new_words = _words(hunk.lines)
    if packages.isdisjoint(old_words | new_words):
        return False
    if not all(word in packages or re.fullmatch(_SCAFFOLDING, word) for word in old_words ^ new_words):
        return False
    # A version is part of the change only beside its package. The next line's may be someone else's.
    for lines, other_side in ((removed, new_words), (hunk.lines, old_words)):
        for line in lines:
            words = _words([line])
            if packages.isdisjoint(words) and any(re.match(r"v?\d", word) for word in words - other_side):
                return False
    return True


def take_packages(packages: Collection[str], old: Lines, new: Lines) -> Lines:
    """Return `old` with those of its differences from `new` that are only about these packages."""
    names = _words(packages)
    return apply_hunks(old, [hunk for hunk in diff(old, new) if _is_about(hunk, old, names)])


def _changed_lines(old: Lines, new: Lines) -> set[str]:
    """Return the lines that only one version has, apart from a comma at their end."""
    return {line.strip(" \t\n,") for line in old} ^ {line.strip(" \t\n,") for line in new}


def _with_named_versions(lock: Lines) -> Lines:
    """Join each version to the line above it, where a lock file such as Cargo's names the package."""
    return re.sub(r'\n(?= *"?version\b)', " ", "".join(lock)).split("\n")


def changes_name_any(contents: Contents, lock: str, packages: Iterable[str]) -> bool:
    """Return whether the changed lines of a lock file name one of the packages."""
    changed = _changed_lines(
        _with_named_versions(contents.base(lock)), _with_named_versions(contents.now(lock))
    )
    text = "\n".join(changed).lower().replace("_", "-")
    return any(re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", text) for name in _words(packages))


def left_out_packages(contents: Contents, manifest: OwnedFile) -> list[str]:
    """Return the packages, and any other keys, in the changes to a manifest that are not to be committed."""
    committed = apply_hunks(contents.base(manifest.path), manifest.hunks)
    words = _words(_changed_lines(committed, contents.now(manifest.path)))
    return [word for word in words if not re.fullmatch(_SCAFFOLDING, word)]
