"""`python -m tests.shell [--root DIR] [COMMAND...]`: a shell, or one command, in the sandbox.

With `--root` the files stay for the next call. Processes never do.
"""

import argparse
import subprocess
import sys

from tests.support.namespaces import isolate
from tests.support.sandbox import Sandbox


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--root")
    parser.add_argument("command", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    isolate()
    sandbox = Sandbox(options.root)
    project = sandbox.home / "app"
    if not project.exists():
        sandbox.repo()
    try:
        command = options.command or ["bash", "--norc", "--noprofile"]
        return subprocess.call(command, cwd=project, env={**sandbox.env, "PS1": r"sandbox \W $ "})
    finally:
        sandbox.close(keep=bool(options.root))


if __name__ == "__main__":
    sys.exit(main())
