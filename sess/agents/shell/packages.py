"""Recognising the commands with which a package manager changes a project's dependencies."""

import re
from collections.abc import Sequence

from sess.agents.changes import Install
from sess.agents.shell.steps import operands

_VERBS = ("add", "remove", "install", "uninstall", "update", "upgrade", "lock", "sync")
_NODE_VERBS = (*_VERBS, "i", "rm", "up", "dedupe")
# The manifest, the lock files, and the verbs that change them.
_MANAGERS = {
    "npm": ("package.json", ("package-lock.json", "npm-shrinkwrap.json"), _NODE_VERBS),
    "pnpm": ("package.json", ("pnpm-lock.yaml",), _NODE_VERBS),
    "yarn": ("package.json", ("yarn.lock",), _NODE_VERBS),
    "bun": ("package.json", ("bun.lock", "bun.lockb"), _NODE_VERBS),
    "deno": ("deno.json", ("deno.lock",), _VERBS),
    "cargo": ("Cargo.toml", ("Cargo.lock",), ("add", "remove", "rm", "update")),
    "uv": ("pyproject.toml", ("uv.lock",), _VERBS),
    "poetry": ("pyproject.toml", ("poetry.lock",), _VERBS),
    "pdm": ("pyproject.toml", ("pdm.lock",), _VERBS),
    "pipenv": ("Pipfile", ("Pipfile.lock",), _VERBS),
    "go": ("go.mod", ("go.sum",), ("get", "mod")),
    "bundle": ("Gemfile", ("Gemfile.lock",), _VERBS),
    "composer": ("composer.json", ("composer.lock",), (*_VERBS, "require")),
}
# The value of `--group` is left among the packages, since the manifest gains that name too.
_VALUED = {"-C", "-F", "-p", "--prefix", "--filter", "--cwd", "--dir", "--workspace"}
_VALUED |= {"--features", "--package", "--directory"}
# The name without its version or extras. A URL, which may hold a token, does not match.
_PACKAGE = r"(@?\w[\w./-]*)(?:$|[@=<>~^!\[\0]|:[^/])"


def install_by(program: str, arguments: Sequence[str]) -> Install | None:
    """Return what a command does to the dependencies, or None if it is no such command."""
    if program not in _MANAGERS or {"-g", "--global", "--dry-run"}.intersection(arguments):
        return None
    manifest, locks, verbs = _MANAGERS[program]
    names = operands(arguments, _VALUED)
    if names[:1] == ["workspace"]:  # `yarn workspace web add zod`
        names = names[2:]
    if not names and program in ("yarn", "bundle"):
        names = ["install"]
    if not names or names[0] not in verbs:
        return None
    first_package = 2 if names[0] == "mod" else 1  # `go mod tidy`
    packages = [re.match(_PACKAGE, name) for name in names[first_package:]]
    return Install(manifest, locks, tuple(package[1] for package in packages if package))


def manifest_for(lock: str) -> str | None:
    """Return the name of the manifest that goes with the lock file of this name."""
    return next((manifest for manifest, locks, _ in _MANAGERS.values() if lock in locks), None)
