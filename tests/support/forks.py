"""Running `sess` in forks of the test process, which is several times quicker than starting it."""

import io
import os
import sys
import tempfile
import threading
from contextlib import closing, redirect_stderr, redirect_stdout
from functools import cache
from unittest.mock import patch

import pytest

from sess.cli import boundary
from tests.support.claude_log import ClaudeLog
from tests.support.sandbox import SESS, Result, Sandbox

tempfile.gettempdir()  # Python remembers the first answer, which must not lie in a sandbox.


@cache
def _warm_up():
    """Load the lazy imports and patterns of passing work on, so that every fork inherits them."""
    with closing(Sandbox()) as sandbox, patch.dict(os.environ, sandbox.env, clear=True):
        repo = sandbox.repo()
        ClaudeLog(repo).prompt("Add an export").write("export.py", "pass\n").reply("Shall I test it?")
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
            for command in (["handover"], ["resume"], ["status"], ["close", "--park", "--yes"]):
                assert boundary.run([*command, "-C", str(repo.path)]) == 0


def _run_in_fork(arguments, cwd, env):
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        pid = os.fork()
        if pid == 0:
            try:
                os.chdir(cwd)
                os.environ.clear()
                os.environ.update(env)
                sys.stdin, sys.stdout, sys.stderr = io.StringIO(), out, err
                code = boundary.run(arguments)
                out.flush()
                err.flush()
                os._exit(code)
            finally:
                os._exit(70)
        code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        out.seek(0)
        err.seek(0)
        return Result(code, out.read(), err.read())


@pytest.fixture
def forked(sandbox, monkeypatch):
    """Make `sess` calls fork. Those with input, and those from another thread, still start the program."""
    _warm_up()
    start = sandbox.run

    def run(program, *arguments, cwd=None, env=None, stdin=None):
        if program != SESS or stdin or threading.current_thread() is not threading.main_thread():
            return start(program, *arguments, cwd=cwd, env=env, stdin=stdin)
        return _run_in_fork(list(map(str, arguments)), cwd or sandbox.home, sandbox._merged(env))

    monkeypatch.setattr(sandbox, "run", run)
