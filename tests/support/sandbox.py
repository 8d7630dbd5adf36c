"""An environment built from nothing, for every run of `sess` or of a client."""

import itertools
import json
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import closing, suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import psutil
import pytest

from tests.support.repo import Repo
from tests.support.schemas import check_output
from tests.support.tmux import Tmux

PROJECT = Path(__file__).resolve().parents[2]
SESS = Path(sys.executable).with_name("sess")
CLIENT_PACKAGES = PROJECT / "tests/clients/node_modules"
DUMMY_KEY = "dummy-key-for-a-loopback-model-server"
_NOWHERE = "http://127.0.0.1:9"
_TOOLS = {name: shutil.which(name) for name in ("git", "tmux", "node")}
_IN_CI = bool(os.environ.get("CI"))
_FIRST_SUBJECT = "Start the project"
_FIRST_FILES = {"README.md": "# app\n"}
_GIT_CONFIG = """\
[user]
name = Dev
email = dev@example.com
[init]
defaultBranch = main
[gc]
auto = 0
[maintenance]
auto = false
[receive]
autogc = false
"""


def missing(what):
    """A developer may lack a tool; CI may not."""
    (pytest.fail if _IN_CI else pytest.skip)(f"{what} is not installed")


def _as_bytes(stdin):
    return stdin.encode() if isinstance(stdin, str) else stdin or b""


@cache
def _usual_repository(date):
    """The bytes of each path in the repository that most tests start from, or None for a folder."""
    with closing(Sandbox()) as sandbox:
        repo = sandbox.repo(empty=True)
        repo.commit(_FIRST_SUBJECT, _FIRST_FILES, date)
        paths = sorted(repo.path.rglob("*"))
        return {path.relative_to(repo.path): path.read_bytes() if path.is_file() else None for path in paths}


class Result(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


class Sandbox:
    def __init__(self, root=None, *, forks=None, is_patched=False):
        self.forks, self.is_patched = forks, is_patched
        # Short, because it holds sockets.
        self.root = Path(root or tempfile.mkdtemp(prefix="sess-", dir="/tmp")).resolve()
        self.home, self.bin, self.state = self.root / "home", self.root / "bin", self.root / "state"
        for folder in (self.home, self.bin, self.root / "tmp"):
            folder.mkdir(parents=True, exist_ok=True)
        for name, path in {**_TOOLS, "sess": SESS, "sess-read": f"{SESS}-read"}.items():
            if path and not (self.bin / name).is_symlink():
                (self.bin / name).symlink_to(path)
        (self.home / ".gitconfig").write_text(_GIT_CONFIG)
        self.env = self._environment()
        self.tmux = Tmux(self)
        self._children = []
        self._commit_times = itertools.count(1_700_000_000, 60)

    def _environment(self):
        return {
            "HOME": str(self.home),
            "PATH": f"{self.bin}:/usr/bin:/bin",
            "LANG": "C.UTF-8",
            "TERM": "xterm-256color",
            "TZ": "UTC",
            "SHELL": "/bin/bash",
            "TMPDIR": str(self.root / "tmp"),
            "TMUX_TMPDIR": str(self.root / "tmp"),
            "SESS_STATE_DIR": str(self.state),
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_CEILING_DIRECTORIES": str(self.root),
            "CLAUDE_CONFIG_DIR": str(self.home / ".claude"),
            "CODEX_HOME": str(self.home / ".codex"),
            "GEMINI_CLI_HOME": str(self.home),
            # OpenCode's XDG folders lie under HOME, as no XDG variable is set.
            "OPENCODE_DISABLE_AUTOUPDATE": "1",
            "OPENCODE_DISABLE_MODELS_FETCH": "1",
            "OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
            "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1",
            "npm_config_offline": "true",
            "ANTHROPIC_API_KEY": DUMMY_KEY,
            "GEMINI_API_KEY": DUMMY_KEY,
            "ANTHROPIC_BASE_URL": _NOWHERE,
            "GOOGLE_GEMINI_BASE_URL": _NOWHERE,
            "COPILOT_HOME": str(self.home / ".copilot"),
            "COPILOT_OFFLINE": "true",
            "COPILOT_AUTO_UPDATE": "false",
            "COPILOT_MODEL": "scripted",
            "COPILOT_PROVIDER_BASE_URL": f"{_NOWHERE}/v1",
            "CURSOR_DATA_DIR": str(self.home / ".cursor"),
            "SESS_GITHUB_API": f"{_NOWHERE}/graphql",
        }

    def require(self, tool):
        if not (self.bin / tool).exists():
            missing(tool)

    def _merged(self, env):
        """None in `env` unsets a variable."""
        return {key: str(value) for key, value in {**self.env, **(env or {})}.items() if value is not None}

    def run(self, *command, cwd=None, env=None, stdin=None):
        done = subprocess.run(
            [str(part) for part in command],
            cwd=cwd or self.home,
            env=self._merged(env),
            input=_as_bytes(stdin),
            capture_output=True,
            timeout=300,
        )
        return Result(done.returncode, os.fsdecode(done.stdout), os.fsdecode(done.stderr))

    def sess(self, *arguments, code=0, cwd=None, env=None, stdin=None):
        """Run `sess`. It must exit with `code` (None: any), and never through a bug.

        Whatever JSON it prints must fit its schema. A sandbox without `forks` starts the installed command.
        """
        arguments = [str(argument) for argument in arguments]
        if self.forks and self.forks.can_run(self._merged(env)):
            result = self.forks.run(arguments, cwd or self.home, self._merged(env), _as_bytes(stdin))
        else:
            result = self.run(SESS, *arguments, cwd=cwd, env=env, stdin=stdin)
        log = self.state / "error.log"
        assert "sess hit a bug" not in result.err, log.read_text() if log.exists() else result.err
        assert "Traceback (most recent" not in result.err, result.err
        assert code in (None, result.code), f"exit {result.code}\n{result.out}\n{result.err}"
        check_output(arguments, result)
        return result

    def spawn(self, *command, cwd=None, env=None, **options):
        """A process that is ended with the sandbox."""
        options.setdefault("stdin", subprocess.DEVNULL)
        child = subprocess.Popen(
            [str(part) for part in command], cwd=cwd or self.home, env=self._merged(env), **options
        )
        self._children.append(child)
        return child

    def repo(self, name="app", files=None, *, empty=False):
        """A repository on `main` with one commit, or with none if `empty`."""
        repo = Repo(self, self.home / name)
        repo.path.mkdir(parents=True)
        if files or empty or self.env != self._environment():  # A variable may choose another format.
            repo.init()
            if not empty:
                repo.commit(_FIRST_SUBJECT, files or _FIRST_FILES)
            return repo
        for path, content in _usual_repository(self.next_commit_time()).items():
            if content is None:
                (repo / path).mkdir()
            else:
                (repo / path).write_bytes(content)
        repo.git("update-index", "--refresh")  # The index describes the files that were copied from.
        return repo

    def next_commit_time(self):
        return next(self._commit_times)

    def _end_stragglers(self):
        """A client's daemon outlives its pane, and a dying client writes its files again."""
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.pid != os.getpid() and process.environ().get("HOME") == str(self.home):
                    process.kill()

    def close(self, *, keep=False):
        self.tmux.stop()
        for child in self._children:
            child.kill()
            child.wait()
        if not keep:
            self._end_stragglers()
            shutil.rmtree(self.root, ignore_errors=True)
