"""The project as someone who installs it gets it."""

import shutil
import sys
from pathlib import Path

from tests.support.sandbox import PROJECT, missing

LAYERS = sorted(path.name for path in (PROJECT / "sess").iterdir() if path.is_symlink())
WHEELHOUSE = Path(sys.prefix, "wheelhouse")


def published(sandbox):
    """A git repository of today's source, uncommitted changes included."""
    source = sandbox.repo("source", empty=True)
    for name in ("sess", *LAYERS):
        shutil.copytree(
            PROJECT / name, source / name, symlinks=True, ignore=shutil.ignore_patterns("__pycache__")
        )
    for name in ("pyproject.toml", "README.md", "LICENSE", ".pre-commit-hooks.yaml"):
        shutil.copy(PROJECT / name, source / name)
    source.commit("Release")
    return source


def offline_index():
    """The variables that make pip and uv install from the wheels that `make test` has fetched."""
    if not WHEELHOUSE.is_dir():
        missing("The wheelhouse (`make wheelhouse`)")
    pip = {"PIP_NO_INDEX": 1, "PIP_FIND_LINKS": WHEELHOUSE}
    return {**pip, "UV_FIND_LINKS": WHEELHOUSE, "UV_PYTHON": sys.executable}
