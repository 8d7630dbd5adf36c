import pytest

from sess.cards.finished import plan_verdict, session_verdicts, succession_verdicts
from sess.cards.plan import next_step, plan_steps
from sess.wording.cards import commit_claims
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
        ("01. __RED.__ a\\_b\n02. `__c__`", [("1", "RED. a_b"), ("2", "`__c__`")]),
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


def test_a_hedge_after_a_covered_plan_is_triaged():
    found = plan_verdict(after("Steps 1-3 done. Safari is not covered."))
    assert found.verdict == "triage" and "Safari is not covered" in found.evidence


def kinds(message):
    return {card_id: claim.kind for card_id, claim in commit_claims(message).items()}


@pytest.mark.parametrize(
    "message",
    [
        "Resolves BUG-012 — the footer was fixed text",
        "fix: copy on drift (resolves BUG-012)",
        "close BUG-012 wontfix",
        "Undo for the editor\n\nResolves BUG-012.",
        "Fix BUG-012",
        "Fix BUG-012 (#481)",
        "Fix BUG-012: keep the query\n\nFixes BUG-012",
        "Tidy\n\nResolves: `BUG-012`",
        "Tidy\n\n- closes [BUG-012](docs/work/BUG-012.md)",
        "Don't retry the first request (fixes BUG-012)",
        "Do not drop the redirect, fixes BUG-012",
        "Keep it\n\nIt was not kept. This\nfixes BUG-012.",
    ],
)
def test_a_closing_verb_directly_before_the_id_closes_the_card(message):
    assert kinds(message) == {"BUG-012": "closes"}


@pytest.mark.parametrize(
    ("message", "closed"),
    [
        ("resolve BUG-012 + BUG-013", ["BUG-012", "BUG-013"]),
        ("Tidy\n\nResolves BUG-012\nResolves BUG-013\ncloses GAP-7k2f", ["BUG-012", "BUG-013", "GAP-7k2f"]),
        ("resolve DEBT-048/050, BUG-1 and BUG-2", ["DEBT-048", "DEBT-050", "BUG-1", "BUG-2"]),
        ("supersede BUG-1 + BUG-2 with GAP-3", ["BUG-1", "BUG-2"]),
        ("close BUG-1, log BUG-2", ["BUG-1"]),
    ],
)
def test_one_commit_can_close_several_cards(message, closed):
    assert [card_id for card_id, kind in kinds(message).items() if kind == "closes"] == closed


@pytest.mark.parametrize(
    "subject", ["Fix BUG-012: keep the query string on desktop", "Fix BUG-012 (backend)"]
)
def test_a_subject_that_describes_its_fix_may_cover_one_part(subject):
    assert kinds(subject) == {"BUG-012": "fixes-part"}


@pytest.mark.parametrize(
    "subject",
    [
        *("fix: BUG-012 repro", "fix(BUG-012): tidy", "Keep the redirect (BUG-012)", "prefix BUG-012"),
        *("close BUG-012 phase B", "resolves BUG-012 (step 1)", "close BUG-012's gap", "Will close BUG-012"),
        *("This does not fix BUG-012", "Partially fixes BUG-012", "Prepare to fix BUG-012"),
        *("WIP: fix BUG-012", 'Revert "Keep it (fixes BUG-012)"', "BUG-012 resolves in the next commit"),
    ],
)
def test_any_other_subject_only_names_the_card(subject):
    assert kinds(subject) == {"BUG-012": "in-subject"}


@pytest.mark.parametrize("body", ["Found under BUG-012.", "This does not\nfix BUG-012.", "TODO: fix BUG-012"])
def test_a_mention_in_the_body_says_nothing(body):
    assert kinds(f"Tidy\n\n{body}") == {}


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["That resolves BUG-012."], "resolve"),
        (["It was broken. Fixed **BUG-012**: the redirect is not lost. The tests pass."], "resolve"),
        (["The tests pass, so BUG-012 is now resolved. GAP-7 is still open."], "resolve"),
        (["BUG-012 is fixed in a1b2c3d.", "Renamed the helper."], "resolve"),
        (["BUG-012 is fixed. Still to do: Safari."], "triage"),
        (["BUG-012 is done.", "That does not work after all."], "triage"),
        (["BUG-012 is not done."], None),
        (["Step 1 of BUG-012 is done."], None),
        (["Once BUG-012 is done, we release."], None),
        (["I have not fixed BUG-012."], None),
        (["Fix BUG-012"], None),
        (["BUG-012 is done, except on Safari."], None),
    ],
)
def test_what_a_session_says(texts, expected):
    found = session_verdicts([after("Step 1 done.")], texts)
    assert next((verdict.verdict for verdict in found), None) == expected


def moved(text, *others, resolving=()):
    cards = [parsed(block("Amendment", text)), *others]
    return [(each.card.id, each.verdict, each.evidence) for each in succession_verdicts(cards, resolving)]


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
