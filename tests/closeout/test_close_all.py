"""`sess close --all`."""

import signal
from types import SimpleNamespace

import pytest

from tests.support.claude_log import ClaudeLog
from tests.support.closing import (
    Checkpoint,
    add_notes,
    finished_card,
    forked_sess,
    killed_after_journal_write,
    results,
    succeed,
)
from tests.support.integration import branch

LINES = "".join(f"line {number}\n" for number in range(20))


def finished(repo, name, path):
    return ClaudeLog(repo, name=name).prompt(f"Add {path}").write(path, "1\n").reply("Added.").go_live()


def ids(report):
    return [move["id"] for close in report["closes"] for move in close["moves"]]


def by_name(report):
    return {close["session"]["name"]: close for close in report["closes"]}


def row(log, move_id):
    return f"{log.id[:8]}/{move_id}"


@pytest.fixture
def person(repo):
    """Someone at a terminal, for `forked_sess`."""
    return SimpleNamespace(env={}, repo=repo, sandbox=repo.sandbox)


def test_two_sessions_in_one_checkout_one_elsewhere_and_one_still_working(repo, sandbox):
    repo.commit("Add files", {"shared.txt": LINES} | finished_card("DEBT-002", "Imports are unchecked"))
    branch(repo, "landed", {"helper.py": "pass\n"})
    repo.git("merge", "-q", "landed")
    remote, other = repo.add_remote(), sandbox.repo("other")
    remote.write("hooks/post-receive", f"#!/bin/sh\necho push >> {sandbox.root}/pushes\n").chmod(0o755)
    first = ClaudeLog(repo, name="ann").prompt("Change the top").edit("shared.txt", "line 1\n", "top\n")
    second = ClaudeLog(repo, name="bob").prompt("Change the end").edit("shared.txt", "line 18\n", "end\n")
    for log in (first, second):
        log.reply("Changed.").go_live()
    parked = (
        ClaudeLog(other, name="cat").prompt("Add CSV import").write("csv.py", "1\n").interrupt().go_live()
    )
    ClaudeLog(other, name="dan").prompt("Add a draft").write("draft.py", "1\n").go_live("busy")

    plan = sandbox.sess("close", "--all", "--json", code=3).json

    once = [move_id for move_id in ids(plan) if move_id[9:] in ("resolve:DEBT-002", "prune:landed", "push")]
    assert once == [row(first, "resolve:DEBT-002"), row(first, "prune:landed"), row(second, "push")]
    assert [by_name(plan)[name]["left_dirty"] for name in ("bob", "cat")] == [[], ["draft.py"]]
    assert "Left alone: draft.py (dan)" in sandbox.sess("close", "--all", code=3).out
    assert by_name(plan)["dan"]["gate"] and by_name(plan)["dan"]["moves"] == []

    report = sandbox.sess("close", "--all", "--plan", plan["plan"], "--yes", "--json").json

    assert [close["shape"] for close in report["closes"][:3]] == ["done", "done", "park"]
    assert [close["closed"] for close in report["closes"]] == [True, True, True, False]
    assert repo.git("log", "-2", "--format=%s").split("\n") == ["Change the end", "Change the top"]
    assert "end" not in repo.git("show", "HEAD~:shared.txt") and repo.status() == []
    assert (remote.head(), (sandbox.root / "pushes").read_text()) == (repo.head(), "push\n")
    assert other.status() == ["?? draft.py"] and "csv.py" in other.committed_paths()

    assert sandbox.sess("undo", "--session", parked.id, "--yes", "--json").json["stays"] == []
    assert other.status() == ["?? csv.py", "?? draft.py"] and remote.head() == repo.head()


@pytest.mark.parametrize("why", ["said", "parks", "works"])
def test_any_session_in_the_checkout_can_untick_the_shared_push(repo, person, why):
    remote = repo.add_remote()
    published, first = remote.head(), finished(repo, "ann", "a")
    if why == "said":
        first.prompt("Hold off on pushing.").reply("OK.")
    elif why == "parks":
        first.prompt("Add c").write("c", "1\n").interrupt()
    else:
        first.prompt("Go on").bash("git add a && git commit -qm 'Add a'", run=True).go_live("busy")
    second = finished(repo, "bob", "b")

    report = succeed(person, "close", "--all", "--yes")

    assert results(by_name(report)["bob"])[row(second, "push")] == "declined"
    assert (repo.status(), remote.head()) == ([], published)


def test_flags_name_one_sessions_row_or_everyones(repo, person):
    remote = repo.add_remote()
    first, second, published = finished(repo, "ann", "a"), finished(repo, "bob", "b"), remote.head()
    ClaudeLog(repo, name="cat").prompt("Explain it").reply(
        "It is flat."
    ).go_live()  # Its only row is the push.
    for flags in (["--pick", "00000000/commit"], ["--yes", "-m", "One"], ["--yes", "--skip", "comit"]):
        assert forked_sess(person, "close", "--all", *flags).code == 2

    report = succeed(person, "close", "--all", "--yes", "--skip", f"push,{row(second, 'commit')}")

    closed = {name: close["closed"] for name, close in by_name(report).items()}
    assert closed == {"ann": True, "bob": False, "cat": True}
    assert (repo.status(), remote.head()) == (["?? b"], published)
    assert results(by_name(report)["ann"]) == {row(first, "commit"): "done"}


@pytest.mark.parametrize("change", ["edits", "ends", "works"])
def test_a_saved_plan_runs_nothing_once_one_session_has_moved_on(repo, person, change):
    finished(repo, "ann", "a")
    second = finished(repo, "bob", "b")
    plan = succeed(person, "close", "--all", "--dry-run")["plan"]
    if change == "edits":
        second.prompt("Change b").write("b", "2\n").reply("Changed.")
    elif change == "ends":
        second.crash()
    else:
        second.prompt("Think").go_live("busy")
    again = forked_sess(person, "close", "--all", "--plan", plan, "--yes", "--json")
    assert (
        again.code == 3
        and ("live now" if change == "ends" else "bob no longer holds") in again.json["warnings"][0]
    )
    assert repo.status() == ["?? a", "?? b"]


def test_sessions_whose_ids_begin_alike_each_get_their_own_moves(repo, person):
    for number, name in enumerate(("ann", "bob")):
        log = ClaudeLog(repo, f"aaaaaaaa-0000-4000-8000-00000000000{number}", name)
        log.prompt(f"Add {name}").write(name, "1\n").interrupt().go_live()
    succeed(person, "close", "--all", "--yes")
    assert repo.committed_paths("HEAD~") == ["SESSION-STATE/ann-aaaaaaaa.md", "ann"]
    assert repo.committed_paths() == ["SESSION-STATE/bob-aaaaaaaa.md", "bob"]


def test_sessions_log_distinct_cards_and_clear_their_own_handovers(repo, person):
    repo.commit("Count cards", {"docs/work/README.md": "# Cards\n\nID high-water marks: DEBT-004\n"})
    for name in ("ann", "bob"):
        log = finished(repo, name, f"{name}.py")
        add_notes(log, {"kind": "deferred", "text": f"Tidy {name}"})
        succeed(log, "handover")
        log.reply("Noted.")

    succeed(person, "close", "--all", "--yes")

    assert "Tidy ann" in repo.read("docs/work/DEBT-005.md") and "Tidy bob" in repo.read(
        "docs/work/DEBT-006.md"
    )
    assert repo.read("HANDOVER.md").split("---")[-1].strip() == ""
    assert "Nothing to resume" in repo.sess("resume", "--peek").out


def test_a_failure_stops_its_own_repository_before_the_push_and_continue_finishes(repo, sandbox, person):
    remote, other = repo.add_remote(), sandbox.repo("other")
    for place, name in ((repo, "ann"), (repo, "bob"), (other, "cat")):
        finished(place, name, name)
    published = remote.head()
    repo.hook("pre-commit", "git diff --cached --quiet -- ann")

    failed = forked_sess(person, "close", "--all", "--yes")

    assert failed.code == 1 and "ann: A git hook refused" in failed.err
    assert (repo.status(), other.status(), remote.head()) == (["?? ann", "?? bob"], [], published)
    repo.hook("pre-commit", "true")
    succeed(person, "close", "--all", "--continue")
    assert (repo.status(), remote.head()) == ([], repo.head())


def test_continue_does_not_push_what_one_of_the_sessions_has_parked_since(repo, person):
    remote = repo.add_remote()
    published, first = remote.head(), ClaudeLog(repo, name="ann").prompt("Look").reply("Fine.").go_live()
    finished(repo, "bob", "b")
    repo.hook("pre-push", "exit 1")
    assert forked_sess(person, "close", "--all", "--yes").code == 1
    succeed(first.prompt("Add c").write("c", "1\n").interrupt(), "close", "--yes")
    repo.hook("pre-push", "true")
    assert forked_sess(person, "close", "--all", "--continue").code == 1 and remote.head() == published


def test_one_worktree_does_not_push_what_another_merges_and_holds_back(repo, person):
    remote, feature = repo.add_remote(), repo.worktree("feature")
    finished(repo, "ann", "a")
    parked = ClaudeLog(feature, name="bob").prompt("Add b").write("b", "1\n").interrupt().go_live()
    published = remote.head()
    refused = forked_sess(person, "close", "--all", "--yes", "--pick", row(parked, "merge"))
    assert refused.code == 2 and "would also publish" in refused.err
    assert (remote.head(), repo.status()) == (published, ["?? a"])


def test_after_a_kill_in_either_close_the_pick_is_finished_by_continue(repo, sandbox, person):
    remote = repo.add_remote()
    for name in ("ann", "bob"):
        finished(repo, name, name)
    checkpoint = Checkpoint(sandbox)
    for number in (2, 8):  # Before any step, and in the second commit.
        checkpoint.restore()
        killed = forked_sess(person, "close", "--all", "--yes", prepare=killed_after_journal_write(number))
        assert killed.code == -signal.SIGKILL
        succeed(person, "close", "--all", "--continue")
        assert remote.git("log", "-2", "--format=%s", "--name-only").split() == [
            "Add",
            "bob",
            "bob",
            "Add",
            "ann",
            "ann",
        ]
        assert repo.status() == []


def test_one_pick_at_a_terminal_covers_every_session(repo, sandbox):
    other = sandbox.repo("other")
    finished(repo, "ann", "a")
    finished(other, "bob", "b")
    pane = sandbox.tmux.open(cwd=sandbox.home, width=80, height=60)
    pane.run('sess close --all; echo "exit $?"')
    pane.wait_for("Done-close for bob")
    pane.press("Space", "Down", "e")
    pane.wait_for("next step")
    pane.run("Tell the team")
    pane.wait_for("Park-close for bob")
    pane.press("Enter")
    assert "ann is left alone" in pane.wait_for("exit 0")
    assert (repo.status(), other.status()) == (["?? a"], [])
    assert "Tell the team" in other.git("show")
