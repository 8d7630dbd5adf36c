import os
import time

import pytest

from sess.closeout.message import draft_message, style_of
from sess.wording.commits import plan_title_in, planned_change, reported_change, requested_change
from tests.support.claude_log import ClaudeLog
from tests.support.closing import card, forked_sess, rows

CONVENTIONAL = ["feat(api): add paging", "fix: stop a crash", "docs(cli): explain flags", "Initial commit"]


@pytest.mark.parametrize(
    ("log", "change", "path", "subject"),
    [
        ([], "fix the sign", "calc.py", "Fix the sign"),
        (["add paging", "stop a crash"], "Fix the sign", "calc.py", "fix the sign"),
        (["Add paging.", "Stop a crash."], "Fix the sign", "calc.py", "Fix the sign."),
        (CONVENTIONAL, "Fix the sign", "calc.py", "fix: fix the sign"),
        (CONVENTIONAL, "Fix: Totals drop the sign", "calc.py", "fix: totals drop the sign"),
        (CONVENTIONAL, "Add sorting", "src/api/list.py", "feat(api): add sorting"),
        (CONVENTIONAL, "Add an example", "README.md", "docs: add an example"),
        (CONVENTIONAL, "Add a case", "tests/test_calc.py", "test: add a case"),
        (CONVENTIONAL, "API rate limits", "a", "chore: work on API rate limits"),
        (["net: retry", "parser: allow tabs"], "Fix the sign", "lib/parser.c", "parser: fix the sign"),
        (["[SHOP-1] Add paging", "[SHOP-7] Stop a crash"], "Fix the sign", "a", "[SHOP-12] Fix the sign"),
        ([], "Send /home/ann/log to ann@corp.test", "a", "Send ~/log to (e-mail)"),
        ([], "Set DB_PASSWORD=$ecr3tPass9 in CI", "a", "Set DB_PASSWORD=[redacted] in CI"),
    ],
)
def test_a_subject_follows_the_log_and_holds_nothing_private(log, change, path, subject):
    assert draft_message(style_of(log, "shop-12-sign"), [change], [path]) == subject


def test_a_long_change_is_cut_at_a_clause_and_kept_whole_in_the_body():
    change = "Retry failed uploads with a growing delay, so that a flaky network no longer loses a batch"
    subject, body = draft_message(style_of([], None), [change], ["a"]).split("\n\n")
    assert (subject, body.replace("\n", " ")) == ("Retry failed uploads with a growing delay", change)


@pytest.mark.parametrize(
    ("prompt", "change"),
    [
        ("ok, can you add a retry limit?", "Add a retry limit"),
        ("Fix the sign and run the tests", "Fix the sign"),
        ("Fix the sign, then commit it", "Fix the sign"),
        ("Drop the shim and push to main", "Drop the shim"),
        ("Add the pull and push buttons", "Add the pull and push buttons"),
        ("Add a banner, and mail me at ann@corp.test", "Add a banner"),
        ("Add a banner, mail ann@corp.test when done", "Add a banner"),
        *((prompt, "") for prompt in ("do that", "fix 1 and 2", "Fix that, and add a changelog line")),
        *(
            (prompt, "")
            for prompt in (
                "Build fails on CI",
                "make a PR for the change",
                "fix the issues",
                "fix the second one",
            )
        ),
    ],
)
def test_a_prompt_gives_a_change_only_if_it_orders_one(prompt, change):
    assert requested_change(prompt) == change


@pytest.mark.parametrize(
    ("reply", "change"),
    [
        ("Fixed the offset in `page()`.", "Fix the offset in `page()`"),
        ("I checked it. I simplified the rounding.", "Simplify the rounding"),
        ("Done — dropped the cache and renamed the flag.", "Drop the cache and rename the flag"),
        ("Added a timeout and pushed the branch.", "Add a timeout"),
        ("Added paging to [list.py](/home/ann/shop/list.py:12) (20 a page).", "Add paging to list.py"),
        ("API calls now return early for an empty cart.", "Make API calls return early for an empty cart"),
        ("`load` now trims names and skips the header.", "Make `load` trim names"),
        ("The parser no longer crashes on tabs.", "Make the parser no longer crash on tabs"),
        ("Updated calc.py.\n\nChanges:\n- Removed the dead branch", "Remove the dead branch"),
        *((reply, "") for reply in ("Fixed it.", "All tests now pass.", "```\nAdded 12 packages\n```")),
    ],
)
def test_a_report_becomes_an_order(reply, change):
    assert reported_change(reply) == change


def test_a_plan_is_named_by_its_heading():
    title = plan_title_in("Implement the following plan:\n\n# Plan: Add Rate Limits to the API\n\n## Context")
    assert planned_change(title) == "Add rate limits to the API"
    assert planned_change("Offline Mode Plan") == "Implement offline mode"


def draft(log):
    return rows(forked_sess(log, "commit", "--dry-run", "--json").json)["commit"]["draft"]


def test_the_message_names_only_the_work_behind_the_uncommitted_changes(repo):
    log = ClaudeLog(repo).prompt("Add the parser").write("a", "1\n")
    log.bash("git add a && git commit -m 'Add the parser'", run=True).reply("Committed.")
    log.prompt("Why is it slow?").reply("It reads twice.")
    log.prompt("Cache the tokens").reply("Shall I keep them in memory?").prompt("yes").edit("a", "1", "2")
    log.reply("Cached.").prompt("do that for b").write("b", "1\n").reply("Added a benchmark.")
    assert draft(log) == "Cache the tokens; add a benchmark"


def test_work_that_the_person_has_committed_does_not_name_a_later_change(repo):
    log = ClaudeLog(repo)
    log.at = time.time() - 600
    log.prompt("Add the parser").write("a", "1\n").reply("Done.")
    repo.commit("Parse things", date=time.time() - 300)
    log.at = None
    log.prompt("It is slow").edit("a", "1", "2").reply("Better now.")
    assert draft(log) == "Update a"
    assert draft(log.prompt("Cache the tokens").edit("a", "2", "3").reply("Done.")) == "Cache the tokens"


@pytest.mark.parametrize("prompt", ["the total is wrong", "Add a note about this"])
def test_a_change_that_nobody_describes_is_named_by_its_files(repo, prompt):
    assert draft(ClaudeLog(repo).prompt(prompt).write("a", "1\n").reply("Fixed it.")) == "Add a"


def test_a_small_part_of_the_work_does_not_name_the_whole_commit(repo):
    log = ClaudeLog(repo).prompt("see the memo").write("a", "1\n").write("b", "1\n").reply("All clean.")
    log.prompt("Delete the duplicates").write("c", "1\n").reply("Done.")
    assert draft(log) == "Add a, b and c; delete the duplicates"


def test_a_card_that_was_logged_names_its_commit_although_the_counter_changes_too(repo):
    repo.commit("Count cards", {"docs/work/README.md": "# Cards\n\nID high-water marks: BUG-004\n"})
    repo.sess("card", "log", "BUG", "Totals drift")
    assert rows(repo.sess("commit", "--dry-run", "--json").json)["commit"]["draft"] == "Log BUG-005"


def test_each_park_of_a_card_names_its_own_change_and_none_claims_to_finish_it(repo):
    repo.commit("Add a card", card("BUG-020", "Bad rows crash"))
    log = ClaudeLog(repo).prompt("take BUG-020").write("a.py", "1\n").interrupt()
    forked_sess(log, "close", "--yes")
    log.prompt("Fix BUG-020").write("b.py", "1\n").interrupt()
    forked_sess(log, "close", "--yes")
    log.prompt("continue").edit("a.py", "1", "2").reply("The loader now skips bad rows.")
    forked_sess(log, "close", "--yes")
    assert repo.git("log", "--reverse", "--format=%s", "--", "a.py", "b.py").splitlines() == [
        'Work on "Bad rows crash"',
        "Add b.py",
        "Make the loader skip bad rows",
    ]


def test_carried_work_names_its_commit_when_an_answer_sets_it_going_again(repo):
    first = ClaudeLog(repo).prompt("Add discount codes").write("a.py", "1\n")
    first.bash("pytest", "1 failed", code=1).reply("Should codes stack?").sess("note", "goal", "Discounts")
    first.sess("handover")
    taker = ClaudeLog(repo).prompt("Run sess resume")
    taker.sess("resume")
    taker.reply("Should codes stack?").prompt("No, only one code per order").edit("a.py", "1", "2")
    assert draft(taker.bash("pytest", "1 passed").reply("All good.")) == "Add discount codes"


def test_a_file_that_the_sessions_own_commit_left_out_is_still_named_for_its_request(repo):
    log = ClaudeLog(repo).prompt("Add retries").write("a.py", "1\n").reply("Done.")
    log.prompt("Add a licence").write("b", "1\n").bash("git add b && git commit -m B", run=True).reply(
        "Done."
    )
    log.prompt("Add a timeout").write("c.py", "1\n").reply("Done.")
    assert draft(log) == "Add retries; add a timeout"


def test_a_change_to_a_whole_folder_is_named_for_its_request(repo):
    repo.commit("Add the library", {"lib/x": "x\n", "lib/y": "y\n"})
    log = ClaudeLog(repo).prompt("Replace the old library").bash("mv lib pkg", run=True).reply("Done.")
    assert draft(log) == "Replace the old library"


def test_a_codemod_is_named_for_its_request_and_a_persons_change_for_none(repo):
    log = ClaudeLog(repo).prompt("Add the files").write("a", "x\n").write("b.py", "x\n")
    log.bash("git add -A && git commit -m Files", run=True).reply("Added.")
    log.prompt("Rename x to y").bash("sed -i s/x/y/ *.py", run=True).reply("Done.")
    os.utime(repo.write("a", "by hand\n"), (time.time() + 5,) * 2)
    plan = rows(log.sess("commit", "--dry-run", "--json", "--include", "b.py").json)
    assert (plan["commit"]["draft"], plan["commit:unknown"]["draft"]) == ("Rename x to y", "Update a")
