"""Telling a package manager's changes to a manifest from all others."""

import re
from collections.abc import Collection, Iterable

from sess.repo.hunks import Hunk, Lines, apply_hunks, diff

_WORD = r"[\w@][\w@./-]*"
# What a package manager writes around a package: a version, a section's name, an option's key.
_SCAFFOLDING = (
    r"(?i)v?\d.*|.*dependenc.*|require(?:-dev)?|dev|(?:dev-)?packages|imports|tool\..*|gem|indirect"
    r"|version|extras|optional|workspace|true|false|latest|npm|jsr"
)
_FEATURES = r"features = \[.*?\]|(?<=\w)\[[\w, -]+\]"


def _words(lines: Iterable[str]) -> set[str]:
    """Python and Rust treat `-` and `_` in a package's name alike."""
    return set(re.findall(_WORD, re.sub(_FEATURES, "", "".join(lines)).lower().replace("_", "-")))


def _is_about(hunk: Hunk, old: Lines, packages: set[str]) -> bool:
    removed = old[hunk.start : hunk.end]
    old_words, new_words = _words(removed), _words(hunk.lines)
    if packages.isdisjoint(old_words | new_words):
        return False
    if not all(word in packages or re.fullmatch(_SCAFFOLDING, word) for word in old_words ^ new_words):
        return False
    # A version is part of the change only beside its package. The next line's may be someone else's.
    for lines, other_side in ((removed, new_words), (hunk.lines, old_words)):
        for line in lines:
            words = _words([line])
            if packages.isdisjoint(words) and any(
                word.lstrip("v")[:1].isdigit() for word in words - other_side
            ):
                return False
    return True


def take_packages(packages: Collection[str], old: Lines, new: Lines) -> Lines:
    """Return `old` with those of its differences from `new` that are only about these packages."""
    names = _words(f"{package}\n" for package in packages)
    return apply_hunks(old, [hunk for hunk in diff(old, new) if _is_about(hunk, old, names)])


def changed_lines(old: Lines, new: Lines) -> set[str]:
    """Return the lines that only one version has, apart from a comma at their end."""
    return {line.strip(" \t\n,") for line in old} ^ {line.strip(" \t\n,") for line in new}


def mentions_any(lines: Iterable[str], packages: Iterable[str]) -> bool:
    """Return whether one of the lines of a lock file holds the name of one of the packages."""
    text = "\n".join(lines).lower().replace("_", "-")
    for name in _words(f"{package}\n" for package in packages):
        if re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", text):
            return True
    return False


def keys_of(lines: Iterable[str]) -> set[str]:
    """Return the packages, and any other keys, that these lines of a manifest name."""
    return {word for word in _words(f"{line}\n" for line in lines) if not re.fullmatch(_SCAFFOLDING, word)}
