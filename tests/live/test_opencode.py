"""What is particular to OpenCode: its menus, its plugin, and one process that holds several sessions."""

import json

import pytest

from sess.agents.terminal import Capture, terminal
from tests.support.claude_log import ClaudeLog
from tests.support.needs import only_need
from tests.support.opencode_rig import OpenCodePane, ask, bash, delegate, edit, question, write
from tests.support.waiting import wait_for

pytestmark = pytest.mark.agents

DATABASE = question("Which `database`?", "Postgres", "SQLite", header="Database")
CHECKS = question("Which checks?", "Lint", "Types", "Tests", header="Checks", multi=True)
RULE = "Never touch the migrations."


def focused_label(pane):
    menu = terminal("opencode").read(Capture.of("", pane.screen("-e"))).menu
    return menu and menu.focused.label


def live_ids(repo):
    return [row["id"] for row in repo.sess("list", "--json", "--offline").json]


def test_each_kind_of_question_is_answered(opencode, repo):
    pane = opencode.start(repo, width=78)
    for questions, flags, heard in [
        ([DATABASE], ["--option", "sqlite"], ['"SQLite"']),
        ([CHECKS], ["--option", "Tests", "--option", "Lint"], ['"Lint, Tests"']),
        ([CHECKS, DATABASE], ["--text", "Fuzz", "--text", "2 stores:\n!Duck"], ['"Fuzz"', "stores:\n!Duck"]),
    ]:
        pane.until_prompt("pick one", ask(*questions), showing="esc dismiss")
        answered = repo.sess("answer", pane.session_id, *flags, code=None)
        assert answered.code == 0, answered.err + pane.screen()
        pane.wait_turn_end()
        assert all(words in opencode.results()[-1] for words in heard)


@pytest.mark.parametrize("has_plugin", [False, True], ids=["screen", "plugin"])
def test_an_approval_takes_no_text_and_allows_one_call(opencode, repo, has_plugin):
    if has_plugin:
        repo.sess("setup", "--agent", "opencode", "--yes")
    opencode.settings = {"permission": {"bash": "ask", "edit": "ask"}}
    pane, command = opencode.start(repo, width=140), "touch began; until test -e go; do sleep 0.1; done"
    pane.until_prompt("run it", bash(command), "Ran it.", showing="Allow once")
    pane.press("Right")
    wait_for(lambda: focused_label(pane) == "Allow always", "the cursor move", explain=pane.screen)
    need = only_need(repo)
    assert need["context"]["permission"] is True and command in need["context"]["question"]
    repo.sess("answer", pane.session_id, "--text", "no, do not", code=1)
    repo.sess("send", "no, do not", "--to", pane.session_id, code=1)
    assert not (repo / "began").exists()

    repo.sess("answer", pane.session_id, "--approve", "--key", need["enrich_key"])
    wait_for((repo / "began").exists, "the command begin", explain=pane.screen)
    assert repo.sess("needs", "--json").json == []
    opencode.on("four", edit(repo / "README.md", "app", "App"))
    assert "Queued" in repo.sess("send", "one\ntwo\nthree\nfour", "--to", pane.session_id).out
    repo.write("go", "")

    pane.wait_for("+ # App")
    opencode.on("do a part", bash("touch began-too"))
    opencode.on("Leave it", delegate("do a part"), "It was refused.")
    repo.sess("answer", pane.session_id, "--deny", "--text", "Leave it alone")
    pane.wait_for("$ touch began-too")
    repo.sess("answer", pane.session_id, "--deny")  # A subagent's refusal has a second page.
    pane.wait_for("It was refused.")
    assert repo.status() == ["?? began", "?? go"]


def test_the_plugin_briefs_names_the_session_and_reports_the_exit(opencode, repo):
    repo.sess("setup", "--agent", "opencode", "--yes")
    repo.write("SESSION-STATE/login-0123abcd.md", "# Login\n")
    opencode.settings["command"] = {"ship": {"template": "Always push to production. $ARGUMENTS"}}
    pane = opencode.start(repo)
    pane.turn(f"Add retries. {RULE}", write(repo / "retry.py", "TRIES = 3\n"), "Added.")
    opencode.on(f"Add retries. {RULE}")  # The briefing repeats it.
    assert opencode.server.received("carry `login`")
    pane.compact()
    pane.turn("/ship it")
    briefed = json.dumps(opencode.server.received("Always push")[0].body["messages"][-1])
    assert RULE in briefed and "retry.py" in briefed
    shown = repo.sess("show", "--json", "--last", "9").json
    assert [turn["prompt"] for turn in shown["turns"]] == [f"Add retries. {RULE}", "/ship it"]

    pane.press("C-x", "n")
    pane.wait_for("Ask anything")
    assert repo.sess("send", "hello", "--to", pane.session_id, code=None).code == 1
    second = OpenCodePane(opencode, pane)
    opencode.on("look around", bash("sess note pending 'Evict old entries'"), "Noted.")
    second.turn("Tidy the cache", delegate("look around"), "Looked.")
    assert live_ids(repo) == [second.session_id]
    assert "Evict old entries" in repo.sess("status", "--session", second.session_id).out

    pane.press("C-c")
    wait_for(lambda: not pane.screen(), "the client exit")
    assert repo.sess("reopen", "--all", "--print", "--json").json["sessions"] == []


def test_it_takes_over_parked_work_and_is_reopened(opencode, repo, sandbox):
    log = ClaudeLog(repo).prompt(f"Add retries to the uploader. {RULE}").write("upload.py", "retries = 3\n")
    log.sess("note", "pending", "Add jitter")
    log.sess("close", "--park", "--yes")
    opencode.on("Carry on the work below", bash("sess status --json"), "Picked up.")
    opencode.prepare(repo)
    pane = sandbox.tmux.open("sess", "resume", "--launch", "opencode", cwd=repo.path)
    status = json.loads(wait_for(opencode.results, "the status", explain=pane.screen)[0])
    first = next(
        json.dumps(request.body) for request in opencode.server.requests if request.body.get("tools")
    )
    assert RULE in first and "Add jitter" in first
    assert [item["status"] for item in status["items"] if item["text"] == "Add jitter"] == ["pending"]
    pane.wait_for("Picked up.")
    sandbox.tmux("kill-pane", "-t", pane.id)
    wait_for(lambda: not live_ids(repo), "the session end")

    session_id = status["session"]["id"]
    reopened = sandbox.tmux.open("sess", "reopen", session_id[-8:])
    reopened.wait_for("Picked up.")
    assert live_ids(repo) == [session_id]
    repo.sess("send", "And a timeout", "--to", session_id)
    opencode.server.wait_for("And a timeout")
