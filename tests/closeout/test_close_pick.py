"""The pick, by real keys in tmux."""

import os
import re
from types import SimpleNamespace
from unittest.mock import patch

import pytest

from sess.cli.prompts import can_prompt
from tests.support.claude_log import ClaudeLog
from tests.support.closing import bug_fixed
from tests.support.waiting import wait_for


def at_terminal(repo, command="sess close", **options):
    pane = repo.sandbox.tmux.open(cwd=repo.path, width=80, height=24, **options)
    pane.run(f'{command}; echo "exit $?"')
    return pane


def test_a_file_that_changes_during_the_pick_is_shown_again_and_the_push_stays_unticked(repo):
    log = bug_fixed(repo)
    remote, before = repo.add_remote(), repo.snapshot()
    published, pane = remote.head(), at_terminal(repo)
    assert "Fix the sign in add" in pane.wait_for("+    return a + b") and repo.snapshot() == before
    assert "\x1b[32m+" in pane.screen("-e")
    log.edit("calc.py", "a + b", "b + a").write("more.py", "1\n").reply("Done.")
    pane.press("Down", "Space", "Enter")
    pane.wait_for("Commit 2 files")
    assert "[ ] Push" in pane.wait_for("calc.py changed") and repo.head() == published
    pane.press("Enter")
    assert "1 commit ahead of origin/main" in pane.wait_for("exit 0")
    assert (repo.committed_paths(), repo.status(), remote.head()) == (["calc.py", "more.py"], [], published)


def test_an_agents_terminal_gets_the_flags_in_place_of_the_pick(repo):
    log = bug_fixed(repo)
    assert "--yes" in at_terminal(repo, env=log.env).wait_for("exit 3") and repo.status() == [" M calc.py"]


@pytest.mark.parametrize(("is_piped", "terminal"), [(True, "xterm"), (False, "dumb")])
def test_nobody_is_asked_through_a_pipe_or_on_a_dumb_terminal(is_piped, terminal):
    with patch("sys.stdin") as keys, patch("sys.stdout"), patch.dict(os.environ, TERM=terminal):
        keys.isatty.return_value = not is_piped
        assert not can_prompt(SimpleNamespace(json=False))


def test_a_park_keeps_its_rows_in_view_and_takes_a_new_message_and_next_step(repo):
    bug_fixed(repo)
    repo.add_remote()
    go = repo.sandbox.root / "go"
    pane = at_terminal(repo, f"echo wait$?; until [ -e {go} ]; do sleep 0.05; done; sess close 2>../errors")
    pane.wait_for("wait0")
    pane.run("early")  # An Enter that was typed before the pick appeared runs nothing.
    pane.wait_for("early")
    go.touch()
    pane.wait_for("p park")
    pane.tmux("send-keys", "-t", pane.id, "m", " today!", "BSpace", "Enter", "Enter", "It subtracted.", "C-s")
    wait_for(lambda: "subtracted" in (seen := pane.screen()) and "ctrl+s" not in seen, "the new message")
    pane.press("e")
    pane.wait_for("with this next step")
    pane.run("Tell the [b]team")
    screen = pane.wait_for("Park-close")
    assert all(row in screen for row in ("[x] Write the carry", "[x] Commit 2 files", "[ ] Push main"))
    pane.press("Enter")
    screen = pane.wait_for("exit 0")
    assert "Next session: sess resume" in screen and "sess close 2>" in screen
    message = repo.git("log", "-1", "--format=%B").strip()
    assert message == "Fix the sign in add today\n\nIt subtracted.\n\nSession-State: parked"
    assert "team" in (repo / repo.committed_paths()[0]).read_text()


def test_files_are_toggled_and_a_shared_one_shows_only_the_hunk_that_goes_in(repo):
    numbers = "".join(f"line {number}\n" for number in range(30))
    repo.commit("Add the lines", {"a.txt": numbers})
    log = ClaudeLog(repo).prompt("Reword a line").edit("a.txt", "line 2\n", "[red]mine\n")
    log.write("b.txt", "b\n").reply("Done.")
    repo.write("a.txt", (repo / "a.txt").read_text().replace("line 9\n", "theirs\n"))
    repo.write("笔记.txt", "\x1b[2Jnote\n")
    pane = at_terminal(repo, env={"NO_COLOR": "1"})
    assert "theirs" not in pane.wait_for("+[red]mine")
    assert not re.search(r"\x1b\[[\d;]*\b[39][0-8]m", pane.screen("-e"))
    pane.press("f", "Space")
    assert "+theirs" in pane.wait_for("[ ] a.txt")
    pane.press("Space", "Down", "Space", "Down", "Space")
    screen = pane.wait_for("[x] 笔记.txt")
    assert "[~] a.txt" in screen and "[ ] b.txt" in screen and r"+\x1b[2Jnote" in screen
    pane.press("Enter")
    pane.wait_for("exit 0")
    assert repo.status() == [" M a.txt", "?? b.txt"] and "theirs" not in repo.git("show")


def test_undo_is_a_yes_or_no(repo):
    bug_fixed(repo).sess("commit", "--yes")
    pane = at_terminal(repo, "sess undo")
    pane.wait_for("Undo it?")
    pane.press("y", "Enter")
    pane.wait_for("exit 0")
    assert repo.status() == [" M calc.py"]


def test_the_undelivered_notice_offers_to_park_and_switching_back_to_done_asks_first(repo):
    ClaudeLog(repo).prompt("Add CSV import").write("csv.py", "pass\n").interrupt()
    pane = at_terminal(repo, "sess close --done")
    assert "Whole delivery expected" in pane.wait_for("Park it for a later")
    pane.press("Down", "Enter")
    pane.wait_for("Write the carry")
    pane.press("p")
    pane.wait_for("Keep parking it")
    pane.press("Down", "Enter")
    pane.wait_for("with this still open")
    pane.press("Enter")
    assert "as done" in pane.wait_for("exit 0") and repo.committed_paths() == ["csv.py"]


def test_a_running_job_is_stopped_at_the_gate_before_the_pick(repo, sandbox):
    log = bug_fixed(repo).go_live("shell").prompt("Run the export")
    output = sandbox.root / "export.log"
    with output.open("w") as sink:
        job = sandbox.spawn("sleep", "600", cwd=repo.path, env=log.env, stdout=sink)
    log.background("sleep 600", output)
    log.reply("Started.")
    pane = at_terminal(repo, "sess close --done --anyway")
    assert "Commit 1 file" not in pane.wait_for("Stop it")
    pane.press("Down", "Enter")
    pane.wait_for("[x] Commit 1 file")
    assert job.wait() < 0
    pane.press("n", "n")
    pane.wait_for("[ ] Commit 1 file")
    pane.press("y", "y")
    pane.wait_for("[x] Commit 1 file")
    pane.tmux("send-keys", "-t", pane.id, "p", "Enter")  # An Enter that overtakes the new plan is dropped.
    pane.wait_for("Park-close")
    pane.press("C-c")
    assert "Nothing was run" in pane.wait_for("exit 130") and repo.status() == [" M calc.py"]
    assert pane.is_restored()
