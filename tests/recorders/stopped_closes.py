"""`python -m tests.recorders.stopped_closes SESS FOLDER`: freeze closes that SESS left unfinished.

What an earlier release recorded is never recorded again.
"""

import json
import sys
from contextlib import closing
from pathlib import Path

from tests.recorders.state import freeze
from tests.support.integration import branch
from tests.support.namespaces import isolate
from tests.support.sandbox import Sandbox

# A hook for each way of stopping: it refuses the commit, or kills the close once a ref has changed.
KILL = '[ "$1" = committed ] && grep -q " refs/heads/{}$" && kill -9 "$(cat "$HOME/pid")"; exit 0'
HOOKS = {
    "commit-refused": ("pre-commit", "exit 1"),
    "killed-in-merge": ("reference-transaction", KILL.format("main")),
    "killed-in-prune": ("reference-transaction", KILL.format("landed")),
}


def record(repo, program, hook, folder):
    repo.commit("Add the limits", {"limits.py": "TRIES = 1\n"})
    branch(repo, "landed", {"helper.py": "pass\n"})
    repo.git("merge", "-q", "--no-ff", "-m", "Merge landed", "landed")
    repo.add_remote()
    repo.git("switch", "-qc", "feature")
    repo.write("limits.py", "TRIES = 3\n")
    note = {"kind": "finding", "text": "Retitle", "edit": {"path": "README.md", "old": "app", "new": "App"}}
    assert repo.sandbox.run(program, "note", "--from", "-", cwd=repo.path, stdin=json.dumps([note])).code == 0
    repo.hook(*hook)
    close = f'echo $$ > "$HOME/pid"; exec "{program}" close --yes --pick merge -m "Try three times"'
    assert repo.sandbox.run("sh", "-c", close, cwd=repo.path).code != 0
    freeze(repo, folder)


if __name__ == "__main__":
    isolate()
    for name, hook in HOOKS.items():
        with closing(Sandbox()) as sandbox:
            record(sandbox.repo(), sys.argv[1], hook, Path(sys.argv[2], name).resolve())
