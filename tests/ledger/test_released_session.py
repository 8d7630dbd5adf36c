"""What a session and set-up left behind in each release, from the scene in tests/recorders/state.py."""

import json
import time

import pytest

from sess.closeout.moves.prune import after_close
from sess.fleet.needs import load_suggestions
from sess.ledger.resume.candidates import find_candidates
from sess.ledger.workspace import open_workspace
from sess.repo.github.transport import Account, RequestError, pause, refuse_if_paused
from tests.support.claude_log import ClaudeLog
from tests.support.frozen_state import ACCOUNT, INSTALLED, KEY, LONG_ITEMS, SESSION, V1, made_newer, thaw
from tests.support.hooks import fire
from tests.support.integration import branch, plan_of

SCENE = V1 / "session"


@pytest.fixture
def repo(sandbox):
    return thaw(sandbox, SCENE, "feature")


@pytest.fixture
def log(repo):
    return ClaudeLog(repo, SESSION).prompt("Add the limits").reply("Added.")


def only(repo, pattern):
    (path,) = repo.sandbox.state.glob(f"{pattern}.json")
    return path


def data_in(repo, pattern):
    return json.loads(only(repo, pattern).read_text())["data"]


def install(repo):
    for name, path in INSTALLED.items():
        repo.write(repo.sandbox.home / path, (SCENE / name).read_bytes())


def test_a_merge_and_a_prune_can_still_be_undone(repo, log):
    report = log.sess("undo", "--yes", "--json").json
    assert [row["id"] for row in report["undone"]] == ["prune:landed", "merge", "commit"]
    assert repo.git("log", "-1", "--format=%s", "main") == "Merge landed"
    assert repo.git("log", "-1", "--format=%s", "landed") == "Step 1 of landed"


def test_a_run_of_prunes_goes_on(repo):
    (earlier,) = data_in(repo, "prunes/*")["streak"]
    repo.git("switch", "-q", "main")
    tip = branch(repo, "next", {"next.py": "pass\n"})
    repo.git("merge", "-q", "--no-ff", "-m", "Merge next", "next")
    after_close(open_workspace(repo.path), plan_of(repo))
    assert data_in(repo, "prunes/*")["streak"] == [earlier, [tip]]


def test_a_cut_handover_is_inherited_whole(repo):
    text = repo.write("HANDOVER.md", (SCENE / "cut-handover.md").read_bytes()).read_text()
    assert LONG_ITEMS[-1] not in text
    (found,) = find_candidates(open_workspace(repo.path), [])
    assert set(LONG_ITEMS) <= {item.text for item in found.summary.open_items}


def test_what_was_relayed_is_not_sent_again(repo, log):
    log.sess("note", "relay", "They have moved back", "--to", "web")
    assert [each["text"] for each in log.sess("handover", "--json").json["relayed"]] == [
        "They have moved back"
    ]


def test_a_job_that_was_stopped_stays_ended(repo, log):
    (job,) = data_in(repo, "sessions/*/ended-jobs")
    call = log.prompt("Serve it").call("Bash", permitted=True, command="make test", run_in_background=True)
    log.result(call, "Running.", {"backgroundTaskId": job}).reply("Started.").go_live("shell")
    assert log.sess("close", "--dry-run", "--json").json["gate"] == []
    only(repo, "sessions/*/ended-jobs").unlink()
    assert [each["id"] for each in log.sess("close", "--dry-run", "--json").json["gate"]] == [job]


def test_what_set_up_installed_can_still_be_removed(repo, sandbox):
    install(repo)
    sandbox.sess("setup", "--remove", "--yes")
    assert (sandbox.home / ".claude/settings.json").read_text() == '{"hooks": {}}\n'
    assert not (sandbox.home / ".claude/skills").exists() and not (sandbox.home / ".gemini").exists()


def nudge(log):
    event = {"session_id": log.id, "cwd": log.repo.path, "transcript_path": log.path}
    return fire(log.sandbox, "UserPromptSubmit", prompt="Let's wrap up for today", **event)


def test_a_session_that_was_nudged_is_not_nudged_again(repo, log):
    assert nudge(log) == ""
    only(repo, "hooks/*").unlink()
    assert "suggest a handover" in nudge(log)


def test_a_suggestion_and_a_pause_still_hold(repo, monkeypatch):
    (until,) = (each["until"] for each in data_in(repo, "github-pauses").values())
    monkeypatch.setattr(time, "time", lambda: until - 60)
    assert load_suggestions() == {KEY: "SQLite, for one writer"}
    with pytest.raises(RequestError, match="the rate limit is reached"):
        refuse_if_paused(Account(*ACCOUNT), 3)


@pytest.mark.parametrize(
    ("document", "command"),
    [
        ("setup", ["setup", "--remove", "--yes"]),
        ("setup", ["setup", "--yes", "--agent", "claude"]),
        ("suggestions", ["suggest", KEY, "Postgres"]),
        ("sessions/*/ended-jobs", ["close", "--yes"]),
    ],
)
def test_a_command_that_needs_a_newer_document_refuses(repo, log, document, command):
    install(repo)
    path, settings = only(repo, document), log.config / "settings.json"
    before = made_newer(path), repo.snapshot(), settings.read_bytes()
    assert "is in format 2, newer than" in log.sess(*command, code=1).err
    assert (path.read_bytes(), repo.snapshot(), settings.read_bytes()) == before


def test_newer_files_that_a_command_can_do_without_are_passed_over_untouched(repo, log):
    patterns = ("suggestions", "github-pauses", "hooks/*", "sessions/*/handover", "sessions/*/relayed")
    paths = [only(repo, pattern) for pattern in (*patterns, "prunes/*")]
    before = list(map(made_newer, paths))
    assert "No suggestion is shown" in repo.sess("needs").err
    pause(Account(*ACCOUNT), "another reason", 60)
    refuse_if_paused(Account(*ACCOUNT), 3)
    assert nudge(log) == ""
    assert "Not relayed" in log.sess("handover").err
    log.sess("close", "--park", "--yes")
    assert [path.read_bytes() for path in paths] == before
