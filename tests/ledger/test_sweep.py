from types import SimpleNamespace

import pytest

from sess.agents.changes import Touch
from sess.agents.digest import Digest
from sess.cards.folder import read_cards
from sess.ledger.backlog.anchors import anchored_cards
from sess.ledger.backlog.sweep import start_search, sweep
from sess.ledger.workspace import open_workspace
from sess.wording.prompts import read_prompt
from tests.support.cards import PLAN, block, card, card_file
from tests.support.claude_log import ClaudeLog

PATH = "docs/work/BUG-012.md"


@pytest.fixture
def repo(repo):
    repo.commit("Log BUG-012", card_file("BUG-012"))
    return repo


def verdicts(repo, landing=()):
    workspace = open_workspace(repo.path)
    found = sweep(workspace, read_cards(repo.path, "docs/work"), search=start_search(workspace, landing))
    return {each.card.id: each.verdict for each in found}


def test_a_closing_commit_resolves_and_a_mention_is_triaged(repo):
    repo.commit("Log more", {**card_file("BUG-0120"), **card_file("GAP-7k2f"), **card_file("DEBT-001")})
    closing = repo.commit("Keep the redirect\n\nFixes BUG-012.", {"a.py": "1"})
    repo.commit("Tidy up (GAP-7k2f)", {"b.py": "1"})
    before = repo.snapshot()
    rows = {row["id"]: row for row in repo.sess("card", "list", "--finished", "--json").json}
    assert {name: row["verdict"] for name, row in rows.items()} == {
        "BUG-012": "resolve",
        "BUG-0120": None,
        "DEBT-001": None,
        "GAP-7k2f": "triage",
    }
    assert rows["BUG-012"]["evidence"] == f'Commit {closing[:7]} "Fixes BUG-012." closes it'
    text = repo.sess("card", "list", "--finished").out
    assert '"Tidy up (GAP-7k2f)"' in text and "DEBT-001" not in text
    assert repo.snapshot() == before


def test_a_fix_of_one_part_is_triaged(repo):
    repo.commit("Fix BUG-012: keep the query string on desktop", {"a.py": "1"})
    assert verdicts(repo) == {"BUG-012": "triage"}


def test_logging_planning_or_mentioning_a_card_is_no_evidence(repo):
    repo.commit("Tidy\n\nThis came up under BUG-012.", {"b.py": "1"})
    repo.commit("Plan BUG-012", {**card_file("BUG-012", PLAN), "SESSION-STATE/BUG-012-90cbabd7.md": "x"})
    repo.commit("Tidy, and log GAP-7", {**card_file("GAP-7"), "a.py": "1"})
    assert verdicts(repo) == {}


def test_a_branch_counts_once_it_lands(repo):
    repo.git("checkout", "-qb", "fix")
    repo.commit("Fix BUG-012", {"a.py": "1"})
    assert verdicts(repo) == {}
    assert verdicts(repo, landing=["refs/heads/fix"]) == {"BUG-012": "resolve"}


def test_a_closing_commit_that_is_reset_away_no_longer_counts(repo):
    repo.commit("Fix BUG-012", {"a.py": "1"})
    assert verdicts(repo) == verdicts(repo) == {"BUG-012": "resolve"}
    repo.git("commit", "--amend", "-qm", "Tidy")
    assert verdicts(repo) == {}


@pytest.mark.parametrize(
    ("message", "merge_message"),
    [("Keep it", "Merge fix\n\nCloses BUG-012"), ("Resolves BUG-012", "Merge branch 'fix/BUG-012'")],
)
def test_a_merge_commit_can_close_and_takes_no_closing_back(repo, message, merge_message):
    repo.git("checkout", "-qb", "fix")
    repo.commit(message, {"a.py": "1"})
    repo.git("checkout", "-q", "main")
    repo.git("merge", "--no-ff", "-m", merge_message, "fix")
    assert verdicts(repo) == {"BUG-012": "resolve"}


def revert(repo):
    repo.git("revert", "--no-edit", "HEAD")


def amend(repo):
    repo.commit("Note it", card_file("BUG-012", block("Amendment", "Logout does it too.")))


def reopen_uncommitted(repo):
    repo.write(PATH, card("BUG-012", block("Progress", "Still broken on Safari.")))


def reopen_by_message(repo):
    repo.commit("Reopen BUG-012")


def reuse_the_id(repo):
    repo.commit("Tidy", {PATH: None})
    repo.commit("Log a card", card_file("BUG-012", summary="Something else", logged="2026-04-01"))


def share_the_id(repo):
    repo.write("docs/work/BUG-012-other.md", card("BUG-012"))


@pytest.mark.parametrize(
    "sequel",
    [
        revert,
        amend,
        reopen_uncommitted,
        reopen_by_message,
        reuse_the_id,
        share_the_id,
    ],
)
def test_whatever_casts_doubt_on_a_closing_commit_leaves_triage(repo, sequel):
    repo.commit("Keep the redirect\n\nFixes BUG-012", {"a.py": "1"})
    assert verdicts(repo) == {"BUG-012": "resolve"}
    sequel(repo)
    assert verdicts(repo) == {"BUG-012": "triage"}


def test_a_card_that_was_logged_or_restored_after_its_closing_is_triaged(repo):
    repo.commit("Log", card_file("GAP-2"))
    repo.commit("Fix GAP-1", {"a.py": "1"})
    repo.commit("Resolve GAP-2", {"docs/work/GAP-2.md": None})
    repo.commit("Log", {**card_file("GAP-1"), **card_file("GAP-2")})
    assert verdicts(repo) == {"GAP-1": "triage", "GAP-2": "triage"}


def test_a_card_superseded_by_one_that_resolves_is_offered_too(repo):
    repo.commit("Note", card_file("GAP-7", block("Amendment", "Superseded by BUG-012.")))
    found = sweep(
        open_workspace(repo.path), read_cards(repo.path, "docs/work"), session_text=["BUG-012 is fixed."]
    )
    assert [(each.card.id, each.verdict) for each in found] == [("BUG-012", "resolve"), ("GAP-7", "triage")]
    assert "BUG-012, which is being resolved" in found[1].evidence


def test_a_repository_with_no_commit_is_swept(sandbox):
    repo = sandbox.repo("new", empty=True)
    repo.write(PATH, card("BUG-012", PLAN, block("Progress", "All steps done.")))
    assert verdicts(repo, landing=["HEAD"]) == {"BUG-012": "resolve"}


def test_a_session_is_anchored_by_prompt_branch_note_and_edit(repo):
    for card_id in ("GAP-7k2f", "DEBT-003", "DEBT-004", "DEBT-005"):
        repo.write(f"docs/work/{card_id}.md", card(card_id))
    touch = [Touch(1, "edited", "tool")]
    digest = Digest(
        turns=[SimpleNamespace(reading=read_prompt("look at gap-7k2f and BUG-999"), asks=(), started=0)],
        files={str(repo / "docs/work/DEBT-003.md"): touch, str(repo / "elsewhere/DEBT-005.md"): touch},
    )
    cards = anchored_cards(open_workspace(repo.path), digest, "fix/bug-12-redirect", ["DEBT-004"])
    assert [each.id for each in cards] == ["GAP-7k2f", "BUG-012", "DEBT-004", "DEBT-003"]


def test_a_close_resolves_the_card_that_its_session_took_and_finished(repo):
    repo.commit("Plan it", card_file("BUG-012", PLAN))
    session = ClaudeLog(repo).prompt("take BUG-012").write("a.py", "1\n")
    session.reply("The form keeps its query string. That resolves BUG-012.").go_live()
    plan = session.sess("close", "--dry-run", "--json").json
    (move,) = [move for move in plan["moves"] if move["kind"] in ("resolve", "triage")]
    assert (move["id"], move["default"]) == ("resolve:BUG-012", True)
