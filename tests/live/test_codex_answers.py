"""Each kind of prompt, listed and answered on the real Codex, with no hooks installed."""

import pytest

from tests.support.codex_rig import ask, ask_and_wait, bash, escalated, question, script, write
from tests.support.model_server import Hold
from tests.support.needs import only_need
from tests.support.waiting import wait_for

pytestmark = pytest.mark.agents

STORE, PORT = question("Which store?", "Redis", "Disk"), question("Which port?", "80", "8080")
PLAN = "<proposed_plan>\n# Cache\n1. Add a store\n2. Test it\n</proposed_plan>"


@pytest.fixture(params=["ruled", "shaded"])
def either_layout(codex, request):
    """For the tests that type text. The two layouts differ only in their fields."""
    codex.shaded = request.param == "shaded"


def needs(repo):
    return repo.sess("needs", "--json").json


def decisions(repo):
    return repo.sess("status").out


def test_an_approval_is_told_from_a_running_command_and_takes_only_a_ruling(codex, repo):
    pane = codex.start(repo, width=60)
    command = "git commit --allow-empty -m 'A subject that is long enough to wrap on a narrow screen'"
    codex.on("Commit it", bash("touch began; until [ -e ../go ]; do sleep 0.1; done"), escalated(command))
    pane.submit("Commit it")
    wait_for((repo / "began").exists, "the command begin", explain=pane.screen)
    assert needs(repo) == []

    (repo.sandbox.home / "go").touch()
    pane.wait_for("1. Yes, proceed")
    need = only_need(repo)
    assert need["context"]["permission"] is True
    assert command in need["context"]["question"]
    head = repo.head()
    repo.sess("send", "no, do not commit", "--to", pane.session_id, code=1)
    repo.sess("answer", pane.session_id, "--text", "no, do not commit", code=1)
    assert repo.head() == head

    repo.sess("answer", pane.session_id, "--approve", "--key", need["enrich_key"])
    pane.wait_turn_end()
    assert repo.head("HEAD~") == head
    assert not list(codex.folder.glob("rules/*"))


def test_a_command_taller_than_its_pane_is_shown_whole_or_not_approved(codex, repo):
    pane, command = codex.start(repo, height=30), "true\n" * 60 + "touch last"
    computed = 'cmd: "true\\n".repeat(60) + "touch unseen", sandbox_permissions: "require_escalated"'
    pane.until_prompt("Run one", escalated(command), showing="view all")
    need = only_need(repo)
    assert need["context"]["input"] == command
    repo.sess("answer", pane.session_id, "--approve", "--key", need["enrich_key"])
    pane.wait_turn_end()

    pane.until_prompt("Run two", script(f"await tools.exec_command({{{computed}}});"), showing="view all")
    need = only_need(repo)
    assert need["context"]["input"].startswith("…true\ntrue\n")
    refusal = repo.sess("answer", pane.session_id, "--approve", "--key", need["enrich_key"], code=1)
    assert "too long" in refusal.err and repo.status() == ["?? last"]


def test_a_denied_edit_is_not_made_and_the_reason_follows_as_a_message(codex, repo):
    pane, outside = codex.start(repo), repo.sandbox.home / "outside.txt"
    pane.until_prompt("Write it", write(outside, "x\n"), showing="1. Yes, proceed")
    assert str(outside) in only_need(repo)["context"]["question"]
    repo.sess("answer", pane.session_id, "--deny", "--text", "!touch ran", code=1)
    repo.sess("answer", pane.session_id, "--deny", "--text", "Keep it inside the project")
    codex.server.wait_for("Keep it inside the project")
    assert not outside.exists() and not (repo / "ran").exists()


def test_blocking_questions_and_the_plan_after_them(codex, repo, either_layout):
    pane = codex.start(repo)
    pane.plan_mode()
    pane.until_prompt("Plan a cache", ask_and_wait(STORE, PORT), PLAN, showing="Question 1/2")
    repo.sess("answer", pane.session_id, "--text", "1. Memcached\n2. Disk", "--option", "8080")
    pane.wait_for("Implement this plan?")
    assert "Memcached 2. Disk" in decisions(repo) and "Which port? → 8080" in decisions(repo)

    codex.on("Implement the plan", write(repo / "store.py", "SIZE = 1\n"), "Built it.")
    repo.sess("answer", pane.session_id, "--approve", "--key", only_need(repo)["enrich_key"])
    pane.wait_turn_end(1)
    items = repo.sess("status", "--json").json["items"]
    assert {item["status"] for item in items if "cache" in item["text"].lower()} == {"done"}


def test_a_question_in_passing_is_a_need_while_the_turn_goes_on(codex, repo, either_layout):
    pane, hold = codex.start(repo), Hold()
    pane.until_prompt("Serve it", ask(PORT, STORE), [hold, "Served."], showing="to answer")
    assert only_need(repo)["context"]["question"] == "Which port?"
    pane.press("S-Left")
    pane.wait_for("3. Other")
    repo.sess("answer", pane.session_id, "--option", "8080", "--text", "Memcached")
    hold.release()
    assert "Which port? → 8080" in decisions(repo) and "Which store? → Memcached" in decisions(repo)


def test_an_option_past_the_ninth_is_not_picked_by_its_first_digit(codex, repo):
    pane, hold = codex.start(repo), Hold()
    regions = question("Which region?", *(f"zone-{letter}" for letter in "abcdefghijkl"))
    pane.until_prompt("Serve it", ask(regions), [hold, "Served."], showing="to answer")
    pane.press("S-Left")
    pane.wait_for("13. Other")
    repo.sess("answer", pane.session_id, "--option", "zone-k")
    hold.release()
    assert "Which region? → zone-k" in decisions(repo)


def test_messages_arrive_whole_and_never_as_commands_or_over_a_draft(codex, repo, either_layout):
    pane = codex.start(repo)
    tall = "\n".join(f"line {number}" for number in range(60))
    for ended, text in enumerate(
        ["one\ntwo\nthree", "-n return x;", "1. one\n\n2. two", "long " * 300 + "end", tall, "use $sess"]
    ):
        repo.sess("send", "--to", pane.session_id, "--", text)
        codex.server.wait_for(text, explain=pane.screen)
        pane.wait_turn_end(ended)
    for text in ("!touch ran", "/quit", "logo.png"):
        repo.sess("send", text, "--to", pane.session_id, code=1)

    hold = Hold()
    codex.on("Think", [hold, "Thought."])
    pane.submit("Think")
    hold.wait_until_reached()
    repo.sess("send", "Also the docs", "--to", pane.session_id)
    hold.release()
    codex.server.wait_for("Also the docs", explain=pane.screen)

    pane.type("half a thou")
    pane.wait_for("› half a thou")
    repo.sess("send", "hello", "--to", pane.session_id, code=1)
    assert "› half a thou\n" in pane.screen() and not (repo / "ran").exists()
