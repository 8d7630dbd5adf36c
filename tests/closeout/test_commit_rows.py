"""What the commit rows tick, and what they say."""

import os

import pytest

from tests.support.authors import Agent, change
from tests.support.closing import PLAN, bug_fixed, card, forked_sess, rows


def plan(log, *flags):
    return rows(forked_sess(log, "close", "--dry-run", "--json", *flags).json)


def test_dumps_backups_logs_and_very_large_files_are_unticked_with_the_reason(repo):
    unfit = {"prod_dump.sql": "a dump", "a.py.bak": "a backup", "out/run.log": "a log"}
    fit = ["migrations/003_backup.sql", "dump.py", "schema.sql", "tests/fixtures/run.log"]
    log = Agent(repo, hooks=True).shell("truncate -s 11M model.bin")
    for path in (*unfit, *fit):
        log.write(path, "text\n")

    found = plan(log.reply("Done."))

    assert sorted(found["commit"]["paths"]) == sorted(fit) and not found["commit:unfit"]["default"]
    for path, kind in unfit.items():
        assert f"{path}: it looks like {kind}" in found["commit:unfit"]["evidence"]
    assert "model.bin: it is larger than 10 MB" in found["commit:unfit"]["evidence"]
    assert "out/run.log" in plan(log, "--include", "out/run.log")["commit"]["paths"]


@pytest.mark.parametrize("words", ["Do not commit anything, I want to review first.", "Don't commit yet."])
def test_an_instruction_not_to_commit_unticks_the_row_and_is_quoted(repo, words):
    remote = repo.add_remote()
    head = repo.head()
    log = Agent(repo).prompt(f"Add a. {words}").write("a", "1\n")
    row = rows(forked_sess(log.reply("Added."), "close", "--yes", "--json").json)["commit"]
    assert not row["default"] and words in row["evidence"]
    assert repo.head() == remote.head() == head


def test_the_row_names_the_code_that_changed_after_the_last_passing_check(repo):
    log = bug_fixed(repo).write("tested.py", "1\n").bash("pytest", "3 passed")
    os.utime(repo / "tested.py", (1, 1))  # Or a fast run would start ruff within the clock's slack of it.
    assert plan(log.reply("Done."))["commit"]["evidence"] is None
    log.edit("calc.py", "a + b", "b + a").edit("README.md", "app", "App").bash("ruff check .")
    row = plan(log.reply("All tests pass."))["commit"]
    assert row["default"] and row["evidence"] == "calc.py changed after the last passing check (`pytest`)"


@pytest.mark.parametrize("hooks", [False, True])
def test_without_hooks_the_row_of_a_generators_file_names_setup(repo, hooks):
    found = plan(
        Agent(repo, hooks=hooks).shell("python3 -c \"open('made.py', 'w').write('1')\"").reply("Done.")
    )
    if hooks:
        assert found["commit"]["paths"] == ["made.py"]
    else:
        assert "sess setup" in found["commit:unknown"]["evidence"] and "commit" not in found


def test_after_a_session_parks_without_committing_the_persons_close_takes_only_their_file(repo):
    log = bug_fixed(repo)
    assert forked_sess(log, "close", "--park", "--yes", "--skip", "commit").code == 0
    change(repo, "README.md", "app", "App")
    repo.sess("close", "--yes", "--session", "none")
    assert repo.committed_paths() == ["README.md"] and " M calc.py" in repo.status()


def test_a_card_that_was_resolved_from_a_terminal_is_committed_with_its_reason(repo):
    repo.commit("Log a card", card("BUG-012", "The sign is wrong"))
    bug_fixed(repo)
    repo.sess("card", "resolve", "BUG-012", "--why", "It adds now")
    repo.sess("commit", "--yes")
    assert repo.committed_paths() == ["calc.py", "docs/work/BUG-012.md"]
    assert "Resolves BUG-012. It adds now" in repo.git("log", "-1", "--format=%B")


def test_a_card_that_was_logged_from_a_terminal_goes_in_with_the_session_that_works_on_it(repo):
    repo.commit("Log a card", card("BUG-012", "The sign is wrong"))
    card_id = repo.sess("card", "log", "BUG", "Totals are off", "--json").json["id"]
    assert plan(bug_fixed(repo))["commit"]["paths"] == ["calc.py"]
    log = Agent(repo).prompt(f"Work on {card_id}").write("totals.py", "1\n").reply("Started.")
    assert forked_sess(log, "close", "--park", "--yes").code == 0
    assert f"docs/work/{card_id}.md" in repo.committed_paths() and repo.status() == [" M calc.py"]


def test_a_carry_stays_out_of_the_commit_while_its_card_does(repo):
    for path, text in card("BUG-012", "Typed by hand", PLAN).items():
        repo.write(path, text)
    log = Agent(repo).prompt("Work on BUG-012").write("totals.py", "1\n").reply("Started.")
    row = plan(log, "--park")["commit"]
    assert row["paths"] == ["totals.py"] and "only with its card" in row["evidence"]
    assert forked_sess(log, "close", "--park", "--yes", "--pick", "commit:unknown").code == 0
    assert repo.status() == []


def test_blocks_that_sess_card_appends_do_not_take_the_persons_edit_of_the_card_along(repo):
    repo.commit("Log a card", card("BUG-012", "The sign is wrong", PLAN))
    change(repo, "docs/work/BUG-012.md", "Source:** test", "Source:** a private call")
    log = Agent(repo)
    for text in ("It also fails on mobile.", "And on tablets."):
        log.sess("card", "append", "BUG-012", "amendment", text)
    assert forked_sess(log.reply("Noted."), "commit", "--yes").code == 0
    committed = repo.git("show", "HEAD:docs/work/BUG-012.md")
    assert "on mobile" in committed and "on tablets" in committed and "private" not in committed
