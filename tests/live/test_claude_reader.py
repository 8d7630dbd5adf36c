import os
import signal

import pytest

from sess.agents.claude.client import CLIENT
from tests.support.claude_rig import bash, edit, read, write
from tests.support.waiting import wait_for

pytestmark = pytest.mark.agents


def owners(repo):
    return {each["path"]: each["owner"] for each in repo.sess("status", "--json").json["repo"]["dirty"]}


def test_a_real_session_owns_its_files_before_and_after_a_crash(claude, sandbox):
    big = "def head():\n\treturn 1\n" + "\t# $filler & more\n" * 1000
    repo = sandbox.repo(files={"big.py": big, "dos.txt": "a\r\nb\r\nc\r\n", "mixed.py": big, "log": ""})
    repo.write("mixed.py", big + "by hand\n")
    names = ("big.py", "dos.txt", "mixed.py")
    pane = claude.start(repo)
    pane.turn(
        "Change them",
        [read(repo / name) for name in names],
        edit(repo / "big.py", "return 1", "return '$1 & 2'"),
        edit(repo / "mixed.py", "return 1", "return 2"),
        edit(repo / "dos.txt", "b", ""),
        write(repo / "new.txt", "new"),
        bash("echo ran >> log"),
        "Changed.",
    )
    [session] = CLIENT.live_sessions()
    assert (session.id, session.live.pid, session.transcript) == (pane.session_id, pane.pid, pane.transcript)
    expected = dict.fromkeys(["big.py", "dos.txt", "new.txt"], "mine")
    expected |= {"mixed.py": "shared", "log": "unknown"}  # Without hooks, nothing shows what `>>` added.
    assert owners(repo) == expected

    os.kill(pane.pid, signal.SIGKILL)
    wait_for(lambda: not CLIENT.live_sessions(), "the session end")
    assert pane.registry
    assert owners(repo) == expected


def test_a_shell_write_that_nothing_observed_claims_no_file(claude, repo):
    repo.commit("Add files", {"a": "a\n", "b": "b\n"}, date=1_700_000_000)
    repo.write("a", "by hand\n")
    claude.on("Add a line", bash("echo x | tee -a a b"), "Added.")
    claude.headless(repo, "Add a line")
    files = repo.sess("status", "--session", claude.transcripts()[0].stem, "--json").json["repo"]["dirty"]
    assert {each["path"]: each["owner"] for each in files} == {"a": "unknown", "b": "unknown"}
