"""The entry point of the `sess` program."""

import os
import sys

# Starts this same `sess` in another process, whatever is on PATH.
RUN_SESS = (sys.executable, "-P", "-c", "import sys; from sess.cli.main import main; sys.exit(main())")


def main() -> int:
    arguments = sys.argv[1:]
    # A hook runs on every tool call of an agent, and importing typer would triple its time.
    if arguments[:1] == ["hook"] and "--help" not in arguments:
        from sess.cli.hook_entry import run_hook

        # The agent is waiting, and the hook has closed its files. Python's clean-up would add a sixth.
        os._exit(run_hook(arguments[1:]))
    try:
        from sess.cli.boundary import run

        return run(arguments)
    except KeyboardInterrupt:
        return 130
