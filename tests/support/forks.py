"""Running `sess` in a fork of a warm process, which is several times quicker than starting Python."""

import json
import os
import subprocess
import sys
import threading
from pathlib import Path

from tests.support.claude_log import ClaudeLog
from tests.support.closing import PLAN, card
from tests.support.sandbox import SESS, Result, Sandbox

_SERVER = Path(__file__).with_name("fork_server.py")
_READ_AT_START_UP = ("PYTHON", "LANG", "LC_")


def _start_up_variables(env):
    return {name: value for name, value in env.items() if name.startswith(_READ_AT_START_UP)}


class Forks:
    """The tests' end of `fork_server.py`."""

    def __init__(self):
        self._sandbox = Sandbox()
        self._server = None

    def can_run(self, env):
        """Whether a fork would do just what the installed command does. The server runs one at a time."""
        return (
            _start_up_variables(env) == _start_up_variables(self._sandbox.env)
            and threading.current_thread() is threading.main_thread()
        )

    def _start(self):
        repo = self._sandbox.repo(files=card("GAP-003", "No CSV import", PLAN) | {"README.md": "# app\n"})
        log = ClaudeLog(repo).prompt("Work on GAP-003").write("csv.py", "pass\n")
        log.bash("pytest -q", "1 passed").reply("Added the import. Shall I document it?")
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        return self._sandbox.spawn(sys.executable, "-P", _SERVER, cwd=repo.path, **pipes)

    def run(self, arguments, cwd, env, stdin):
        if self._server is None:
            self._server = self._start()
        streams = [self._sandbox.root / name for name in ("stdin", "stdout", "stderr")]
        for path, content in zip(streams, (stdin, b"", b""), strict=True):
            path.unlink(missing_ok=True)  # A child of the last command may still write to the old file.
            path.write_bytes(content)
        request = {"command": [SESS, *arguments], "cwd": cwd, "env": env, "streams": streams}
        print(json.dumps(request, default=str), file=self._server.stdin, flush=True)
        code = int(self._server.stdout.readline())
        return Result(code, os.fsdecode(streams[1].read_bytes()), os.fsdecode(streams[2].read_bytes()))

    def close(self):
        if self._server:
            self._server.communicate()
        self._sandbox.close()
