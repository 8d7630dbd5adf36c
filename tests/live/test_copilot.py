"""Copilot CLI, past the contract: its prompts, its hooks, and work that other clients pass to it."""

import json
import re
import textwrap

import pytest

from sess.agents.hooks.state import hook_states
from tests.support.copilot_rig import ask, bash, edit, patch, question, write
from tests.support.model_server import call
from tests.support.needs import only_need
from tests.support.waiting import wait_for

pytestmark = pytest.mark.agents

RULE = "Never touch the migrations."


def test_each_kind_of_question_is_answered(copilot, repo):
    pane = copilot.start(repo, width=80)
    database = question("Which `database`?", "Postgres", "SQLite")
    checks = question("Which checks?", "Lint", "Types", "Tests", multi=True)
    form = [checks, question("What is its name?"), {"type": "boolean", "title": "Sure?"}]
    for questions, flags, heard in [
        ([database], ["--option", "sqlite"], "SQLite"),
        ([checks], ["--option", "Tests", "--option", "Lint"], "Lint, Tests"),
        (
            form,
            ["--text", "Fuzz", "--text", "shop", "--option", "No"],
            "field1=Fuzz, field2=shop, field3=false",
        ),
    ]:
        before = len(pane.records())
        pane.until_prompt("pick one", ask(*questions), showing="enter accept")
        answered = repo.sess("answer", pane.session_id, *flags, code=None)
        assert answered.code == 0, answered.err + pane.screen()
        pane.wait_turn_end(before)
        assert heard in copilot.results()[-1]


def test_text_never_approves_a_prompt_and_arrives_whole_otherwise(copilot, repo):
    copilot.settings["defaultPermissionMode"] = "manual"
    pane = copilot.start(repo, "--plan", width=80)
    command = "touch began; until test -e go; do sleep 0.1; done"
    steps = call("exit_plan_mode", summary="# Cart"), bash(command), "Ran it."
    pane.until_prompt("Build a cart", *steps, showing="Accept plan")
    repo.sess("answer", pane.session_id, "--approve", "--key", only_need(repo)["enrich_key"])

    pane.wait_for("Do you want to run")  # So the plan was not approved for autopilot.
    need = only_need(repo)
    assert command in need["context"]["question"]
    repo.sess("answer", pane.session_id, "--text", "no, do not", code=1)
    repo.sess("send", "no, do not", "--to", pane.session_id, code=1)
    pane.press("C-q")  # As a send's last key would be, had the prompt opened just before it.
    repo.sess("answer", pane.session_id, "--approve", "--key", need["enrich_key"])
    wait_for((repo / "began").exists, "the command begin", explain=pane.screen)
    assert repo.sess("needs", "--json").json == []

    copilot.on("and then", edit(repo / "README.md", "app", "shop"))
    assert "Queued" in repo.sess("send", "and then\nrename it", "--to", pane.session_id).out
    repo.write("go", "")
    pane.wait_for("Do you want to edit")
    assert str(repo / "README.md") in only_need(repo)["context"]["question"]
    before = len(pane.records())
    repo.sess("answer", pane.session_id, "--deny", "--text", "Keep the name")
    pane.wait_turn_end(before)
    assert "Keep the name" in copilot.results()[-1]
    assert repo.read("README.md") == "# app\n"

    repo.sess("send", "!touch ran", "--to", pane.session_id, code=1)
    repo.sess("send", "line\n" * 30 + "end", "--to", pane.session_id)
    copilot.server.wait_for("line\n" * 30 + "end", explain=pane.screen)


def test_each_file_of_a_patch_is_approved_by_itself(copilot, repo):
    copilot.settings["defaultPermissionMode"] = "manual"
    pane = copilot.start(repo, "--model", "gpt-5.4")
    files = "*** Begin Patch\n*** Add File: a.py\n+A = 1\n*** Add File: b.py\n+B = 1\n*** End Patch\n"
    pane.until_prompt("Add both", patch(files), "Added.", showing="Do you want")
    key = only_need(repo)["enrich_key"]
    repo.sess("answer", pane.session_id, "--approve", "--key", key)
    pane.wait_for("b.py?")
    assert only_need(repo)["context"]["question"] == f"Allow apply_patch: {repo / 'b.py'}?"
    assert repo.sess("answer", pane.session_id, "--approve", "--key", key, code=None).code != 0
    assert not (repo / "b.py").exists()


def test_hooks_brief_it_after_a_compaction_and_those_of_claude_make_no_session(copilot, repo, sandbox):
    sandbox.sess("setup", "--agent", "copilot", "--agent", "claude", "--yes")
    # It runs the hooks in a project's settings for Claude Code, though not those in the person's.
    settings = (sandbox.home / ".claude/settings.json").read_text()
    repo.write(".claude/settings.json", settings.replace('hook claude"', 'hook claude && touch ~/ran"'))
    pane = copilot.start(repo)
    pane.turn(f"Add retries. {RULE}", write(repo / "retry.py", "TRIES = 3\n"), "Added.")
    pane.compact()
    copilot.on(f"Add retries. {RULE}", "I remember.")
    pane.turn("Go on")
    newest = json.dumps(copilot.server.requests[-1].body["messages"][-1])
    assert RULE in newest and "retry.py" in newest
    assert (sandbox.home / "ran").exists()
    assert list(hook_states()) == [("copilot", pane.session_id)]


def test_its_shell_still_works_when_the_hooks_outlive_sess(copilot, repo, sandbox):
    sandbox.sess("setup", "--agent", "copilot", "--yes")
    hooks = copilot.folder / "hooks/sess.json"
    hooks.write_text(hooks.read_text().replace("/sess hook", "/gone/sess hook"))
    copilot.on("make it", bash("touch made"), "Made it.")
    copilot.headless(repo, "make it")
    assert (repo / "made").exists()


def test_in_manual_mode_a_skill_reads_unasked_but_does_not_write_unasked(copilot, repo, sandbox):
    sandbox.sess("setup", "--agent", "copilot", "--agent", "codex", "--yes")
    page = (copilot.folder / "skills/sess-status/SKILL.md").read_text()
    status, note = map(textwrap.dedent, re.findall(r"```sh\n(.*?\n) *```", page, re.DOTALL))
    copilot.settings["defaultPermissionMode"] = "manual"
    copilot.on("# Session status", bash(status), bash("sess-read close --yes"), bash(note), "Here it is.")
    pane = copilot.start(repo)
    pane.until_prompt("/sess-status", showing="Do you want to run")
    assert "sess note" in only_need(repo)["context"]["question"]
    assert "Next move" in copilot.results()[0] and "runs only these" in copilot.results()[1]

    denying = copilot.start(repo, "--deny-tool=shell(sess-read)")
    denying.until_prompt("/sess-status", showing="Do you want to run")
    assert "was denied" in copilot.results()[0]
