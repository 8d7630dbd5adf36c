"""The board, by real keys in tmux."""

import shlex

from sess.base.config import Settings
from sess.repo.git import Git
from sess.repo.github.lookup import lookup_pr
from tests.support.claude_log import ClaudeLog
from tests.support.closing import bug_fixed
from tests.support.tmux import patched_sess
from tests.support.waiting import wait_for


def open_board(repo, *patch):
    program = shlex.join(patched_sess(*patch)) if patch else "sess"
    pane = repo.sandbox.tmux.open(cwd=repo.path, width=80, height=24)
    pane.run(f'{program} ui; echo "exit $?"')
    return pane


def asking(repo, name):
    return ClaudeLog(repo, name=name).prompt("Add a store").reply("Postgres or SQLite?").go_live()


def test_off_a_terminal_it_names_the_list(repo):
    assert "sess list" in repo.sess("ui", stdin="\n", code=2).err


def test_a_key_follows_its_session_and_foreign_text_stays_text(repo):
    first = asking(repo, "first")
    pane = open_board(repo, "cli.ui.board", "_PAUSE_SECONDS", 0.1)
    pane.wait_for("› first")
    second = ClaudeLog(repo, name="[b]修复[/] \x1b[31m[@click=app.quit]").prompt("Fix it")
    second.reply("See [red]this[/red] \x1b]0;stolen\x07\x1b[2Jand [/oops].").go_live()
    first.prompt("SQLite").go_live("busy")
    screen = wait_for(lambda: "Working" in (seen := pane.screen()) and "修复" in seen and seen, "the move")
    assert screen.index("修复") < screen.index("› first")
    pane.press("s")
    pane.wait_for("Send to first")
    first.crash().path.unlink()
    pane.wait_for("1 live session ")
    pane.run("Go on")
    assert "›" not in pane.wait_for("first is not running")
    pane.press("c", "s", "Down")
    screen = pane.wait_for("[/oops]")
    assert "See [red]this[/red] and [/oops]." in screen and "Send to" not in screen
    pane.resize(160, 50)
    wait_for(lambda: "q quit" in pane.screen().split("\n")[49], "the keys on the last line")
    wait_for(lambda: pane.screen().count("[b]修复[/] [@click=app.quit]") == 2, "the name on both sides")
    assert "stolen" not in pane.tmux("display", "-p", "-t", pane.id, "#{pane_title}")
    pane.press("q")
    pane.wait_for("exit 0")
    assert pane.is_restored()


def test_a_pr_is_shown_and_an_ended_session_is_found_handed_over_reopened_and_closed(repo, sandbox, github):
    github.host(repo)
    bug_fixed(repo, name="calculator")
    other = repo.worktree("fix")
    github.pull(12, "fix", checks={"unit-tests": "FAILURE"})
    asking(other, "store")
    lookup_pr(Git(other.path), "fix", Settings(), deadline=60)  # A busy machine could miss the deadline.
    client = sandbox.bin / "claude"
    client.write_text('#!/bin/sh\necho "started with $1"; read line\n')
    client.chmod(0o755)
    pane = open_board(repo)
    pane.wait_for("Failing: unit-tests")
    pane.wait_for("Ended with work left")
    pane.tmux("send-keys", "-t", pane.id, "/", '"the sign" fix')
    pane.wait_for('│ "the sign" fix')
    pane.press("Enter")
    assert "store" not in pane.wait_for("calc.py  modified")
    pane.press("h")
    pane.wait_for("Hand over calculator")
    pane.run("--check the sum")
    pane.wait_for("back to the board")
    assert "check the sum" in (repo / "HANDOVER.md").read_text()
    pane.press("Enter")
    pane.wait_for("r reopen")
    pane.press("r")
    pane.wait_for("started with --resume")
    pane.press("C-c")
    wait_for(lambda: pane.screen().count("back to the board") == 2, "the second pause", explain=pane.screen)
    pane.press("Enter")
    pane.wait_for("r reopen")
    pane.press("c")
    pane.wait_for("close for calculator")
    pane.press("Escape")
    pane.wait_for("r reopen")
    pane.press("C-c")
    pane.wait_for("exit 130")
    assert pane.is_restored()


def test_a_question_in_prose_is_answered_in_words_first_and_can_be_dismissed(repo):
    asking(repo, "store")
    pane = open_board(repo)
    pane.wait_for("› store")
    pane.press("a")
    pane.wait_for("›Other (write a message)")
    pane.press("Enter")
    pane.wait_for("Your message:")
    pane.run("SQLite")
    pane.wait_for("There is no route")
    pane.press("a")
    pane.wait_for("›Other (write a message)")
    pane.press("Up", "Up", "Enter")
    pane.wait_for("It counts as done")
    assert "Needs you" not in pane.wait_for("│ Done")


def test_a_bug_restores_the_terminal_and_exits_1(repo, sandbox):
    asking(repo, "store")
    in_reading = open_board(repo, "cli.ui.board", "read_states", None)
    in_drawing = open_board(repo, "cli.ui.widgets", "Strip", None)
    screen = in_reading.wait_for("exit 1")
    assert "sess hit a bug (TypeError)" in screen and "Traceback" not in screen and in_reading.is_restored()
    assert "_poll" in (sandbox.state / "error.log").read_text()
    assert "could not be drawn" in in_drawing.wait_for("exit 1") and in_drawing.is_restored()
