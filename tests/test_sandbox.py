import os
import socket
from pathlib import Path

import psutil
import pytest

from tests.support.namespaces import DAEMON_FOLDERS, MARKER
from tests.support.sandbox import SESS, Sandbox
from tests.support.waiting import wait_for

ISOLATED = MARKER in os.environ


def test_nothing_is_inherited(sandbox):
    names = {line.split("=")[0] for line in sandbox.run("env").out.splitlines()}
    assert names == set(sandbox.env)
    assert Path.home() == sandbox.home


@pytest.mark.skipif(not ISOLATED, reason="this system allows no namespaces")
def test_only_loopback_and_our_own_processes_are_visible():
    assert b"namespaces.py" in Path("/proc/1/cmdline").read_bytes()
    assert Path("/proc/net/route").read_text().splitlines()[1:] == []
    assert all(map(os.path.ismount, DAEMON_FOLDERS))
    with socket.create_server(("127.0.0.1", 0)) as server:
        socket.create_connection(server.getsockname()).close()


def test_tmux_server_is_private(sandbox):
    sandbox.tmux.open()
    assert sandbox.tmux("display", "-p", "#{socket_path}").startswith(str(sandbox.root))


def test_a_daemon_ends_with_its_sandbox(sandbox):
    other, bystander = Sandbox(), sandbox.spawn("sleep", "600")
    daemon = psutil.Process(int(other.run("sh", "-c", "sleep 600 >/dev/null 2>&1 & echo $!").out))
    other.close()
    wait_for(lambda: not daemon.is_running(), "the daemon to end")
    assert bystander.poll() is None


def test_a_fork_prints_what_the_installed_command_prints(sandbox, repo):
    for arguments in (["card", "list"], ["note", "--from", "-"], ["statsu"]):
        options = {"cwd": repo.path, "stdin": "Größe"}
        assert sandbox.sess(*arguments, code=None, **options) == sandbox.run(SESS, *arguments, **options)


def test_a_copied_repository_is_whole_and_clean(repo):
    assert repo.git("fsck", "--strict") == repo.git("diff-files") == ""
    assert repo.committed_paths() == ["README.md"]
