"""Cards in a repository with several branches and clones."""

import pytest

from sess.base.state import Store
from sess.ledger.backlog.new_cards import draft_card
from sess.ledger.lint.files import Project
from sess.ledger.lint.linter import lint
from sess.ledger.model import Subject
from sess.ledger.select_session import own_subject
from sess.ledger.state.notes import Note, add_notes, load_notes
from sess.ledger.workspace import open_workspace
from tests.support.cards import PLAN, card, card_file, carry, counter_readme
from tests.support.claude_log import ClaudeLog

README, TAKEN, FRESH = "docs/work/README.md", "docs/work/BUG-013.md", "docs/work/BUG-014.md"


def counted(last):
    return {README: counter_readme(f"`{last}`")}


@pytest.fixture
def clone(repo):
    """Each side logs its own BUG-013 offline, and then the clone fetches."""
    repo.commit("Count", counted("BUG-012"))
    clone = repo.clone("clone")
    theirs = card_file("BUG-013", summary="Theirs")
    repo.commit("Log theirs", {**theirs, **counted("BUG-013"), "theirs.py": "# BUG-013\n"})
    ours = card_file("BUG-013", PLAN, summary="Ours")
    clone.commit("Log ours", {**ours, **counted("BUG-013"), "ours.py": "# BUG-012/013, not BUG-0130\r\n"})
    clone.git("fetch", "-q")
    return clone


def found(repo, base=None):
    return [(finding.rule.code, finding.message) for finding in lint(Project(repo.path, base=base))]


def summaries(repo):
    return {row["id"]: row["summary"] for row in repo.sess("card", "list", "--json").json}


def test_a_counted_id_skips_those_on_local_and_fetched_branches(repo):
    def next_id():
        return draft_card(open_workspace(clone.path), "BUG", "New")[0]

    repo.commit("Count", counted("BUG-012"))
    clone = repo.clone("clone")
    repo.commit("Log and resolve", counted("BUG-015"))
    assert next_id() == "BUG-013"
    clone.git("fetch", "-q")
    assert next_id() == "BUG-016"
    clone.git("checkout", "-qb", "side")
    clone.commit("Log without raising the mark", card_file("BUG-020"))
    clone.git("checkout", "-q", "main")
    assert next_id() == "BUG-021"
    clone.git("worktree", "add", "-q", "../beside", "side")
    clone.write("../beside/docs/work/BUG-021.md", card("BUG-021"))
    assert next_id() == "BUG-022"


def test_lint_finds_a_collision_with_the_base_and_renumber_ends_it(clone):
    ((code, message),) = found(clone, "origin/main")
    assert code == "S208" and '"Theirs". Run `sess card renumber BUG-013`' in message
    clone.git("checkout", "-qb", "fix/BUG-013")
    parked = carry(keys="branch: fix/BUG-013\ncards: [{}]\n")
    clone.write("SESSION-STATE/BUG-013-90cbabd7.md", parked.format("BUG-013"))
    result = clone.sess("card", "renumber", "BUG-013", "--json").json
    assert (result["old_id"], result["id"], result["path"]) == ("BUG-013", "BUG-014", FRESH)
    assert clone.read(FRESH) == card("BUG-014", PLAN, summary="Ours")
    assert clone.read("ours.py") == "# BUG-012, BUG-014, not BUG-0130\r\n"
    assert [path.name for path in (clone / "SESSION-STATE").iterdir()] == ["BUG-014-90cbabd7.md"]
    assert clone.read("SESSION-STATE/BUG-014-90cbabd7.md") == parked.format("BUG-014")
    assert clone.read(README) == counter_readme("`BUG-014`")
    assert not (clone / TAKEN).exists() and found(clone, "origin/main") == []
    shown = clone.sess("card", "show", "BUG-013", "--json").json
    assert (shown["id"], shown["resolved"]) == ("BUG-014", None)
    clone.commit("Renumber")
    assert clone.sess("card", "show", "BUG-013").out.endswith("BUG-013 was renumbered to BUG-014.\n")


def test_a_card_that_the_base_has_resolved_still_collides_but_the_same_card_does_not(repo, clone):
    repo.commit("Resolve BUG-013", {TAKEN: None})
    clone.git("fetch", "-q")
    assert [code for code, _ in found(clone, "origin/main")] == ["S208"]
    clone.write(TAKEN, card("BUG-013", PLAN, summary="Theirs"))
    assert found(clone, "origin/main") == []


@pytest.mark.parametrize("operation", ["merge", "rebase"])
def test_renumber_separates_two_cards_that_conflict_in_one_file(sandbox, clone, operation):
    assert sandbox.run("git", operation, "origin/main", cwd=clone.path).code == 1
    ((code, message),) = found(clone)
    assert code == "S002" and "sess card renumber BUG-013" in message and "one side" not in message
    clone.sess("card", "renumber", "BUG-013")
    assert clone.read(TAKEN) == card("BUG-013", summary="Theirs")
    assert clone.read(FRESH) == card("BUG-014", PLAN, summary="Ours")
    assert "BUG-013" in clone.read("theirs.py") and "BUG-014" in clone.read("ours.py")
    assert found(clone) == []


def test_a_mark_in_conflict_is_one_finding_and_is_not_fixed(sandbox, repo, clone):
    repo.commit("Log another", {**card_file("BUG-014"), **counted("BUG-014")})
    assert sandbox.run("git", "pull", "--no-rebase", cwd=clone.path).code == 1
    assert [code for code, _ in found(clone)] == ["S002", "S002"]
    assert clone.sess("lint", "--fix", "--json", code=1).json["fixed"] == []


def test_renumbering_one_of_two_files_leaves_unclear_references_to_a_person(repo):
    second = "docs/work/BUG-013-export.md"
    repo.commit(
        "Log", {**card_file("BUG-013"), second: card("BUG-013", summary="Export"), "a.py": "# BUG-013"}
    )
    result = repo.sess("card", "renumber", "./BUG-013-export.md", "-C", "docs/work", "--json").json
    assert summaries(repo) == {"BUG-013": "Login drops the redirect", result["id"]: "Export"}
    assert repo.read("a.py") == "# BUG-013" and "either card in a.py" in result["warnings"][0]


def test_renumber_updates_the_notes_of_this_worktrees_sessions_and_of_no_other(clone, repo):
    ours, theirs = ClaudeLog(clone).prompt("Fix it"), ClaudeLog(repo).prompt("Fix that")
    notes = [Note("outcome", "See fix/BUG-013.\nBUG-013 was the cause.", card="bug-013", paths=(TAKEN,))]
    subjects = [Subject("claude", log.id, "", "") for log in (ours, theirs)]
    subjects.append(own_subject(open_workspace(clone.path)))
    for subject in subjects:
        add_notes(Store(), subject, notes)
    clone.git("checkout", "-qb", "fix/BUG-013")
    clone.sess("card", "renumber", "BUG-013")
    renumbered = ("BUG-014", "See fix/BUG-013.\nBUG-014 was the cause.", (FRESH,))
    assert [
        (note.card, note.text, note.paths) for subject in subjects for note in load_notes(Store(), subject)
    ] == [
        renumbered,
        ("bug-013", notes[0].text, (TAKEN,)),
        renumbered,
    ]


def test_a_session_that_resumed_the_card_keeps_it_and_its_items_after_a_renumber(clone):
    earlier = ClaudeLog(clone).go_live().prompt("Work on BUG-013").write("a.py", "1\n")
    earlier.sess("note", "pending", "Measure BUG-013")
    earlier.sess("handover")
    earlier.crash()
    taker = ClaudeLog(clone).go_live().prompt("sess resume")
    taker.sess("resume", "BUG-013")
    before = {item["id"]: item["text"] for item in taker.sess("status", "--json").json["items"]}
    clone.commit("Add a picture", {"img/BUG-013-home.svg": "", "a.md": "BUG-013: img/BUG-013-home.svg"})
    clone.sess("card", "renumber", "BUG-013")
    after = {item["id"]: item["text"] for item in taker.sess("status", "--json").json["items"]}
    for item_id, text in before.items():
        if "Measure" in text or "parser" in text:
            assert after[item_id] == text.replace("BUG-013", "BUG-014")
    assert "Measure BUG-014" in after.values()
    assert clone.read("a.md") == "BUG-014: img/BUG-013-home.svg"
    taker.sess("handover")
    assert clone.read("HANDOVER.md").count("sess:begin") == 1


def test_what_a_session_said_before_a_renumber_is_about_its_own_card(sandbox, clone):
    session = ClaudeLog(clone).go_live().prompt("Take BUG-013").write("a.py", "1\n")
    session.reply("That resolves BUG-013.")
    sandbox.run("git", "merge", "origin/main", cwd=clone.path)
    clone.sess("card", "renumber", "BUG-013")
    clone.commit("Merge")
    assert {item["card"] for item in session.sess("status", "--json").json["items"]} - {None} == {"BUG-014"}
    rows = [
        row["id"] for row in session.sess("close", "--done", "--anyway", "--dry-run", "--json").json["moves"]
    ]
    assert "resolve:BUG-014" in rows and "resolve:BUG-013" not in rows


def test_show_finds_a_resolved_card_in_history(repo):
    repo.commit("Log", {**card_file("BUG-013", PLAN), "docs/work/bug-014-export.md": card("BUG-014")})
    (repo / TAKEN).unlink()
    assert repo.sess("card", "show", "BUG-013", "--json").json["resolved"]["commit"] is None
    (repo / "docs/work/bug-014-export.md").unlink()
    assert "not committed yet" in repo.sess("card", "show", "BUG-014").out
    commit = repo.commit("Resolve both\n\nThey are fixed.")
    shown = repo.sess("card", "show", "bug-013").out
    assert shown.startswith(card("BUG-013", PLAN)) and shown.endswith(f"in {commit[:7]}: Resolve both\n")
    assert repo.sess("card", "show", "BUG-014", "--json").json["resolved"]["commit"] == commit
    assert "There is no card BUG-01 " in repo.sess("card", "show", "BUG-01", code=1).err
