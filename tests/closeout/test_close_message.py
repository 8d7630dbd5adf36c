import os
import time

import pytest

from sess.closeout.message import draft_message, style_of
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
        (CONVENTIONAL, "Add sorting", "src/api/list.py", "feat(api): add sorting"),
        (CONVENTIONAL, "Add an example", "README.md", "docs: add an example"),
        (CONVENTIONAL, "Add a case", "tests/test_calc.py", "test: add a case"),
        (["net: retry", "parser: allow tabs"], "Fix the sign", "lib/parser.c", "parser: fix the sign"),
        (["[SHOP-1] Add paging", "[SHOP-7] Stop a crash"], "Fix the sign", "a", "[SHOP-12] Fix the sign"),
        ([], "Fix the sign and run the tests", "a", "Fix the sign"),
        ([], "Fix the sign, then commit it", "a", "Fix the sign"),
        ([], "Add the pull and push buttons", "a", "Add the pull and push buttons"),
    ],
)
def test_a_subject_follows_the_log(log, change, path, subject):
    assert draft_message(style_of(log, "shop-12-sign"), [change], [path]) == subject


def test_a_long_request_is_cut_at_a_clause_and_kept_whole_in_the_body():
    asked = "Retry failed uploads with a growing delay, so that a flaky network no longer loses a batch"
    subject, body = draft_message(style_of([], None), [asked], ["a"]).split("\n\n")
    assert (subject, body.replace("\n", " ")) == ("Retry failed uploads with a growing delay", asked)


def draft(log):
    return rows(forked_sess(log, "commit", "--dry-run", "--json").json)["commit"]["draft"]


def test_the_message_names_only_the_requests_behind_the_uncommitted_changes(repo):
    log = ClaudeLog(repo).prompt("Add the parser").write("a", "1\n")
    log.bash("git add a && git commit -m 'Add the parser'", run=True).reply("Committed.")
    log.prompt("Why is it slow?").reply("It reads twice.")
    log.prompt("Cache the tokens").reply("Shall I keep them in memory?").prompt("yes").edit("a", "1", "2")
    log.reply("Cached.").prompt("Add a benchmark").write("b", "1\n").reply("Added.")
    assert draft(log) == "Cache the tokens; add a benchmark"


def test_a_draft_never_claims_to_fix_a_card_that_stays_open(repo):
    repo.commit("Add a card", card("BUG-004", "Bad rows crash"))
    log = ClaudeLog(repo).prompt("Fix BUG-004").write("a", "1\n").interrupt()
    assert draft(log) == 'Work on "Bad rows crash"'


@pytest.mark.parametrize(
    ("turns", "message"),
    [
        ([("fix it", "Fixed the offset in `page()`.")], "Fix the offset in `page()`"),
        ([("the total is wrong", "I checked it. I simplified the rounding.")], "Simplify the rounding"),
        ([("the total is wrong", "Fixed it.")], "The total is wrong"),
        ([("Don't log passwords", "Removed passwords from the log.")], "Remove passwords from the log"),
        ([("fix 1 and 2", "Added the missing await.")], "Add the missing await"),
        ([("Move the parser", "Moved."), ("no that broke it, try again", "Fixed.")], "Move the parser"),
        ([("Make the button blue", "Done."), ("darker", "Changed the shade.")], "Make the button blue"),
    ],
)
def test_a_prompt_that_names_no_change_is_no_subject(repo, turns, message):
    log = ClaudeLog(repo)
    for prompt, reply in turns:
        log.prompt(prompt).write("a", prompt).reply(reply)
    assert draft(log) == message


@pytest.mark.parametrize("command", ["rm -r lib", "mv lib pkg", "git mv lib pkg", "cp -r lib pkg"])
def test_a_change_to_a_whole_folder_is_named_for_its_request(repo, command):
    repo.commit("Add the library", {"lib/x": "x\n", "lib/y": "y\n"})
    log = ClaudeLog(repo).prompt("Replace the old library").bash(command, run=True).reply("Done.")
    assert draft(log) == "Replace the old library"


def test_a_codemod_is_named_for_its_request_and_a_persons_change_for_none(repo):
    log = ClaudeLog(repo).prompt("Add the files").write("a", "x\n").write("b.py", "x\n")
    log.bash("git add -A && git commit -m Files", run=True).reply("Added.")
    log.prompt("Rename x to y").bash("sed -i s/x/y/ *.py", run=True).reply("Done.")
    os.utime(repo.write("a", "by hand\n"), (time.time() + 5,) * 2)
    plan = rows(log.sess("commit", "--dry-run", "--json", "--include", "b.py").json)
    assert (plan["commit"]["draft"], plan["commit:unknown"]["draft"]) == ("Rename x to y", "Update a")
