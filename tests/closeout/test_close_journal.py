"""The whole pick, and the journal under failures, kills and company."""

import random
import signal
import subprocess
from pathlib import Path

import pytest

from tests.support.claude_log import ClaudeLog
from tests.support.closing import (
    add_notes,
    bug_fixed,
    busy_close,
    card,
    finished_card,
    forked_sess,
    killed_after_journal_write,
    results,
    rows,
    standing,
    succeed,
    worktree_files,
)
from tests.support.sandbox import SESS
from tests.support.waiting import wait_for


def with_server(log):
    command = "python3 -m http.server"
    server = log.sandbox.spawn("bash", "-c", f"exec -a '{command}' sleep 600", cwd=log.repo.path, env=log.env)
    log.prompt("Start the dev server").background(command)
    log.reply("It is running.")
    return server


def test_a_single_pick_does_it_all(repo):
    log, remote = busy_close(repo)
    server = with_server(log.go_live("shell"))
    log.sess("note", "next", "Validate every column", "--card", "GAP-003")
    plan = log.sess("close", "--park", "--json", code=3).json
    wanted = [name for name in rows(plan) if name != "commit:unknown"]

    report = log.sess("close", "--plan", plan["plan"], "--pick", ",".join(wanted), "--json").json

    done = [move["kind"] for move in report["moves"] if move["result"] == "done"]
    assert list(dict.fromkeys(done)) == [
        *("stop", "fix-now", "doc-update", "log", "progress", "ledger-write"),
        *("resolve", "commit", "merge", "prune", "push"),
    ]
    assert server.wait() < 0 and repo.status() == ["M  notes.txt"]
    assert remote.head("main") == repo.head("main") and repo.git("branch", "--list", "landed") == ""
    published = remote.git("ls-tree", "-r", "--name-only", "main").split("\n")
    assert "docs/work/DEBT-002.md" not in published and any("SESSION-STATE/" in path for path in published)
    assert "## Progress" in remote.git("show", "main:docs/work/GAP-003.md")
    assert remote.git("show", "main:util.py") == "LIMIT = 2"


@pytest.mark.parametrize(
    "declined",
    [
        ["fix-now:1", "log:2", "ledger-write", "commit:unknown", "merge", "push:main", "prune:landed"],
        ["doc-update:3", "progress:GAP-003", "ledger-write", "resolve:DEBT-002", "push"],
    ],
)
def test_a_declined_row_writes_nothing(repo, declined):
    log, remote = busy_close(repo)
    log.sess("note", "next", "Validate every column", "--card", "GAP-003")
    plan, files, main = succeed(log, "close", "--park", "--dry-run"), worktree_files(repo), repo.head("main")
    picked = [name for name in rows(plan) if name not in declined]

    report = succeed(log, "close", "--plan", plan["plan"], "--pick", ",".join(picked))

    assert [name for name, result in results(report).items() if result == "done"] == picked
    for name in declined:
        for path in rows(plan)[name]["paths"]:
            assert worktree_files(repo).get(path) == files.get(path)
            assert path not in [*repo.committed_paths(), *rows(report)["commit"]["paths"]]
    assert (repo.head("main") == remote.head("main") == main) == ("merge" in declined)
    assert bool(repo.git("branch", "--list", "landed")) == ("prune:landed" in declined)
    assert bool(remote.git("branch", "--list", "feature")) == ("push" not in declined)


def test_a_kill_while_a_hook_runs_makes_one_commit(repo, sandbox):
    log = bug_fixed(repo).write("new.py", "1\n").reply("Done.")
    entered, release = sandbox.root / "entered", sandbox.root / "release"
    repo.hook("pre-commit", f"touch {entered}; until [ -e {release} ]; do sleep 0.05; done")
    close = sandbox.spawn(SESS, "close", "--yes", cwd=repo.path, env=log.env)
    wait_for(entered.exists, "the hook")
    close.kill()
    close.wait()
    release.touch()

    assert results(succeed(log, "close", "--continue", "--wait")) == {"commit": "done"}
    assert (repo.git("rev-list", "--count", "HEAD"), repo.status()) == ("3", [])
    succeed(log, "undo", "--yes")
    assert repo.status() == [" M calc.py", "?? new.py"]


def test_ctrl_c_during_a_hook_lets_it_tidy_up_and_leaves_no_lock_or_staged_file(repo, sandbox):
    log = bug_fixed(repo).write("new.py", "1\n").reply("Done.")
    repo.write("README.md", "someone's draft\n")
    entered, before = sandbox.root / "entered", standing(repo)
    # As pre-commit and lint-staged do, it sets unstaged changes aside and restores them on SIGINT.
    aside = "trap 'sleep 0.3; mv ~/aside README.md; exit 1' INT; mv README.md ~/aside"
    repo.hook("pre-commit", f"{aside}; touch {entered}; while :; do sleep 0.1; done")
    close = sandbox.spawn(
        *(SESS, "close", "--yes"),
        cwd=repo.path,
        env=log.env,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    wait_for(entered.exists, "the hook")
    close.send_signal(signal.SIGINT)
    assert close.wait() == 130
    assert standing(repo) == before and not list((repo / ".git").glob("*.lock"))


def test_closes_at_once_each_commit_their_own_file(repo, sandbox):
    logs = [
        ClaudeLog(repo).prompt(f"Add part {n}").write(f"part{n}", "1\n").reply("Added.") for n in range(2)
    ]
    remote = repo.add_remote()
    quiet = {"cwd": repo.path, "stdout": subprocess.DEVNULL}
    closes = [sandbox.spawn(SESS, "close", "--yes", env=log.env, **quiet) for log in logs]

    assert [close.wait() for close in closes] == [0] * 2
    made = {
        repo.git("log", "-1", "--format=%s", f"HEAD~{n}"): repo.committed_paths(f"HEAD~{n}") for n in range(2)
    }
    assert made == {f"Add part {n}": [f"part{n}"] for n in range(2)}
    assert (repo.status(), remote.head()) == ([], repo.head())


def test_undo_asks_first_then_restores_everything_and_the_rows_come_back(repo):
    log, _ = busy_close(repo)
    repo.write("notes.txt", "mine, staged\nand more\n")
    before, offered = standing(repo), list(rows(succeed(log, "close", "--dry-run")))
    succeed(log, "close", "--yes", "--pick", "merge,commit:unknown", "--skip", "push")
    closed = standing(repo)
    assert "sess undo --yes" in log.sess("undo", code=3, stdin="y\n").err and standing(repo) == closed

    assert succeed(log, "undo", "--yes")["stays"] == []

    assert standing(repo) == before
    assert list(rows(succeed(log, "close", "--dry-run"))) == offered
    assert "Nothing to undo" in log.sess("undo", "--yes").out
    assert "no close to continue" in log.sess("close", "--continue", code=1).err


def test_undo_leaves_a_commit_that_was_built_upon_and_a_file_that_changed(repo):
    log = bug_fixed(repo)
    succeed(log, "close", "--yes")
    head = repo.commit("Build on it", {"more": "1\n"})
    assert "built upon" in succeed(log, "undo", "--yes")["stays"][0]["why"] and repo.head() == head

    add_notes(
        log, {"kind": "finding", "text": "Title", "edit": {"path": "README.md", "old": "app", "new": "App"}}
    )
    succeed(log, "close", "--yes")
    repo.write("README.md", "# App, reworded\n")
    assert "README.md changed" in succeed(log, "undo", "--yes")["stays"][0]["why"]
    assert (repo.head(), repo.read("README.md")) == (head, "# App, reworded\n")


def test_undo_means_this_sessions_close_or_from_a_terminal_the_ended_one_just_closed(repo):
    bug_fixed(repo)
    repo.sess("close", "--yes")
    other = ClaudeLog(repo).prompt("Explain the layout").reply("It is flat.")
    assert succeed(other, "undo", "--yes")["undone"] == [] and repo.status() == []
    repo.sess("undo", "--yes")
    assert repo.status() == [" M calc.py"]


def test_continue_does_not_delete_a_card_that_gained_text_meanwhile(repo):
    repo.commit("Add a card", finished_card("DEBT-002", "Imports are unchecked"))
    log = bug_fixed(repo)
    forked_sess(log, "close", "--yes", prepare=killed_after_journal_write(1))
    text = repo.read("docs/work/DEBT-002.md") + "\nOne more thing.\n"
    repo.write("docs/work/DEBT-002.md", text)
    assert "has changed" in log.sess("close", "--continue", code=1).err
    assert repo.read("docs/work/DEBT-002.md") == text


def test_a_new_close_loses_nothing_of_the_unfinished_one_that_it_replaces(repo):
    path = "docs/work/DEBT-002.md"
    repo.commit("Add a card", finished_card("DEBT-002", "Imports are unchecked"))
    log = bug_fixed(repo)
    text = repo.write(path, repo.read(path).replace("none", "never committed")).read_text()
    before = standing(repo)
    repo.hook("pre-commit", "exit 1")
    failed = forked_sess(log, "close", "--yes", "--pick", "resolve:DEBT-002", "--json").json
    assert Path(failed["warnings"][0].split()[-1]).read_text() == text and not (repo / path).exists()
    assert forked_sess(log, "close", "--yes").code == 1
    repo.hook("pre-commit", "exit 0")
    succeed(log, "close", "--yes")

    assert "Another `sess undo`" in forked_sess(log, "undo", "--yes").err
    succeed(log, "undo", "--yes")

    assert standing(repo) == before


def _random_scene(repo, chance):
    names = [f"{folder}f{n}" for n, folder in enumerate(chance.choices(["", "src/", "a b/"], k=8))]
    cards = chance.choice([{}, finished_card("DEBT-002", "Old"), card("BUG-004", "Open")])
    repo.commit("Add files", dict.fromkeys(names[:6], "one\ntwo\n") | cards)
    for branch in ("one", "two"):
        repo.git("switch", "-qc", branch, "main")
        repo.commit(f"Work on {branch}", {branch: "1\n"})
        repo.git("switch", "-q", "main")
        if chance.random() < 0.6:
            repo.git("merge", "-q", chance.choice(["--no-ff", "--squash"]), branch)
            repo.commit(f"Land {branch}")
    remote = repo.add_remote()
    if chance.random() < 0.3:
        elsewhere = remote.clone("elsewhere")
        elsewhere.commit("Meanwhile", {"theirs": "1\n"})
        elsewhere.git("push", "-q")
        repo.git("fetch", "-q", "--dry-run" if chance.random() < 0.5 else "origin")
    if chance.random() < 0.5:
        repo.git("switch", "-qc", "feature")
    mine, theirs = ClaudeLog(repo).prompt("Change things"), ClaudeLog(repo).prompt("Change others")
    for number, name in enumerate(chance.choices(names, k=7)):
        chance.choice([mine, mine, theirs, repo]).write(name, f"version {number}\n")
        if chance.random() < 0.3:
            repo.git("add", name)
    theirs.reply("Done.")
    return mine.reply("Done.") if chance.random() < 0.6 else mine.interrupt(), remote


@pytest.mark.parametrize("seed", range(2))
def test_any_pick_in_any_repository_touches_only_what_was_picked(repo, seed):
    chance = random.Random(seed)
    log, remote = _random_scene(repo, chance)
    before, index = repo.snapshot(), set(repo.git("ls-files", "-s").split("\n"))
    commits, head = set(repo.git("rev-list", "--all").split()), repo.head()
    published = dict(
        line.split() for line in remote.git("for-each-ref", "--format=%(refname) %(objectname)").split("\n")
    )

    plan = succeed(log, "close", "--dry-run")
    assert repo.snapshot() == before
    picked = [move for move in plan["moves"] if chance.random() < 0.7]
    ids = [move["id"] for move in picked]
    outcome = forked_sess(log, "close", "--plan", plan["plan"], "--json", "--pick", ",".join(ids))

    assert outcome.code in (0, 1, 2), outcome
    written = {path for move in picked if move["kind"] != "commit" for path in move["paths"]}
    unwritten = {
        path for move in plan["moves"] if move["kind"] != "commit" for path in move["paths"]
    } - written
    allowed = written | {path for move in picked for path in move["paths"]} - unwritten
    files = worktree_files(repo)
    assert {
        path
        for path in {*files, *before}
        if not path.startswith(".git/") and files.get(path) != before.get(path)
    } <= written
    assert set(filter(None, repo.git("diff", "--name-only", "-z", head, "HEAD").split("\0"))) <= allowed
    assert {row.split("\t")[1] for row in index ^ set(repo.git("ls-files", "-s").split("\n"))} <= allowed
    assert commits <= set(repo.git("rev-list", "--all").split())
    for ref, tip in published.items():
        remote.git("merge-base", "--is-ancestor", tip, ref)
