import json
import re

import pytest

from sess.agents.reading import read_digest
from sess.ledger.handover.triggers import triggers
from sess.ledger.select_session import choose_subject
from sess.ledger.workspace import open_workspace
from tests.support.claude_log import ClaudeLog
from tests.support.resuming import RULE, hand_over, note, summary_of, taker

TOKEN = "ghp_" + "a1B2" * 9
COMMIT = "9fceb02d0ae598e95dc970b74767f19372d61af8"


@pytest.fixture
def log(repo):
    repo.commit("Add calc", {"calc.py": "def add(a, b):\n    return a - b\n"})
    return ClaudeLog(repo)


def sentence_count(opener):
    return len(re.findall(r"[.!?](?:\s|$)", opener))


def test_every_section_comes_from_evidence(log):
    log.prompt("Fix the add bug").ask("Which rounding?", ["Half up", "Banker's"], "Half up")
    log.edit("calc.py", "a - b", "a + b").reply("Fixed.")
    log.prompt(f"Add discount codes with {TOKEN} as in {COMMIT}. {RULE}").write("codes.py", "x = 1\n")
    log.bash("pytest -q", f"{TOKEN} was refused\n1 failed", 1).interrupt()
    handover = note(log, {"kind": "lesson", "text": "Floats lose cents"}).repo.sess("handover", "--json").json
    assert handover["completed"] == ["Fix the add bug"]
    assert handover["open_items"][0].startswith("[in-progress] Add discount codes")
    assert handover["open_items"][1] == "Commit 2 uncommitted files: `calc.py` and `codes.py`"
    assert handover["decisions"] == [
        {"text": "Which rounding? → Half up", "why": "", "rejected": ["Banker's"]}
    ]
    assert handover["instructions"] == [RULE]
    assert [file["path"] for file in handover["files"]] == ["calc.py", "codes.py"]
    assert [message["role"] for message in handover["conversation"]] == ["person", "agent", "person"]
    assert handover["transcript"] == str(log.path)
    assert "`pytest -q`" in handover["next_action"]
    written = log.repo.read("HANDOVER.md")
    assert all(part in written for part in (handover["opener"], "Floats lose cents", "was refused", COMMIT))
    assert "ghp_" not in written + json.dumps(handover)


@pytest.mark.parametrize("next_action", ["", "Look. Think! Why? Then act. Rest. " * 9])
def test_the_opener_is_three_to_five_sentences_that_say_where(log, next_action):
    log.prompt("Fix it. Fix the sum. Really.").edit("calc.py", "a - b", "a + b").reply("Fixed.")
    log.prompt("Add a cache").reply("Should it be Redis or memory?")
    if next_action:
        note(log, {"kind": "next", "text": next_action})
    opener = summary_of(log).opener
    assert 3 <= sentence_count(opener) <= 5
    assert 'completed: "Fix the sum". The most important open item is: "Should it be Redis or' in opener
    assert all(part in opener for part in ("`app`", "`main`", str(log.repo.path), "`sess resume fix-"))


@pytest.mark.parametrize("is_tracked", [False, True])
def test_a_private_handover_stays_out_of_git_status_and_can_be_resumed(log, repo, is_tracked):
    manual = {"HANDOVER.md": "# Manual\n"} if is_tracked else {}
    repo.commit("Keep carries private", {".sess.toml": '[ledger]\ncarries = "private"\n', **manual})
    repo.write(".git/info/exclude", "# /HANDOVER.md\n")
    label = log.prompt("Add jitter to the backoff").interrupt().repo.sess("handover", "--json").json["label"]
    assert repo.status() == []
    second = taker(repo)
    assert "Add jitter to the backoff" in second.sess("resume", label).out
    second.sess("close", "--done", "--anyway", "--yes")
    assert label not in repo.sess("resume", "--peek").out


def test_a_given_next_action_holds_until_the_person_speaks_again(log):
    log.prompt("Fix the add bug").interrupt().repo.sess("handover", "--next", "Flip the sign")
    assert log.repo.sess("status", "--json").json["next_move"] == "Flip the sign."
    log.prompt("Write the docs").interrupt()
    assert "docs" in summary_of(log).next_action


def test_lessons_that_the_session_wrote_down_are_included(log):
    log.repo.commit("Keep lessons", {"LESSONS.md": "# Lessons\n\n- Old\n"})
    log.prompt("Write down the lesson").edit("LESSONS.md", "- Old\n", "- Old\n- Floats lose cents\n").reply(
        "Added."
    )
    assert log.repo.sess("handover", "--json").json["lessons"] == ["Floats lose cents"]
    assert log.repo.read("LESSONS.md").count("Floats") == 1


def many_calls(log):
    for _ in range(41):
        log.bash("ls")


def fills_context(log):
    log.tokens = 194_000
    log.reply("Going on.")


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("wrap-up", lambda log: log.prompt("this is getting long")),
        ("wrap-up", lambda log: log.prompt("Let's pick this up later")),
        ("summary-request", lambda log: log.prompt("Summarize where we are")),
        (
            "task-list",
            lambda log: log.todos([(f"t{n}", "completed" if n < 6 else "pending") for n in range(10)]),
        ),
        ("tool-calls", many_calls),
        ("context", fills_context),
        ("compaction", lambda log: log.compact()),
    ],
)
def test_each_trigger(log, name, cause):
    cause(log.prompt("Wrap the long lines"))
    session = choose_subject(open_workspace(log.repo.path), str(log.path), []).session
    ((found, detail),) = triggers(read_digest(session), session)
    assert (found, "%" in detail) == (name, False)


def test_a_check_exits_3_when_a_handover_is_due_and_writes_nothing(log):
    log.prompt("Wrap the long lines").repo.sess("handover", "--check")
    (trigger,) = log.compact().repo.sess("handover", "--check", "--json", code=3).json["triggers"]
    assert (trigger["name"], log.repo.status()) == ("compaction", [])


def test_a_person_alone_gets_a_useful_handover(repo):
    repo.write("README.md", "changed")
    repo.sess("note", "in-progress", "Rewrite the intro")
    handover = repo.sess("handover", "--json").json
    assert handover["open_items"] == [
        "[in-progress] Rewrite the intro",
        "Commit 1 uncommitted file: `README.md`",
    ]
    assert 3 <= sentence_count(handover["opener"]) <= 5


def test_inherited_work_outlives_a_turn_that_only_hands_it_on(log):
    log.prompt("Add jitter to the backoff").interrupt()
    note(log, {"kind": "blocked", "text": "Raise the quota", "owner": "platform"})
    hand_over(log)
    for hop in range(2):
        successor = ClaudeLog(log.repo).go_live("busy").prompt("sess resume")
        successor.sess("resume", "add-jitter-backoff")
        handover = successor.write(f"other{hop}.py", "").sess("handover", "--json").json
        assert handover["completed"] == []
        assert [line.split(" (")[0] for line in handover["open_items"][:2]] == [
            "[in-progress] Add jitter to the backoff",
            "[blocked] Raise the quota",
        ]
        successor.crash()


def test_a_handover_relays_once_and_a_preview_not_at_all(log):
    log.repo.commit("Add a route", {".sess.toml": '[[relay.routes]]\nowner = "maths"\npaths = ["calc.py"]\n'})
    log.prompt("Fix add").edit("calc.py", "a - b", "a + b").reply("Fixed.")
    assert log.sess("handover", "--stdout", "--json").json["relayed"] == []
    [sent] = log.sess("handover", "--json").json["relayed"]
    assert "calc.py" in log.repo.read(sent["path"])
    assert log.sess("handover", "--json").json["relayed"] == []
