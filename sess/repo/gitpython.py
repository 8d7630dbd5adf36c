"""GitPython's command runner, without the rest of GitPython.

`import git` also loads the object layer and runs `git version` twice, a fifth of a warm `sess status`.
"""

import shutil
import sys
from contextlib import suppress
from functools import cache
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from threading import Lock
from typing import Any

from sess.base.errors import SessError

_importing = Lock()


def _runner_alone() -> Any:
    """Under a package whose `__init__` never ran. No trace stays, so `import git` still gives all of it."""
    package = find_spec("git")
    if package is None:
        raise ModuleNotFoundError("git")
    sys.modules["git"] = module_from_spec(package)
    try:
        return import_module("git.cmd").Git()
    finally:
        for name in [each for each in sys.modules if each.partition(".")[0] == "git"]:
            del sys.modules[name]


@cache
def _load() -> Any:
    if shutil.which("git") is None:
        raise SessError("git was not found.", "Install git and put it on PATH.")
    if "git" not in sys.modules:
        with suppress(ImportError, AttributeError):
            return _runner_alone()
    return import_module("git").Git()


def runner() -> Any:
    with _importing:
        return _load()
