"""Each kind of prompt, listed and answered on the real client, with no hooks installed."""

import json
import re

import pytest

from tests.support.claude_rig import ask, bash, edit, question, read, write
from tests.support.model_server import Fail, call
from tests.support.needs import only_need
from tests.support.waiting import wait_for

pytestmark = pytest.mark.agents

DATABASE = question("Which database?", "Postgres", "SQLite", "MySQL", header="Database")
CHECKS = question("Which checks?", "Lint", "Types", "Tests", header="Checks", multi=True)
PORT = question("Which port?", "80", "8080", header="Port")


def answered(claude, pane, repo, *flags):
    """What the model hears once the open prompt is answered with these flags."""
    ended = pane.turns_ended()
    repo.sess("answer", pane.session_id, *flags)
    pane.wait_turn_end(ended)
    return claude.results()[-1]


def test_the_model_hears_each_shape_of_answer(claude, repo):
    pane = claude.start(repo)
    three = ["--text", "Redis", "--text", "Fuzz", "--option", "80"]
    for questions, flags, heard in [
        ([DATABASE], ["--option", "sqlite"], ['"Which database?"="SQLite"']),
        ([DATABASE], ["--text", "2 stores:\nDuckDB, please"], ['"2 stores:\nDuckDB, please"']),
        ([DATABASE], ["--text", "!touch ran"], ['"!touch ran"']),
        ([CHECKS], ["--option", "Tests", "--option", "Lint"], ['"Lint, Tests"']),
        ([CHECKS], ["--option", "Types", "--text", "Fuzz"], ['"Types, Fuzz"']),
        ([CHECKS, DATABASE], ["--option", "MySQL", "--option", "Types"], ['"Types"', '"MySQL"']),
        ([DATABASE, CHECKS, PORT], three, ['"Redis"', '"Fuzz"', '"80"']),
    ]:
        pane.until_prompt("pick", ask(*questions), showing="Type something else")
        result = answered(claude, pane, repo, *flags)
        assert [each for each in heard if each not in result] == []


def test_a_question_in_plan_mode_is_answered(claude, repo):
    pane = claude.start(repo, "--permission-mode", "plan")
    pane.until_prompt("pick", ask(DATABASE), showing="Planning:")
    assert '"Which database?"="SQLite"' in answered(claude, pane, repo, "--option", "SQLite")


def test_a_question_taller_than_its_pane_is_answered(claude, repo):
    tall = question("Which of these? " + "It matters. " * 60, "One", "Two", "Three", "Four", multi=True)
    for option in tall["options"]:
        option["description"] = "A long story. " * 12
    pane = claude.start(repo, width=60, height=24)
    pane.until_prompt("pick", ask(tall), showing="esc to cancel")
    assert '"Two, Four"' in answered(claude, pane, repo, "--option", "Four", "--option", "Two")

    story = "\n".join(f"line {number}" for number in range(40))
    pane.until_prompt("choose", ask(DATABASE), showing="3. MySQL")
    assert story in answered(claude, pane, repo, "--text", story)


def test_an_answer_that_the_person_has_begun_is_left_alone(claude, repo):
    pane = claude.start(repo)
    pane.until_prompt("pick", ask(DATABASE), showing="3. MySQL")
    # A picker that has only just opened drops a paste.
    wait_for(lambda: "half an ans" in pane.screen() or pane.paste("half an ans"), "the paste arrive")
    for flags in (["--option", "MySQL"], ["--text", "Redis"]):
        assert "No key was sent" in repo.sess("answer", pane.session_id, *flags, code=1).err
    assert "4. half an ans" in pane.screen()


def test_an_approval_is_for_one_call_and_only_the_one_that_was_shown(claude, repo):
    claude.allow = []
    pane = claude.start(repo)
    pane.until_prompt("make", [bash("touch one"), bash("touch two")], bash("touch two"), showing="1. Yes")
    first = only_need(repo)
    assert (first["context"]["permission"], first["context"]["input"]) == (True, "touch one")

    repo.sess("answer", pane.session_id, "--approve", code=2)
    repo.sess("answer", pane.session_id, "--option", "Yes", "--key", first["enrich_key"], code=1)
    repo.sess("answer", pane.session_id, "--approve", "--key", first["enrich_key"])
    wait_for((repo / "one").exists, "the approved command run")

    keys = [first["enrich_key"]]
    for _ in range(2):  # The same command twice is two prompts.
        wait_for(lambda: pane.status == "waiting" and "\n touch two" in pane.screen(), "the next prompt")
        repo.sess("answer", pane.session_id, "--approve", "--key", keys[-1], code=1)
        assert not (repo / "two").exists()
        keys.append(only_need(repo)["enrich_key"])
        repo.sess("answer", pane.session_id, "--approve", "--key", keys[-1])
        wait_for((repo / "two").exists, "the approved command run")
        (repo / "two").unlink()
    pane.wait_turn_end()
    pane.wait_for("manual mode on")
    assert not (repo / ".claude").exists()


def test_a_mask_that_may_hide_a_command_stops_an_approval(claude, repo):
    claude.allow = []
    pane = claude.start(repo)
    for value, code in (("hunter2hunter2", 0), ("x touch hidden", 1)):
        command = bash(f'eval API_TOKEN="{value}" touch made{code}')
        pane.until_prompt(f"job{code}", command, showing="Do you want to proceed?")
        need = only_need(repo)
        assert need["context"]["input"] == f'eval API_TOKEN="[redacted]" touch made{code}'
        done = repo.sess("answer", pane.session_id, "--approve", "--key", need["enrich_key"], code=code)
        if code == 0:
            pane.wait_turn_end()
    assert "may hold commands" in done.err and repo.status() == ["?? made0"]


def test_a_command_that_cannot_be_shown_whole_is_not_approved(claude, repo):
    claude.allow = []
    pane = claude.start(repo)
    command = f"echo {'ab ' * 1800} > made; touch hidden; echo {'cd ' * 1800}"
    pane.until_prompt("job", bash(command), showing="Do you want to proceed?")
    need = only_need(repo)
    assert "hidden" not in need["context"]["input"]
    done = repo.sess("answer", pane.session_id, "--approve", "--key", need["enrich_key"], code=1)
    assert "too long" in done.err and repo.status() == []


def test_a_change_taller_than_its_pane_is_named_by_its_file_and_approved(claude, repo):
    claude.allow, path, tall = ["Read"], repo / "README.md", "line\n" * 60
    pane = claude.start(repo, height=24)
    changes = (edit(path, "# app", tall), write(path, tall * 2), write(repo / "new.txt", tall))
    pane.turn("look", read(path), "Seen.")
    for number, change in enumerate(changes):
        pane.until_prompt(f"job{number}", change, showing="more lines")
        need = only_need(repo)
        assert need["context"]["question"] == f"Allow {change.name}: {change.input['file_path']}?"
        answered(claude, pane, repo, "--approve", "--key", need["enrich_key"])
    assert (repo.read("README.md"), repo.read("new.txt")) == (tall * 2, tall)


def test_a_prompt_without_digits_is_approved_and_denied(claude, repo):
    claude.allow = []
    pane = claude.start(repo, "--permission-mode", "auto")
    pane.until_prompt("first", bash("touch ../first"), showing="enter to stay in auto mode")
    wait_for(lambda: "❯ No" in pane.screen() or pane.press("Enter"), "the prompt", explain=pane.screen)
    answered(claude, pane, repo, "--approve", "--key", only_need(repo)["enrich_key"])
    pane.until_prompt("second", bash("touch ../second"), showing="❯ No")
    repo.sess("answer", pane.session_id, "--deny", "--text", "Stay in the project")
    assert [(repo / f"../{name}").exists() for name in ("first", "second")] == [True, False]
    assert "Stay in the project" in pane.transcript.read_text()


def test_a_question_is_refused_with_a_reason(claude, repo):
    pane = claude.start(repo)
    pane.until_prompt("pick", ask(DATABASE), showing="3. MySQL")
    repo.sess("answer", pane.session_id, "--deny", "--text", "We need no database")
    assert "We need no database" in pane.transcript.read_text()


def test_a_denial_carries_its_reason_whatever_row_no_is_in(claude, repo):
    claude.allow = []
    pane = claude.start(repo)
    for prompt, step in (("run", bash("touch made")), ("save", write(repo / "made", "x\n"))):
        pane.until_prompt(prompt, step, showing="1. Yes")
        assert "1 other name" in answered(claude, pane, repo, "--deny", "--text", "1 other name")
    fetch = call("WebFetch", url="https://127.0.0.1:9/", prompt="Sum it up")  # Its "No" takes no words.
    pane.until_prompt("fetch", fetch, showing="1. Yes")
    repo.sess("answer", pane.session_id, "--deny", "--text", "stay offline")
    claude.server.wait_for("stay offline")
    pane.wait_status("idle")
    pane.until_prompt("again", bash("touch made"), showing="1. Yes")
    repo.sess("answer", pane.session_id, "--deny")
    pane.wait_status("idle")
    assert not (repo / "made").exists()


def test_a_read_and_a_subagents_command_are_named_and_approved(claude, repo, sandbox):
    claude.allow = []
    outside = sandbox.root / "outside.txt"
    outside.write_text("from outside")
    claude.on("the delegated job", bash("touch made"), "Made.")
    delegate = call(
        "Agent", description="Make it", prompt="the delegated job", subagent_type="general-purpose"
    )
    pane = claude.start(repo)
    pane.until_prompt("begin", read(outside), delegate, showing="Read file")
    for subject, next_screen in ((str(outside), "\n touch made"), ("touch made", "❯\xa0")):
        need = only_need(repo)
        assert need["context"]["input"] == subject
        repo.sess("answer", pane.session_id, "--approve", "--key", need["enrich_key"])
        pane.wait_for(next_screen)
    wait_for((repo / "made").exists, "the approved command run")


def test_a_named_session_in_a_narrow_pane_of_the_inline_renderer_is_answered(claude, repo):
    del claude.env["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"]
    pane = claude.start(repo, "--name", "my work", width=38, height=30)
    claude.on("pick", ask(DATABASE, CHECKS, PORT))
    repo.sess("send", "pick", "--to", "my work")
    pane.wait_for("3. MySQL")
    result = answered(claude, pane, repo, "--option", "SQLite", "--option", "Lint", "--option", "8080")
    assert [each for each in ('"SQLite"', '"Lint"', '"8080"') if each not in result] == []


def test_a_plan_is_sent_back_then_approved_without_a_wider_mode(claude, repo):
    def write_plan(request):
        return write(re.search(r"/[\w/.-]+/plans/[\w-]+\.md", json.dumps(request.body))[0], "1. Fix add\n")

    pane = claude.start(repo, "--permission-mode", "plan")
    leave = call("ExitPlanMode")
    pane.until_prompt("plan it", write_plan, leave, leave, "Starting.", showing="Would you like to proceed?")
    first = only_need(repo)
    assert (first["context"]["prompt"], first["context"]["plan"].strip()) == ("plan", "1. Fix add")

    repo.sess("answer", pane.session_id, "--text", "add a rollback step")
    claude.server.wait_for("add a rollback step")
    wait_for(lambda: pane.status == "waiting" and "3. Tell Claude" in pane.screen(), "the second plan")
    assert "approved" in answered(claude, pane, repo, "--approve", "--key", only_need(repo)["enrich_key"])
    pane.wait_for("manual mode on")


def test_a_rate_limit_is_listed_and_retried_from_the_walk(claude, repo, sandbox):
    failed, asking = claude.start(repo), claude.start(repo)
    failed.turn("work", [Fail(429, "rate_limit_error", times=1), "Recovered."])
    asking.until_prompt("pick", ask(DATABASE), showing="3. MySQL")
    needs = repo.sess("needs", "--json").json
    assert [need["kind"] for need in needs] == ["ASK", "ERR"]
    assert needs[1]["context"]["pattern"] == "rate_limited"

    desk = sandbox.tmux.open(cwd=repo.path)
    desk.run("sess needs --answer; echo exit $?")
    desk.wait_for("Other (write an answer)")
    desk.press("Down", "Down", "Enter")
    desk.wait_for("Investigate")
    desk.press("Enter")
    desk.wait_for("exit 0")
    claude.server.wait_for('"Which database?"="MySQL"')
    failed.wait_for("Recovered.")
    assert repo.sess("needs", "--count").out == "0\n"


@pytest.mark.parametrize("hooked", [False, True])
def test_esc_clears_the_need(claude, repo, hooked):
    if hooked:
        claude.prepare(repo)
        repo.sess("setup", "--agent", "claude", "--yes")
    pane = claude.start(repo)
    pane.until_prompt("pick", ask(DATABASE), showing="3. MySQL")
    wait_for(lambda: only_need(repo)["source"] == ("hook" if hooked else "agent"), "the question's source")
    key = only_need(repo)["enrich_key"]
    pane.press("Escape")
    pane.wait_status("idle")
    pane.wait_for("Declined")
    assert repo.sess("needs", "--json").json == []
    assert only_need(repo, "--idle-min", "0")["kind"] == "IDLE"
    repo.sess("answer", pane.session_id, "--text", "too late", "--key", key, code=1)


def test_no_session_answers_itself(claude, repo):
    pane = claude.start(repo)
    pane.turn("try", bash('sess answer "$CLAUDE_CODE_SESSION_ID" --text yes'), "Tried.")
    assert "cannot answer itself" in claude.results()[-1]
