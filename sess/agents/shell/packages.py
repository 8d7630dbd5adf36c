"""Recognising the commands with which a package manager changes a project's dependencies."""

import re
from collections.abc import Sequence

from msgspec import Struct

from sess.agents.changes import Install
from sess.agents.shell.steps import operands


class _Manager(Struct, frozen=True):
    manifest: str
    locks: tuple[str, ...]
    verbs: tuple[str, ...]


_VERBS = ("add", "remove", "install", "uninstall", "update", "upgrade", "lock", "sync")
_NODE_VERBS = (*_VERBS, "i", "rm", "up", "dedupe")
_MANAGERS = {
    "npm": _Manager("package.json", ("package-lock.json", "npm-shrinkwrap.json"), _NODE_VERBS),
    "pnpm": _Manager("package.json", ("pnpm-lock.yaml",), _NODE_VERBS),
    "yarn": _Manager("package.json", ("yarn.lock",), _NODE_VERBS),
    "bun": _Manager("package.json", ("bun.lock", "bun.lockb"), _NODE_VERBS),
    "deno": _Manager("deno.json", ("deno.lock",), _VERBS),
    "cargo": _Manager("Cargo.toml", ("Cargo.lock",), ("add", "remove", "rm", "update")),
    "uv": _Manager("pyproject.toml", ("uv.lock",), _VERBS),
    "poetry": _Manager("pyproject.toml", ("poetry.lock",), _VERBS),
    "pdm": _Manager("pyproject.toml", ("pdm.lock",), _VERBS),
    "pipenv": _Manager("Pipfile", ("Pipfile.lock",), _VERBS),
    "go": _Manager("go.mod", ("go.sum",), ("get", "mod")),
    "bundle": _Manager("Gemfile", ("Gemfile.lock",), _VERBS),
    "composer": _Manager("composer.json", ("composer.lock",), (*_VERBS, "require")),
}
# The value of `--group` is left among the packages, since the manifest gains that name too.
_VALUED = {"-C", "-F", "-p", "--prefix", "--filter", "--cwd", "--dir", "--workspace"}
_VALUED |= {"--features", "--package", "--directory"}
# The name without its version or extras. A URL, which may hold a token, does not match.
_PACKAGE = r"(@?\w[\w./-]*)(?:$|[@=<>~^!\[\0]|:[^/])"


def install_by(program: str, arguments: Sequence[str]) -> Install | None:
    """Return what a command does to the dependencies, or None if it is no such command."""
    manager = _MANAGERS.get(program)
    if manager is None or not {"-g", "--global", "--dry-run"}.isdisjoint(arguments):
        return None
    names = operands(arguments, _VALUED)
    if names[:1] == ["workspace"]:  # `yarn workspace web add zod`
        names = names[2:]
    if not names and program in ("yarn", "bundle"):
        names = ["install"]
    if not names or names[0] not in manager.verbs:
        return None
    packages = []
    first_package = 2 if names[0] == "mod" else 1  # `go mod tidy`
    for name in names[first_package:]:
        package = re.match(_PACKAGE, name)
        if package:
            packages.append(package[1])
    return Install(manager.manifest, manager.locks, tuple(packages))


def manifest_for(lock: str) -> str | None:
    """Return the name of the manifest that goes with the lock file of this name."""
    return next((manager.manifest for manager in _MANAGERS.values() if lock in manager.locks), None)
