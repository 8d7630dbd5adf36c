"""Credentials that a commit would add to history."""

import os
import posixpath
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from sess.base.secrets import Secret, find_secrets
from sess.repo.checkout import Dirty
from sess.repo.commit import read_blob
from sess.repo.git import Git

_CHUNK = 4 * 1024 * 1024
_SAMPLE_SUFFIXES = (".example", ".sample", ".template", ".dist")


class Leak(NamedTuple):
    path: str
    line: int
    kind: str
    stops: bool  # False where it may well be a dummy value; the row then only mentions it.

    def __str__(self) -> str:
        return f"{self.path}:{self.line} ({self.kind})"


def find_leaks(git: Git, files: Iterable[Dirty]) -> list[Leak]:
    """A secret that the file's last commit already had is not news."""
    leaks = []
    for file in (each for each in files if each.change != "deleted"):
        found = list(_secrets_in(git.root / file.path))
        before = read_blob(git, file.head_blob).decode(errors="replace") if found and file.head_blob else ""
        leaks += [
            Leak(file.path, line, secret.kind, secret.certain or _looks_real(file.path, value))
            for line, secret, value in found
            if value.replace("\r", "") not in before.replace("\r", "")
        ]
    return leaks


def _secrets_in(path: Path) -> Iterator[tuple[int, Secret, str]]:
    if os.path.islink(path) or not os.path.isfile(path):
        return
    with suppress(OSError), path.open("rb") as file:  # git reports a file that cannot be read.
        line = 1
        while (chunk := file.read(_CHUNK) + file.readline(_CHUNK)) and b"\0" not in chunk[:8000]:
            text, position = chunk.decode(errors="replace"), 0
            for secret in find_secrets(text):
                line += text.count("\n", position, secret.start)
                position = secret.start
                yield line, secret, text[secret.start : secret.end]
            line += text.count("\n", position)


def _looks_real(path: str, value: str) -> bool:
    name = posixpath.basename(path)
    if name.startswith(".env") and not name.endswith(_SAMPLE_SUFFIXES):
        return True
    mixed = all(any(map(test, value)) for test in (str.isupper, str.islower, str.isdigit))
    return mixed and len(set(value)) >= 16 and " " not in value
