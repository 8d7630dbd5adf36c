"""`sess demo`."""

import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from sess.agents.demo import STARTING_FILES, replay_demo
from sess.base.errors import SessError
from sess.base.files import write_atomic
from sess.cli.main import RUN_SESS
from sess.cli.options import Common
from sess.cli.output import Styled, show
from sess.repo.git import Git

_TOUR = (
    ("A recorded session fixed one bug and was interrupted in the next job.", ["status"]),
    ("A handover tells the next session all that it needs.", ["handover"]),
    ("A close parks the open work and commits only the session's files.", ["close", "--yes"]),
)
_PASSED_ON = ("PATH", "LANG", "LC_ALL", "LC_CTYPE", "TERM", "NO_COLOR", "PYTHONPATH")
_GIT_CONFIG = "[user]\n\tname = Demo\n\temail = demo@example.com\n[init]\n\tdefaultBranch = main\n"


def _isolate(home: Path) -> None:
    """Replace the environment, so that the demo sees none of the user's sessions or settings."""
    kept = {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
    os.environ.clear()
    os.environ.update(kept, HOME=str(home), GIT_CONFIG_NOSYSTEM="1", SESS_OFFLINE="1")
    write_atomic(home / ".gitconfig", _GIT_CONFIG)


def build_playground(home: Path) -> Path:
    """Create a repository with a remote and a recorded session, and return its path."""
    project, remote = home / "shop", home / "origin.git"
    for name, content in STARTING_FILES.items():
        write_atomic(project / name, content)
    git = Git(project)
    git.out("init", "--bare", str(remote))
    git.out("init")
    git.out("add", ".")
    git.out("commit", "-m", "Start the shop", env={"GIT_COMMITTER_DATE": "2024-01-01T12:00:00Z"})
    git.out("remote", "add", "origin", str(remote))
    git.out("push", "-u", "origin", "main")
    os.environ.update(replay_demo(home / "client", project))
    write_atomic(project / "notes.txt", "Ask about free shipping.\n")
    return project


def _run(arguments: list[str], project: Path, *, capture: bool) -> str:
    sys.stdout.flush()
    done = subprocess.run(
        [*RUN_SESS, *arguments],
        cwd=project,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE if capture else None,
        stderr=subprocess.STDOUT,
        text=True,
    )
    if done.returncode:
        raise SessError(f"The demo's `sess {shlex.join(arguments)}` failed.", done.stdout or "")
    return done.stdout or ""


def command(common: Common) -> int:
    """Watch status, handover and close in a throwaway repository.

    It is sealed off from your own sessions and settings, and deleted afterwards.

    Example: sess demo
    """
    steps: list[dict[str, str]] = []
    with tempfile.TemporaryDirectory(prefix="sess-demo-") as folder:
        home = Path(folder).resolve()
        _isolate(home)
        project = build_playground(home)
        for remark, arguments in _TOUR:
            line = f"sess {shlex.join(arguments)}"
            if not common.json:
                show("\n" if steps else "", Styled(f"# {remark}", "dim"))
                show(Styled(f"$ {line}", "bold"))
            steps.append({"command": line, "output": _run(arguments, project, capture=common.json)})
    common.report({"steps": steps})
    return 0
