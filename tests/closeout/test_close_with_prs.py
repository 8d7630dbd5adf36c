"""What GitHub says decides prunes and pushes, through the whole close."""

import pytest

from tests.support.integration import branch


@pytest.fixture
def remote(github, repo):
    return github.host(repo)


@pytest.fixture
def fix(repo, remote):
    tip = branch(repo, "fix", {"fix.txt": "work\n"})
    repo.git("push", "-q", "-u", "origin", "fix")
    return tip


def rows(repo):
    return {move["id"]: move for move in repo.sess("close", "--dry-run", "--json").json["moves"]}


def test_merged_pr_proves_a_prune_that_undo_takes_back(github, repo, fix):
    github.pull(7, "fix", repo=repo, state="MERGED")
    assert "PR #7" in rows(repo)["prune:fix"]["evidence"]
    repo.sess("close", "--yes")
    assert repo.git("branch", "--list", "fix") == ""
    repo.sess("undo", "--yes")
    assert repo.head("fix") == fix


def test_pr_that_was_closed_merged_elsewhere_or_only_had_the_name_proves_nothing(github, repo, fix):
    github.pull(7, "fix", state="MERGED")
    for name, facts in (("closed", {"state": "CLOSED"}), ("stacked", {"state": "MERGED", "base": "fix"})):
        branch(repo, name, {f"{name}.txt": "work\n"})
        github.pull(len(name) + 10, name, repo=repo, **facts)
    repo.git("branch", "fresh")
    github.pull(8, "fresh", repo=repo, state="MERGED")
    assert rows(repo) == {}


def test_when_github_fails_nothing_is_prunable_on_its_word_and_it_reads_unknown(github, repo, fix):
    github.pull(7, "fix", repo=repo, state="MERGED")
    github.fail("bad gateway")
    plan = repo.sess("close", "--dry-run", "--json").json
    assert plan["moves"] == []
    assert any("unknown" in warning for warning in plan["warnings"])


def test_base_of_an_open_pr_is_not_offered_and_is_unticked_while_that_is_unknown(github, repo, fix):
    repo.git("merge", "-q", "fix")
    github.pull(8, "child", base="fix")
    assert "prune:fix" not in rows(repo)
    github.fail("unauthorized")
    assert not rows(repo)["prune:fix"]["default"]


def test_close_commits_but_leaves_a_merged_prs_branch_unpushed(github, repo, remote, fix):
    github.pull(7, "fix", repo=repo, state="MERGED")
    repo.git("checkout", "-q", "fix")
    repo.write("fix.txt", "more\n")
    push = {move["id"]: move for move in repo.sess("close", "--yes", "--json").json["moves"]}["push"]
    assert (push["default"], push["result"]) == (False, "declined")
    assert "merged" in push["evidence"]
    assert remote.head("fix") == fix != repo.head()
    assert "merged" in rows(repo)["push"]["evidence"]


def test_a_pr_that_is_queued_after_the_plan_was_shown_voids_its_push(github, repo, remote, fix):
    repo.git("checkout", "-q", "fix")
    repo.write("fix.txt", "more\n")
    plan = repo.sess("close", "--dry-run", "--json").json["plan"]
    github.pull(7, "fix", repo=repo, queue="QUEUED")
    again = repo.sess("close", "--plan", plan, "--yes", "--json", code=3).json
    assert "queued" in again["warnings"][0] and not again["moves"][-1]["default"]
    assert remote.head("fix") == repo.head() == fix


def test_default_close_keeps_every_branch_and_worktree_that_has_something_to_lose(github, repo, remote, fix):
    repo.commit("Ignore settings", {".gitignore": ".env\n"})
    repo.git("push", "-q", "origin", ":fix")
    for name, leftover in (("dirty", "notes.txt"), ("configured", ".env")):
        worktree = repo.worktree(name)
        worktree.commit("Work", {f"{name}.txt": "work\n"})
        repo.git("merge", "-q", name)
        worktree.write(leftover, "precious\n")
    repo.git("branch", "fresh")
    before = repo.git("branch"), repo.git("worktree", "list")
    done = repo.sess("close", "--yes", "--json").json
    assert [move["id"] for move in done["moves"]] == ["push"]
    assert [("notes.txt" in text, ".env" in text) for text in sorted(done["warnings"])] == [
        (False, True),
        (True, False),
    ]
    assert (repo.git("branch"), repo.git("worktree", "list")) == before
