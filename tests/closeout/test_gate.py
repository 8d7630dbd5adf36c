import json
import shlex
import subprocess
import sys
import time

import pytest

from sess.base import processes
from sess.closeout.jobs import is_standing
from tests.support.claude_log import ClaudeLog
from tests.support.sandbox import SESS
from tests.support.waiting import wait_for

LISTEN = "import socket, time; s = socket.create_server(('127.0.0.1', 0)); print(flush=True); time.sleep(600)"


@pytest.fixture
def log(repo):
    return ClaudeLog(repo).prompt("Add a").write("a.txt", "a\n").go_live("shell")


def launch(log, command):
    """A background job as the client runs one: its output file is its standard output."""
    output = log.sandbox.root / f"job-{time.monotonic_ns()}.output"
    with output.open("w") as file:
        child = log.sandbox.spawn(
            "bash", "-c", command, cwd=log.repo.path, env=log.env, stdout=file, stderr=file
        )
    return log.background(command, output), child


def plan(log):
    return log.sess("close", "--dry-run", "--json").json


def ids(rows):
    return [row["id"] for row in rows]


@pytest.mark.parametrize(
    "command",
    [
        "npm run dev",
        "cd web && pnpm dev --port 3000",
        "npm install && npm start",
        "python3 -m http.server 8000",
        "uv run uvicorn app:app",
        "./manage.py runserver",
        "node server.js",
        "npx vite",
        "jest --watch",
        "tail -f app.log",
        "while true; do date; sleep 1; done",
    ],
)
def test_servers_and_watchers_are_standing(command):
    assert is_standing(command)


@pytest.mark.parametrize(
    "command",
    [
        "npm test",
        "npm run build",
        "vite build",
        "pytest server",
        "pytest tests/test_server.py",
        "jest --watchAll=false",
        "cd server && ./migrate.sh",
        "sleep 600",
        "gh run watch 12",
        "gh pr checks 12 --watch",
        "while true; do curl -s localhost && break; done",
        "claude -p 'start the server'",
    ],
)
def test_other_commands_are_finite(command):
    assert not is_standing(command)


def test_running_job_empties_the_plan_until_it_is_stopped(log, repo):
    job, child = launch(log, "sleep 600; echo done > result.txt")
    held = log.sess("close", "--yes", "--json", code=3).json
    assert (ids(held["gate"]), held["moves"]) == ([job], [])
    assert "sleep 600" in held["gate"][0]["what"]
    assert "result.txt" in held["gate"][0]["writes"]
    (sleeper,) = processes.children(child.pid)
    log.sess("close", "--stop", job, "--done", "--yes")
    assert child.wait() < 0
    assert not processes.is_running(sleeper)
    assert repo.committed_paths() == ["a.txt"]


def test_wait_goes_ahead_once_the_job_has_ended(log, repo):
    job, child = launch(log, "until [ -e ../go ]; do sleep 0.05; done")
    log.reply("Started.")
    close = log.sandbox.spawn(SESS, "close", "--wait", "--yes", cwd=repo.path, env=log.env)
    assert ids(repo.sess("close", "--dry-run", "--json", env=log.env).json["gate"]) == [job]
    assert close.poll() is None
    (repo / "../go").touch()
    child.wait()
    log.finish_job(job)
    assert close.wait(timeout=120) == 0
    assert "a.txt" in repo.committed_paths()


def test_nohup_child_gates_and_a_strangers_process_is_never_touched(log):
    stranger = log.sandbox.spawn(
        "sleep", "600", cwd=log.repo.path, env={"CLAUDE_CODE_SESSION_ID": "someone-else"}
    )
    script = "nohup sleep 600 > nohup.out 2>&1 & echo $!"
    pid = log.sandbox.run("bash", "-c", script, cwd=log.repo.path, env=log.env).out.strip()
    (blocker,) = plan(log)["gate"]
    assert (blocker["id"], blocker["writes"]) == (pid, "nohup.out")
    log.sess("close", "--stop", stranger.pid, code=2)
    log.sess("close", "--stop", pid, code=3)
    assert not processes.is_running(int(pid))
    assert stranger.poll() is None


def test_close_does_not_count_its_own_pipeline_but_sees_a_job_beside_it(log):
    close = f"timeout 200 {shlex.quote(str(SESS))} close --dry-run --json 2>/dev/null"
    script = f"sleep 600 >/dev/null 2>&1 & echo $! >&2; (true; {close}) | cat | (cat; true); kill $!"
    done = log.sandbox.run("bash", "-c", script, cwd=log.repo.path, env=log.env)
    assert ids(json.loads(done.out)["gate"]) == done.err.split()


def test_close_that_is_itself_a_background_job_does_not_gate(log):
    output = log.sandbox.root / "close.output"
    log.background("sess close --dry-run --json", output)
    log.sandbox.run(
        "bash", "-c", f"{SESS} close --dry-run --json > {output}; true", cwd=log.repo.path, env=log.env
    )
    assert json.loads(output.read_text())["gate"] == []


def test_shared_daemon_that_inherited_the_id_is_not_the_sessions(log):
    daemon = log.sandbox.spawn("bash", "-c", "exec -a gpg-agent sleep 600", env=log.env)
    wait_for(lambda: processes.command_line(daemon.pid)[:1] == ["gpg-agent"], "the daemon")
    assert plan(log)["gate"] == []


def test_server_is_a_stop_row_that_ends_it_only_when_picked(log):
    server = log.sandbox.spawn(sys.executable, "-c", LISTEN, env=log.env, stdout=subprocess.PIPE)
    server.stdout.readline()
    row = f"stop:{server.pid}"
    shown = plan(log)
    assert (shown["gate"], shown["moves"][0]["id"], shown["moves"][0]["default"]) == ([], row, True)
    log.sess("close", "--yes", "--skip", row)
    assert server.poll() is None
    log.sess("close", "--pick", row)
    assert server.wait() < 0


def test_what_only_the_client_can_stop_says_how(log):
    log.result(log.call("CronCreate", prompt="check CI"), "Made.", {"id": "c1", "humanSchedule": "hourly"})
    assert "CronDelete with the id c1" in plan(log)["moves"][0]["evidence"]
    stop, *others = log.sess("close", "--yes", "--json").json["moves"]
    assert (stop["result"], others[-1]["result"]) == ("not-run", "done") and "CronDelete" in stop["detail"]
    log.result(
        log.call("Agent", description="Survey"), "Launched.", {"status": "async_launched", "agentId": "a1"}
    )
    held = log.sess("close", "--stop", "a1", "--yes", "--json", code=3).json
    assert "TaskStop with the id a1" in held["gate"][0]["how_to_stop"]


def test_after_a_crash_only_a_job_that_still_runs_gates(log, repo):
    log.background("make data")
    job, child = launch(log, "sleep 600")
    log.crash()
    assert ids(repo.sess("close", "--session", log.id, "--json", code=3).json["gate"]) == [job]
    child.kill()
    child.wait()
    assert repo.sess("close", "--session", log.id, "--json", code=3).json["gate"] == []


def test_job_from_before_a_resume_does_not_gate(repo):
    log = ClaudeLog(repo)
    log.at = time.time() - 3600
    log.prompt("Build it").background("make data")
    log.at = None
    log.go_live().prompt("Go on")
    assert plan(log)["gate"] == []


def test_running_turn_gates_everyone_but_its_own_session(log, repo):
    log.go_live("busy")
    assert plan(log)["gate"] == []
    held = repo.sess("close", "--session", log.id, "--yes", "--json", code=3).json
    assert (ids(held["gate"]), held["moves"]) == (["turn"], [])


def test_subagent_that_runs_the_close_does_not_wait_for_itself(log, repo):
    launched = {"status": "async_launched", "agentId": "a1"}
    log.result(log.call("Agent", description="Close up"), "Launched.", launched)
    assert log.subagent().sess("close", "--dry-run", "--json").json["gate"] == []
