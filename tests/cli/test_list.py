"""`sess list`, and the PR in the daily loop, through the installed command."""

import json
import shlex
import shutil
import time

from markdown_it import MarkdownIt

from sess.base.config import Settings
from sess.cli.list import line_json
from sess.fleet.groups import read_groups
from sess.repo.git import Git
from sess.repo.github.lookup import lookup_pr
from tests.support.claude_log import ClaudeLog
from tests.support.github_server import review
from tests.support.tmux import patched_sess


def session(repo, name, reply="Done.", status="idle"):
    return ClaudeLog(repo, name=name).prompt("Do the work").reply(reply).go_live(status)


def listed(runner, *arguments):
    return {row["name"]: row for row in runner.sess("list", "--json", *arguments).json}


def rows_now():
    """The same rows as `listed`, without the cost of starting the command."""
    return {line.row.name: line_json(line) for group in read_groups(Settings()) for line in group.lines}


def test_with_no_session_it_says_so_even_outside_a_repository(sandbox):
    assert sandbox.sess("list").out == "No sessions are live.\n"
    assert sandbox.sess("list", "--format", "json").json == []


def test_a_stack_is_read_in_one_request_and_nested(repo, github):
    github.host(repo)
    base, top = repo.worktree("base"), repo.worktree("top")
    github.pull(1, "base", decision="REVIEW_REQUIRED")
    github.pull(2, "top", base="base", isDraft=True)
    session(top, "top").write("a.py", "1\n")
    log = ClaudeLog(base, name="base").prompt("Ship it")
    log.call("Bash", command="gh pr checks --watch", permitted=True)
    log.go_live("busy")
    rows = listed(repo)
    assert [(row["bucket"], row["next_step"], row["parent"]) for row in rows.values()] == [
        ("waiting", "CI on #1", None),
        ("held", "waits on #1", "base"),
    ]
    assert rows["base"]["running"] == {"tool": "Bash", "input": "gh pr checks --watch", "minutes": 0}
    assert (rows["top"]["dirty"], rows["top"]["worktree"]) == (1, str(top.path))
    url = "https://github.com/acme/app/pull/1"
    assert rows["top"]["depends"] == [
        dict(via="stack", pr=1, url=url, base="base", state="OPEN", merged=None, deploy=False, session="base")  # noqa: C408
    ]
    assert len(github.requests) == 1
    assert repo.sess("list", env={"COLUMNS": "140"}).out.splitlines() == [
        "Session  Where        PR                  Next step",
        "",
        "Waiting on something outside",
        "base     Claude base  #1 Review required  CI on #1",
        "└ top    Claude top   #2 Draft            waits on #1",
    ]


def test_when_github_fails_the_rest_works_and_one_line_says_why(repo, github):
    github.host(repo)
    github.fail("unauthorized")
    for name in ("one", "two"):
        session(repo.worktree(name), name, "Want me to push?")
    result = repo.sess("list", "--format", "markdown")
    assert "| one | unknown | push |" in result.out
    assert result.err.count("\n") == 1 and "401" in result.err


def test_the_caller_and_the_dead_are_left_out(repo):
    session(repo, "other")
    session(repo, "dead").crash()
    assert list(listed(session(repo, "caller"))) == ["other"]


def test_the_session_flag_names_the_caller(repo):
    one, two = session(repo, "one"), session(repo, "two")
    assert list(listed(one, "--session", two.path)) == ["one"]
    assert sorted(listed(one, "--session", "none")) == ["one", "two"]
    assert "two is left out" in repo.sess("list", "--session", "two").err
    assert "No session matches" in repo.sess("list", "--session", "three", code=1).err


def test_a_step_that_was_announced_and_then_cut_short_is_no_offer(repo):
    log = ClaudeLog(repo, name="one").prompt("Fix it").say("Now I'll push to main.")
    log.deny(log.call("Bash", command="git push")).go_live()
    assert [rows_now()["one"][key] for key in ("bucket", "ending")] == ["needs-you", "none"]


def test_a_dismissed_session_is_done_until_its_next_turn(repo):
    log = session(repo, "one", "Which one?")
    repo.sess("dismiss", "one")
    assert rows_now()["one"]["bucket"] == "done"
    log.prompt("One more thing").reply("Which one?")
    assert rows_now()["one"]["bucket"] == "needs-you"


def test_busy_outranks_a_finished_transcript_and_shell_is_at_rest(repo):
    session(repo, "busy", "Want me to push?", "busy")
    session(repo, "shell", "Waiting on the background job.", "shell")
    found = {name: (row["status"], row["bucket"]) for name, row in rows_now().items()}
    assert found == {"busy": ("busy", "working"), "shell": ("shell", "waiting")}


def test_an_exit_a_clear_and_a_prompt_of_no_stated_kind_each_have_their_step(repo):
    session(repo, "exited", status="busy").user("<command-name>/exit</command-name>")
    session(repo, "cleared").clear()
    session(repo, "asking").prompt("Ask").ask("Which?", ["A", "B"]).go_live("waiting")
    log = session(repo, "writing").prompt("Save it")
    log.call("Write", file_path=str(repo / "notes.txt"), content="")
    log.go_live("waiting", "permission prompt")
    assert {name: row["next_step"] for name, row in rows_now().items()} == {
        "exited": "close its tab",
        "cleared": "give it a task",
        "asking": "answer: Which?",
        "writing": "approve the `notes.txt` prompt",
    }


def test_a_hook_event_does_not_restart_the_minutes_of_a_status(repo):
    log = ClaudeLog(repo, name="one")
    log.at = time.time() - 600
    log.prompt("Build it").go_live("busy")
    event = {"session_id": log.id, "hook_event_name": "PostToolUse", "tool_name": "Read"}
    repo.sess("hook", "claude", stdin=json.dumps(event))
    assert rows_now()["one"]["idle"] >= 10


def test_a_broken_session_costs_only_its_own_detail(repo):
    gone, orphan = repo.worktree("gone"), repo.worktree("orphan")
    session(gone, "gone", "Want me to push?")
    session(orphan, "orphan")
    session(repo, "garbled").path.write_bytes(b"\xff\x00 not json\n" * 9)
    session(repo, "sound", "Which one?")
    shutil.rmtree(gone.path)
    shutil.rmtree(repo / ".git/worktrees/app-orphan")
    found = {name: (row["branch"], row["ending"]) for name, row in listed(repo).items()}
    assert found == {
        "gone": (None, "offer"),
        "orphan": (None, "none"),
        "garbled": ("main", "none"),
        "sound": ("main", "question"),
    }


def test_names_and_steps_stay_text_and_fit_80_columns(repo):
    name = "a|b [/x](y) \x1b[31m<b>"
    session(repo, name, "Want me to run `a | b` and " + "then some more " * 9 + "?")
    session(repo, "long-" * 12)
    html = MarkdownIt().enable("table").render(repo.sess("list", "--format", "markdown").out)
    assert "<td>a|b [/x](y) &lt;b&gt;</td>" in html and "<code>a | b</code>" in html
    shown = repo.sess("list", env={"COLUMNS": "80"}).out
    narrow = repo.sess("list", env={"COLUMNS": "50", "TERM": "unknown", "FORCE_COLOR": "1"}).out
    assert max(map(len, narrow.split("\n"))) <= 50
    assert "a|b [/x](y) <b>" in shown and "\x1b" not in shown
    assert max(map(len, shown.split("\n"))) <= 80


def test_watch_follows_a_change_in_colour_until_q(sandbox, repo):
    log = session(repo, "one", "Want me to push?")
    pane = sandbox.tmux.open(cwd=repo.path, width=80)
    pane.run(f'{shlex.join(patched_sess("cli.list", "_WATCH_SECONDS", 0.1))} list --watch; echo "exit $?"')
    pane.wait_for("Claude can continue")
    assert "\x1b[32m" in pane.screen("-e")
    log.prompt("Yes").go_live("busy")
    assert "Claude can continue" not in pane.wait_for("Working")
    pane.press("q")
    pane.wait_for("exit 0")


def test_act_sends_nothing_unasked_and_quotes_nothing(repo):
    log = session(repo, "asking", "Postgres or SQLite?")
    assert "No session can continue" in repo.sess("list", "--act").out
    log.prompt("SQLite").reply("Want me to run evil.sh?")
    asked = repo.sess("list", "--act", code=3)
    assert (
        asked.out.endswith('asking: "Continue with the next step you proposed."\n') and "--yes" in asked.err
    )
    (delivery,) = repo.sess("list", "--act", "--yes", "--json", code=1).json["deliveries"]
    assert not delivery["ok"] and "no route" in delivery["detail"]


def test_act_spares_a_session_that_moved_on_during_the_pick(sandbox, repo):
    log = session(repo, "one", "Want me to push?")
    pane = sandbox.tmux.open(cwd=repo.path)
    pane.run("sess list --act")
    pane.wait_for("one: push")
    log.prompt("No").reply("Want me to drop the branch?")
    pane.press("Enter")
    assert "Nothing was sent" in pane.wait_for("moved on")


def test_status_and_handover_show_the_pr_its_failing_checks_and_requested_changes(repo, github):
    github.host(repo)
    repo.git("switch", "-qc", "fix")
    github.pull(
        12, "fix", checks={"unit-tests": "FAILURE"}, reviews=[review("maintainer", "CHANGES_REQUESTED")]
    )
    log = session(repo, "one")
    lookup_pr(
        Git(repo.path), "fix", Settings(), deadline=60
    )  # So that a busy machine cannot miss the deadline.
    for shown in (log.sess("status").out, log.sess("handover", "--stdout").out):
        assert all(words in shown for words in ("#12", "unit-tests", "maintainer")), shown
        assert "changes requested" in shown.lower()
