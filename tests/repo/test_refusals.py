"""The states of a repository in which a change is refused."""

import pytest

from sess.base.errors import SessError
from sess.repo import switching
from sess.repo.branch_files import branch_tips
from sess.repo.checkout import read_checkout, why_uncommittable
from sess.repo.git import Git
from sess.repo.hunks import Hunk, keep_intact_changes
from sess.repo.partial import Part, content_of
from sess.repo.pruning import Branch, delete_branches, new_kept_ref
from sess.repo.worktrees import list_worktrees, removal_obstacle


@pytest.fixture
def git(repo):
    return Git(repo.path)


def test_a_worktree_that_is_being_rebased_is_neither_removed_nor_switched(repo, git):
    other = repo.worktree("fix")
    other.commit("Work", {"fix.txt": "work\n"})
    other.git("rebase", "-q", "--exec", "false", "HEAD~1", check=False)
    assert removal_obstacle(list_worktrees(git)[1]) == "has a rebase under way"
    checkout = read_checkout(Git(other.path), repo / ".git/worktrees/app-fix")
    assert switching.reason_not_to_switch(git, checkout) == "is in the middle of a rebase"
    with pytest.raises(SessError, match="being rebased"):
        switching.start_point(git, repo / ".git", branch_tips(git)[0], "README.md")


def test_a_worktree_with_a_submodule_is_not_removed_and_its_folder_is_not_reused(repo, git, sandbox):
    other = repo.worktree("fix")
    other.git("clone", "-q", sandbox.repo("library").path, "sub")
    (nested,) = read_checkout(Git(other.path)).dirty
    assert why_uncommittable(Git(other.path), nested) == "it is a repository of its own"
    other.commit("Add the library")
    assert removal_obstacle(list_worktrees(git)[1]) == "holds a submodule (sub)"
    repo.path.with_name("app.main").mkdir()
    with pytest.raises(SessError, match="exists already"):
        switching.add_worktree(git, repo.path, "main", "refs/heads/fix")


def test_the_config_is_not_rewritten_while_git_holds_its_lock(repo, git):
    repo.git("branch", "fix")
    repo.git("config", "branch.fix.description", "Kept")
    lock = repo.write(".git/config.lock", "")
    branch = Branch("fix", repo.head(), {"branch.fix.description": "Kept"}, new_kept_ref("fix"))
    with pytest.raises(SessError, match="git is busy"):
        delete_branches(git, repo / ".git", [branch])
    assert lock.exists() and repo.git("config", "branch.fix.description") == "Kept"


def test_hunks_follow_a_newer_commit_unless_it_changed_their_place(repo, git):
    repo.commit("Add it", {"a": "one\ntwo\nthree\n"})
    part = Part("a", repo.head("HEAD:a"), (Hunk(2, 3, ("3\n",)),))
    repo.commit("Add a line", {"a": "zero\none\ntwo\nthree\n"})
    assert content_of(git, part, repo.head("HEAD:a")) == b"zero\none\ntwo\n3\n"
    repo.commit("Change the same line", {"a": "one\ntwo\nTHREE\n"})
    assert content_of(git, part, repo.head("HEAD:a")) is None


def test_hunks_that_only_a_bracket_separates_are_kept_or_left_together():
    base, changed, final = ([f"{line}\n" for line in lines] for lines in ("a}b", "A}B", "A}C"))
    assert keep_intact_changes(base, changed, final) == base
