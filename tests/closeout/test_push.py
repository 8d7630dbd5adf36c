import http.server
import socket
import threading

import pytest

from sess.base.errors import SessError
from sess.closeout.moves.push import about_pull_request
from sess.repo.github.model import Lookup, PullRequest
from sess.repo.push import Destination
from tests.support.claude_log import ClaudeLog
from tests.support.integration import rows_of, run, undo
from tests.support.repo import Repo


@pytest.fixture
def remote(repo):
    return repo.add_remote()


@pytest.fixture
def published(repo, remote):
    """On `feat`, one commit ahead of origin/feat."""
    repo.git("checkout", "-q", "-b", "feat")
    repo.commit("Begin", {"feat.txt": "one\n"})
    repo.git("push", "-q", "-u", "origin", "feat")
    return repo.commit("Go on", {"feat.txt": "two\n"})


def found(state="OPEN", **facts):
    return Lookup(
        "found", PullRequest("https://example.com/7", 7, "Feat", state, "feat", "0" * 40, "main", "", **facts)
    )


def test_no_row_without_a_remote_a_branch_or_anything_to_send(repo):
    repo.write("README.md", "more\n")
    assert rows_of(repo) == {}
    repo.commit("Go on")
    repo.add_remote()
    assert rows_of(repo) == {}
    repo.git("checkout", "-q", "--detach")
    repo.write("README.md", "yet more\n")
    assert rows_of(repo) == {}


def test_row_names_remote_branch_count_and_commits(repo, remote, published):
    row = rows_of(repo)["push"]
    assert (row.default, row.summary) == (True, "Push feat, and main if merged, to origin (1 commit)")
    assert row.draft == f"{published[:7]} Go on\nWith main:\n{repo.head('HEAD^')[:7]} Begin"
    repo.write("feat.txt", "three\n")
    assert "2 commits, 1 from this close" in rows_of(repo)["push"].summary
    assert undo(repo, row) is None
    outcome = run(repo, row)
    assert (outcome.said, remote.head("feat")) == ("Pushed feat to origin (1 commit).", published)
    assert undo(repo, row) == "a push is never taken back"


def test_branch_cut_from_the_remote_main_line_goes_to_its_own_name_without_tags(repo, remote):
    start = repo.head()
    repo.git("config", "push.default", "upstream")
    repo.git("config", "push.followTags", "true")
    repo.git("checkout", "-q", "-b", "feat", "origin/main")
    tip = repo.commit("Work", {"feat.txt": "x\n"})
    repo.git("tag", "-a", "-m", "private", "feat")
    row = rows_of(repo)["push"]
    assert row.default
    run(repo, row)
    assert (remote.head("main"), remote.head("feat"), remote.git("tag")) == (start, tip, "")
    assert repo.git("config", "branch.feat.merge") == "refs/heads/feat"


def test_diverged_branch_is_unticked_and_config_cannot_force_it(repo, remote, published):
    repo.git("push", "-q")
    repo.git("commit", "-q", "--amend", "-m", "Rewritten")
    repo.git("config", "remote.origin.push", "+refs/heads/*:refs/heads/*")
    row = rows_of(repo)["push"]
    assert not row.default
    assert "diverged" in row.evidence
    with pytest.raises(SessError, match="non-fast-forward"):
        run(repo, row)
    assert remote.head("feat") == published


def test_the_refusal_of_a_hook_is_reported_and_a_local_one_runs_in_the_users_locale(repo, remote, published):
    row = rows_of(repo)["push"]
    remote.write("hooks/pre-receive", "#!/bin/sh\necho frozen\nexit 1\n").chmod(0o755)
    with pytest.raises(SessError, match=r"(?s)pre-receive hook declined.*frozen"):
        run(repo, row)
    repo.hook("pre-push", 'echo "tests failed in [$LC_ALL]"; exit 1')
    with pytest.raises(SessError, match=r"tests failed in \[\]"):
        run(repo, row)


def test_push_remote_is_honoured_and_counted_against(repo, remote, published):
    fork = repo.add_remote("fork")
    repo.git("branch", "-u", "origin/feat")
    repo.git("config", "branch.feat.pushRemote", "fork")
    assert "push" not in rows_of(repo)
    tip = repo.commit("More", {"feat.txt": "three\n"})
    run(repo, rows_of(repo)["push"])
    assert fork.head("feat") == tip != remote.head("feat")
    assert repo.git("config", "branch.feat.remote") == "origin"


def test_remote_that_is_only_a_guess_is_unticked(repo):
    repo.add_remote("one")
    repo.git("checkout", "-q", "-b", "feat")
    repo.commit("Work", {"feat.txt": "x\n"})
    assert rows_of(repo)["push"].default
    repo.git("remote", "add", "two", repo.path)
    assert not rows_of(repo)["push"].default


def test_deleted_remote_branch_is_not_recreated_by_default_fetched_or_not(repo, remote, published):
    remote.git("branch", "-D", "feat")
    with pytest.raises(SessError, match="re-create"):
        run(repo, rows_of(repo)["push"])
    assert remote.git("branch", "--list", "feat") == ""
    repo.git("fetch", "-q", "--prune")
    row = rows_of(repo)["push"]
    assert not row.default
    assert "re-create" in row.evidence
    run(repo, row)
    assert remote.head("feat") == published


def test_first_commit_in_the_clone_of_an_empty_repository_is_pushed(sandbox):
    remote = Repo(sandbox, sandbox.home / "empty.git")
    sandbox.run("git", "init", "-q", "--bare", remote.path)
    clone = remote.clone("clone")
    clone.write("a.txt", "a\n")
    clone.git("add", "a.txt")
    row = rows_of(clone)["push"]
    assert row.default
    tip = clone.commit("Start")
    run(clone, row)
    assert remote.head("main") == tip


def test_single_branch_clone_reads_unknown_and_not_gone(repo, remote, sandbox):
    repo.git("clone", "-q", "--single-branch", remote.path, sandbox.home / "narrow")
    narrow = Repo(sandbox, sandbox.home / "narrow")
    narrow.git("checkout", "-q", "-b", "feat")
    narrow.commit("Work", {"feat.txt": "x\n"})
    narrow.git("push", "-q", "-u", "origin", "feat")
    row = rows_of(narrow)["push"]
    assert "(count unknown, at most 1 commit)" in row.summary and row.evidence is None


def test_another_live_sessions_commit_unticks_the_push(repo, remote):
    other = ClaudeLog(repo, name="busy-bee").prompt("Add b").write("b.txt", "b\n")
    other.bash("git add b.txt && git commit -m 'Add b'", run=True).reply("Added.").go_live()
    row = rows_of(repo)["push"]
    assert not row.default
    assert "busy-bee" in row.evidence


@pytest.mark.parametrize(
    ("lookup", "reason"),
    [
        (found(), None),
        (found(queue="Removed from Trunk Queue"), None),
        (found("CLOSED"), None),
        (Lookup("none"), None),
        (found(queue="Testing in Trunk Queue"), "remove it from the queue"),
        (found(queue="unknown"), "unknown"),
        (found("MERGED"), "PR #7 is merged"),
        (Lookup("none", outgrown=found("MERGED").pr), "PR #7 is merged"),
        (Lookup("unknown", reason="no network"), "unknown"),
    ],
)
def test_the_prs_state_can_speak_against_the_push(lookup, reason):
    destination = Destination("origin", "feat", "0" * 40, False, False, False, False, None)
    cautions = about_pull_request(lookup, destination, "main")
    assert cautions == [] if reason is None else reason in cautions[0]


def test_a_park_publishes_code_to_a_pr_only_while_that_is_a_draft(repo, published):
    repo.commit("Share carries", {".sess.toml": 'ledger.carries = "push"\n'})
    assert rows_of(repo, "park", pr=found(draft=True))["push"].default
    row = rows_of(repo, "park", pr=found())["push"]
    assert not row.default and "unfinished code to PR #7" in row.evidence


def test_the_main_line_goes_out_with_the_branch_only_when_the_merge_is_picked(repo, remote, published):
    start = remote.head("main")
    assert "Pushed main" not in repo.sess("close", "--pick", "push").out
    assert (remote.head("feat"), remote.head("main")) == (published, start)
    tip = repo.commit("More", {"feat.txt": "three\n"})
    assert "Pushed main" in repo.sess("close", "--pick", "merge,push").out
    assert (remote.head("feat"), remote.head("main")) == (tip, tip)


def test_a_main_line_that_should_not_go_out_unread_has_a_row_of_its_own(repo, remote, published):
    elsewhere = remote.clone("elsewhere")
    theirs = elsewhere.commit("Meanwhile", {"theirs": "1\n"})
    elsewhere.git("push", "-q")
    repo.git("fetch", "-q")
    row = rows_of(repo)["push:main"]
    assert (row.default, row.requires) == (False, ("merge",)) and "diverged" in row.evidence
    repo.sess("close", "--yes", "--pick", "merge")
    assert (remote.head("feat"), remote.head("main")) == (published, theirs)


def test_a_push_with_nothing_left_to_send_is_not_run(repo, remote):
    repo.write("README.md", "more\n")
    report = repo.sess("close", "--yes", "--skip", "commit", "--json").json
    assert [move["result"] for move in report["moves"]] == ["declined", "not-run"]


def test_remote_that_wants_a_password_fails_at_once(repo, remote):
    class Refusing(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(401)
            self.send_header("WWW-Authenticate", "Basic")
            self.end_headers()

    with http.server.HTTPServer(("127.0.0.1", 0), Refusing) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        repo.git("remote", "set-url", "origin", f"http://127.0.0.1:{server.server_port}/app.git")
        repo.commit("Work", {"a.txt": "a\n"})
        with pytest.raises(SessError, match="could not read Username"):
            run(repo, rows_of(repo)["push"])
        server.shutdown()


def test_an_unattended_push_gives_up_on_a_remote_that_never_answers(repo, remote, monkeypatch):
    monkeypatch.setattr("sess.repo.push._UNATTENDED_SECONDS", 0.2)
    monkeypatch.setattr("sess.repo.git._TIDY_SECONDS", 0.1)  # A background job ignores the first signal.
    tip = repo.commit("Go on", {"more.txt": "two\n"})
    move = rows_of(repo)["push"]
    with socket.create_server(("127.0.0.1", 0)) as silent:
        repo.git("remote", "set-url", "origin", f"http://127.0.0.1:{silent.getsockname()[1]}/app.git")
        with pytest.raises(SessError, match="main was not pushed: origin did not answer within"):
            run(repo, move)
    monkeypatch.undo()
    repo.git("remote", "set-url", "origin", remote.path)
    run(repo, move)
    assert remote.head() == tip


@pytest.mark.parametrize("stall", ["receiving", "connecting"])
def test_a_push_that_stalls_is_stopped_and_can_be_run_again(repo, remote, monkeypatch, stall):
    monkeypatch.setattr("sess.repo.push._STALL_SECONDS", 0.3)
    monkeypatch.setattr("sess.repo.git._TIDY_SECONDS", 0.1)
    tip = repo.commit("Go on", {"more.txt": "two\n"})
    move = rows_of(repo)["push"]
    hook = remote.write("hooks/pre-receive", "#!/bin/sh\nexec sleep 600\n")
    hook.chmod(0o755)
    if stall == "connecting":
        repo.git("config", "remote.origin.receivepack", hook)
    else:
        repo.hook("pre-push", "true")
    with pytest.raises(SessError, match=r"stopped after 0\.3 s without progress"):
        run(repo, move)
    monkeypatch.undo()
    hook.unlink()
    repo.git("config", "remote.origin.receivepack", "git-receive-pack")
    run(repo, move)
    assert remote.head() == tip


def test_a_quiet_pre_push_hook_is_no_stall_and_its_background_child_is_not_awaited(repo, remote, monkeypatch):
    monkeypatch.setattr("sess.repo.push._STALL_SECONDS", 0.2)
    monkeypatch.setattr("sess.repo.push._PROGRESS", "never printed")  # So a slow transfer is no stall either.
    tip = repo.commit("Go on", {"more.txt": "two\n"})
    repo.hook("pre-push", "echo testing >&2; sleep 0.5; sleep 600 &")
    run(repo, rows_of(repo)["push"])
    assert remote.head() == tip


@pytest.mark.parametrize(
    ("local", "upstream", "ticked"),
    [("fix", "team/fix", False), ("master", "main", False), ("fix", "develop", True)],
)
def test_a_branch_that_pulls_from_another_name_is_not_published_unread(repo, remote, local, upstream, ticked):
    repo.git("push", "-q", "origin", f"main:{upstream}")
    repo.git("switch", "-qc", local, f"origin/{upstream}")
    repo.commit("Go on", {"more.txt": "two\n"})
    row = rows_of(repo)["push"]
    assert row.default == ticked and (ticked or f"origin/{upstream}" in row.evidence)


def test_a_worktree_of_a_bare_clone_does_not_claim_to_know_what_the_remote_lacks(repo, remote, sandbox):
    bare, worktree = Repo(sandbox, sandbox.home / "bare.git"), Repo(sandbox, sandbox.home / "work")
    repo.git("clone", "-q", "--bare", remote.path, bare.path)
    bare.git("worktree", "add", "-q", worktree.path, "main")
    tip = worktree.commit("Go on", {"more.txt": "two\n"})
    row = rows_of(worktree)["push"]
    assert "count unknown" in row.summary and row.blast.startswith("updates origin/main")
    assert (run(worktree, row).said, remote.head()) == ("Pushed main to origin.", tip)
