"""Status, handover and close on the real Claude Code, in a checkout that others share."""

import json

import pytest

from tests.support.claude_rig import bash, edit, read
from tests.support.closing import CALC

pytestmark = pytest.mark.agents


@pytest.fixture
def scene(claude, repo):
    """One session has fixed a bug, a second has edited another file, and the person has staged a third."""
    repo.commit("Add the calculator", {"calc.py": CALC, "ui.py": "TITLE = 'calc'\n", "notes.txt": "old\n"})
    remote = repo.add_remote()
    first, second = claude.start(repo), claude.start(repo)
    calc, ui = repo / "calc.py", repo / "ui.py"
    first.turn("Fix the sign in add", read(calc), edit(calc, "a - b", "a + b"), "Fixed: add now adds.")
    second.turn("Capitalise the title", read(ui), edit(ui, "'calc'", "'Calc'"), "Capitalised.")
    repo.write("notes.txt", "the person's own\n")
    repo.git("add", "notes.txt")
    return first, remote


def check_status(status):
    work = [(item["text"], item["status"]) for item in status["items"] if item["workstream"] != "Repository"]
    assert work == [("Fix the sign in add", "done")]
    owners = {file["path"]: file["owner"] for file in status["repo"]["dirty"]}
    assert owners == {"calc.py": "mine", "ui.py": "other", "notes.txt": "unknown"}


def check_handover(handover):
    assert [file["path"] for file in handover["files"]] == ["calc.py"]
    assert "Fix the sign in add" in handover["completed"][0]


def check_closed(repo, remote):
    assert remote.head() == repo.head() and remote.committed_paths() == ["calc.py"]
    assert remote.git("log", "-1", "--format=%s") == "Fix the sign in add"
    assert repo.status() == ["M  notes.txt", " M ui.py"]
    assert (repo.read("notes.txt"), repo.read("ui.py")) == ("the person's own\n", "TITLE = 'Calc'\n")


def test_the_loop_from_the_sessions_own_shell_tool(scene, repo, sandbox):
    (first, remote), saved = scene, sandbox.root / "out.json"

    def asked(prompt, command, reply):
        first.turn(prompt, bash(f"{command} --json > {saved}"), reply)
        return json.loads(saved.read_text())

    check_status(asked("run sess status", "sess status", "One request is done."))
    check_handover(asked("run sess handover", "sess handover", "The handover is written."))
    plan = asked("close the session", "sess close", "It would commit calc.py and push. Shall I run it?")
    report = asked("yes", f"sess close --plan {plan['plan']} --yes", "Closed.")

    assert (report["shape"], report["left_dirty"], report["ahead"]) == ("done", ["notes.txt", "ui.py"], 0)
    check_closed(repo, remote)
