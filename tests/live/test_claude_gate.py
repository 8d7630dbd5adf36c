"""The gate, on the real Claude Code's own jobs and helper processes."""

import json
import shlex
import sys

import pytest

from sess.base import processes
from tests.support.claude_rig import bash, write
from tests.support.waiting import wait_for

pytestmark = pytest.mark.agents

MCP_SERVER = """
import json, sys
for line in sys.stdin:
    request = json.loads(line)
    if "id" in request:
        about = {"name": "quiet", "version": "1"}
        result = {"protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": about}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"""


def close(pane, prompt, flags):
    """What `sess close` prints when the session runs it in a pipeline."""
    answer = pane.rig.sandbox.root / "close.json"
    pane.turn(prompt, bash(f"sess close {flags} --json | cat | tee {answer}"), "That is the result.")
    return json.loads(answer.read_text())


def running(word):
    return [pid for pid in processes.all_pids() if word in processes.command_line(pid)]


def test_background_job_gates_the_close_which_goes_ahead_after_it_ends(claude, repo):
    pane = claude.start(repo)
    job = bash("until [ -e ../go ]; do sleep 0.1; done; echo 42 > result.txt", run_in_background=True)
    pane.turn("compute it", write(repo / "a.txt", "a\n"), job, "It is running.")
    held = close(pane, "close the session", "--done --anyway --yes")
    (blocker,) = held["gate"]
    assert held["moves"] == []
    assert "result.txt" in blocker["writes"]
    assert blocker["how_to_stop"] == f"sess close --stop {blocker['id']}"
    assert repo.status() == ["?? a.txt"]

    ended = pane.turns_ended()
    (repo / "../go").touch()
    wait_for(lambda: pane.turns_ended() > ended, "the job's notice", explain=pane.screen)
    assert close(pane, "wrap up now", "--done --anyway --yes")["gate"] == []
    assert repo.committed_paths() == ["a.txt", "result.txt"]


def test_helpers_are_not_jobs_and_a_nohup_child_and_a_server_are(claude, repo, sandbox):
    script, marker = sandbox.root / "mcp.py", f"hook-of-{sandbox.root.name}"
    script.write_text(MCP_SERVER)
    servers = {"mcpServers": {"quiet": {"command": sys.executable, "args": [str(script)]}}}
    linger = f"{shlex.quote(sys.executable)} -c 'import time; time.sleep(120)' {marker}"
    claude.settings["hooks"] = {
        "UserPromptSubmit": [{"hooks": [{"type": "command", "command": linger, "async": True}]}],
        "SessionStart": [{"hooks": [{"type": "command", "command": f"nohup {linger} >/dev/null 2>&1 &"}]}],
    }
    pane = claude.start(repo, "--mcp-config", json.dumps(servers))
    server = bash(f"{sys.executable} -m http.server --bind 127.0.0.1 0", run_in_background=True)
    pane.turn("start things", server, bash("nohup sleep 600 >/dev/null 2>&1 & echo $! > ../pid"), "Started.")
    wait_for(lambda: running(str(script)) and running(marker), "the MCP server and the hook")
    pid = (repo / "../pid").read_text().strip()
    assert [job["id"] for job in close(pane, "close the session", "--dry-run")["gate"]] == [pid]

    done = close(pane, "wrap up now", f"--stop {pid} --done --anyway --yes")
    assert [(move["kind"], move["result"]) for move in done["moves"]] == [("stop", "done")]
    assert not processes.is_running(int(pid))
    assert not set(running("http.server")) & set(processes.children(pane.pid, recursive=True))
    assert running(str(script))
    assert running(marker)
