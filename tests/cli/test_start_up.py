"""Each command in a new process. Other tests fork one that has every module, which hides a missing import."""

import pytest

from sess.cli.app import COMMANDS
from tests.support.closing import bug_fixed

pytestmark = pytest.mark.installed

# The arguments of each command, its exit code, and words that it prints.
CALLS = {
    "status": ([], 0, "Fix the sign"),
    "show": ([], 0, "Fix the sign"),
    "note": (["pending", "Add a test"], 0, "Add a test"),
    "handover": ([], 0, "HANDOVER.md"),
    "resume": (["--peek"], 0, "resume"),
    "close": (["--park", "--yes"], 0, "Committed"),
    "commit": (["--yes"], 0, "Committed"),
    "undo": (["--yes"], 0, "Nothing to undo"),
    "ui": ([], 2, "terminal"),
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


@pytest.mark.parametrize("name", sorted(set(COMMANDS) - {"demo", "hook"}))  # Those two have their own tests.
def test_a_command_runs_in_a_new_process(repo, name):
    arguments, code, words = CALLS[name]
    result = bug_fixed(repo).go_live().sess(name, *arguments, code=code)
    assert words in result.out + result.err
