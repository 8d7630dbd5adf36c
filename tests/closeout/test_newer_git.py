"""Reftable repositories, and hooks that git's config defines. Put a newer git first on PATH to run these."""

import re

import pytest

from tests.support.claude_log import ClaudeLog
from tests.support.closing import bug_fixed, forked_sess, results, rows, succeed
from tests.support.integration import branch, rows_of, run


def require_git(sandbox, *needed):
    version = tuple(int(part) for part in re.findall(r"\d+", sandbox.run("git", "--version").out)[:2])
    if version < needed:
        pytest.skip(f"git is older than {needed[0]}.{needed[1]}")


@pytest.fixture
def reftable(sandbox):
    require_git(sandbox, 2, 45)
    sandbox.env["GIT_DEFAULT_REF_FORMAT"] = "reftable"
    repo = sandbox.repo()
    assert (repo / ".git/reftable").is_dir()
    return repo


def config_hook(repo, event, command):
    require_git(repo.sandbox, 2, 54)
    repo.git("config", f"hook.my-{event}.event", event)
    repo.git("config", f"hook.my-{event}.command", command)


@pytest.mark.parametrize("operation", ["revert", "cherry-pick"])
def test_nothing_runs_during_a_conflicted_operation_in_a_reftable(reftable, operation):
    branch(reftable, "side", {"README.md": "side\n"})
    reftable.commit("Main", {"README.md": "main\n"})
    reftable.git(operation, "side", check=False)
    log, head = ClaudeLog(reftable).prompt("Add a").write("a", "a\n").reply("Added."), reftable.head()
    assert f"A {operation} is under way" in forked_sess(log, "close", "--yes").err
    assert reftable.head() == head


def test_a_reftable_is_merged_and_pruned_and_both_are_undone(reftable):
    branch(reftable, "landed", {"helper.py": "pass\n"})
    reftable.git("merge", "-q", "landed")
    reftable.git("switch", "-qc", "feature")
    log, before = bug_fixed(reftable), reftable.git("for-each-ref")
    report = succeed(log, "close", "--yes", "--pick", "merge")
    assert results(report) == {"commit": "done", "merge": "done", "prune:landed": "done"}
    succeed(log, "undo", "--yes")
    assert reftable.git("for-each-ref") == before


def test_a_slow_pre_push_hook_in_the_config_is_not_stopped(repo, monkeypatch):
    remote = repo.add_remote()
    config_hook(repo, "pre-push", "sleep 2.5; true")
    monkeypatch.setattr("sess.repo.push._STALL_SECONDS", 2)
    tip = repo.commit("Go on", {"more.txt": "two\n"})
    run(repo, rows_of(repo)["push"])
    assert remote.head() == tip


def test_a_merge_runs_the_configs_merge_hooks_and_not_its_checkout_hook(repo):
    feature = repo.worktree("feature")
    feature.commit("Add a feature", {"feature.txt": "1\n"})
    repo.commit("Move on", {"main.txt": "1\n"})
    config_hook(repo, "post-checkout", "false")
    config_hook(repo, "commit-msg", "echo 'Hooked: yes' >>")
    run(feature, rows_of(feature)["merge"])
    assert repo.head("main^2") == feature.head() and "Hooked: yes" in repo.git("log", "-1", "--format=%B")


def test_no_row_says_that_the_configs_hooks_will_not_run(repo):
    log = bug_fixed(repo)
    config_hook(repo, "pre-commit", "true")
    blanked = {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "core.hooksPath", "GIT_CONFIG_VALUE_0": ""}
    assert rows(log.sess("close", "--dry-run", "--json", env=blanked).json)["commit"]["evidence"] is None
