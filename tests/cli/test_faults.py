"""A machine that fails, and a repository or a session that means harm."""

import json
import os
import subprocess

import pytest

from tests.support import cards
from tests.support.claude_log import ClaudeLog
from tests.support.sandbox import SESS

CARRY = "SESSION-STATE/login-90cbabd7.md"
LEDGERS = {**cards.card_file("BUG-012", cards.PLAN), CARRY: cards.carry(), "LESSONS.md": "# Lessons\n"}
ROUTE = {".sess.toml": '[[relay.routes]]\nowner = "web"\npaths = ["src"]\n'}
WRITERS = (["handover"], ["resume", "login"], ["card", "append", "BUG-012", "plan", "x"])


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("command", [["handover"], ["close", "--park", "--yes"]])
def test_a_full_disk_changes_nothing(repo, sandbox, command):
    """test_stopping_midway.py fills the disk under the other commands that write."""
    repo.commit("Add ledgers", LEDGERS)
    repo.sess("note", "pending", "Wire it in")
    before = repo.snapshot()
    result = sandbox.run("sh", "-c", 'ulimit -f 0; exec "$@"', "sh", SESS, *command, cwd=repo.path)
    assert (result.code, result.err[:19]) == (1, "error: Cannot write")
    assert repo.snapshot() == before


def test_a_closed_stderr_stops_nothing(repo, sandbox):
    repo.commit("Add ledgers", LEDGERS)
    reading, writing = os.pipe()
    os.close(reading)
    child = sandbox.spawn(SESS, "resume", "login", cwd=repo.path, stdout=subprocess.DEVNULL, stderr=writing)
    os.close(writing)
    assert child.wait() == 0


def test_no_link_leads_a_write_outside(repo, sandbox):
    outside = sandbox.repo("outside", {**LEDGERS, "HANDOVER.md": "# Theirs\n", "web/INBOX.md": "# Theirs\n"})
    for name in ("docs", "SESSION-STATE", "LESSONS.md", "HANDOVER.md", "web"):
        (repo / name).symlink_to(outside / name)
    (repo / ".sess").symlink_to(outside.path)
    repo.commit("Add routes", ROUTE)
    before = contents(outside.path)
    repo.sess("note", "relay", "Hello", "--to", "web")
    for command in (*WRITERS, ["card", "log", "BUG", "x"], ["lint", "--fix"]):
        assert "leads outside" in repo.sess(*command, code=1).err
    repo.sess("close", "--park", "--yes", code=None)
    repo.sess("note", "next", "x", env={"SESS_STATE_DIR": "/dev/null/state"}, code=1)
    assert contents(outside.path) == before


def test_no_secret_or_escape_code_reaches_a_file_or_a_commit(repo):
    repo.commit("Add ledgers", {**LEDGERS, **ROUTE})
    bad = "postgres://u:" + "Tr0ub4dor@h/db \x1b[2J"
    log = ClaudeLog(repo, name=bad).prompt(f"Work on BUG-012 with {bad}. Never print {bad}")
    log.write("src/a.py", "a\n").bash(f"DB={bad} pytest", "1 failed", 1).reply(f"Should I use {bad}?")
    notes = [{"kind": kind, "text": bad} for kind in ("blocked", "decision", "lesson", "commit")]
    notes += [
        {"kind": "relay", "text": bad, "to": "web"},
        {"kind": "finding", "text": bad, "type": "BUG", "why": bad},
    ]
    said = log.sess("note", "--from", "-", "--json", stdin=json.dumps(notes)).out
    said += log.sess("handover", "--next", bad).out + log.sess("close", "--park", "--yes").out
    files = {name: data.decode() for name, data in repo.snapshot().items() if not name.startswith(".git/")}
    for name in ("HANDOVER.md", "LESSONS.md", "web/INBOX.md", "docs/work/BUG-012.md"):
        assert "redacted" in files[name]
    everything = "".join([said, repo.git("log"), *files, *files.values()])
    assert "tr0ub4dor" not in everything.lower()
    assert "\x1b" not in everything
