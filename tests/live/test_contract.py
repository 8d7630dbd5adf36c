"""What every client must do alike. One joins with its name here, a fixture and a rig of that name."""

import os
import signal
from contextlib import suppress
from importlib import import_module

import pytest

from sess.base import processes
from tests.support.waiting import wait_for

CLIENTS = ("claude", "codex", "gemini", "opencode", "copilot")

pytestmark = [pytest.mark.agents, pytest.mark.parametrize("agent", CLIENTS)]

RULE = "Never touch the migrations."


@pytest.fixture
def steps(agent):
    return import_module(f"tests.support.{agent}_rig")


@pytest.fixture
def rig(agent, request):
    return request.getfixturevalue(agent)


@pytest.fixture
def pane(rig, repo):
    return rig.start(repo)


def status(repo):
    return repo.sess("status", "--json").json


def statuses(report, words):
    return [item["status"] for item in report["items"] if words in item["text"]]


def owners(report):
    return {each["path"]: each["owner"] for each in report["repo"]["dirty"]}


def need_of_kind(repo, pane, kind):
    def probe():
        return [need for need in repo.sess("needs", "--json").json if need["kind"] == kind]

    (need,) = wait_for(probe, f"a need of kind {kind}", explain=pane.screen)
    return need


def test_an_edit_is_reported_handed_over_and_committed_alone(agent, steps, pane, repo):
    repo.write("stray.txt", "someone else's\n")
    work = steps.write(repo / "retry.py", "TRIES = 3\n"), steps.bash("echo retries > CHANGES")
    pane.turn(f"Add retries to the uploader. {RULE}", *work, "Added three retries.")

    report = status(repo)
    assert (report["session"]["agent"], report["session"]["id"]) == (agent, pane.session_id)
    assert report["session"]["live"] is True
    assert statuses(report, "Add retries") == ["done"]
    assert owners(report) == {"retry.py": "mine", "CHANGES": "mine", "stray.txt": "unknown"}

    (row,) = repo.sess("list", "--json", "--offline").json
    assert (row["agent"], row["id"], row["status"]) == (agent, pane.session_id, "idle")

    handover = repo.sess("handover", "--json").json
    assert {each["path"] for each in handover["files"]} == {"retry.py", "CHANGES"}
    assert RULE in repo.read("HANDOVER.md")

    assert repo.sess("close", "--yes", "--json").json["shape"] == "done"
    assert repo.committed_paths() == ["CHANGES", "retry.py"]
    assert repo.status() == ["?? stray.txt"]


def test_sess_in_its_shell_knows_which_of_two_sessions_calls(steps, rig, pane, repo):
    rig.start(repo).turn("Explain the parser", "It splits lines.")
    pane.turn("Tidy the cache", steps.bash("sess note pending 'Evict old entries'"), "Noted it.")
    report = repo.sess("status", "--json", "--session", pane.session_id).json
    assert statuses(report, "Evict old entries") == ["pending"], rig.results()
    repo.sess("status", code=3)


def test_a_question_is_a_need_and_its_answer_reaches_the_model(steps, rig, pane, repo):
    asking = steps.ask(steps.question("Which store?", "Redis", "Disk"))
    pane.until_prompt("Add a cache", asking, "Waiting.", showing="Redis")
    need = need_of_kind(repo, pane, "ASK")
    assert (need["context"]["question"], need["route_hint"]) == ("Which store?", "tmux")
    assert [option["label"] for option in need["context"]["options"]] == ["Redis", "Disk"]
    assert repo.sess("list", "--json", "--offline").json[0]["bucket"] == "needs-you"

    repo.sess("answer", pane.session_id, "--text", "Memcached, please")
    rig.server.wait_for("Memcached, please", explain=pane.screen)
    wait_for(lambda: not repo.sess("needs", "--json").json, "the need go", explain=pane.screen)
    assert "Memcached, please" in str(repo.sess("handover", "--json").json["decisions"])


def test_a_rate_limit_blocks_the_request_and_the_close_parks_it(steps, pane, repo):
    pane.turn(
        "Add retries to the uploader", steps.write(repo / "retry.py", "TRIES = 3\n"), steps.rate_limit()
    )
    need_of_kind(repo, pane, "ERR")
    assert statuses(status(repo), "Add retries") == ["blocked"]
    assert repo.sess("close", "--yes", "--json").json["shape"] == "park"
    (carry,) = (repo / "SESSION-STATE").iterdir()
    assert "Add retries to the uploader" in carry.read_text()


def test_a_background_job_gates_the_close_until_it_ends(steps, pane, repo):
    job = steps.background("until [ -e ../go ]; do sleep 0.1; done")
    pane.turn("Build the index", steps.write(repo / "index.py", "SIZE = 1\n"), job, "It is building.")
    gated = repo.sess("close", "--yes", "--json", code=3).json
    assert gated["moves"] == []
    assert ["../go" in blocker["what"] for blocker in gated["gate"]] == [True]

    (repo.sandbox.home / "go").touch()
    repo.sess("close", "--wait", "--yes")
    assert "index.py" in repo.committed_paths()


def test_what_was_said_before_a_compaction_is_kept(steps, pane, repo):
    pane.turn(f"Add retries to the uploader. {RULE}", steps.write(repo / "retry.py", "TRIES = 3\n"), "Added.")
    before = status(repo)["items"]
    pane.compact()
    assert status(repo)["items"] == before
    pane.turn("Add a timeout too", steps.write(repo / "timeout.py", "SECONDS = 5\n"), "Added that.")
    handover = repo.sess("handover", "--json").json
    assert {each["path"] for each in handover["files"]} == {"retry.py", "timeout.py"}
    assert RULE in str(handover["instructions"])


def test_a_session_that_is_killed_mid_turn_can_still_be_parked(steps, rig, pane, repo):
    stall = steps.bash("touch began; sleep 600")
    rig.on("Add retries", steps.write(repo / "retry.py", "TRIES = 3\n"), stall)
    pane.submit("Add retries to the uploader")
    wait_for((repo / "began").exists, "the command begin", explain=pane.screen)
    wait_for(
        lambda: owners(status(repo)).get("retry.py") == "mine", "the edit on record", explain=pane.screen
    )
    for pid in (pane.pid, *processes.children(pane.pid, recursive=True)):
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    wait_for(lambda: not repo.sess("list", "--json", "--offline").json, "the session end")

    report = status(repo)
    assert (report["session"]["id"], report["session"]["live"]) == (pane.session_id, False)
    assert statuses(report, "Add retries") == ["in-progress"]
    assert repo.sess("needs", "--json").json == []
    assert repo.sess("close", "--yes", "--json").json["shape"] == "park"
    assert "retry.py" in repo.committed_paths()
