"""Wordings that limit a closing with no word of doubt, beside whole ones. All are model-labelled."""

import pytest

from sess.cards.closings import commit_claims
from sess.cards.finished import plan_verdict, session_verdicts
from tests.support.cards import PLAN, block, parsed


def closes(message):
    return commit_claims(message)["BUG-012"].strength == "closed"


def after_plan(progress):
    return plan_verdict(parsed(PLAN, block("Progress", progress))).verdict


@pytest.mark.parametrize(
    "rest",
    [
        *(" (backend)", " (cont.)", " (behind a flag)", " (n/a for Windows)", " - server side", " 🚧"),
        *(": API layer, UI to follow", ": the easy cases", ", I guess", " with a temporary hack"),
        *(" by disabling the test", ": add logging to find the cause", "\n\nMobile gets its own patch."),
        *("\n\nTwo of the three call sites are converted.", "\n\nSafari was not tested."),
        *(": read side", ": retry more often, cause unknown", "\n\nCovers uploads; downloads are unchanged."),
        *("\n\nKnown-issue: Safari", "\n\nBUG-012 needs a second change in the client."),
        *(": keep the query (Chrome only)", " (login drops the redirect) on Linux", " in iOS/Safari"),
        *(
            ": keep the query. Safari is unchanged",
            ": keep the query, mobile not done",
            ": does not work yet",
        ),
        *(": keep the query but Safari is broken", ": add a failing test", "\n\nMobile was out of scope."),
        f": {'keep the query string and ' * 9}the hash, on Linux",
        *("\n\nSee BUG-013 for the rest.", "\n\nThe other half is in BUG-013.", "\n\nBlocked-by: legal"),
    ],
)
def test_a_closing_that_may_be_limited_only_names_the_card(rest):
    assert not closes(f"Fix BUG-012{rest}")


@pytest.mark.parametrize(
    "message",
    [
        *("Backend: fix BUG-012", "Tidy\n\nRoadmap:\n- fix BUG-012", "Probe\n\nIdeas\n\n1. Close BUG-012"),
        *("Add a flag\n\nFlip it and close BUG-012.", "Add a repro; please verify and close BUG-012"),
        "Handle Chrome\n\nSafari comes in a follow-up.\n\nFixes BUG-012",
    ],
)
def test_an_aim_or_a_share_only_names_the_card(message):
    assert not closes(message)


@pytest.mark.parametrize(
    "rest",
    [
        *(" (#481)", ": handle nulls", " (login drops the redirect)", " by keeping the query", " as wontfix"),
        *(" and add a regression test", "\n\nThe cookie was only set on GET. Set it on POST too."),
        *("\n\n* Add a test\n* Escape commas", "\n\nCo-Authored-By: A <a@example.com>"),
        *(": keep the query (#481)", ": guard parse() against nulls", ": keep the query, add a test"),
    ],
)
def test_a_closing_with_a_plain_account_closes(rest):
    assert closes(f"Fix BUG-012{rest}")


def test_any_words_may_come_before_a_closing():
    assert closes("Stream rows\n\nOne big string does not fit, and it only gets worse.\n\nFixes BUG-012")
    assert closes("Stream rows\n\nChanges:\n- use a generator\n- closes BUG-012")


@pytest.mark.parametrize(
    "rest",
    [
        *(" on my laptop.", " (backend).", ", minus the docs.", " for Postgres.", ". Ask legal."),
        *(". Memory use doubled.", ". The reviewer requested changes.", ". Noch offen: Safari."),
        *(" (the easy cases).", " (wiring) for Postgres.", ": the backend side.", ". Now deploy it."),
        *(". Update the mobile client.", ". Remove the flag after release."),
    ],
)
def test_progress_that_says_more_than_what_was_done_is_triaged(rest):
    assert after_plan(f"Steps 1-3 done{rest}") == "triage"


@pytest.mark.parametrize("lead", ["Backend: ", "On Linux, "])
def test_progress_that_opens_with_a_limit_is_triaged(lead):
    assert after_plan(f"{lead}steps 1-3 done.") == "triage"


@pytest.mark.parametrize(
    "progress",
    [
        *("Steps 1-3 done; 42 tests pass.", "Steps 1–3 landed in a1b2c3d. Verified on staging."),
        *("Steps 1-3 done. Added a regression test.", "Done: steps 1-3.", "Completed all steps."),
        "Step 1 done (parser). Step 2 done (wiring). Step 3 done (docs).",
        "**Steps 1-3 done.**\n\n- Wrote the parser\n- Wired it in\n- Updated the docs",
    ],
)
def test_progress_with_a_plain_account_resolves(progress):
    assert after_plan(progress) == "resolve"


@pytest.mark.parametrize(
    "text",
    [
        *(
            "BUG-012 is fixed (backend).",
            "BUG-012 is fixed, at least on Linux.",
            "You wrote: BUG-012 is done.",
        ),
        "BUG-012 is done. One test is flaky.",
        *("BUG-012 is fixed. Check it on your phone.", "BUG-012 is fixed. BUG-012 also affects Safari."),
        "BUG-012 is fixed. I was unable to run the tests.",
        "BUG-012 is fixed. Want me to commit it, or fix Safari first?",
        *("Acceptance criteria:\n- BUG-012 is fixed", "BUG-012 is fixed. Safari crashes on load."),
    ],
)
def test_a_session_that_limits_its_claim_resolves_nothing(text):
    assert "resolve" not in [each.verdict for each in session_verdicts([parsed()], [text])]


@pytest.mark.parametrize("rest", [" and tested.", ". I added a regression test.", ". Want me to commit it?"])
def test_a_session_with_a_plain_account_resolves(rest):
    assert [each.verdict for each in session_verdicts([parsed()], [f"BUG-012 is fixed{rest}"])] == ["resolve"]


@pytest.mark.parametrize(
    ("later", "verdict"),
    [
        *((each, "triage") for each in ("BUG-012 came back.", "I was wrong about BUG-012.")),
        ("That does not work after all, so I reverted it.", "triage"),
        *((each, "resolve") for each in ("Renamed the helper.", "Added a test for BUG-012.")),
    ],
)
def test_a_later_reply_can_take_a_claim_back(later, verdict):
    assert [each.verdict for each in session_verdicts([parsed()], ["BUG-012 is fixed.", later])] == [verdict]
