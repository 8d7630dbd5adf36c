"""A process that has imported all of `sess`, and forks to run each command. `forks.py` starts it.

A fork inherits modules and compiled patterns, and nothing from a test or from an earlier command.
"""

import gc
import io
import json
import os
import pkgutil
import signal
import sys
import tempfile
import time
import traceback
from contextlib import redirect_stderr, redirect_stdout
from importlib import import_module

import sess
from sess.base.cache import code_stamp
from sess.cli import boundary
from sess.cli.main import main

_TIMEOUT_SECONDS = 300
_SLOW_LIBRARIES = ("ghapi.core", "httpcore2")  # The rehearsal has no GitHub to ask.
_REHEARSAL = ("status", "handover", "list", "lint", "close --park --yes", "resume --peek", "undo --yes")


def _warm_up():
    """Load what `sess` loads lazily, by running commands on the session in the current folder."""
    for module in pkgutil.walk_packages(sess.__path__, "sess."):
        if not module.name.startswith(("sess.__main__", "sess.cli.ui.")):  # Textual would slow each fork.
            import_module(module.name)
    for library in _SLOW_LIBRARIES:
        import_module(library)
    for command in _REHEARSAL:
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()) as errors:
            assert boundary.run(command.split()) == 0, errors.getvalue()
    _forget_results()
    code_stamp()


def _forget_results():
    tempfile.tempdir = None
    for name, module in sys.modules.items():
        if name.startswith("sess."):
            for value in vars(module).values():
                if hasattr(value, "cache_clear"):
                    value.cache_clear()


def _become(command, cwd, env, streams):
    """Turn this fork into the process that `command` would have started, and exit with its code."""
    code = 1
    try:
        signal.alarm(_TIMEOUT_SECONDS)
        for descriptor, path in enumerate(streams):
            file = os.open(path, os.O_RDWR | os.O_APPEND)
            os.dup2(file, descriptor)
            os.close(file)
        os.chdir(cwd)
        os.environ.clear()
        os.environ.update(env)
        time.tzset()
        sys.argv = command
        code = main()
    except SystemExit as stop:
        code = stop.code or 0
    except BaseException:
        traceback.print_exc()
    finally:
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(code)


def _serve():
    """Answer each line of JSON on stdin with a line that holds the exit code."""
    os.fsync = lambda descriptor: None  # It guards only against a power cut, and stalls on the disk.
    _warm_up()
    gc.freeze()  # A collection in a fork would copy every page.
    for line in sys.stdin.buffer:
        pid = os.fork()
        if pid == 0:
            _become(**json.loads(line))
        print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), flush=True)


if __name__ == "__main__":
    _serve()
