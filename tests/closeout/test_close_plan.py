"""Shapes, flags, saved plans, and the rows that write cards and carries."""

import pytest

from sess.base.state import Store
from sess.cli.close.offer import Offer, replan
from sess.closeout.plan import Wishes
from sess.closeout.planning import look, plan_closes
from sess.ledger.state.session_flags import load_marks
from sess.ledger.workspace import open_workspace
from tests.support import cards
from tests.support.authors import subject
from tests.support.claude_log import ClaudeLog
from tests.support.closing import (
    PLAN,
    add_notes,
    bug_fixed,
    card,
    finished_card,
    forked_sess,
    results,
    rows,
    succeed,
    worktree_files,
)
from tests.support.repo import Repo


def close(log, *flags, code=0):
    result = forked_sess(log, "close", "--json", *flags)
    assert result.code == code, result
    return result.json


def carries(repo):
    return sorted((repo / "SESSION-STATE").glob("*.md"))


def half_done(repo):
    log = ClaudeLog(repo).prompt("Add CSV import. Never touch the migrations.").write("csv.py", "pass\n")
    return log.todos([("Read the file", "done"), ("Write the tests", "pending")]).interrupt()


def on_a_card(repo):
    repo.commit("Log the import gap", card("GAP-003", "No CSV import", PLAN))
    log = ClaudeLog(repo).prompt("Work on GAP-003. Never touch the migrations.").write("csv.py", "pass\n")
    log.todos([("Parse the header row", "done"), ("Validate every column", "in-progress")]).interrupt()
    log.sess("note", "watch-out", "Exports use semicolons")
    return log


def test_a_person_with_no_agent_and_no_remote_parks_and_then_finishes(repo):
    repo.write("README.md", "# app\n\nMore.\n")
    repo.write("scratch.txt", "notes\n")
    parked = repo.sess("close", "--next", "Write the usage section", "--yes").out
    (carry,) = carries(repo)
    assert "Write the usage section" in carry.read_text() and "Next session: sess resume" in parked
    assert "Still dirty: scratch.txt" in parked and "upstream" not in parked
    assert repo.sess("close", "--park", "--json").json["moves"] == []

    done = repo.sess("close", "--yes", "--json").json

    assert (done["shape"], carries(repo), repo.status()) == ("done", [], ["?? scratch.txt"])
    assert repo.sess("close", "--dry-run", "--json").json["session"]["id"] != done["session"]["id"]
    repo.sess("undo", "--yes")
    assert carries(repo) == [carry]
    assert repo.sess("close", "--dry-run", "--json").json["session"]["id"] == done["session"]["id"]


def test_a_close_with_nothing_to_run_needs_no_answer_and_marks_the_session(repo):
    log = ClaudeLog(repo).prompt("What does the README say?").reply("It names the app.")
    assert close(log, "--dry-run")["moves"] == []
    assert not load_marks(Store(), "claude", log.id).times
    close(log)
    assert set(load_marks(Store(), "claude", log.id).times) == {"closed", "dismissed"}


def test_a_park_echoes_its_carry_and_a_second_does_not_ask_again_about_unticked_rows(repo):
    log = half_done(repo)
    remote = repo.add_remote()
    repo.git("switch", "-qc", "import")
    repo.write("stray.txt", "1\n")
    shown = log.sess("close", "--yes").out
    (carry,) = carries(repo)
    assert repo.committed_paths() == [f"SESSION-STATE/{carry.name}", "csv.py"]
    assert "Write the tests" in shown and "Never touch the migrations" in carry.read_text()
    assert close(log)["moves"] == []
    repo.write("stray.txt", "2\n")
    assert list(rows(close(log, "--dry-run"))) == ["commit:unknown", "push"]
    repo.write("stray.txt", "1\n")
    close(log, "--pick", "push")
    assert remote.head("import") == repo.head()


def test_the_reason_for_resolving_a_card_reaches_its_commit_also_with_a_message(repo):
    repo.commit("Add a card", card("DEBT-002", "Imports are unchecked"))
    repo.sess("card", "resolve", "DEBT-002", "--why", "The importer is gone")
    assert rows(repo.sess("commit", "--dry-run", "--json").json)["commit"]["draft"].startswith("Resolve DEBT")
    repo.sess("commit", "--yes", "-m", "Tidy up")
    assert repo.git("log", "-1", "--format=%B") == "Tidy up\n\nResolves DEBT-002. The importer is gone"


@pytest.mark.parametrize("mend", [True, False])
def test_a_fault_in_drafted_text_gets_a_row_that_mends_it_after_the_draft(repo, mend):
    repo.commit("Add", finished_card("DEBT-002", "Imports are unchecked") | {"docs/guide.md": "# Guide\n"})
    link = {"path": "README.md", "append": "Read the [guide](guide.md)."}
    cited = {"path": "README.md", "append": "Imports are checked (see DEBT-002)."}
    log = bug_fixed(repo)
    add_notes(
        log,
        {"kind": "finding", "text": "Link the guide", "edit": link},
        {"kind": "outcome", "card": "DEBT-002", "text": "Checked", "edit": cited},
    )
    done = rows(close(log, "--yes", "--pick" if mend else "--skip", "doc-update,volatile-id"))
    assert done["doc-update:README.md"]["requires"] == ["fix-now:1"]
    assert done["volatile-id:README.md"]["requires"] == ["resolve:DEBT-002"]
    mended = ["Read the [guide](docs/guide.md).", "Imports are checked."]
    assert repo.read("README.md").split("\n")[2::2] == (mended if mend else [link["append"], cited["append"]])
    log.sess("undo", "--yes")
    assert repo.read("README.md") == "# app\n"


def test_a_park_that_cannot_write_its_carry_does_nothing(repo, sandbox):
    log = half_done(repo)
    (repo / "SESSION-STATE").symlink_to(sandbox.home)
    before = repo.head(), repo.status()
    assert "SESSION-STATE" in log.sess("close", "--yes", code=1).err
    assert (repo.head(), repo.status()) == before and not load_marks(Store(), "claude", log.id).times


def test_a_handover_that_is_cleared_back_to_its_committed_text_is_not_on_the_commit_row(repo):
    repo.commit("Add a manual", {"HANDOVER.md": "# Manual\n"})
    log = bug_fixed(repo)
    log.sess("handover")
    assert rows(close(log, "--yes"))["commit"]["paths"] == repo.committed_paths() == ["calc.py"]
    assert repo.status() == []


def test_an_ignored_carry_is_written_but_not_committed(repo):
    repo.commit("Ignore carries", {".gitignore": "SESSION-STATE/\n"})
    report = close(half_done(repo), "--yes")
    assert rows(report)["commit"]["paths"] == repo.committed_paths() == ["csv.py"] and carries(repo)


def test_a_card_takes_the_progress_and_the_carry_only_points_at_it(repo):
    log = on_a_card(repo)
    add_notes(log, {"kind": "finding", "text": "Startup is slow", "type": "DEBT", "why": "needs profiling"})
    before = repo.snapshot()
    assert "requires progress:GAP-003" in close(log, "--yes", "--skip", "progress:GAP-003", code=2)["error"]
    assert repo.snapshot() == before

    close(log, "--yes")

    progress, carry = (
        repo.read("docs/work/GAP-003.md").partition("## Progress")[2],
        carries(repo)[0].read_text(),
    )
    assert "Step 1 done" in progress and "Validate every column" in progress and "semicolons" in progress
    assert "semicolons" not in carry and "GAP-003" in carry and "Never touch the migrations" in carry
    assert close(log, "--dry-run")["moves"] == []
    assert repo.sess("lint", "--json").json["findings"] == []
    assert [each for each in repo.sess("card", "list", "--finished", "--json").json if each["verdict"]] == []


def test_a_park_of_two_cards_gives_each_its_own_next_step(repo):
    log = on_a_card(repo)
    repo.commit("Log another", card("GAP-004", "No export", "## Plan — 2026-01-03\n\n1. Write the header\n"))
    log.sess("note", "pending", "Ask about quoting", "--card", "GAP-004")
    draft = rows(close(log, "--dry-run"))["progress:GAP-004"]["draft"]
    assert "Next step: Write the header" in draft and "Ask about quoting" in draft and "Validate" not in draft


def test_done_with_open_items_shows_the_notice_until_anyway(repo):
    log, before = half_done(repo), repo.head()
    held = close(log, "--done", "--yes", code=3)
    assert any("Write the tests" in each for each in held["undelivered"]["open"]) and repo.head() == before
    assert held["undelivered"]["expected"] and len(held["undelivered"]["options"]) == 3
    assert close(log, "--plan", held["plan"], "--yes", "--anyway")["shape"] == "done"
    assert (repo.committed_paths(), carries(repo)) == (["csv.py"], [])


def test_done_clears_only_this_sessions_handover_and_commits_a_tracked_one(repo):
    repo.commit("Add the manual", {"HANDOVER.md": "# Manual\n\nHand-written.\n"})
    log, other = half_done(repo), ClaudeLog(repo).prompt("Explain the layout").reply("It is flat.")
    log.sess("handover")
    close(log, "--yes")
    assert "HANDOVER.md" in repo.committed_paths()
    other.sess("handover")

    close(log, "--done", "--anyway", "--yes")

    text = repo.read("HANDOVER.md")
    assert text.startswith("# Manual\n\nHand-written.\n") and other.id in text and log.id not in text
    assert carries(repo) == []


def test_a_finished_card_is_resolved_with_its_outcome_and_what_it_superseded_is_caught(repo):
    moved = card("BUG-004", "Bad rows crash", "## Amendment — 2026-01-05\n\nSuperseded by DEBT-002.\n")
    repo.commit("Add cards", finished_card("DEBT-002", "Imports are unchecked") | moved)
    log = ClaudeLog(repo).prompt("What is open?").reply("Two cards.")
    edit = {"path": "README.md", "append": "Imports are checked."}
    add_notes(log, {"kind": "outcome", "card": "DEBT-002", "text": "Imports are checked", "edit": edit})

    report = close(log, "--yes")

    assert results(report) == {"triage:BUG-004": "declined", "resolve:DEBT-002": "done", "commit": "done"}
    assert "Steps 1, 2 and 3 done" in rows(report)["resolve:DEBT-002"]["evidence"]
    assert repo.committed_paths() == ["README.md", "docs/work/DEBT-002.md"]
    assert "Resolves DEBT-002. Outcome: Imports are checked" in repo.git("log", "-1", "--format=%B")
    assert close(log, "--dry-run")["moves"] == []


def test_triage_appends_its_evidence_and_is_not_offered_again_in_any_clone(repo):
    repo.commit("Add a card", card("BUG-004", "Bad rows crash"))
    repo.commit("Guard the parser (BUG-004)", {"parser.py": "pass\n"})
    repo.sess("close", "--pick", "triage:BUG-004,commit")
    assert "Guard the parser" in repo.read("docs/work/BUG-004.md") and repo.status() == []
    assert repo.clone("elsewhere").sess("close", "--dry-run", "--json").json["moves"] == []


def test_rows_that_touch_uncommitted_text_are_unticked_and_never_commit_it(repo):
    repo.commit("Add a card", finished_card("DEBT-002", "Imports are unchecked"))
    log = bug_fixed(repo)
    repo.write("docs/work/DEBT-002.md", repo.read("docs/work/DEBT-002.md").replace("none", "see mail"))
    repo.write("README.md", "# app\nsomeone's draft\n")
    add_notes(
        log, {"kind": "finding", "text": "Title", "edit": {"path": "README.md", "old": "app", "new": "App"}}
    )
    ticks = {name: row["default"] for name, row in rows(close(log, "--dry-run")).items()}
    assert ticks == {"fix-now:1": False, "resolve:DEBT-002": False, "commit": True, "commit:unknown": False}

    close(log, "--yes", "--pick", "fix-now")

    assert repo.read("README.md") == "# App\nsomeone's draft\n" and repo.committed_paths() == ["calc.py"]


def test_findings_that_overlap_exclude_each_other_and_a_used_one_does_not_return(repo):
    log = bug_fixed(repo)
    edits = [{"path": "README.md", "old": "# app", "new": title} for title in ("# App", "# The calculator")]
    add_notes(log, *({"kind": "finding", "text": "Retitle", "edit": edit} for edit in edits))
    add_notes(log, {"kind": "finding", "text": "Startup is slow", "type": "DEBT", "why": "needs profiling"})
    before = worktree_files(repo)
    assert results(close(log, "--pick", "fix-now"))["fix-now:2"] == "declined"  # A kind stands for its ticks.
    log.sess("undo", "--yes")
    assert "excludes" in close(log, "--yes", "--pick", "fix-now:2", code=2)["error"]
    assert worktree_files(repo) == before

    report = close(log, "--yes")

    assert results(report) == {
        "fix-now:1": "done",
        "fix-now:2": "declined",
        "log:3": "declined",
        "commit": "done",
    }
    assert "needs profiling" in rows(report)["log:3"]["evidence"]
    assert list(rows(close(log, "--dry-run"))) == ["log:3", "commit"]


def test_files_written_by_a_close_that_skipped_the_commit_are_mine_afterwards(repo):
    log = bug_fixed(repo)
    add_notes(
        log, {"kind": "finding", "text": "Title", "edit": {"path": "README.md", "old": "app", "new": "App"}}
    )
    close(log, "--yes", "--skip", "commit")
    assert rows(close(log, "--dry-run"))["commit"]["paths"] == ["README.md", "calc.py"]


@pytest.mark.parametrize(
    ("change", "why"),
    [
        (lambda log: (log.repo / "calc.py").chmod(0o755), "calc.py changed"),
        (lambda log: log.repo.commit("Meanwhile", {"other": "1\n"}), "HEAD has moved"),
        (lambda log: log.repo.git("update-ref", "refs/remotes/origin/main", "HEAD~"), "origin/main moved"),
    ],
)
def test_a_saved_plan_that_no_longer_holds_gives_a_new_one(repo, change, why):
    log = bug_fixed(repo)
    repo.add_remote()
    shown = log.sess("close", "--json", "--skip", "push", code=3)
    old = shown.json["plan"]
    assert f"--plan {old} --pick commit\n" in shown.err
    change(log)
    before = repo.snapshot()

    new = close(log, "--plan", old, "--yes", code=3)

    assert why in new["warnings"][0] and new["plan"] != old and repo.snapshot() == before


def test_a_saved_plan_ignores_files_that_it_does_not_concern_and_takes_a_message(repo):
    log = bug_fixed(repo)
    repo.write("server.log", "1\n")
    shown = close(log, code=3)["plan"]
    repo.write("server.log", "2\n")
    close(log, "--plan", "00000000", "--yes", code=3)
    assert close(log, "--plan", shown, "--park", "--yes", code=3)["shape"] == "park"
    close(log, "--plan", shown, "--done", "--yes", "-m", "#1 Fix it", "-m", "Why.")
    assert repo.git("log", "-1", "--format=%B") == "#1 Fix it\n\nWhy."


def test_showing_a_saved_plan_with_another_message_leaves_the_first_as_it_was(repo):
    log = bug_fixed(repo)
    first = close(log, "--dry-run")["plan"]
    assert close(log, "--dry-run", "--plan", first, "-m", "Other")["plan"] != first
    assert close(log, "--dry-run", "--plan", first)["plan"] == first
    close(log, "--plan", first, "--yes")
    assert repo.git("log", "-1", "--format=%s") == "Fix the sign in add"


def test_the_ways_on_from_a_failure_name_the_session_that_was_named(repo, sandbox):
    log = bug_fixed(repo)
    repo.hook("pre-commit", "false")
    said = sandbox.repo("other").sess("close", "--session", log.id, "--yes", code=1).err
    assert f"sess close --session {log.id} --continue" in said and f"sess undo --session {log.id}" in said


def test_a_session_that_was_started_above_its_repository_can_undo(repo, sandbox):
    log = ClaudeLog(Repo(sandbox, sandbox.home)).prompt("Add a").write("app/a", "1\n").reply("Added.")
    log.sess("close", "--yes")
    assert repo.status() == []
    log.sess("undo", "--yes")
    assert repo.status() == ["?? a"]


def test_wrong_usage_changes_nothing(repo):
    log = bug_fixed(repo)
    before = repo.snapshot()
    for flags in (
        ["--done", "--park"],
        ["--done", "--next", "Draw it"],
        ["--pick", "comit"],
        ["--yes", "--skip", "psh"],
        ["--pick", "commit", "--skip", "commit"],
        ["--yes", "-m", " "],
        ["--dry-run", "--stop", "b1"],
        ["--continue", "--pick", "commit"],
        ["--yes", "--include", "../outside"],
    ):
        assert close(log, *flags, code=2)["error"], flags
        assert repo.snapshot() == before, flags


def test_commit_offers_nothing_but_the_commit_and_does_not_close(repo):
    log = half_done(repo)
    repo.add_remote()
    assert results(log.sess("commit", "--yes", "--json").json) == {"commit": "done"}
    assert carries(repo) == [] and not load_marks(Store(), "claude", log.id).times


def test_a_card_that_the_branch_closes_is_resolved_only_with_the_merge(repo):
    repo.commit("Add a card", card("BUG-004", "Bad rows crash"))
    repo.git("switch", "-qc", "guard")
    repo.commit("Guard the parser\n\nFixes BUG-004.", {"parser.py": "pass\n"})
    row = rows(repo.sess("close", "--dry-run", "--json").json)["resolve:BUG-004"]
    assert (row["default"], row["requires"]) == (False, ["merge"])
    repo.sess("close", "--yes", "--pick", "merge,resolve:BUG-004")
    assert repo.git("ls-tree", "-r", "--name-only", "main").split() == ["README.md", "parser.py"]


def test_an_edit_through_a_link_commits_the_target_and_adds_no_secret(repo):
    (repo / "GUIDE.md").symlink_to("README.md")
    repo.commit("Link the guide")
    edit = {"path": "GUIDE.md", "append": "Use postgres://app:s3cr3tpw@db/app"}
    add_notes(repo, {"kind": "finding", "text": "Name the database", "edit": edit})
    repo.sess("close", "--yes")
    assert (repo.committed_paths(), repo.status()) == (["README.md"], [])
    assert "postgres://app:[redacted]@db/app" in repo.read("GUIDE.md")


def test_a_saved_plan_clears_a_tracked_handover_that_was_written_again(repo):
    repo.commit("Add the manual", {"HANDOVER.md": "# Manual\n"})
    log = ClaudeLog(repo).prompt("Explain the layout").reply("It is flat.")
    log.sess("handover")
    repo.commit("Hand over")
    log.sess("handover", "--next", "Draw it")
    close(log, "--plan", close(log, "--done", code=3)["plan"], "--yes")
    assert (repo.git("show", "HEAD:HANDOVER.md"), repo.status()) == ("# Manual", [])


@pytest.mark.parametrize(("by_session", "stray"), [(True, False), (False, True)])
def test_a_park_with_no_open_work_does_not_advise_what_it_does_itself(repo, by_session, stray):
    who = bug_fixed(repo) if by_session else repo
    if not by_session:
        repo.write("README.md", "# app\n\nMore.\n")
    if stray:
        repo.write("scratch.txt", "notes\n")
    who.sess("close", "--park", "--yes")
    assert "sess close" not in carries(repo)[0].read_text()
    again = who.sess("close", "--park", "--dry-run", "--json").json
    assert again["moves"] == []


def test_no_park_leaves_a_carry_that_restates_its_card(repo):
    repo.commit("Log a card", cards.card_file("BUG-012", cards.PLAN))
    log = ClaudeLog(repo).prompt("Start on BUG-012 by making the login form keep its query string on submit")
    for name in ("form.py", "view.py"):
        log.write(name, "").interrupt()
        close(log, "--yes")
        assert repo.sess("lint", "--strict").code == 0
        log.prompt("continue")
    assert repo.read("docs/work/BUG-012.md").count("## Progress") == 2


def test_a_plan_that_drafts_a_card_is_the_same_at_each_showing(repo):
    repo.sess("note", "finding", "Totals drift", "--type", "BUG", "--why", "it needs a decision")
    first, second = (repo.sess("close", "--dry-run", "--json").json for _ in range(2))
    assert "log:1" in rows(first) and first["plan"] == second["plan"]


def test_a_card_that_an_undone_close_wrote_to_is_not_the_sessions_work(repo):
    repo.commit("Log the gap", card("GAP-003", "No CSV import", PLAN))
    repo.commit("Import CSV\n\nFixes GAP-003", {"csv.py": "pass\n"})
    log = bug_fixed(repo)
    first = succeed(log, "close", "--yes")
    succeed(log, "undo", "--yes")
    again = succeed(log, "close", "--dry-run")
    assert list(rows(again)) == list(rows(first)) == ["resolve:GAP-003", "commit"]


@pytest.mark.parametrize("old", [None, "# app"])
def test_a_noted_edit_does_not_commit_a_secret_that_only_a_prompt_gave_away(repo, old):
    log = ClaudeLog(repo).prompt("Add a. The password is Tr0ub4dor").write("a", "1\n").reply("Added.")
    edit = {"old": old, "new": "Use Tr0ub4dor"} if old else {"append": "Use Tr0ub4dor"}
    add_notes(log, {"kind": "finding", "text": "Say how", "edit": {"path": "README.md", **edit}})
    succeed(log.reply("Noted."), "close", "--yes")
    assert "Use " in repo.read("README.md") and "Tr0ub4dor" not in repo.git("log", "--patch")


def test_clearing_a_carry_says_what_is_still_open_in_it(repo):
    ClaudeLog(repo).prompt("Add retries").write("a", "1\n").interrupt()
    (carry,) = rows(repo.sess("close", "--yes", "--json").json)["ledger-write"]["paths"]
    repo.sess("resume")
    moves = rows(repo.sess("close", "--done", "--dry-run", "--json").json)
    assert "Add retries" in moves["ledger-clear"]["evidence"]
    assert moves["commit"]["paths"] == [carry] and "Add retries" not in moves["commit"]["draft"]


def test_toggling_a_file_looks_at_the_session_again_only_if_one_of_its_files_has_changed(repo):
    log = bug_fixed(repo).write("new.py", "1\n").reply("Done.")
    (seen,) = plan_closes([look(open_workspace(repo.path), subject(log), Wishes())])
    (offer,) = replan([Offer(seen, seen.plan.ticked)], 0, Wishes(exclude=("new.py",)))
    assert offer.committed == {"calc.py"} and offer.review.situation is seen.situation
    repo.write("new.py", "1\nby hand\n")
    (offer,) = replan([offer], 0, Wishes())
    assert offer.committed == {"calc.py"}
