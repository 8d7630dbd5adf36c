"""When the push is unticked, and that nothing held back then reaches the remote."""

import os
import time

import pytest

from sess.ledger.state.inheritance import launch_line
from sess.wording.pushes import forbids_push, marks_unfinished
from tests.support.claude_log import ClaudeLog
from tests.support.closing import bug_fixed, forked_sess, rows, succeed
from tests.support.integration import rows_of, run

TOKEN = "ghp_" + "a1B2c3D4" * 4 + "e5F6"


@pytest.fixture
def remote(repo):
    return repo.add_remote()


def push_row(log, *flags):
    return rows(succeed(log, "close", "--dry-run", *flags))["push"]


def caution(repo, shape="done"):
    """Why the person's own push is unticked, or None where it is ticked."""
    move = rows_of(repo, shape)["push"]
    assert move.default == (move.evidence is None)
    return move.evidence


def interrupted(repo):
    return ClaudeLog(repo).prompt("Rewrite billing").write("billing.py", "def rewritten(\n").interrupt()


@pytest.mark.parametrize(
    ("prompts", "quoted"),
    [
        (["Push it.", "Looks good. I'll push it myself."], "I'll push it myself."),
        (["不要 push"], "不要 push"),
        (["Never push to main.", "Push it."], "Never push to main."),
        (["Never push to release.", "Hold off on pushing.", "OK, push it."], None),
        (["Wait with committing."], "Wait with committing."),
        (["Do not commit the dump.", "Thanks."], "Do not commit the dump."),
        (["Hold off on committing.", "Push it."], None),
        (["Never commit to release."], None),
    ],
)
def test_the_last_sentence_about_pushing_decides(repo, remote, prompts, quoted):
    log = ClaudeLog(repo).prompt("Add a file").write("a", "1\n").reply("Added.")
    for prompt in prompts:
        log.prompt(prompt).reply("OK.")
    row = push_row(log)
    assert (row["default"], row["evidence"]) == (not quoted, quoted and f'you said "{quoted}"')


def test_the_briefing_of_a_launched_session_is_not_what_the_person_said(repo, remote):
    log = ClaudeLog(repo)
    log.prompt(f"{launch_line(log.id)}\n\n- `a` — created _(uncommitted)_\n- Push 1 commit to `origin/main`")
    row = push_row(log.write("a", "1\n").reply("Added."))
    assert (row["default"], row["evidence"]) == (True, None)


def test_what_is_typed_into_a_denial_or_a_picker_counts_too(repo, remote):
    log = ClaudeLog(repo).prompt("Add a file and push").write("a", "1\n")
    log.deny(log.call("Bash", command="git push"), "I push on Fridays").reply("OK.")
    assert push_row(log)["evidence"] == 'you said "I push on Fridays"'
    log.prompt("Push it.").ask("Now?", ["Yes", "No"], "Keep the push for Monday").reply("OK.")
    assert push_row(log)["evidence"] == 'you said "Keep the push for Monday"'


def test_a_ban_on_committing_that_is_typed_after_the_plan_stops_its_push(repo, remote):
    log, published = bug_fixed(repo), remote.head()
    plan = succeed(log, "close", "--dry-run")["plan"]
    log.prompt("Yes, but don't commit.").reply("OK.")
    assert forked_sess(log, "close", "--plan", plan, "--yes").code == 3 and remote.head() == published


@pytest.mark.parametrize(("script", "is_ticked"), [("ls | xargs sed -i s/a/b/", False), ("make", True)])
def test_a_later_save_does_not_hide_what_an_unseen_script_was_aimed_at(repo, remote, script, is_ticked):
    os.utime(repo / "README.md", (time.time() - 60,) * 2)
    repo.git("update-index", "--refresh")
    log = bug_fixed(repo).bash(script).reply("Done.")
    os.utime(repo.write("README.md", "By hand\n"), (time.time() + 60,) * 2)
    assert push_row(log)["default"] == is_ticked


def test_an_inherited_instruction_counts_too(repo, remote):
    repo.git("switch", "-qc", "feature")
    repo.commit("Keep carries here", {".sess.toml": 'ledger.carries = "private"\n'})
    first = ClaudeLog(repo).prompt("Add a. Always ask Kim ahead of any push.").write("a", "1\n").interrupt()
    succeed(first, "close", "--yes")
    assert (repo.committed_paths(), repo.status()) == (["a"], [])
    second = ClaudeLog(repo).go_live().prompt("sess resume")
    assert second.sess("resume", "--json").json["drift"] == []
    second.write("b", "1\n").reply("Done.")
    assert "Always ask Kim" in push_row(second, "--done", "--anyway")["evidence"]


@pytest.mark.parametrize(
    ("sentence", "forbids"),
    [
        ("Don't push yet.", True),
        ("Do not commit or push.", True),
        ("Ask me before pushing.", True),
        ("Never push directly to `main`.", True),
        ("Never push to release.", False),
        ("Never force-push.", False),
        ("Never push --force.", False),
    ],
)
def test_an_instruction_forbids_a_push_only_to_the_place_that_it_names(sentence, forbids):
    assert forbids_push(sentence, ["main", "origin"]) == forbids


@pytest.mark.parametrize(
    ("message", "unfinished"),
    [
        ("WIP", True),
        ("DO NOT MERGE: try another parser", True),
        ("[wip] Parse the header", True),
        ("fixup! Parse the header", True),
        ("Try a cache, DO NOT MERGE", True),
        ("Parse the header\n\nWork in progress.\n", True),
        ("Wipe the cache", False),
        ("Do not push empty batches", False),
    ],
)
def test_a_commit_message_can_mark_its_work_as_unfinished(message, unfinished):
    assert marks_unfinished(message) == unfinished


def test_an_unfinished_commit_is_kept_off_the_default_branch_only(repo, remote):
    repo.git("switch", "-qc", "feature")
    repo.commit("WIP", {"a": "1\n"})
    moves = rows_of(repo)
    assert moves["push"].default and moves["push"].action.after_merge is None
    assert not moves["push:main"].default and "marked as unfinished" in moves["push:main"].evidence
    repo.commit("WIP do not push", {"a": "2\n"})
    assert "WIP do not push" in caution(repo)


def test_yes_prints_the_caution_and_pushes_nothing(repo, remote):
    published = repo.head()
    repo.commit("WIP do not push", {"draft": "1\n"})
    shown = forked_sess(bug_fixed(repo), "close", "--yes").out
    assert "WIP do not push" in " ".join(shown.split()) and remote.head() == published


def test_the_closes_own_message_can_mark_its_work_as_unfinished_also_on_a_saved_plan(repo, remote):
    log, published = bug_fixed(repo), remote.head()
    plan = succeed(log, "close", "--dry-run")["plan"]
    refused = forked_sess(log, "close", "--plan", plan, "--yes", "-m", "WIP", "--json")
    assert refused.code == 3 and not rows(refused.json)["push"]["default"] and remote.head() == published


def test_a_parked_commit_has_its_trailer_and_no_later_close_pushes_it(repo, remote):
    repo.commit("Keep carries here", {".sess.toml": 'ledger.carries = "private"\n'})
    published = remote.head()
    succeed(interrupted(repo), "close", "--yes", "-m", "Rewrite billing", "-m", "Refs: SHOP-12")
    assert repo.git("log", "-1", "--format=%(trailers)") == "Refs: SHOP-12\nSession-State: parked"
    other = ClaudeLog(repo).prompt("Retitle it").edit("README.md", "app", "App").reply("Done.")

    report = succeed(other, "close", "--yes")

    assert "parked work" in rows(report)["push"]["evidence"] and remote.head() == published
    assert repo.git("log", "-1", "--format=%(trailers)") == ""


@pytest.mark.parametrize(
    ("setting", "branch", "ticked"),
    [("commit", "feature", False), ("push", "feature", True), ("push", "main", False)],
)
def test_a_carry_is_published_only_by_the_setting_and_on_a_feature_branch(
    repo, remote, setting, branch, ticked
):
    repo.git("checkout", "-qB", branch)
    repo.commit("Configure", {".sess.toml": f'ledger.carries = "{setting}"\n'})
    repo.write("README.md", "# half done\n")
    before_commit = caution(repo, "park")
    repo.commit("Park", {"SESSION-STATE/x-12345678.md": "carry\n"})
    repo.commit("Finish", {"SESSION-STATE/x-12345678.md": None})
    for reason in (before_commit, caution(repo)):
        assert reason is None if ticked else "publish a carry" in reason


def test_removing_a_published_carry_is_ticked(repo):
    repo.commit("Park", {"SESSION-STATE/x-12345678.md": "carry\n"})
    repo.add_remote()
    repo.commit("Finish", {"SESSION-STATE/x-12345678.md": None})
    assert caution(repo) is None


def test_a_secret_anywhere_in_the_outgoing_history_unticks_it(repo, remote):
    repo.commit("Add the key", {"key.py": f"KEY = '{TOKEN}'\n"})
    repo.commit("Remove the key", {"key.py": None})
    assert "secret in key.py:1" in caution(repo) and TOKEN not in caution(repo)


def test_more_commits_than_can_be_checked_untick_it(repo, remote, monkeypatch):
    monkeypatch.setattr("sess.closeout.moves.push._MOST_COMMITS_READ", 1)
    repo.commit("One", {"a": "1\n"})
    assert caution(repo) is None
    repo.commit("Two", {"a": "2\n"})
    assert "too many to check" in caution(repo)


def test_an_empty_branch_is_created_only_when_that_is_picked(repo, remote):
    repo.git("switch", "-qc", "empty")
    repo.write("README.md", "more\n")
    assert run(repo, rows_of(repo)["push"]).said.startswith("Nothing to push")  # Its commit was declined.
    assert remote.git("branch", "--list", "empty") == ""
    repo.git("restore", "README.md")
    assert "no commit to publish" in caution(repo)
    run(repo, rows_of(repo)["push"])
    assert remote.head("empty") == repo.head()


def test_a_session_whose_every_hunk_is_shared_pushes_nothing_and_stays_open(repo, remote):
    repo.git("switch", "-qc", "feature")
    log = ClaudeLog(repo).prompt("Retitle it").edit("README.md", "app", "App").reply("Done.")
    repo.write("README.md", "# App, by hand\n")

    shown = forked_sess(log, "close", "--yes").out

    assert "stays open" in shown and "as done" not in shown
    assert (remote.git("branch", "--list", "feature"), repo.status()) == ("", [" M README.md"])
    assert succeed(log, "close", "--yes", "--anyway")["closed"]


def test_a_change_does_not_go_out_without_a_file_that_the_sessions_command_altered(repo, remote):
    repo.commit("Add the limits", {"limits.py": "TRIES = 1\n"})
    log = bug_fixed(repo).prompt("Raise the limit").bash("sed -i.bak s/1/3/ limits.py && rm *.bak", run=True)
    row = push_row(log.reply("Raised."))
    assert not row["default"] and "without limits.py" in row["evidence"]
    assert push_row(log, "--include", "limits.py")["default"]


def test_someone_elses_dirty_file_does_not_hold_the_push_back(repo, remote):
    log = bug_fixed(repo)
    repo.write("README.md", "the person's draft\n")
    assert push_row(log)["default"]


def test_a_submodule_commit_that_nobody_can_fetch_unticks_it(repo, remote, sandbox):
    theme = sandbox.repo("theme").add_remote()
    repo.git("-c", "protocol.file.allow=always", "submodule", "-q", "add", theme.path, "theme")
    repo.commit("Add the theme")
    assert caution(repo) is None
    inside = type(repo)(sandbox, repo / "theme")
    inside.commit("Blue header", {"header.css": "blue\n"})
    assert "submodule theme" in caution(repo)
    repo.commit("Update the theme")
    assert "submodule theme" in caution(repo)
    inside.git("push", "-q")
    assert caution(repo) is None


def test_continue_takes_a_new_commit_along_unless_it_speaks_against_the_push(repo):
    log, remote = bug_fixed(repo), repo.add_remote()
    repo.hook("pre-push", "test -e fixed")
    assert forked_sess(log, "close", "--yes").code == 1
    repo.commit("WIP", {"fixed": "1\n"})
    assert "marked as unfinished" in forked_sess(log, "close", "--continue").err
    repo.git("commit", "-q", "--amend", "-m", "Satisfy the hook")
    assert "you said" in forked_sess(log.prompt("Fine. No pushing today."), "close", "--continue").err
    log.reply("OK.").prompt("The push can go out after all.")
    succeed(log, "close", "--continue")
    assert remote.head() == repo.head()
