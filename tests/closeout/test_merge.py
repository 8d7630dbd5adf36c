import pytest

from sess.base.errors import SessError
from sess.closeout.actions.refs import scratch_folder
from sess.ledger.workspace import open_workspace
from tests.support.claude_log import ClaudeLog
from tests.support.integration import branch, every_byte, rows_of, run, squash, undo


@pytest.fixture
def repo(sandbox):
    return sandbox.repo(files={"app.txt": "one\n", "other.txt": "other\n", ".gitignore": ".env\n.hooks\n"})


@pytest.fixture
def feature(repo):
    """A worktree with a commit, while main is checked out in `repo`."""
    worktree = repo.worktree("feat")
    worktree.commit("Add a feature", {"app.txt": "two\n"})
    return worktree


@pytest.fixture
def diverged(repo, feature):
    return repo.commit("Move on", {"main.txt": "main\n"})


def test_merge_is_unticked_and_only_for_a_feature_branch_with_work_that_main_lacks(repo, feature):
    row = rows_of(feature)["merge"]
    assert (row.default, row.summary, row.evidence) == (
        False,
        "Merge feat into main (1 commit)",
        "merges cleanly",
    )
    assert "unfinished" in rows_of(feature, "park")["merge"].evidence
    assert rows_of(repo) == {}
    squash(repo, "feat")
    assert rows_of(feature) == {}


@pytest.mark.parametrize(("checked_out", "fast_forward"), [(True, False), (False, True)])
def test_merge_moves_main_and_undo_moves_it_back(repo, feature, checked_out, fast_forward):
    start = repo.head() if fast_forward else repo.commit("Move on", {"main.txt": "main\n"})
    if not checked_out:
        repo.git("checkout", "-q", "--detach")
    repo.write("other.txt", "staged by someone else\n")
    repo.git("add", "other.txt")
    worktrees, row = repo.git("worktree", "list").count("\n"), rows_of(feature)["merge"]
    outcome = run(feature, row)
    assert repo.head("main" if fast_forward else "main^2") == feature.head()
    assert repo.read("app.txt") == ("two\n" if checked_out else "one\n")
    assert repo.status() == ["M  other.txt"]
    assert repo.git("worktree", "list").count("\n") == worktrees
    assert run(feature, row) == outcome
    assert undo(feature, row) is None
    assert (repo.head("main"), repo.read("app.txt"), repo.status()) == (start, "one\n", ["M  other.txt"])


def test_conflict_is_predicted_without_a_write_and_the_merge_aborts_with_the_files(repo, feature):
    start = repo.commit("Disagree", {"app.txt": "three\n", "other.txt": "theirs\n"})
    feature.write("other.txt", "about to be committed\n")
    repo.git("config", "core.splitIndex", "true")
    before = every_byte(repo)
    row = rows_of(feature)["merge"]
    assert row.evidence == "will conflict in app.txt and other.txt"
    assert every_byte(repo) == before
    with pytest.raises(SessError, match=r"aborted, with conflicts in app\.txt"):
        run(feature, row)
    assert (repo.head(), repo.status(), feature.status()) == (start, [], [" M other.txt"])
    assert not list((repo / ".git").rglob("MERGE_HEAD"))


def test_unrelated_history_reads_unknown(repo):
    repo.git("checkout", "-q", "--orphan", "feat")
    repo.commit("Start afresh", {"new.txt": "x\n"})
    assert "unknown" in rows_of(repo)["merge"].evidence


def test_after_a_declined_commit_there_is_nothing_to_merge(repo):
    repo.git("checkout", "-q", "-b", "feat")
    repo.write("app.txt", "two\n")
    row = rows_of(repo)["merge"]
    assert run(repo, row).said.startswith("Nothing to merge")
    assert undo(repo, row) is None


def test_a_failure_to_sign_or_a_failing_hook_in_an_ignored_folder_stops_the_merge(repo, feature, diverged):
    row = rows_of(feature)["merge"]
    repo.git("config", "commit.gpgsign", "true")
    repo.git("config", "gpg.program", "false")
    with pytest.raises(SessError, match="sign"):
        run(feature, row)
    feature.write(".hooks/pre-merge-commit", "#!/bin/sh\necho not today >&2\nexit 1\n").chmod(0o755)
    repo.git("config", "core.hooksPath", ".hooks")
    with pytest.raises(SessError, match="not today"):
        run(feature, row)
    assert repo.head() == diverged
    assert not list((repo / ".git").rglob("MERGE_HEAD"))


def test_a_hook_finds_ignored_tools_and_cannot_delete_them(repo, feature, diverged):
    (repo / ".git/info/exclude").write_text("node_modules/\n")
    tool = feature.write("node_modules/.bin/check", '#!/bin/sh\necho "Checked: yes" >> "$1"\n')
    tool.chmod(0o755)
    repo.hook("commit-msg", 'test -z "$(git ls-files -o --exclude-standard)" && node_modules/.bin/check "$1"')
    repo.hook("post-merge", "rm -rf node_modules/.bin")
    run(feature, rows_of(feature)["merge"])
    assert "Checked: yes" in repo.git("log", "-1", "--format=%B") and tool.exists()


def test_the_row_foresees_that_merge_ff_only_refuses(repo):
    branch(repo, "side", {"side.txt": "1\n"})
    repo.git("config", "merge.ff", "only")
    repo.commit("Move on", {"main.txt": "1\n"})
    repo.git("switch", "-q", "side")
    assert "will fail: merge.ff" in rows_of(repo)["merge"].evidence


def test_merge_ff_false_is_honoured(repo, feature):
    repo.git("config", "merge.ff", "false")
    run(feature, rows_of(feature)["merge"])
    assert repo.head("main^2") == feature.head()


def test_ignored_or_dirty_file_in_mains_worktree_is_never_overwritten(repo, feature, diverged):
    feature.write(".env", "tracked\n")
    feature.git("add", "-f", ".env")
    feature.commit("Track it")
    repo.git("config", "merge.autostash", "true")
    row = rows_of(feature)["merge"]
    for name in (".env", "app.txt"):
        repo.write(name, "precious\n")
        with pytest.raises(SessError, match="main has not changed"):
            run(feature, row)
        assert (repo.head(), repo.read(name)) == (diverged, "precious\n")
        (repo / name).unlink()


def test_live_session_in_mains_worktree_holds_the_merge_off(repo, feature, diverged):
    ClaudeLog(repo, name="busy-bee").prompt("Tidy up").go_live("busy")
    row = rows_of(feature)["merge"]
    assert "busy-bee" in row.evidence
    with pytest.raises(SessError, match="busy-bee"):
        run(feature, row)
    assert repo.head() == diverged


def test_run_that_died_before_main_moved_is_finished_by_the_next(repo, feature, diverged):
    row = rows_of(feature)["merge"]
    leftover = scratch_folder(open_workspace(feature.path))
    repo.git("worktree", "add", "-q", "--detach", "--lock", leftover)
    run(feature, row)
    assert (repo.head("main^"), repo.head("main^2")) == (diverged, feature.head())
    assert not leftover.exists()


def test_undo_leaves_a_merge_that_has_been_used(repo, feature, diverged):
    row = rows_of(feature)["merge"]
    run(feature, row)
    merged = repo.head()
    repo.write("app.txt", "three\n")
    assert "have changed" in undo(feature, row)
    assert (repo.head(), repo.read("app.txt")) == (merged, "three\n")
    tip = repo.commit("Build on it")
    assert "main has moved" in undo(feature, row) and repo.head() == tip
    repo.git("reset", "-q", "--hard", merged)
    repo.add_remote()
    assert "pushed" in undo(feature, row) and repo.head() == merged
