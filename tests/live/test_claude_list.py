"""Real sessions land in the right groups, and `--act` reaches only the one that offered."""

import os
import signal

import pytest

from tests.support.claude_rig import ask, bash, question
from tests.support.model_server import Hold
from tests.support.waiting import wait_for

pytestmark = pytest.mark.agents


def listed(repo):
    return {row["id"]: row for row in repo.sess("list", "--json").json}


def test_each_state_has_its_group(claude, repo):
    claude.allow = []
    offering, asking, permission, killed, busy = (claude.start(repo) for _ in range(5))
    offering.turn("Fix the parser", "Fixed. Want me to run the remaining tests?")
    asking.until_prompt(
        "Add storage", ask(question("Which database?", "Postgres", "SQLite")), showing="Postgres"
    )
    permission.until_prompt("Tidy up", bash("touch tidy"), showing="Do you want to proceed?")
    killed.turn("Say hello", "Hello.")
    os.kill(killed.pid, signal.SIGKILL)
    claude.on("Think hard", Hold())
    busy.submit("Think hard")
    expected = {
        offering.session_id: ("can-continue", "run the remaining tests"),
        asking.session_id: ("needs-you", "answer: Which database?"),
        permission.session_id: ("needs-you", "approve the `touch tidy` prompt"),
        busy.session_id: ("working", "working"),
    }

    def groups():
        return {key: (row["bucket"], row["next_step"]) for key, row in listed(repo).items()}

    wait_for(lambda: groups() == expected, "each session in its group", explain=groups)
    sent = repo.sess("list", "--act", "--yes", "--json").json["deliveries"]
    assert [(each["id"], each["ok"]) for each in sent] == [(offering.session_id, True)]
    claude.server.wait_for("Continue with the next step you proposed.")
    assert not (repo / "tidy").exists()


def test_a_background_agent_with_a_question_is_blocked(sandbox, claude, repo):
    claude.on("Add storage", ask(question("Which database?", "Postgres", "SQLite")))
    claude.prepare(repo)
    sandbox.run(claude.binary, "--bg", "Add storage", cwd=repo.path, env=claude.env)
    try:
        wanted = ("background", "blocked", "needs-you", "answer: Which database?")

        def seen():
            return [
                (row["kind"], row["status"], row["bucket"], row["next_step"]) for row in listed(repo).values()
            ]

        wait_for(lambda: seen() == [wanted], "the blocked agent", explain=seen)
    finally:
        for session_id in listed(repo):
            sandbox.run(claude.binary, "stop", session_id[:8], cwd=repo.path, env=claude.env)


def test_a_session_that_moves_to_the_agents_view_stays_one_row(sandbox, claude, repo):
    pane = claude.start(repo)
    pane.turn("Add storage", bash("echo a > a.txt"), "Which database do you want?")
    claude.on("Ask me", ask(question("Which port?", "80", "8080")))
    claude.on("a second task", "Which name do you want?")

    def steps_become(*wanted):
        def steps():
            return sorted(row["next_step"] for row in listed(repo).values())

        wait_for(lambda: steps() == [f"answer: {each}" for each in wanted], "the rows", explain=steps)

    def has_its_work():
        status = repo.sess("status", "--json").json
        owners = {each["path"]: each["owner"] for each in status["repo"]["dirty"]}
        return status["items"][0]["text"] == "Add storage" and owners == {"a.txt": "mine"}

    try:
        wait_for(lambda: "for a new session" in pane.screen() or pane.press("Left"), "the agents view")
        wait_for(lambda: len(list(claude.folder.glob("sessions/*.json"))) == 3, "its job and a spare")
        steps_become("Which database do you want?")
        assert has_its_work()
        pane.press("Enter")
        pane.wait_for("manual mode on")
        pane.submit("Ask me")
        steps_become("Which port?")
        assert has_its_work()
        (need,) = repo.sess("needs", "--json").json
        assert (need["context"]["question"], need["route_hint"]) == ("Which port?", "none")
        sandbox.run(claude.binary, "--bg", "a second task", cwd=repo.path, env=claude.env)
        steps_become("Which name do you want?", "Which port?")
    finally:
        for session_id in listed(repo):
            sandbox.run(claude.binary, "stop", session_id[:8], cwd=repo.path, env=claude.env)
