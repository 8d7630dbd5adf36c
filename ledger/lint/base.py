"""The cards as the commit named by `--base` has them."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from sess.base.errors import SessError, UsageError
from sess.base.files import decode
from sess.cards.ids import id_of_file, unpadded
from sess.repo.branches import commit_of, merge_base
from sess.repo.git import Git
from sess.repo.history import file_changes, file_versions, folder_pathspec


class Base(NamedTuple):
    name: str  # As it was typed.
    at_fork: Mapping[str, str]  # By path: a card's text where this branch left the base.
    logged_since: Mapping[str, Sequence[str]]  # By unpadded ID: texts of a card that the base logged since.


def _texts(git: Git, versions: Sequence[tuple[str, str]]) -> list[tuple[str, str]]:
    """Return the path and the text of each (revision, path) that exists and is text."""
    texts = []
    for (_, path), content in file_versions(git, versions).items():
        with suppress(SessError):
            texts.append((path, decode(content, path).text))
    return texts


def read_base(git: Git | None, name: str, card_paths: Sequence[str]) -> Base:
    """Return what the base holds of these cards. It counts a card that the base has already resolved."""
    tip = commit_of(git, name) if git else None
    if git is None or tip is None:
        hint = "Check its name, or fetch it: CI clones are often shallow."
        raise UsageError(f"--base {name} is not a commit here.", hint)
    paths = [path for path in card_paths if not os.path.isabs(path)]
    if not paths:
        return Base(name, {}, {})
    fork = merge_base(git, tip, "HEAD") or tip  # A shallow clone may lack the point where they parted.
    folders = {folder_pathspec(os.path.dirname(path)) for path in paths}
    added = file_changes(git, "A", [f"{fork}..{tip}"], sorted(folders))
    versions = [(revision, change.path) for change in added for revision in (tip, change.commit)]
    logged_since: dict[str, list[str]] = {}
    for path, text in _texts(git, versions):
        if card_id := id_of_file(os.path.basename(path)):
            logged_since.setdefault(unpadded(card_id), []).append(text)
    return Base(name, dict(_texts(git, [(fork, path) for path in paths])), logged_since)
