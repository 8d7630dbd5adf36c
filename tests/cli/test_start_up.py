"""Each command with no module of `sess` loaded. Other tests fork a process that has them all."""

import json
import sys

from sess.cli.app import COMMANDS
from tests.support.closing import bug_fixed

# In running order: the arguments of each command, its exit code, and words that it prints.
CALLS = {
    "status": ([], 0, "Fix the sign"),
    "show": ([], 0, "Fix the sign"),
    "note": (["pending", "Add a test"], 0, "Add a test"),
    "handover": ([], 0, "HANDOVER.md"),
    "resume": (["--peek"], 0, "Resuming"),
    "commit": (["--yes"], 0, "Committed"),
    "undo": (["--yes"], 0, "Commit"),
    "close": (["--park", "--yes"], 0, "Committed"),
    "ui": ([], 2, "sess list"),
    "list": ([], 0, "No sessions are live"),
    "needs": ([], 0, "FLEET STATUS"),
    "answer": (["nobody", "--text", "Yes"], 1, "nobody"),
    "send": (["Go on", "--to", "nobody"], 1, "nobody"),
    "jump": (["nobody"], 1, "nobody"),
    "dismiss": (["nobody"], 1, "nobody"),
    "suggest": (["no-key", "Go on"], 2, "not a key"),
    "find": (["sign"], 0, "Fix the sign"),
    "reopen": (["nothing like it"], 1, "nothing like it"),
    "card": (["log", "BUG", "It crashes"], 0, "BUG-"),
    "lint": (["--json"], 0, "schema"),
    "setup": (["--yes", "--agent", "claude"], 0, "settings.json"),
    "doctor": ([], 0, "git"),
}
# Only the libraries are loaded before each fork. Each call prints its exit code between two NULs.
PROGRAM = """
import json, os, sys
import chardet, frontmatter, git, markdown_it, mdformat, msgspec, psutil, sqlite3, typer
os.dup2(1, 2)
for call in json.loads(sys.argv[1]):
    if os.fork() == 0:
        from sess.cli.boundary import run
        code = run(call)
        print(f"\\0{code} {'textual' in sys.modules}\\0", end="", flush=True)
        os._exit(0)
    os.wait()
"""


def test_each_command_imports_what_it_needs_and_not_textual(repo, sandbox):
    assert set(CALLS) == set(COMMANDS) - {"demo", "hook"}  # Those two have their own tests.
    log = bug_fixed(repo).go_live()
    calls = [[name, *arguments] for name, (arguments, _, _) in CALLS.items()]
    result = sandbox.run(sys.executable, "-P", "-c", PROGRAM, json.dumps(calls), cwd=repo.path, env=log.env)
    parts = result.out.split("\0")
    for (name, (_, code, words)), output, ending in zip(
        CALLS.items(), parts[:-1:2], parts[1::2], strict=True
    ):
        assert ending == f"{code} False" and words in output, (name, output)


def test_a_sessions_own_status_looks_at_no_process_unless_its_client_is_gone(repo, sandbox):
    log = bug_fixed(repo).go_live()
    env = log.env
    program = "import sys; from sess.cli.boundary import run; run(['status']); print('psutil' in sys.modules)"
    output = sandbox.run(sys.executable, "-P", "-c", program, cwd=repo.path, env=env).out
    assert ", live)" in output and output.endswith("False\n")
    log.crash()
    assert ", ended)" in sandbox.sess("status", cwd=repo.path, env=env).out
