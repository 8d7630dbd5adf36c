"""Gemini CLI with no hooks installed: who is who, each kind of prompt, and sends. It is slow to start."""

import pytest

from tests.support.gemini_rig import EMPTY_BOX, ask, bash, edit, question, write
from tests.support.model_server import call
from tests.support.needs import only_need
from tests.support.waiting import wait_for

pytestmark = pytest.mark.agents

DATABASE = question("Which `database`?", "Postgres", "SQLite", header="Database")
CHECKS = question("Which checks?", "Lint", "Types", "Tests", header="Checks", multi=True)
NAME = {"question": "What is its name?", "header": "Name", "type": "text"}
SURE = {"question": "Are you sure?", "header": "Sure", "type": "yesno"}


def rows(repo):
    return repo.sess("list", "--json", "--offline").json


def test_each_kind_of_question_is_answered(gemini, repo):
    pane = gemini.start(repo, width=80)
    form = ["--option", "Postgres", "--text", "Fuzz", "--text", "shop", "--option", "No"]
    for questions, flags, heard in [
        ([DATABASE], ["--option", "sqlite"], '{"0":"SQLite"}'),
        ([DATABASE], ["--text", "2 stores:\n!DuckDB"], r'{"0":"2 stores:\n!DuckDB"}'),
        ([CHECKS], ["--option", "Tests", "--option", "Lint"], '{"0":"Lint, Tests"}'),
        ([DATABASE, CHECKS, NAME, SURE], form, '{"0":"Postgres","1":"Fuzz","2":"shop","3":"No"}'),
    ]:
        before = len(pane.records())
        pane.until_prompt("pick one", ask(*questions), showing="Esc to cancel")
        answered = repo.sess("answer", pane.session_id, *flags, code=None)
        assert answered.code == 0, answered.err + pane.screen()
        pane.wait_turn_end(before)
        assert heard in gemini.results()[-1]


def test_an_approval_is_told_from_a_running_command_and_takes_no_text(gemini, repo):
    gemini.allow = []
    pane, command = gemini.start(repo, width=80), "touch began; until test -e ../go; do sleep 0.1; done"
    pane.until_prompt("run it", bash(command), "Ran it.", showing="Allow once")
    need = only_need(repo)
    assert need["context"]["permission"] is True
    assert command in need["context"]["question"]
    repo.sess("answer", pane.session_id, "--text", "no, do not commit", code=1)
    repo.sess("send", "no, do not commit", "--to", pane.session_id, code=1)
    assert "Allow once" in pane.screen()
    pane.press("Tab")  # As a send's last key would be, had the prompt opened just before it.

    repo.sess("answer", pane.session_id, "--approve", "--key", need["enrich_key"])
    wait_for((repo / "began").exists, "the command begin", explain=pane.screen)
    assert repo.sess("needs", "--json").json == []
    assert rows(repo)[0]["bucket"] == "working"
    assert "Queued" in repo.sess("send", "and then this", "--to", pane.session_id).out
    (repo.sandbox.home / "go").touch()
    gemini.server.wait_for("and then this", explain=pane.screen)
    pane.wait_turn_end()

    pane.until_prompt("rename it", edit(repo / "README.md", "app", "shop"), showing="Allow once")
    assert str(repo / "README.md") in only_need(repo)["context"]["question"]
    repo.sess("answer", pane.session_id, "--deny", "--text", "Keep the name")
    gemini.server.wait_for("Keep the name", explain=pane.screen)
    assert repo.read("README.md") == "# app\n"


def test_a_plan_is_approved_without_a_change_of_mode(gemini, repo):
    gemini.allow = []
    pane = gemini.start(repo, "--approval-mode", "plan")
    page = pane.transcript.parents[1] / pane.session_id / "plans/cart.md"
    plan = write(page, "# Cart\n\n1. Add the cart\n2. Test the total\n")
    steps = plan, call("exit_plan_mode", plan_filename="cart.md"), write(repo / "cart.py", "TOTAL = 0\n")
    pane.until_prompt("Build a cart", *steps, showing="manually accept")
    repo.sess("answer", pane.session_id, "--approve", "--key", only_need(repo)["enrich_key"])
    pane.wait_for("Apply this change?")
    assert "Approved the plan: Cart" in repo.sess("status").out


def test_messages_arrive_whole_and_follow_a_clear(gemini, repo):
    pane = gemini.start(repo, width=80)
    for text in ("one\ntwo\nthree", "-n return x;", "line\n" * 30 + "end"):
        before = len(pane.records())
        repo.sess("send", "--to", pane.session_id, "--", text)
        gemini.server.wait_for(text, explain=pane.screen)
        pane.wait_turn_end(before)
    for text in ("!touch ran", "/quit"):
        repo.sess("send", text, "--to", pane.session_id, code=1)

    pane.turn("Add a file", write(repo / "a.txt", "a\n"), "Added.")
    pane.clear()
    assert [row["id"] for row in rows(repo)] == [pane.session_id]

    pane.paste("half a thought")
    wait_for(lambda: EMPTY_BOX not in pane.screen(), "the draft", explain=pane.screen)
    refused = repo.sess("send", "hello", "--to", pane.session_id, code=1)
    assert "draft" in refused.out + refused.err
    assert "> half a thought" in pane.screen()


def test_in_its_shell_the_close_never_prompts_and_says_that_hooks_are_off(gemini, repo):
    repo.write(".git/hooks/pre-commit", "#!/bin/sh\nexit 1\n")
    (repo / ".git/hooks/pre-commit").chmod(0o755)
    pane = gemini.start(repo)
    pane.turn("Add a file", write(repo / "a.txt", "a\n"), "Added.")
    pane.turn("close the session", bash("test -t 0 && test -t 1 && sess close"), "Shall I?")
    shown = " ".join(gemini.results()[-1].split())
    assert "hooks will not run" in shown
    assert "Exit Code: 3" in shown
