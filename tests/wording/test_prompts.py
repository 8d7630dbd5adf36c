import pytest

from sess.wording.instructions import rules_in
from sess.wording.prompts import read_prompt
from sess.wording.pushes import (
    forbids_commit,
    is_plain_push_request,
    last_sentence_with,
    may_hold_commit_back,
)

KINDS = {
    "yes": [
        "yes please",
        "Approved.",
        "ok, let's do that",
        "continue, the network is back",
        "pick up where we left off",
    ],
    "no": ["no", "No thanks"],
    "thanks": ["Thanks!", "great, thank you"],
    "never-mind": ["never mind", "Actually, forget the cache"],
    "later": ["later", "not now, after the release", "Leave the benchmark for later"],
    "pick": ["2", "option B", "do 1 and 3"],
    "question": ["why is it slow", "is it ready to merge", "这是什么？"],
    "sess": ["/sess-close", "run sess status"],
    "request": [
        "can you commit?",
        "Lint fails, can we fix it?",
        "yes, but rename it first",
        "No, the other button",
        "Add a footer",
    ],
}


@pytest.mark.parametrize("kind", KINDS)
def test_the_kind_of_a_short_message(kind):
    assert [read_prompt(prompt).kind for prompt in KINDS[kind]] == [kind] * len(KINDS[kind])


def test_a_pasted_plan_is_named_by_its_title_and_sets_no_rule():
    reading = read_prompt("Implement the following plan:\n\n# Plan: Safer login\n\n## Steps\n\nNever log it.")
    assert (reading.opening, reading.rules) == ("Implement the following plan: Safer login", ())


@pytest.mark.parametrize(
    "rule",
    [
        "Never touch the migrations.",
        "Please don't add dependencies.",
        "Fix it without changing the API.",
        "From now on, write the test first.",
        "Update the spec and come back to me before you build it.",
    ],
)
def test_a_rule_is_kept_word_for_word(rule):
    assert [found.text for found in rules_in(f"The build is green. {rule} Thanks.")] == [rule]


def test_a_bare_heading_or_a_banner_names_nothing():
    assert read_prompt("=== LOG ===\n### Monday:\nIt crashed.").opening == "It crashed."
    assert read_prompt("# Context\n\nThe export is slow.").opening == "The export is slow."
    assert (
        read_prompt("What next for the app?\n### Assistant:\nLet me see.").opening == "What next for the app?"
    )


def test_a_report_sets_no_rule():
    assert rules_in("Don't worry about it. The job hangs and never finishes. I don't know why.") == ()


def test_only_a_plain_request_asks_for_a_push():
    plain = ["push", "Please commit and push.", "ok, push it to origin", "push the docs fix up and tag it"]
    held = [
        "push it 不要",
        "push it tomorrow",
        "push notifications are broken",
        "Hold off on pushing",
        "I'll push it myself",
        "不要 push",
        "Commit but don't push",
        "add push alerts",
    ]
    assert [sentence for sentence in plain + held if is_plain_push_request(sentence)] == plain
    assert last_sentence_with("push", "Push it. Wait.\n不要 push。Fix the typo.") == "不要 push。"


def test_a_rule_against_one_file_or_branch_does_not_forbid_committing():
    forbidding = ["Do not commit anything.", "Don't commit yet", "Never commit unless I ask."]
    forbidding += ["Never commit to feature."]
    forbidding += ["Do not commit any changes.", "Don't commit until the tests pass."]
    narrower = ["Never commit to main.", "Don't commit the dump.", "Fix the crash on a repo with no commits."]
    said = forbidding + narrower
    assert [rule for rule in said if forbids_commit(rule, "feature", is_instruction=False)] == forbidding


def test_a_vague_word_about_committing_holds_the_push_back():
    assert may_hold_commit_back("No commits please.", "main")


def test_a_request_to_commit_holds_nothing_back():
    ordinary = ["commit so we don't lose track", "Don't forget to commit.", "The commit hook does not run."]
    assert not any(may_hold_commit_back(words, "main") for words in [*ordinary, "Never commit secrets."])
