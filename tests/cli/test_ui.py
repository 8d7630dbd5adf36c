"""The board, by real keys in tmux."""

import sys

from sess.base.config import Settings
from sess.cli.app import COMMANDS
from sess.repo.git import Git
from sess.repo.github.lookup import lookup_pr
from tests.support.claude_log import ClaudeLog
from tests.support.closing import bug_fixed
from tests.support.waiting import wait_for


def open_board(repo, command="sess ui", **options):
    pane = repo.sandbox.tmux.open(cwd=repo.path, width=80, height=24, **options)
    pane.run(f'{command}; echo "exit $?"')
    return pane


def asking(repo, name):
    return ClaudeLog(repo, name=name).prompt("Add a store").reply("Postgres or SQLite?").go_live()


def test_off_a_terminal_it_names_the_list(repo):
    assert "sess list" in repo.sess("ui", stdin="\n", code=2).err


def test_loading_the_commands_does_not_import_textual(sandbox):
    imports = "".join(f"import sess.cli.{name}\n" for name in COMMANDS)
    result = sandbox.run(sys.executable, "-c", f"{imports}import sys; print('textual' in sys.modules)")
    assert result.out == "False\n", result.err


def test_markup_escapes_and_wide_characters_stay_text_through_a_resize(repo):
    log = ClaudeLog(repo, name="[b]修复[/] \x1b[31m[@click=app.quit]").prompt("Fix it")
    log.reply("See [red]this[/red] \x1b]0;stolen\x07\x1b[2Jand [/oops].").go_live()
    pane = open_board(repo)
    assert "See [red]this[/red] and [/oops]." in pane.wait_for("[/oops]")
    pane.resize(160, 50)
    wait_for(lambda: "q quit" in pane.screen().split("\n")[49], "the keys on the last line")
    wait_for(lambda: pane.screen().count("[b]修复[/] [@click=app.quit]") == 2, "the name on both sides")
    assert "stolen" not in pane.tmux("display", "-p", "-t", pane.id, "#{pane_title}")
    pane.press("C-c")
    pane.wait_for("exit 130")
    assert pane.is_restored()


def test_a_key_follows_its_session_and_never_reaches_the_one_that_takes_its_place(repo):
    first = asking(repo, "first")
    pane = open_board(repo)
    pane.wait_for("› first")
    asking(repo, "second")
    first.prompt("SQLite").go_live("busy")
    screen = wait_for(lambda: "Working" in (seen := pane.screen()) and "second" in seen and seen, "the move")
    assert screen.index(" second") < screen.index("› first")
    pane.press("s")
    pane.wait_for("Send to first")
    first.crash().path.unlink()
    pane.wait_for("1 live session ")
    pane.run("Go on")
    assert "›" not in pane.wait_for("first is not running")
    pane.press("c", "s", "q")
    assert "Send to" not in pane.wait_for("exit 0")


def test_an_ended_session_is_found_handed_over_and_closed(repo):
    bug_fixed(repo, name="calculator")
    asking(repo.worktree("other"), "store")
    pane = open_board(repo)
    pane.wait_for("Ended with work left")
    pane.tmux("send-keys", "-t", pane.id, "/", "sign")
    pane.wait_for("│ sign")
    pane.press("Enter")
    assert "store" not in pane.wait_for("calc.py  modified")
    pane.press("h")
    pane.wait_for("Hand over calculator")
    pane.run("--check the sum")
    pane.wait_for("back to the board")
    assert "check the sum" in (repo / "HANDOVER.md").read_text()
    pane.press("Enter")
    pane.wait_for("r reopen")
    pane.press("c")
    pane.wait_for("close for calculator")
    pane.press("Enter")
    pane.wait_for("Committed")
    assert "calc.py" in repo.committed_paths()


def test_a_pull_request_is_shown_and_an_ended_session_is_reopened(repo, sandbox, github):
    github.host(repo)
    repo.git("switch", "-qc", "fix")
    github.pull(12, "fix", checks={"unit-tests": "FAILURE"})
    asking(repo, "store")
    ClaudeLog(repo, name="old").prompt("Explain the build").reply("It uses make.")
    lookup_pr(
        Git(repo.path), "fix", Settings(), deadline=60
    )  # A busy machine could miss the board's deadline.
    client = sandbox.bin / "claude"
    client.write_text('#!/bin/sh\necho "started with $1"; read line\n')
    client.chmod(0o755)
    pane = open_board(repo)
    pane.wait_for("Failing: unit-tests")
    pane.wait_for(" old")
    pane.press("End", "r")
    pane.wait_for("started with --resume")
    pane.press("C-c")
    pane.wait_for("back to the board")
    pane.press("Enter")
    pane.wait_for("It uses make.")


def test_a_bug_restores_the_terminal_and_is_reported_like_any_other(repo):
    script = repo.sandbox.root / "broken.py"
    script.write_text(
        "import sess.cli.ui.board as board, sess.cli.boundary as boundary\n"
        "board.read_states = None\n"
        "raise SystemExit(boundary.run(['ui']))\n"
    )
    pane = open_board(repo, f"{sys.executable} {script}")
    screen = pane.wait_for("exit 1")
    assert "sess hit a bug" in screen and "Traceback" not in screen and pane.is_restored()
