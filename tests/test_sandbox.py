import os
import socket
from pathlib import Path

import pytest

from tests.support.namespaces import MARKER

ISOLATED = MARKER in os.environ


def test_nothing_is_inherited(sandbox):
    names = {line.split("=")[0] for line in sandbox.run("env").out.splitlines()}
    assert names == set(sandbox.env)
    assert Path.home() == sandbox.home


@pytest.mark.skipif(not ISOLATED, reason="this system allows no namespaces")
def test_only_loopback_and_our_own_processes_are_visible():
    assert b"namespaces.py" in Path("/proc/1/cmdline").read_bytes()
    assert Path("/proc/net/route").read_text().splitlines()[1:] == []
    with socket.create_server(("127.0.0.1", 0)) as server:
        socket.create_connection(server.getsockname()).close()


def test_tmux_server_is_private(sandbox):
    sandbox.tmux.open()
    assert sandbox.tmux("display", "-p", "#{socket_path}").startswith(str(sandbox.root))
