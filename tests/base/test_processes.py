import fcntl
import os
import subprocess
import sys

import psutil
import pytest

from sess.base import processes
from tests.support.waiting import wait_for


@pytest.fixture(params=[True, False] if processes.IS_LINUX else [False], ids=["proc", "no proc"])
def either_system(request, monkeypatch):
    monkeypatch.setattr(processes, "IS_LINUX", request.param)


def test_a_process_is_described_while_it_runs_and_not_after(sandbox):
    marker = str(sandbox.root)
    child = sandbox.spawn("sleep", "600", env={"JOB": marker}, start_new_session=True)
    wait_for(lambda: processes.command_line(child.pid) == ["sleep", "600"], "the command start")
    found = processes.process(child.pid)
    assert (found.parent, found.session, found.group) == (os.getpid(), child.pid, child.pid)
    assert processes.ancestors(child.pid)[:2] == [os.getpid(), os.getppid()]
    assert processes.working_folder(child.pid) == sandbox.home
    assert processes.variables(child.pid, ["JOB", "ABSENT"]) == {"JOB": marker}
    assert processes.carrying(["JOB"], marker) == [child.pid]
    assert processes.is_running(child.pid, found.birth)
    assert not processes.is_running(child.pid, "another birth")
    assert not processes.is_running(child.pid, started_by=found.started - 60)
    child.kill()
    wait_for(lambda: processes.process(child.pid) is None, "the unreaped process count as gone")


def test_a_file_is_locked_until_it_is_closed(sandbox):
    path = sandbox.home / "a.lock"
    with path.open("w") as file:
        assert not processes.is_locked(path)
        fcntl.flock(file, fcntl.LOCK_EX)
        assert processes.is_locked(path)
    assert not processes.is_locked(path)


@pytest.mark.skipif(not processes.IS_LINUX, reason="reads /proc")
def test_a_birth_on_linux_is_the_start_in_ticks_as_claude_code_records_it():
    with open("/proc/self/stat") as file:
        assert processes.process(os.getpid()).birth == file.read().rpartition(") ")[2].split()[19]


def test_a_server_is_described(sandbox):
    folder, output = sandbox.home / "gone é", sandbox.home / "server.log"
    folder.mkdir()
    script = "import socket; kept = socket.create_server(('127.0.0.1', 0)); print('up', flush=True); input()"
    with output.open("w") as file:
        options = {"cwd": folder, "stdin": subprocess.PIPE, "stdout": file, "stderr": file}
        child = sandbox.spawn(sys.executable, "-c", script, "two words", start_new_session=True, **options)
    with child.stdin:
        wait_for(output.read_text, "the server")
        folder.rmdir()
        found, known = processes.process(child.pid), psutil.Process(child.pid)
        assert (found.name, found.started) == (known.name(), pytest.approx(known.create_time(), abs=1))
        assert processes.command_line(child.pid)[1:] == ["-c", script, "two words"]
        assert processes.working_folder(child.pid) == folder
        assert processes.standard_streams(child.pid)[1:] == (str(output), str(output))
        assert str(output) in processes.open_files(child.pid).values()
        assert child.pid in processes.children(os.getppid(), recursive=True)
        assert processes.is_listening(child.pid) and processes.foreground_group(child.pid) is None


def test_the_keys_go_to_the_job_in_the_foreground(sandbox, either_system):
    pane = sandbox.tmux.open()
    pane.run("sleep 600")
    (job,) = wait_for(lambda: processes.children(pane.pid), "the job")
    wait_for(lambda: processes.foreground_group(pane.pid) == job, "the job take the terminal")


@pytest.mark.parametrize("error", [PermissionError, RuntimeError, SystemError])
def test_a_system_that_refuses_gives_nothing(monkeypatch, error):
    def refuse(*_):
        raise error

    monkeypatch.setattr(processes, "IS_LINUX", False)
    monkeypatch.setattr(processes, "_PS", os.devnull)
    for name in ("Process", "pids"):
        monkeypatch.setattr(psutil, name, refuse)
    assert (processes.named(""), processes.command_line(os.getpid())) == ([], [])
    assert processes.foreground_group(os.getpid()) is None
