"""The pick, by real keys in tmux."""

from tests.support.claude_log import ClaudeLog
from tests.support.closing import bug_fixed


def at_terminal(repo, command="sess close", **options):
    pane = repo.sandbox.tmux.open(cwd=repo.path, width=80, height=120, **options)
    pane.run(f'{command}; echo "exit $?"')
    return pane


def test_space_unticks_a_row_and_enter_runs_the_rest(repo):
    bug_fixed(repo)
    remote, before = repo.add_remote(), repo.snapshot()
    published, pane = remote.head(), at_terminal(repo)
    assert "Fix the sign in add" in pane.wait_for("space toggles") and repo.snapshot() == before
    pane.press("Down", "Space", "Enter")
    assert "1 commit ahead of origin/main" in pane.wait_for("exit 0")
    assert (repo.committed_paths(), repo.status(), remote.head()) == (["calc.py"], [], published)


def test_an_enter_before_a_question_shows_does_not_answer_it(repo):
    bug_fixed(repo)
    repo.add_remote()
    before, go = repo.snapshot(), repo.sandbox.root / "go"
    pane = at_terminal(repo, f"echo wait$?; until [ -e {go} ]; do sleep 0.05; done; sess close")
    pane.wait_for("wait0")
    pane.type("early")
    pane.press("Enter")
    pane.wait_for("early")
    go.touch()
    pane.wait_for("space toggles")
    pane.tmux("send-keys", "-t", pane.id, "Down", "Down", "Space", "Enter", "Enter")
    pane.wait_for("Close as done instead")
    pane.press("C-c")
    pane.wait_for("exit 130")
    assert repo.snapshot() == before


def test_a_dumb_terminal_gets_the_flags_in_place_of_the_pick(repo):
    bug_fixed(repo)
    assert "--yes" in at_terminal(repo, "TERM=dumb sess close").wait_for("exit 3")


def test_the_pick_can_switch_the_shape(repo):
    bug_fixed(repo)
    repo.add_remote()
    pane = at_terminal(repo)
    pane.wait_for("Park instead")
    pane.press("Down", "Down", "Space", "Enter")
    pane.wait_for("Close as done instead")
    pane.press("Enter")
    assert "Next session: sess resume" in pane.wait_for("exit 0")
    assert repo.committed_paths()[0].startswith("SESSION-STATE/")


def test_a_single_move_is_a_yes_or_no_and_so_is_undo(repo):
    bug_fixed(repo)
    for command, question, key, status in (
        ("sess commit", "Commit 1 file?", "n", [" M calc.py"]),
        ("sess close", "Commit 1 file?", "y", []),
        ("sess undo", "Undo it?", "y", [" M calc.py"]),
    ):
        pane = at_terminal(repo, command)
        pane.wait_for(question)
        pane.press(key, "Enter")
        pane.wait_for("exit 0")
        assert repo.status() == status


def test_a_file_that_changes_during_the_pick_is_shown_again(repo):
    log, pane = bug_fixed(repo), at_terminal(repo)
    pane.wait_for("Commit 1 file?")
    log.edit("calc.py", "a + b", "b + a").write("more.py", "1\n").reply("Done.")
    pane.press("Enter")
    assert "calc.py changed" in pane.wait_for("Commit 2 files?")
    pane.press("C-c")
    pane.wait_for("exit 130")
    assert repo.status() == [" M calc.py", "?? more.py"]


def test_the_undelivered_notice_offers_to_park(repo):
    ClaudeLog(repo).prompt("Add CSV import").write("csv.py", "pass\n").interrupt()
    pane = at_terminal(repo, "sess close --done")
    assert "Whole delivery expected" in pane.wait_for("What now?")
    pane.press("Down", "Enter")
    pane.wait_for("space toggles")
    pane.press("Enter")
    assert "Parked" in pane.wait_for("exit 0")


def test_neither_a_piped_newline_nor_an_agents_terminal_confirms(repo):
    log, before = bug_fixed(repo), repo.snapshot()
    assert "--yes" in at_terminal(repo, "echo | sess close").wait_for("exit 3")
    assert "--yes" in at_terminal(repo, env=log.env).wait_for("exit 3")
    assert repo.snapshot() == before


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
    pane.wait_for("Commit 1 file?")
    assert job.wait() < 0
    pane.press("Enter")
    pane.wait_for("exit 0")
    assert repo.status() == []
