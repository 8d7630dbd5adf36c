"""`sess reopen`, with a mock client that records how it was started."""

import os
import time

import pytest

from sess.agents.clients import live_sessions
from sess.base import processes
from sess.base.state import Store
from sess.history.cut_off import cut_off_sessions
from sess.ledger.state.session_flags import set_mark
from tests.agents.test_gemini_identity import A, B, Project
from tests.support import cursor_log
from tests.support.closing import forked_sess
from tests.support.past import DAY, HOUR, headless, past
from tests.support.waiting import wait_for


@pytest.fixture
def starts(sandbox):
    log = sandbox.root / "starts"
    log.touch()
    script = sandbox.bin / "claude"
    script.write_text(f'#!/bin/sh\necho "$(pwd -P) $*" >> {log}\n[ -z "$TMUX" ] || sleep 600\n')
    script.chmod(0o755)
    return lambda: sorted(log.read_text().splitlines())


def test_a_named_session_is_started_in_its_own_folder_and_print_starts_nothing(sandbox, starts):
    log = past(sandbox.repo("my app"), "Add a webhook", ago=60 * DAY)
    folder = log.repo.path
    assert sandbox.sess("reopen", "webhook", "--print").out == f"cd '{folder}' && claude --resume {log.id}\n"
    assert sandbox.sess("reopen", "--session", log.id[:8], "--print", "--json").json["sessions"] == [
        {"id": log.id, "agent": "claude", "cwd": str(folder), "command": ["claude", "--resume", log.id]}
    ]
    assert "terminal" in sandbox.sess("reopen", "webhook", env={"CLAUDECODE": "1"}, code=3).err
    assert starts() == []
    sandbox.sess("reopen", "webhook")
    assert starts() == [f"{folder} --resume {log.id}"]


def test_a_live_session_is_not_started_twice_and_a_lost_folder_is_named(repo, sandbox, starts):
    past(repo, "Add a webhook").go_live()
    assert "No tmux pane" in sandbox.sess("reopen", "webhook", code=1).err
    side = repo.worktree("side")
    past(side, "Explain the build")
    repo.git("worktree", "remove", side.path)
    assert str(side.path) in sandbox.sess("reopen", "build", code=1).err
    assert starts() == []


def test_with_no_name_it_takes_the_repositorys_only_recent_session_or_else_asks(repo, sandbox):
    mine, _ = past(repo, "Add a webhook"), past(sandbox.repo("site"), "Style the page")
    assert mine.id in repo.sess("reopen", "--print").out
    assert len(sandbox.sess("reopen", "--json", code=3).json["sessions"]) == 2
    mine.path.unlink()
    assert "Style the page" in repo.sess("reopen", "--print", code=3).out


def test_a_cursor_session_that_its_editor_may_still_have_open_is_not_ticked(repo, sandbox):
    cursor_log.place(sandbox, repo.path, [cursor_log.prompt("Fix it"), cursor_log.ENDED])
    assert [cut_off.ticked for cut_off in cut_off_sessions([])] == [False]


def test_only_the_sessions_that_did_not_exit_count_as_cut_off(repo, monkeypatch):
    killed = past(repo, "Idle when killed").go_live().crash()
    working = past(repo, "Working when the pane closed", None, ago=2 * HOUR)
    restarted = past(repo, "In use at the restart", ago=5 * DAY + 60)
    os.utime(restarted.path, (restarted.at,) * 2)
    past(repo, "Reopened after the restart, and exited", ago=5 * DAY + 60)
    past(repo, "Exited")
    past(repo, "Live", None).go_live()
    past(repo, "Too old", None, ago=8 * DAY)
    headless(past(repo, "A script's run", None, script=""))
    set_mark(Store(), "claude", past(repo, "Dismissed", None).id, "dismissed")
    reopened = past(repo, "Killed, reopened and exited").go_live().crash()
    reopened.at = time.time() + 120
    reopened.prompt("Go on").reply("Done.")
    live = live_sessions()
    monkeypatch.setattr(processes, "boot_time", lambda: time.time() - 5 * DAY)
    found = cut_off_sessions(live)
    assert [cut_off.session.id for cut_off in found] == [killed.id, working.id, restarted.id]


@pytest.mark.parametrize("off_for", [60, 10 * HOUR])
def test_a_client_that_exited_as_the_machine_went_down_is_ticked_only_after_a_restart(
    repo, monkeypatch, off_for
):
    def exited(prompt, spoke, left):
        log = past(repo, prompt, ago=spoke)
        os.utime(log.path, (time.time() - left,) * 2)  # A client writes a last record as it exits.
        return log

    busy = exited("In use until the end", DAY + 20, DAY + 1)
    exited("Left in the afternoon", DAY + 5 * HOUR, DAY + 2 * HOUR)
    exited("Left a few minutes before", DAY + 2 * HOUR, DAY + 200)
    idle = exited("Idle for days", 4 * DAY, DAY)
    exited("Left after the boot", 2 * HOUR, HOUR)
    monkeypatch.setattr(processes, "boot_time", lambda: time.time() - DAY + off_for)
    is_restart = off_for == 60
    found = [(cut_off.session.id, cut_off.is_proven, cut_off.ticked) for cut_off in cut_off_sessions([])]
    assert found == [(busy.id, False, is_restart), (idle.id, False, is_restart)]
    printed = forked_sess(idle, "reopen", "--all", "--print")
    assert (idle.id in printed.out, "Left out 2 sessions" in printed.err) == (is_restart, not is_restart)
    offered = forked_sess(idle, "reopen", "--all")
    assert "unless you exited it" in offered.out and "Left out" not in offered.err


def test_a_typed_quit_just_before_a_restart_is_not_reopened(repo, monkeypatch):
    project = Project(repo)
    project.chat(A), project.chat(B)
    project.typed(A, "/quit", after=0)
    monkeypatch.setattr(processes, "boot_time", lambda: time.time() + 60)
    assert [cut_off.session.id for cut_off in cut_off_sessions([])] == [B]


def test_all_opens_a_window_for_each_only_after_the_pick_and_titles_stay_text(sandbox, starts):
    sandbox.require("tmux")
    sandbox.tmux.started = True
    first = past(sandbox.repo("a #{b};"), "Go", None, name="Fix #(date) #{pid};")
    second = past(sandbox.repo("site"), "Style the page", None, ago=2 * HOUR)
    expected = sorted(f"{log.repo.path} --resume {log.id}" for log in (first, second))
    assert "[x] Style the page (site · Claude" in sandbox.sess("reopen", "--all", code=3).out
    assert len(sandbox.sess("reopen", "--all", "--print").out.splitlines()) == 2
    assert starts() == []
    assert "Opened 2 windows. Attach with: tmux attach" in sandbox.sess("reopen", "--all", "-y").out
    wait_for(lambda: starts() == expected, "both clients start", explain=starts)
    assert sandbox.tmux("list-windows", "-a", "-F", "#W") == "Fix #(date) #{pid};\nStyle the page\n"


def test_inside_tmux_the_picked_ones_open_beside_this_window(repo, sandbox, starts):
    past(repo, "Add a webhook", None)
    kept = past(repo, "Style the page", None, ago=2 * HOUR)
    pane = sandbox.tmux.open(name="mine")
    pane.run("sess reopen --all")
    pane.wait_for("2 of 2 ticked")
    pane.press("Space", "Enter")
    pane.wait_for("Opened 1 window.")
    wait_for(lambda: starts() == [f"{repo.path} --resume {kept.id}"], "the client start", explain=starts)
    assert "Style the page" in sandbox.tmux("list-windows", "-t", "mine")
