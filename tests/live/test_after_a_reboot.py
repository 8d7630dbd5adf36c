"""Eight real sessions are killed at once, and three days later all are found and reopened."""

import os
import re
import signal
import time
from contextlib import suppress
from datetime import datetime, timedelta

import pytest

from sess.base import processes
from tests.support.tmux import Pane
from tests.support.waiting import wait_for

pytestmark = pytest.mark.agents

WORDS = ("albatross", "bittern", "cormorant", "dunlin", "egret", "fulmar", "gannet", "hoopoe")
_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d")


def kill_all(panes):
    pids = [pid for pane in panes for pid in (pane.pid, *processes.children(pane.pid, recursive=True))]
    for number in (signal.SIGSTOP, signal.SIGKILL):  # Stopped first, so that none sees another die.
        for pid in pids:
            with suppress(ProcessLookupError):
                os.kill(pid, number)
    wait_for(lambda: not any(map(processes.process, pids)), "every client end")


def move_back_three_days(path):
    def earlier(match):
        return (datetime.fromisoformat(match[0]) - timedelta(days=3)).isoformat()

    path.write_text(_TIME.sub(earlier, path.read_text()))
    os.utime(path, (time.time() - 3 * 86400,) * 2)


def test_every_session_is_listed_found_and_reopened_with_its_history(sandbox, claude, codex, gemini):
    repos = [sandbox.repo(name) for name in ("api", "site", "docs")]
    rigs = (claude, codex, gemini, claude, codex, gemini, claude, codex)
    terminal = sandbox.tmux.open()
    panes = {}
    for number, (word, rig) in enumerate(zip(WORDS, rigs, strict=True)):
        panes[word] = rig.start(repos[number // 3])
        panes[word].turn(f"Name bird {number}", f"It is the {word}.")
    ids = {word: pane.session_id for word, pane in panes.items()}
    transcripts = [pane.transcript for pane in panes.values()]
    kill_all(panes.values())
    for path in transcripts:
        move_back_three_days(path)

    assert sandbox.sess("list", "--since", "2d", "--json").json == []
    rows = sandbox.sess("list", "--recent", "--json").json
    assert {row["id"]: row["repo"] for row in rows} == {
        ids[word]: repos[number // 3].path.name for number, word in enumerate(WORDS)
    }
    for word in WORDS:
        assert [hit["id"] for hit in sandbox.sess("find", word, "--json").json] == [ids[word]]

    for name, value in (claude.env | codex.env | gemini.env).items():
        sandbox.tmux("set-environment", "-g", name, value)
    terminal.run("sess reopen --all --yes")
    terminal.wait_for("Opened 8 windows.")
    listed = sandbox.tmux("list-panes", "-a", "-F", "#{pane_id}\t#{pane_start_command}").splitlines()
    for word in WORDS:
        (pane_id,) = (line.split("\t")[0] for line in listed if ids[word] in line)
        pane = Pane(sandbox.tmux, pane_id, None)
        wait_for(lambda pane=pane, word=word: word in pane.screen("-S", "-"), word, 180, pane.screen)

    def live_ids():
        return {row["id"] for row in sandbox.sess("list", "--json").json}

    wait_for(lambda: live_ids() == set(ids.values()), "all eight live again", explain=live_ids)


# The space closes Gemini CLI's list of commands, in which an early Enter would pick another.
@pytest.mark.parametrize(
    ("agent", "exit_command"), [("claude", "/exit"), ("codex", "/quit"), ("gemini", "/quit ")]
)
def test_a_killed_session_stays_on_offer_and_one_that_exited_is_not(
    sandbox, repo, request, agent, exit_command
):
    rig = request.getfixturevalue(agent)
    sandbox.tmux.open()
    killed = rig.start(repo)
    killed.turn("Name a bird", "It is the dunlin.")
    killed_id = killed.session_id
    kill_all([killed])
    exited = rig.start(repo)
    exited.turn("Name a fish", "It is the perch.")
    exited.paste(exit_command)
    exited.wait_for(exit_command.strip())

    def has_exited():
        sandbox.tmux(
            "send-keys", "-t", exited.id, "Enter", check=False
        )  # One right after a paste is ignored.
        return not processes.process(exited.pid)

    wait_for(has_exited, "the client's exit", explain=exited.screen)
    offered = sandbox.sess("reopen", "--all", "--print", "--json").json["sessions"]
    assert [session["id"] for session in offered] == [killed_id]
