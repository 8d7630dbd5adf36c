import os
import uuid
from concurrent.futures import ThreadPoolExecutor

import frontmatter
import pytest

from sess.base.errors import SessError
from sess.ledger.gather import gather
from sess.ledger.handover.snapshots import header_for, save_summary
from sess.ledger.handover.summary import summarise
from sess.ledger.model import Subject
from sess.ledger.resume.briefing import brief
from sess.ledger.resume.candidates import find_candidates
from sess.ledger.resume.drift import find_drift
from sess.ledger.resume.sources import candidates_in_files
from sess.ledger.resume.take import take
from sess.ledger.select_session import choose_subject
from sess.ledger.state.inheritance import launch_line
from sess.ledger.workspace import open_workspace
from tests.support.claude_log import ClaudeLog
from tests.support.resuming import (
    BY_HAND,
    CARRY,
    OPTIONS,
    RULE,
    carries,
    hand_over,
    handed_over,
    note,
    open_items,
    parked,
    resume,
    situation_of,
    summary_of,
    taker,
    working,
)


def finish(log):
    note(log, *({"kind": "done", "id": item.id} for item in open_items(log).values()))


def drift(repo):
    (candidate,) = candidates_in_files(open_workspace(repo.path))
    return dict(find_drift(candidate, []))


def test_with_nothing_left_behind_it_says_so(repo):
    ClaudeLog(repo).prompt("Add a licence file").write("LICENSE", "MIT\n").reply("Added the licence.")
    result = repo.sess("resume", "--json").json
    assert (result["candidates"], result["taken"], result["briefing"], result["drift"]) == (
        [],
        None,
        None,
        [],
    )
    assert "Nothing to resume matches `login`" in repo.sess("resume", "login", code=1).err


def test_work_parked_in_one_clone_is_finished_in_another_with_nothing_retyped(repo, sandbox, monkeypatch):
    remote = repo.add_remote()
    other = remote.clone("other")
    parked(repo).crash().path.unlink()
    repo.git("push", "-q")
    other.git("pull", "-q")
    sandbox.env["SESS_STATE_DIR"] = str(sandbox.root / "other-state")
    monkeypatch.setenv("SESS_STATE_DIR", sandbox.env["SESS_STATE_DIR"])

    log = taker(other)
    result = log.sess("resume", "--json").json
    assert result["drift"] == []
    assert carries(other) == [f"add-retries-uploader-{log.id[:8]}.md"]
    assert frontmatter.load(other / result["taken"]["path"])["session"] == log.id
    items = open_items(log)
    assert items["Add jitter to the backoff"].status == "pending"
    assert (items["Raise the proxy timeout"].status, items["Raise the proxy timeout"].owner) == (
        "blocked",
        "platform",
    )
    inherited = str(summary_of(log))
    for text in (
        RULE,
        "Retry in the client",
        "The queue cannot see timeouts",
        "The staging bucket is shared",
    ):
        assert text in result["briefing"]
        assert text in inherited

    log.edit("upload.py", "3", "5")
    finish(log)
    assert log.sess("close", "--yes", "--json").json["shape"] == "done"
    assert (other.status(), other.git("ls-files", "SESSION-STATE")) == ([], "")
    assert remote.head() == other.head()


def test_claims_and_instructions_pass_down_a_chain_and_the_change_is_committed_whole(repo):
    log = handed_over(repo)
    for name in ("b.py", "c.py"):
        log = resume(log.clear().prompt("sess resume"))
        hand_over(log.reply("Read the briefing.").prompt(f"Write {name}").write(name, "x\n"))
    text = repo.read("HANDOVER.md")
    for once in ("sess:begin", "- **pending:** Add jitter", f"- {RULE}"):
        assert text.count(once) == 1, text
    log.sess("close", "--done", "--anyway", "--yes")
    assert (repo.committed_paths(), repo.status()) == (["b.py", "c.py", "upload.py"], [])


def test_of_two_handovers_it_asks_which_and_a_peek_changes_and_inherits_nothing(repo):
    first, second = handed_over(repo), handed_over(repo, request="Translate the help", path="help.txt")
    log = taker(repo)
    os.utime(repo / "README.md")
    before = repo.snapshot()
    asked = repo.sess("resume", "--json", code=3, stdin="\n").json
    assert {entry["session"] for entry in asked["candidates"]} == {first.id, second.id}
    assert asked["taken"] is None
    briefing = log.sess("resume", "--peek", first.label).out
    assert briefing.startswith("# Resuming add-retries-uploader\n\n**Next action:**")
    assert [
        part for part in ("Session Opener", "## Next Action", "_None._", "<!--") if part in briefing
    ] == []
    assert (repo.snapshot(), open_items(log)) == (before, {})


def test_of_several_takers_at_once_one_gets_the_carry(repo):
    repo.write("SESSION-STATE/login-11111111.md", BY_HAND)
    workspace, logs = open_workspace(repo.path), [taker(repo) for _ in range(3)]
    (carry,) = find_candidates(workspace, [])
    subjects = [choose_subject(workspace, str(log.path), []) for log in logs]
    with ThreadPoolExecutor(3) as pool:
        errors = [
            run.exception() for run in [pool.submit(take, carry, carry.summary, each) for each in subjects]
        ]
    assert sum(isinstance(error, SessError) for error in errors) == 2
    winner = logs[errors.index(None)]
    assert carries(repo) == [f"login-{winner.id[:8]}.md"]
    assert [bool(open_items(log)) for log in logs] == [log is winner for log in logs]


def test_what_a_live_session_works_on_is_free_only_once_it_lets_go_or_ends(repo):
    author, log = handed_over(repo), taker(repo)
    author.prompt("One more thing: log each retry").edit("upload.py", "3", "4").reply("Logged.")
    assert "still works on it" in log.sess("resume", author.label, code=1).err
    hand_over(author)
    resume(log)
    assert "Not offered: in use by" in repo.sess("resume").out
    log.crash()
    assert "Took" in repo.sess("resume", author.id[:8]).err


def test_a_region_that_its_session_wrote_again_is_not_replaced_by_the_taker(repo):
    author, log = handed_over(repo), taker(repo)
    resume(log)
    hand_over(note(author, {"kind": "next", "text": "Something newer"}))
    hand_over(log)
    assert repo.read("HANDOVER.md").count("sess:begin") == 2


def test_the_person_takes_it_even_while_a_session_runs_here(repo):
    handed_over(repo)
    assert repo.sess("resume", "--json").json["taken"]["by"]["agent"] == "none"
    assert "Add jitter to the backoff" in repo.sess("status", "--session", "none").out


@pytest.mark.parametrize("leave", [parked, handed_over])
def test_what_the_person_took_stays_open_until_something_changes(repo, leave):
    def close(*flags):
        return repo.sess("close", "--json", *flags).json["shape"]

    leave(repo).crash()
    repo.sess("resume")
    assert [close("--yes"), close("--dry-run"), close("--dry-run", "--done")] == ["park", "park", "done"]
    assert "Add jitter" in repo.read(f"SESSION-STATE/{carries(repo)[0]}")
    repo.write("upload.py", "retries = 5\n")
    assert close("--dry-run") == "done"
    repo.git("commit", "-qam", "Add jitter")
    assert (close("--yes"), carries(repo)) == ("done", [])


def test_a_close_says_when_it_clears_a_next_step_that_nobody_took(repo):
    ClaudeLog(repo).prompt("Add retries").write("upload.py", "x = 1\n").reply("Added.")
    repo.sess("close", "--yes", "--next", "Run the migration")
    assert 'the next step, "Run the migration"' in resume(taker(repo)).sess("close", "--dry-run").out


def test_a_persons_uncommitted_files_pass_to_an_agent(repo):
    repo.write("README.md", "# app\n\nMore.\n")
    repo.sess("handover", "--next", "Finish the README")
    assert [file.owner for file in situation_of(resume(taker(repo))).files] == ["mine"]


def test_a_park_replaces_the_handover_that_it_took_and_only_what_follows_it_is_drift(repo):
    log = resume(handed_over(repo).clear().prompt("sess resume"))
    log.sess("close", "--park", "--yes")
    assert (len(carries(repo)), (repo / "HANDOVER.md").exists(), repo.status()) == (1, False, [])
    assert log.sess("close", "--park", "--dry-run", "--json").json["moves"] == []
    resume(taker(repo))
    assert drift(repo) == {}
    repo.git("switch", "-q", "-c", "other")
    repo.commit("Drop the uploader", {"upload.py": None})
    assert drift(repo) == {
        "branch": "It was written on `main`; the worktree is on `other`.",
        "commits": f"1 commit since: {repo.head()[:7]} Drop the uploader",
        "missing-file": "Missing now: `upload.py`.",
    }
    repo.commit("Keep the renamed carry")
    repo.git("switch", "-q", "--orphan", "rewritten")
    repo.git("checkout", "main", "--", ".")
    repo.commit("Squash")
    assert "history" in drift(repo)


def test_a_park_in_a_repository_with_no_commit_has_not_drifted(repo):
    repo.git("switch", "-q", "--orphan", "first")
    parked(repo)
    assert drift(repo) == {}


def test_uncommitted_changes_that_are_gone_are_drift(repo):
    handed_over(repo, path="README.md")
    assert drift(repo) == {}
    repo.git("checkout", "README.md")
    assert drift(repo) == {"uncommitted": "The uncommitted changes to `README.md` are not in this worktree."}


@pytest.mark.parametrize(
    "name", ["SESSION-STATE/login-01TN4iop.md", "SESSION-STATE/login.md", "SESSION-STATE.md"]
)
def test_a_hand_written_carry_is_renamed_with_its_bytes_unchanged(repo, name):
    content = BY_HAND.replace("\n", "\r\n").encode("utf-8-sig")
    repo.write(name, content)
    log = resume(taker(repo))
    (path,) = (repo / "SESSION-STATE").glob(f"*-{log.id[:8]}.md")
    assert (path.read_bytes(), (repo / name).exists()) == (content, False)


def test_a_hand_written_carry_is_found_by_its_card_checked_for_drift_and_cleared(repo):
    repo.commit("Park", {"SESSION-STATE.md": BY_HAND.replace("the login form", "finish BUG-007")})
    log = taker(repo)
    assert [entry["text"] for entry in log.sess("resume", "bug-007", "--json").json["drift"]] == [
        "Missing now: `src/login.py`.",
        "Resolved, with no card left: BUG-007.",
    ]
    assert list(open_items(log)) == ["Validate the email field"]
    log.sess("close", "--done", "--anyway", "--yes")
    assert (repo.git("ls-files"), repo.status()) == ("README.md", [])


def test_a_hand_written_handover_is_briefed_and_never_changed(repo):
    manual = "# Project manual\n\n## Next steps\n\n1. Ship \x1b[31mit\n\nDB: postgres://u:hunter2@h/db\n"
    repo.write("HANDOVER.md", manual)
    briefing = repo.sess("resume", "--json").json["briefing"]
    assert "**Next action:** Ship it" in briefing
    assert "hunter2" not in briefing
    repo.sess("close", "--done", "--anyway", "--yes")
    assert repo.read("HANDOVER.md") == manual


def test_broken_carries_are_named_and_hide_no_other(repo):
    repo.write("SESSION-STATE/empty-11111111.md", "# Carry\n\n")
    repo.write("SESSION-STATE/torn-22222222.md", f"<<<<<<< HEAD\n{BY_HAND}=======\n>>>>>>> other\n")
    repo.write("SESSION-STATE/typo-33333333.md", f"---\nsess: 1\nbranch: a: b\n---\n{BY_HAND}")
    repo.write("SESSION-STATE/login-44444444.md", BY_HAND)
    assert "torn-22222222.md:1: it holds merge conflict markers" in repo.sess("resume", "torn", code=1).err
    result = repo.sess("resume", "--json").json
    assert result["taken"]["label"] == "login"
    assert sorted(entry["label"] for entry in result["candidates"] if entry["problem"]) == [
        "empty",
        "torn",
        "typo",
    ]


def test_a_second_carry_with_the_same_label_overwrites_nothing(repo):
    repo.write("SESSION-STATE/login-11111111.md", BY_HAND)
    repo.write("SESSION-STATE/login-22222222.md", BY_HAND.replace("email", "name"))
    repo.sess("resume", "login", code=3)
    log = taker(repo)
    resume(resume(log, "11111111"), "login-22222222")
    assert len(carries(repo)) == 2
    assert set(open_items(log)) == {"Validate the email field", "Validate the name field"}


def test_every_worktree_is_searched_and_a_tracked_carry_counts_once(repo):
    repo.commit("Park", {"SESSION-STATE/login-11111111.md": BY_HAND})
    feature = repo.worktree("feature")
    author = handed_over(feature)
    listed = repo.sess("resume", "--peek", "--json").json["candidates"]
    assert {entry["label"]: entry["worktree"] for entry in listed} == {
        "login": str(repo.path),
        author.label: str(feature.path),
    }
    assert f"another worktree:** `{feature.path}`" in repo.sess("resume", author.label).out
    resume(taker(repo), "login")
    assert "still works on it" in taker(feature).sess("resume", "login", code=1).err


def test_the_card_and_the_inbox_are_in_the_briefing(repo):
    card = "# BUG-007 — Uploads time out\n\n## Plan — 2026-01-02\n\n1. Reproduce it\n2. Fix the retry loop\n"
    inbox = "- 🔴 Rotate the key\n- ~~🔴 Old news~~\n"
    routes = '[[relay.routes]]\nowner = "ops"\npaths = ["ops/"]\n'
    repo.commit("Plan", {"docs/work/BUG-007.md": card, "ops/INBOX.md": inbox, ".sess.toml": routes})
    working(repo, request="Fix BUG-007").sess("close", "--park", "--yes")
    log = taker(repo)
    result = log.sess("resume", "bug-007", "--json").json
    for text in ("2. Fix the retry loop", "## Progress", "🔴 Rotate the key"):
        assert text in result["briefing"]
    assert ("Old news" in result["briefing"], result["drift"]) == (False, [])
    assert open_items(log)["Raise the proxy timeout"].status == "blocked"
    assert "The staging bucket is shared" in summary_of(log).watch_outs


@pytest.mark.parametrize("kind", ["snapshot", "session"])
def test_a_crashed_session_is_offered_once_with_or_without_a_snapshot(repo, kind):
    crashed = working(repo)
    if kind == "snapshot":
        workspace = open_workspace(repo.path)
        situation = gather(workspace, choose_subject(workspace, crashed.id, []), [])
        summary = summarise(situation)
        save_summary(workspace, header_for("snapshot", situation, summary), summary)
        crashed.path.unlink()
    assert repo.sess("resume", "--peek", "--json").json["candidates"] == []
    crashed.crash()
    log = taker(repo)
    result = log.sess("resume", "--json").json
    assert (result["taken"]["kind"], RULE in result["briefing"]) == (kind, True)
    assert "Add jitter to the backoff" in open_items(log)
    assert [file.owner for file in situation_of(log).files] == ["mine"]
    assert repo.sess("resume", "--peek", "--json").json["candidates"] == []


def test_a_launch_that_cannot_start_takes_nothing(repo):
    repo.write("SESSION-STATE/login-11111111.md", BY_HAND)
    assert "not on PATH, so nothing was taken" in repo.sess("resume", "--launch", "claude", code=1).err
    repo.sess("resume", "--launch", "vim", code=2)
    repo.sess("resume", "--launch", "claude", "--peek", code=2)
    assert carries(repo) == ["login-11111111.md"]


def test_a_session_launched_without_an_id_inherits_by_its_first_prompt(repo):
    repo.commit("Park", {"SESSION-STATE/retry-11111111.md": CARRY})
    workspace, stand_in = open_workspace(repo.path), str(uuid.uuid4())
    (carry,) = find_candidates(workspace, [])
    take(carry, carry.summary, Subject("claude", stand_in, stand_in[:8], ""), by_prompt=True)

    log = ClaudeLog(repo).go_live().prompt(f"{launch_line(stand_in)}\n\n{carry.body}")
    assert "still works on it" in repo.sess("resume", carry.label, code=1).err
    assert "Add jitter to the backoff" in open_items(log)
    log = hand_over(log).clear().prompt("sess resume")
    same_second = max(offer.written for offer in candidates_in_files(workspace)) + 0.5
    os.utime(repo / "SESSION-STATE" / carries(repo)[0], (same_second, same_second))
    assert len(log.sess("resume", carry.label, "--json").json["candidates"]) == 1
    log.sess("close", "--done", "--anyway", "--yes")
    assert (carries(repo), (repo / "HANDOVER.md").exists(), repo.status()) == ([], False, [])


def test_a_card_that_a_launchs_briefing_only_mentions_is_not_worked_on(repo):
    repo.commit("Log a card", {"docs/work/BUG-007.md": "# BUG-007 — Uploads time out\n"})
    log = ClaudeLog(repo)
    log.prompt(f"{launch_line(log.id)}\n\n> Retries are in, unlike BUG-007.")
    assert situation_of(log).cards == ()


def test_the_turn_that_resumes_continues_the_carried_work_whatever_its_words(repo):
    first = ClaudeLog(repo).prompt("Write the refund test").write("t.py", "").bash("pytest", code=1)
    hand_over(first.reply("It fails."))
    second = ClaudeLog(repo).prompt("pick up the earlier work")
    second.sess("resume")
    second.write("t.py", "pass").bash("pytest").reply("The refund test passes now.")
    items = second.sess("status", "--json").json["items"]
    work = [(item["status"], item["text"]) for item in items if item["workstream"] != "Repository"]
    assert work == [("done", "Write the refund test")]


def test_a_carried_question_and_failure_end_with_an_answer_and_a_pass(repo):
    first = ClaudeLog(repo).prompt("Add retries to the uploader").write("upload.py", "x = 1\n")
    first.bash("pytest", "E  sent twice\n1 failed", 1).reply(OPTIONS)
    repo.sess("close", "--yes")
    repo.sess("resume")  # The carry now names the person, and the transcript is still its writer's.
    with_transcript = repo.sess("resume", "--peek").out
    assert f"Parked by Claude Code session {first.id[:8]}" in with_transcript
    assert "Quoted:" not in with_transcript
    first.path.unlink()
    second = taker(repo)
    without_transcript = second.sess("resume").out
    for briefing in (with_transcript, without_transcript):
        assert "serialises the uploads of one file" in briefing and "it keeps the speed" in briefing
        assert ("sent twice" in briefing) == (briefing is with_transcript)
    second.reply("Which do you prefer, A or B?").prompt("Option B").edit("upload.py", "1", "2")
    assert open_items(second.bash("pytest", "1 passed").reply("The test passes now.")) == {}


def test_deferred_items_are_offered_after_a_done_close_until_they_are_done(repo):
    first = ClaudeLog(repo).prompt("Add the report").write("report.py", "R = 1\n").reply("Added the report.")
    note(
        first, {"kind": "deferred", "text": "Rotate the key"}, {"kind": "deferred", "text": "Drop the v1 API"}
    )
    repo.sess("close", "--yes")
    carry = repo.write("SESSION-STATE/login-11111111.md", BY_HAND)
    assert "Also on offer: `rotate-the-key" in repo.sess("resume", "--peek").err
    carry.unlink()
    second = taker(repo)
    assert second.sess("resume", "--json").json["taken"]["kind"] == "deferred"
    note(second, {"kind": "done", "id": open_items(second)["Rotate the key"].id})
    second.sess("close", "--yes")
    (offer,) = find_candidates(open_workspace(repo.path), [])
    assert [item.text for item in offer.summary.open_items] == ["Drop the v1 API"]


@pytest.mark.parametrize("is_tracked", [False, True])
def test_a_handovers_conversation_reaches_the_taker_and_never_a_commit(repo, is_tracked):
    repo.write("HANDOVER.md", "# Manual\n")
    if is_tracked:
        repo.commit("Add the manual", {"HANDOVER.md": "# Manual\n"})
    log = ClaudeLog(repo).prompt("Add retries").write("upload.py", "x = 1\n").bash("pytest", "sent twice", 1)
    hand_over(log.interrupt())
    (offer,) = find_candidates(open_workspace(repo.path), [])
    assert "sent twice" in brief(offer, offer.workspace, []).text
    repo.sess("close", "--park", "--yes")
    assert "upload.py" in repo.committed_paths()
    assert "sent twice" not in repo.git("log", "-p")


def test_a_caller_whose_process_cannot_be_seen_is_not_offered_its_own_running_turn(repo):
    ended = ClaudeLog(repo).prompt("Add retries").write("upload.py", "x = 1\n").interrupt()
    caller = ClaudeLog(repo).prompt("Continue where we left off")
    offers = caller.sess("resume", "--json").json["candidates"]
    assert [offer["session"] for offer in offers] == [ended.id]
