"""Closes that the first release left unfinished, from the scenes in tests/recorders/stopped_closes.py."""

import pytest

from tests.support.frozen_state import V1, made_newer, thaw
from tests.support.repo import Repo

SCENES = V1.with_name("v1-stopped-closes")
EACH_SCENE = pytest.mark.parametrize("scene", ["commit-refused", "killed-in-merge", "killed-in-prune"])


def stopped(sandbox, scene):
    """The repository and its remote, as the close left them."""
    repo, remote = thaw(sandbox, SCENES / scene, "feature"), Repo(sandbox, sandbox.home / "app-origin.git")
    repo.git("init", "-q", "--bare", remote.path)
    repo.git("remote", "add", "origin", remote.path)
    repo.git("push", "-q", "origin", "origin/main:refs/heads/main")
    repo.write("limits.py", "TRIES = 3\n")
    repo.write("README.md", "# App\n")
    return repo, remote


@EACH_SCENE
def test_it_continues(sandbox, scene):
    repo, remote = stopped(sandbox, scene)

    report = repo.sess("close", "--continue", "--json").json

    results = {move["id"]: move["result"] for move in report["moves"]}
    assert results == dict.fromkeys(["fix-now:1", "commit", "merge", "prune:landed", "push"], "done")
    assert remote.head("main") == remote.head("feature") == repo.head()
    assert remote.git("log", "-2", "--format=%s").split("\n") == ["Try three times", "Merge landed"]
    assert (repo.committed_paths(), repo.git("branch", "--list", "landed")) == (
        ["README.md", "limits.py"],
        "",
    )


@EACH_SCENE
def test_it_is_undone(sandbox, scene):
    repo, remote = stopped(sandbox, scene)

    assert repo.sess("undo", "--yes", "--json").json["stays"] == []

    assert repo.head("main") == repo.head("feature") == remote.head("main")
    assert (repo.head("landed"), repo.git("for-each-ref", "refs/sess")) == (repo.head("main^2"), "")
    assert (repo.status(), repo.read("README.md")) == ([" M limits.py"], "# app\n")


def test_a_newer_merge_record_moves_no_branch(sandbox):
    repo, _ = stopped(sandbox, "killed-in-merge")
    (record,) = sandbox.state.glob("merges/*.json")
    before = made_newer(record), repo.snapshot()
    assert "newer than" in repo.sess("undo", "--yes", code=1).err
    assert (record.read_bytes(), repo.snapshot()) == before
