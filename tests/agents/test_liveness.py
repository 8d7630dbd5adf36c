"""Which sessions count as live in containers and sandboxes. The macOS cases are imitated."""

import fcntl
import json
import shutil
import threading
import time

import psutil
import pytest
from websockets.sync.server import unix_serve

from sess.agents.background import warn_if_possibly_open
from sess.agents.clients import live_sessions
from sess.agents.codex import daemon
from sess.base import processes
from sess.base.notices import take_warnings
from tests.support.claude_log import ClaudeLog
from tests.support.waiting import wait_for

THREAD = "01a2aba7-1111-7000-8000-000011111111"


def test_a_registry_entry_without_a_status_is_live(repo):
    log = ClaudeLog(repo).prompt("Darken the ink").go_live(None, statusUpdatedAt=None, entrypoint="sdk-ts")
    assert [(session.id, session.live.status) for session in live_sessions()] == [(log.id, "unknown")]


@pytest.mark.parametrize(
    ("init", "namespace", "seconds_after_init", "is_live"),
    [
        (["tini"], "pid:[1]", -10, False),  # The container was restarted.
        (["tini"], "pid:[1]", 10, True),  # Another container shares the home folder.
        (["tini"], processes.HOST_NAMESPACE, -10, True),
        (["bwrap"], "pid:[1]", -10, True),  # An agent's sandbox, inside the container.
        (["sh", "CLAUDECODE"], "pid:[1]", -10, True),
    ],
)
def test_an_entry_from_another_pid_namespace(repo, monkeypatch, init, namespace, seconds_after_init, is_live):
    name, *variables = init
    started = time.time() - 20
    written = (started + seconds_after_init) * 1000
    times = dict.fromkeys(("startedAt", "updatedAt", "statusUpdatedAt"), written)
    ClaudeLog(repo).go_live(pidDomain=f"linux:{processes.machine_id()}:{namespace}", **times).crash()
    first = processes.Process(1, 0, name, started, "0", 1, 1)
    monkeypatch.setattr(processes, "process", {1: first}.get)
    monkeypatch.setattr(
        processes, "variables", lambda _pid, names: {key: "1" for key in variables if key in names}
    )
    monkeypatch.setattr(processes, "pid_namespace", lambda _pid=None: "pid:[2]")
    monkeypatch.setattr(processes, "boot_time", lambda: 0)
    assert [session.live.seen for session in live_sessions()] == ([False] if is_live else [])


@pytest.fixture
def macos(monkeypatch):
    monkeypatch.setattr(processes, "IS_LINUX", False)
    monkeypatch.setattr(processes, "pid_namespace", lambda _pid=None: None)


@pytest.fixture
def codex_pid(sandbox, repo):
    """A process called `codex` that holds the lock of one thread."""
    rollout = sandbox.home / f".codex/sessions/2024/01/02/rollout-2024-01-02T03-04-05-{THREAD}.jsonl"
    lock = sandbox.home / f".codex/thread-writer-locks/{THREAD}.lock"
    rollout.parent.mkdir(parents=True)
    lock.parent.mkdir()
    header = {"type": "session_meta", "payload": {"id": THREAD, "cwd": str(repo.path)}}
    rollout.write_text(json.dumps(header) + "\n")
    program = shutil.copy(shutil.which("sleep"), sandbox.bin / "codex")
    with lock.open("w") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        return sandbox.spawn(program, "600", stdout=held).pid


def test_sessions_are_live_where_processes_may_not_be_listed(repo, codex_pid, macos, monkeypatch):
    claude = ClaudeLog(repo).go_live()

    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr(psutil, "pids", refuse)
    monkeypatch.setattr(psutil, "Process", refuse)
    assert {session.id: session.live.seen for session in live_sessions()} == {claude.id: False, THREAD: False}
    for agent in ("codex", "opencode"):
        warn_if_possibly_open(agent, "api")
    (warning,) = take_warnings()
    assert "api is still open in OpenCode" in warning


def test_only_codex_is_asked_for_its_open_files(sandbox, codex_pid, macos, monkeypatch):
    for _ in range(5):
        sandbox.spawn("sleep", "600")
    asked, open_files = set(), psutil.Process.open_files
    monkeypatch.setattr(psutil.Process, "open_files", lambda self: asked.add(self.pid) or open_files(self))
    assert [session.live.pid for session in live_sessions()] == [codex_pid]
    assert asked == {codex_pid}


def test_codexs_daemon_is_asked_directly_and_a_surprise_is_no_report(sandbox, monkeypatch):
    status = {"type": "active", "activeFlags": ["waitingOnApproval"]}

    def serve(connection):
        for request in map(json.loads, connection):
            if request.get("params") == {"threadId": "garbled"}:
                connection.send("[not json")
            elif "id" in request:
                connection.send(json.dumps({"id": request["id"], "method": "a request of its own"}))
                connection.send(json.dumps({"id": request["id"], "result": {"thread": {"status": status}}}))

    assert daemon.reports([THREAD]) == {}
    monkeypatch.setattr(daemon, "_SECONDS", 60)
    monkeypatch.setenv("ALL_PROXY", "socks5://127.0.0.1:9")
    link = sandbox.home / ".codex/app-server-control/app-server-control.sock"
    link.parent.mkdir(parents=True)
    link.symlink_to(sandbox.root / "daemon")
    with unix_serve(serve, str(sandbox.root / "daemon")) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        reports = daemon.reports([THREAD, "garbled"])
    assert reports == {THREAD: daemon.Report("waiting", "permission prompt", "", False)}


def test_gemini_is_found_under_the_folder_that_its_macos_sandbox_uses(sandbox, repo):
    program = shutil.copy(shutil.which("sleep"), sandbox.bin / "gemini")
    client = sandbox.spawn(program, "600", cwd=repo.path)
    project = sandbox.home / ".cache/.gemini/tmp/app"
    (project / "chats").mkdir(parents=True)
    (project / ".project_root").write_text(str(repo.path))
    started = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + 1))
    header = {"sessionId": THREAD, "projectHash": "0" * 64, "startTime": started}
    (project / "chats/session-2024-01-02T03-04-01a2aba7.jsonl").write_text(json.dumps(header) + "\n")
    (session,) = wait_for(live_sessions, "the session")
    assert (session.agent, session.id, session.live.pid) == ("gemini", THREAD, client.pid)
