"""Credentials that a commit or a push would add to history.

Whether a credential stops the commit depends on the file too: any password in `prod.env` is real, and
one in a test is usually a dummy.
"""

import codecs
import io
import os
import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import BinaryIO, NamedTuple

from sess.base.secrets import Secret, find_secrets, is_placeholder, is_stock_password
from sess.repo.checkout import Dirty
from sess.repo.git import Git, as_lines, unless_zero
from sess.repo.objects import read_blobs

_CHUNK = 4 * 1024 * 1024
_REGULAR_FILE = "100"  # How its mode begins.
_SAMPLE_PATH = re.compile(
    r"(?i)(?:^|[/._-])(?:examples?|samples?|templates?|tmpl|dist|tests?|testing|testdata|specs?|e2e|fixtures?"
    r"|mocks?|docs?|ci)(?:$|[/._-])|\.(?:md|mdx|rst)$|(?:^|/)debug\.keystore$"
)
# Files that exist to hold credentials.
_CREDENTIALS_FILE = re.compile(
    r"(?i)(?:.*\.)?env(?:rc)?|\.env[._-].*|\.dev\.vars|.*\.tfvars(?:\.json)?|.*\.tfstate(?:\.backup)?"
    r"|[._](?:npmrc|yarnrc(?:\.yml)?|pypirc|netrc|git-credentials|my\.cnf|s3cfg|boto|dockercfg)|kubeconfig"
    r"|(?:.*[._-])?(?:credentials|secrets?)(?:\.(?:json|ya?ml|toml|ini|txt|properties|xml))?"
)
# Files that are a credential as a whole, with no name inside to tell by.
_KEY_FILE = re.compile(
    r"(?i).*\.(?:p12|pfx|jks|keystore)|\.pgpass|\.vault-token|master\.key|\.?vault[_-]pass\w*"
)
# Here a value needs no quotes. In source code, a value without quotes is a variable.
_SETTINGS_FILE = re.compile(
    r"(?i).*\.(?:ya?ml|toml|ini|cfg|cnf|conf|config|properties|xml|json|txt|(?:ba|z)?sh)"
    r"|\.\w+rc|(?:Docker|Make)file.*"
)
_PASSWORD_LINE = re.compile(
    r"(?im)(?:password|passwd|secret|_pass|_pwd|_key)[\"']?[ \t:=]++[\"']?([^\s\"']{4,})"
)
# One word, and not of letters alone.
_CHOSEN_PASSWORD = re.compile(r"(?=.*[A-Za-z])(?=.*[\d!@#$%^&*])[^\s{}<>\\]{6,}")
_DUMMY = re.compile(
    r"(?i)example|dummy|fake|sample|placeholder|change[_-]?(?:me|this)|(?<![a-z])your[_-]|xxxx|\.\.\.|\*\*\*"
)


class Leak(NamedTuple):
    path: str
    line: int
    kind: str
    stops: bool  # False where it may well be a dummy value; the row then only mentions it.

    def __str__(self) -> str:
        return f"{self.path}:{self.line} ({self.kind})"


def find_leaks(git: Git, files: Iterable[Dirty], contents: Mapping[str, bytes] | None = None) -> list[Leak]:
    """Return the credentials that committing these files would add.

    `contents` gives what will be committed of a file that goes in only in part.
    """
    leaks = []
    for file in files:
        path = git.root / file.path
        if contents and file.path in contents:
            leaks += _new_leaks(git, file.path, io.BytesIO(contents[file.path]), file.head_blob)
        elif file.change != "deleted" and os.path.isfile(path) and not os.path.islink(path):
            with suppress(OSError), path.open("rb") as content:  # git reports a file that cannot be read.
                leaks += _new_leaks(git, file.path, content, file.head_blob)
    return leaks


def find_leaks_in_commits(git: Git, commits: Sequence[str]) -> list[Leak]:
    """Return the credentials that these commits add, even those that a later commit removes again."""
    options = ("--stdin", "--no-commit-id", "--root", "-r", "-z", "-M", "--diff-filter=AMRT")
    fields = iter(git.fields("diff-tree", *options, stdin=as_lines(commits)))
    written = []
    for field in fields:
        _, mode, before, after, status = field.split()
        if status.startswith("R"):
            next(fields)  # The old name.
        path = next(fields)
        if mode.startswith(_REGULAR_FILE):
            written.append((path, unless_zero(before), after))
    blobs = read_blobs(git, [new_blob for _, _, new_blob in written])
    leaks = []
    for path, old_blob, new_blob in written:
        if new_blob in blobs:  # A partial clone may lack it.
            leaks += _new_leaks(git, path, io.BytesIO(blobs[new_blob]), old_blob)
    return list(dict.fromkeys(leaks))


def _new_leaks(git: Git, path: str, content: BinaryIO, old_blob: str | None) -> list[Leak]:
    """Return the credentials in `content`, less those that the file's last commit already held."""
    if old_blob is None and _KEY_FILE.fullmatch(posixpath.basename(path)):
        return [Leak(path, 1, "key file", stops=not _SAMPLE_PATH.search(path))]
    found = list(leaks_in(path, content))
    committed = ""
    if found and old_blob:
        # With --filters, an encrypted or LFS file comes back as it is in the worktree.
        old_content = git.run("cat-file", "--filters", f"--path={path}", old_blob).data
        committed = "".join(_text_chunks(io.BytesIO(old_content)))
    return [leak for leak, value in found if value not in committed]


def leaks_in(path: str, content: BinaryIO) -> Iterator[tuple[Leak, str]]:
    """Yield each credential in a file's content, with its value."""
    line = 1
    for text in _text_chunks(content):
        position = 0
        for secret in _secrets_in(path, text):
            line += text.count("\n", position, secret.start)
            position = secret.start
            yield Leak(path, line, secret.kind, _stops(path, text, secret)), text[secret.start : secret.end]
        line += text.count("\n", position)


def _text_chunks(content: BinaryIO) -> Iterator[str]:
    """Yield a file's text in runs of whole lines, or nothing for a binary file."""
    head = content.read(8000)
    content.seek(0)
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = "utf-16"  # What `>` writes in Windows PowerShell.
    elif b"\0" not in head:
        encoding = "utf-8"
    elif not any(head[1:80:2]):
        encoding = "utf-16-le"
    elif not any(head[0:80:2]):
        encoding = "utf-16-be"
    else:
        return
    reader = io.TextIOWrapper(content, encoding, errors="replace")
    while text := reader.read(_CHUNK) + reader.readline(_CHUNK):
        yield text


def _secrets_in(path: str, text: str) -> list[Secret]:
    secrets = find_secrets(text)
    if _CREDENTIALS_FILE.fullmatch(posixpath.basename(path)):
        # Elsewhere a password of plain letters cannot be told from a word.
        starts = {secret.start for secret in secrets}
        for match in _PASSWORD_LINE.finditer(text):
            is_comment = text[text.rfind("\n", 0, match.start()) + 1] == "#"
            if match.start(1) not in starts and not is_comment and not is_placeholder(match[1]):
                secrets.append(Secret("password", *match.span(1), certain=False))
    return sorted(secrets, key=lambda secret: secret.start)


def _stops(path: str, text: str, secret: Secret) -> bool:
    """Return whether a credential is likely enough to be real that it stops the commit."""
    value = text[secret.start : secret.end]
    name = posixpath.basename(path)
    if secret.kind != "private key" and _DUMMY.search(value):
        return False
    if secret.certain or _looks_generated(value):
        return True
    if _CREDENTIALS_FILE.fullmatch(name):
        return not _SAMPLE_PATH.search(name)
    if _SAMPLE_PATH.search(path):
        return False
    if secret.kind == "password in a URL":
        return len(value) >= 6 and not is_stock_password(value) and not re.search("[{}<>]", value)
    is_quoted = text[secret.start - 1 : secret.start] in ("'", '"')
    is_literal = is_quoted or bool(_SETTINGS_FILE.fullmatch(name))
    return secret.kind == "password" and is_literal and bool(_CHOSEN_PASSWORD.fullmatch(value))


def _looks_generated(value: str) -> bool:
    """Return whether `value` looks like a key that a machine made: long hexadecimal, a UUID, or base 62."""
    if re.fullmatch(r"[0-9a-fA-F-]{32,}", value):
        return len(set(value)) >= 10
    if not re.fullmatch(r"[\w+/=.~-]+", value, re.ASCII):
        return False
    # A name such as `parseV2Header` has fewer and longer pieces than a random word.
    pieces = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", value)
    return len(set(value)) >= 14 and len(pieces) * 3.5 > len(value) and any(map(str.isdigit, value))
