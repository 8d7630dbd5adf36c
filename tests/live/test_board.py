"""The board, on a real Claude Code and a real Codex."""

import pytest

from tests.support import claude_rig, codex_rig
from tests.support.waiting import wait_for

pytestmark = pytest.mark.agents


def test_a_question_and_an_approval_are_answered_and_a_session_is_closed(claude, codex, repo, sandbox):
    other = sandbox.repo("other")
    asker, approver = claude.start(repo), codex.start(other)
    asker.turn("Add the notes", claude_rig.write(repo / "notes.md", "Notes\n"), "Added.")
    database = claude_rig.question("Which database?", "Postgres", "SQLite", header="Database")
    asker.until_prompt("pick", claude_rig.ask(database), showing="2. SQLite")
    approver.until_prompt("Touch it", codex_rig.escalated("touch approved"), showing="1. Yes, proceed")
    board = sandbox.tmux.open("sess", "ui", width=80, height=24)
    board.wait_for("2 live sessions")
    if "app · Claude" not in board.wait_for(" · live"):
        board.press("Down")
    board.wait_for("app · Claude")
    ended = asker.turns_ended()
    board.press("a")
    board.wait_for("Other (write an answer)")
    board.press("Down", "Enter")
    board.wait_for("Answered.")
    claude.server.wait_for('"Which database?"="SQLite"')
    asker.wait_turn_end(ended)

    board.press("Down")  # The cursor wraps, so this reaches the other session wherever it is by now.
    board.wait_for("other · Codex")
    board.press("a")
    assert "touch approved" in board.wait_for("Approve once")
    assert not (other / "approved").exists()
    board.press("Down", "Enter")
    wait_for((other / "approved").exists, "the approved command", explain=board.screen)
    board.wait_for("Approved once.")

    board.press("Down")
    board.wait_for("app · Claude")
    board.press("c")
    board.wait_for("+Notes")
    board.press("Enter")
    board.wait_for("back to the board")
    assert repo.committed_paths() == ["notes.md"]
    board.press("Enter")
    board.wait_for("Done")
