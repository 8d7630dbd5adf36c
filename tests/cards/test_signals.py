import pytest

from sess.cards.closings import commit_claims
from sess.cards.finished import handoff_verdicts, plan_verdict, session_verdicts
from sess.cards.plan import next_step, plan_steps
from tests.support.cards import PLAN, block, parsed


def after(*progress):
    return parsed(PLAN, *(block("Progress", text) for text in progress))


def done(card):
    return "".join(step.label for step in plan_steps(card) if step.done)


@pytest.mark.parametrize(
    ("plan", "expected"),
    [
        (
            "1. **RED.** Add a\n   test.\n   1. nested\n2) Fix it",
            [("1", "RED. Add a test."), ("2", "Fix it")],
        ),
        ("Intro.\n\n1. a\n1. b\n\n```\n3. quoted\n```", [("1", "a"), ("2", "b")]),
        ("1. a\n\n**Phase 2 — b**\n\n- aside", [("1", "a"), ("2", "b")]),
        ("- **A** — a\n- **B** — b", [("A", "a"), ("B", "b")]),
        ("- a\n  - nested\n- [ ] b", [("1", "a"), ("2", "b")]),
        ("### Step 1: a\n\n### Step 2: b", [("1", "a"), ("2", "b")]),
        ("**Phase 1 — setup**\n\n1. a\n2. b", [("1", "setup"), ("1.2", "a"), ("2", "b")]),
        ("1. a\n2a. b\n3.c\n(4) d", [("1", "a"), ("2a", "b"), ("3", "c"), ("4", "d")]),
        ("Just do it.", []),
    ],
)
def test_the_steps_of_a_plan(plan, expected):
    assert [step[:2] for step in plan_steps(parsed(block("Plan", plan)))] == expected


@pytest.mark.parametrize(
    ("progress", "expected"),
    [
        ("Steps 1 and 2 done.", "12"),
        ("steps 1–3 landed", "123"),
        ("Steps 1, 2 and 3 of the Plan are committed.", "123"),
        ("Steps 1, 2 and 3 (parser, wiring, docs) are committed.", "123"),
        ("Steps 1 (`a1b2c3d`) and 2 (e4f5a6b) are committed. Next step: 3", "12"),
        ("Step 1 and step 3 are\ndone", "13"),
        ("- **1** — landed\n- **2** — shipped (a1b2c3d)\n- **3** — not started", "12"),
        ("Done: steps 1-2. Remaining: step 3.", "12"),
        ("Finished step 2", "2"),
        ("Step 1 done, step 2 in progress, then step 3.", "1"),
        ("Step 1 is done but step 2 is not done", "1"),
        ("Step 1 done, step 2 not started", "1"),
        ("Step 1 (Write the parser): done", "1"),
        ("All three steps are done.", "123"),
        ("- [x] Step 1\n- ✅ Step 2\n- [ ] Step 3", "12"),
        ("| Step 1 | done |", "1"),
        ("Completed all steps.", "123"),
        ("The tests for steps 1-3 are done. Estimates for all steps done.", ""),
        ("~~Steps 1-3 done~~", ""),
        ("Goal for Friday: steps 1-3 done", ""),
        ("Step 2/3 done. Step 3 merged into step 1.", ""),
        ("Both steps done.", ""),
        ("Not all steps are done.", ""),
        ("All steps done except step 3.", "12"),
        ("Most of step 3 is done.", ""),
        ("Step 2 also owes a test. Step 3 will be done tomorrow.", ""),
        ("Once steps 1-3 are done, release.", ""),
        ("Is step 1 done?", ""),
        ("Step 12 done. Step 1.2 done.", ""),
        ("Step 1 needs the parser that was shipped.", ""),
        ("> Steps 1-3 done\n\n```\nSteps 1-3 done\n```", ""),
    ],
)
def test_which_steps_progress_reports_done(progress, expected):
    assert done(after(progress)) == expected


def test_progress_blocks_add_up_until_a_new_plan_or_a_retraction():
    assert done(after("Step 1 done. Next step: 2", "Step 2 done.")) == "12"
    assert done(after("Steps 1-3 done.", "Step 2 was reverted.")) == "13"
    assert done(parsed(PLAN, block("Progress", "Steps 1-3 done."), PLAN)) == ""


@pytest.mark.parametrize(
    ("progress", "expected"),
    [
        ("Step 1 done. Next step: 2", "Wire it in."),
        ("Not started. Next: ask the vendor.", "ask the vendor."),
        ("- **Next step:** rename \\_private", "rename _private"),
        ("**Next steps:**\n\n- Run it\n- Ship it", "Run it"),
        ("Next step: none.", None),
        ("Step 1 done.", None),
    ],
)
def test_the_next_step(progress, expected):
    assert next_step(after("Next: something older", progress)) == expected


@pytest.mark.parametrize(
    "rest", ["", "Remaining: none.", "Nothing left to do.", "Next step: resolve the card.", "No tests fail."]
)
def test_a_covered_plan_resolves_and_quotes_its_progress(rest):
    found = plan_verdict(after("Step 1 done. Remaining: the rest.", f"Steps 2 and 3 landed. {rest}"))
    assert found.verdict == "resolve"
    assert "Step 1 done. Steps 2 and 3 landed." in found.evidence


@pytest.mark.parametrize(
    "rest",
    [
        *("Remaining: the rollout.", "Remaining:\n\n- the rollout", "Next step: 4", "Still open: Safari."),
        *("Still owed: a test.", "BLOCKED on review.", "It doesn't work on Windows.", "Keep this card open."),
    ],
)
def test_a_remainder_in_the_last_progress_vetoes(rest):
    assert plan_verdict(after(f"Steps 1-3 done. {rest}")) is None


def test_a_card_that_outlives_its_plan_is_only_triaged():
    card = parsed(PLAN, block("Progress", "Steps 1-3 done."), block("Amendment", "Logout too."))
    assert plan_verdict(card).verdict == "triage"
    assert plan_verdict(parsed(block("Progress", "All steps done."))) is None


@pytest.mark.parametrize(
    "rest",
    [
        *("Safari crashes on load.", "The bug came back.", "Two tests failed.", "QA to verify.", "On hold."),
        *("Rollout is tomorrow.", "Leave open.", "Step 4 added: migrate.", "TBD: docs", "还没测试。"),
        "\n\n### Amendment — 2026-03-04\n\nLogout too.",
    ],
)
def test_trouble_after_a_covered_plan_is_triaged(rest):
    assert plan_verdict(after(f"Steps 1-3 done. {rest}")).verdict == "triage"


@pytest.mark.parametrize(
    "blocks",
    [
        (PLAN, block("Progress", "Plan done.")),
        (PLAN, block("Progress", "Steps 1-3 done in BUG-013.")),
        (PLAN, block("Progress", "Steps 1-3 done. Remaining: the rollout."), block("Progress", "Met ops.")),
        (PLAN, block("Progress", "Reopened.", "2026-03-09"), block("Progress", "Steps 1-3 done.")),
        (block("Plan", "1. a 2. b"), block("Progress", "Step 1 done.")),
        (block("Plan", "1. a\n\n- [ ] b"), block("Progress", "Step 1 done.")),
    ],
)
def test_a_plan_that_only_seems_covered_is_triaged(blocks):
    assert plan_verdict(parsed(*blocks)).verdict == "triage"


def closed_by(message):
    return [claim.card for claim in commit_claims(message).values() if claim.strength == "closed"]


@pytest.mark.parametrize(
    "message",
    [
        *("Fix BUG-012", "fix(login): keep the redirect (closes BUG-012)", "Tidy\n\nResolves: `BUG-012`"),
        *("chore: resolve BUG-012 — it no longer happens", "Keep it\n\nIt was lost. This fixes BUG-012."),
        *("Don't retry the first request (fixes BUG-012)", "Fix BUG-012: retry only if the token expired"),
        *("Do not drop the redirect, fixes BUG-012", "Tidy\n\n- closes [BUG-012](docs/work/BUG-012.md)"),
        *(
            "Fixes #BUG-012",
            "Closes\N{NO-BREAK SPACE}BUG-012 🎉",
            "[auth] fix BUG-012",
            "Tidy [closes BUG-012]",
        ),
        *("Keep the redirect fixes BUG-012", "Add the remaining cases, closes BUG-012"),
        *(
            "Tidy\n\nIt keeps the query, which fixes BUG-012.",
            "Fix BUG-012\n\nShort reads were not handled.",
        ),
    ],
)
def test_commits_that_close(message):
    assert closed_by(message) == ["BUG-012"]


def test_lists_of_closed_cards():
    assert closed_by("resolve DEBT-048/050, BUG-1 and BUG-2") == ["DEBT-048", "DEBT-050", "BUG-1", "BUG-2"]
    assert closed_by("supersede BUG-1 + BUG-2 with GAP-3") == ["BUG-1", "BUG-2"]
    assert closed_by("Fixes BUG-1, see BUG-2") == ["BUG-1"]
    assert "BUG-2" not in closed_by("Fixes BUG-1, BUG-2 is still open")


@pytest.mark.parametrize(
    "message",
    [
        *("fix: BUG-012 repro", "fix(BUG-012): tidy", "Keep the redirect (BUG-012)", "carded as BUG-012"),
        *("fix BUG-012 phase B", "fixes BUG-012 (step 1)", "closes BUG-012 d1", "fix BUG-012's test"),
        *("BUG-012 resolves in the next commit", "This does not fix BUG-012", "Partially fixes BUG-012"),
        *("Prepare to fix BUG-012", "Will close BUG-012", "WIP: fix BUG-012", 'Revert "Fixes BUG-012"'),
        *("Tidy\n\nThis does not\nfix BUG-012.", "Tidy\n\nLeft to do:\n- fix BUG-012", "Fixes BUG-012?"),
        *("Fix BUG-012\n\nWork in progress.", "Fix BUG-012\n\nBUG-012 stays open for Safari."),
        *(
            "Fix BUG-012 (attempt 2)",
            "Fix BUG-012 (workaround)",
            "Fixes BUG-012 (hopefully)",
            "Fix BUG-012.md",
        ),
        *("Temp fix BUG-012", "Possibly fixes BUG-012", "Accidentally closed BUG-012", "doesnt fix BUG-012"),
        *("Draft: fix BUG-012", "Undo: Fix BUG-012", "Prep for the change that fixes BUG-012"),
        *("Fix BUG-012: backend half", "If CI is green, closes BUG-012", "Closes BUG-012, when deployed"),
        *(f"Fix BUG-012\n\n{each}" for each in ("This is part 1 of 3.", "TODO: Windows", "It still fails.")),
        *(f"Tidy\n\n{each}\n- fix BUG-012" for each in ("Out of scope:", "## Follow-up", "Next steps")),
        *("Tidy\n\nUpstream 2.0 fixes BUG-012.", 'Tidy\n\n* Fix BUG-012\n* Revert "Fix BUG-012"'),
        *("prefix BUG-012", "Fix BUG-012 on Linux only", "Tidy\n\nTODO: fix BUG-012", "Next: fix BUG-012"),
        *(
            "Fixes BUG-012, part 1",
            "Tidy\n\nA later commit resolves BUG-012",
            "Doesn't, on its own, fix BUG-012",
        ),
    ],
)
def test_commits_that_only_name(message):
    assert [claim.strength for claim in commit_claims(message).values()] == ["named"]


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["BUG-012 is done."], "resolve"),
        (["Fixed **BUG-012**: the redirect survives. The tests pass."], "resolve"),
        (["The tests pass, so BUG-012 is now resolved. GAP-7 is still open."], "resolve"),
        (["BUG-012 is fixed. Still to do: Safari."], "triage"),
        (["BUG-012 is superseded by GAP-7."], "triage"),
        (["BUG-012 is done.", "Sorry, BUG-012 is still broken."], None),
        (["BUG-012 is not done."], None),
        (["Step 1 of BUG-012 is done."], None),
        (["Once BUG-012 is done, we release."], None),
        (["The test for BUG-012 is finished."], None),
        (["I have not fixed BUG-012."], None),
        (["Fix BUG-012"], None),
        (["BUG-012 is fixed in a1b2c3d."], "resolve"),
        (["BUG-012 is fixed. Two tests failed."], "triage"),
        (["BUG-012 is fixed in the backend."], None),
        (["Assuming CI passes, BUG-012 is fixed."], None),
        (["BUG-012: done with the investigation."], None),
        (["BUG-012 is done, except on Safari."], None),
    ],
)
def test_what_a_session_says(texts, expected):
    assert next((each.verdict for each in session_verdicts([parsed()], texts)), None) == expected


def test_a_session_does_not_overrule_the_cards_own_plan():
    assert [each.verdict for each in session_verdicts([after("Step 1 done.")], ["BUG-012 is done."])] == [
        "triage"
    ]


def moved(text, *others, resolving=()):
    cards = [parsed(block("Amendment", text)), *others]
    return [(each.card.id, each.verdict, each.evidence) for each in handoff_verdicts(cards, resolving)]


def test_an_aim_that_moved_is_triaged_only_on_an_explicit_phrase():
    quote = '"Superseded by GAP-7."'
    assert moved("Superseded by GAP-7.") == [
        ("BUG-012", "triage", f"Its aim moved to GAP-7, which is gone: {quote}")
    ]
    assert (
        "being resolved" in moved("Folded into `GAP-7`.", parsed(card_id="GAP-7"), resolving=["GAP-7"])[0][2]
    )
    assert moved("Successor to GAP-7.", parsed(card_id="GAP-7"))[0][0] == "GAP-7"
    for text in ("Found under [GAP-7](GAP-7.md).", "Not a duplicate of GAP-7.", "Moved to GAP-card."):
        assert moved(text) == []
