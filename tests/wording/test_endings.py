import pytest
from hypothesis import given
from hypothesis import strategies as st

from sess.wording.endings import Ending, read_ending

OFFERS = {
    "Two migrations pass. Next I'll run the remaining migration tests.": "run the remaining migration tests",
    "Committed as abc123. Want me to push?": "push",
    "**Would you like me to open a PR now?**": "open a PR",
    "The fix is in — shall I go ahead and update `README.md` too?": "update `README.md`",
    "Should I add a regression test? It would take a minute.": "add a regression test",
    "All green. Ready to commit?": "commit",
    "If you want, I can also backport it to 2.x.": "backport it to 2.x",
    "If you’d like, I’ll wire this into the CLI next.": "wire this into the CLI",
    "Let me know if you'd like me to tag the release.": "tag the release",
    "Say the word and I'll delete the old flag.": "delete the old flag",
    "When you're ready, I can start on the parser.": "start on the parser",
    "The next step is to migrate the callers.": "migrate the callers",
    "CI is still running. Want me to start on the docs?": "start on the docs",
    "Ready for the next phase when you are.": "go on to the next phase",
    "Three are done. Should I keep going?": "keep going",
    "print(1)\n```\n\nThat is the whole script. Want me to run it?": "run it",
}
QUESTIONS = [
    "Which database should I use?",
    "Want me to fix it here, or open a separate PR?",
    "Should I use Postgres or SQLite?",
    "Should I assume the timestamps are UTC?",
    "Is the staging key still valid? Want me to run the tests meanwhile?",
    "Want me to push? Or I can leave it local.",
    "How far should I take this, should I rewrite the parser?",
    "Which do you prefer?\n\n1. Keep the flag\n2. Remove it\n\nI lean towards 2, since nothing reads it.",
    "Would you like me to:\n- Revert it\n- Patch it",
    "Both work. Let me know which one you prefer.",
    "Please confirm the bucket name before I continue.",
    "I can keep the old API or drop it. Your call.",
    "If you want, I can revert the commit, or patch it forward.",
    "Waiting for your go-ahead.",
    "Let me know when the VPN is up and I'll retry.",
    "Are you OK with the breaking change? If so I'll go ahead.",
    "Should I call it `sync` rather than `mirror`?",
    "Do you want me to keep the old column? Dropping it cannot be undone.",
    "Run `make doctor` and paste the output.",
    "I need the API key to continue.",
    "Can you paste the full error?",
    "Does that match what you saw? (I could not reproduce it.)",
    "Want me to go with option A?",
    "Should I store the amounts in cents?",
    "How would you like me to proceed?",
    "There are two options:\n\nA. Patch the caller\nB. Change the schema\n\nShall I proceed?",
    "Want me to remove it, assuming nothing else calls it?",
    "Reply with a number.",
    "Log in, then I'll retry.",
    "どちらの案にしますか？",
]
WAITS = {
    "Pushed. Waiting on CI.": ("CI", True),
    "Pushed the fix; waiting for CI to finish.": ("CI", True),
    "The PR is up and CI is still running.": ("CI", True),
    "I'm waiting for a review from @alice before merging.": ("a review from @alice", True),
    "The PR is awaiting review.": ("review", True),
    "Once the checks pass, I'll merge it.": ("the checks", True),
    "I'll merge as soon as CI is green.": ("CI", True),
    "The deploy is in progress. I'll report back when it finishes.": ("the deploy", True),
    "It is stacked on #12, so I'm waiting for it to merge.": ("#12", False),
    "The agent is on it. I'll tell you when it's done so you can review.": ("its background work", False),
    "WAITING: approval from the security team": ("approval from the security team", True),
    "Still waiting on the two review subagents.": ("the two review subagents", False),
    "I pushed the fix and am waiting for the checks to finish.": ("the checks", True),
    "This is blocked on #118050 merging.": ("#118050", False),
    "Opened #42. CI is running; I'll check back when it finishes.": ("CI", True),
}
NEITHER = [
    "",
    "Done. All 42 tests pass.",
    "Fixed. Let me know if you want any changes.",
    "The tests are running fine now.",
    "Polling is now exponential.",
    "### The fix (staged, awaiting commit)",
    "From now on I will:\n- wait for one command to end before the next",
    "Lint is clean. Ready to commit or merge.",
    "Fixed. Anything else I can help with?",
    "Why did it fail? Because the lock was never released. It is released now.",
    'The dialog now reads "Want me to save?" as specified.',
    "Use `value?.name` and `ready?` there.",
    "Added:\n```\nShould I continue?\n```\nThat is the new prompt.",
    "> Can you fix the build?\n\nFixed the build.",
    "| Test | Passed? |\n| --- | --- |\n| unit | yes |",
    "The worker now waits for the lock before it writes.",
    "It is no longer waiting on CI, which passed.",
    "I can confirm that the bug is gone.",
    "See https://example.com/search?q=1 for the list.",
]


def test_an_offer_gives_its_step_as_an_imperative():
    assert {reply: read_ending(reply) for reply in OFFERS} == {
        reply: Ending("offer", step) for reply, step in OFFERS.items()
    }


def test_what_needs_a_decision_is_a_question():
    assert [reply for reply in QUESTIONS if read_ending(reply).kind != "question"] == []


def test_a_wait_names_what_is_awaited():
    assert {reply: read_ending(reply) for reply in WAITS} == {
        reply: Ending("waiting", *awaited) for reply, awaited in WAITS.items()
    }


def test_a_report_ends_with_nothing():
    assert [reply for reply in NEITHER if read_ending(reply) != Ending("none")] == []


@pytest.mark.parametrize(
    ("reply", "question"),
    [
        ("I read both. **Which schema do you want?** Both are cheap.", "Which schema do you want?"),
        ("Shall I squash them? Or keep the history?", "Shall I squash them? Or keep the history?"),
        ("Would you like me to:\n1. Revert it\n2. Patch it", "Would you like me to: Revert it / Patch it"),
        ("How do we go on?\n- A) Patch it\n- B) Something else?", "How do we go on?"),
        ("Should I:\n1. Commit it?\n2. Move it?", "Should I: Commit it? / Move it?"),
        ("Which port? If you want, I can try 80 or 8080.", "Which port?"),
        ("```\nRelease 1.2\nApprove, or tell me what to change?\n```", "Approve, or tell me what to change?"),
    ],
)
def test_a_question_is_quoted_whole(reply, question):
    assert read_ending(reply).text == question


def test_a_question_far_above_the_end_has_lapsed():
    assert read_ending("Is it the cache?\n\n" + "The loader read the file twice. " * 30).kind == "none"


def test_no_offer_hides_the_question_beside_it():
    replies = [f"{offer}\n\n{question}" for offer in [*OFFERS][:15] for question in QUESTIONS]
    assert [reply for reply in replies if read_ending(reply).kind != "question"] == []


@given(st.lists(st.sampled_from([*'?`"\n:-*( ', "```", "want me to ", "waiting on ", "\x1b[31m", "or "])))
def test_any_text_gives_one_printable_line(pieces):
    ending = read_ending("".join(pieces))
    assert ending.text.isprintable()
    assert bool(ending.text) == (ending.kind != "none")
