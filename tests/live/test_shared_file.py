"""The real Claude Code, the real Codex and a person edit one file, and each commits their own hunks."""

import pytest

from tests.support import claude_rig, codex_rig
from tests.support.authors import change, numbered
from tests.support.closing import rows, standing

pytestmark = pytest.mark.agents


def committed_changes(repo):
    lines = repo.git("show", "--format=", "-U0").split("\n")
    return [line for line in lines if line.startswith(("-\t", "+\t"))]


# Claude Code records a large file's edits only as patches, in which tabs are spaces.
@pytest.mark.parametrize("size", [30, 900])
def test_each_close_commits_only_its_own_hunks_and_undo_restores_every_byte(claude, codex, repo, size):
    repo.commit("Add the settings", {"app.txt": numbered(size).replace("line_", "\tline_")})
    file = repo / "app.txt"
    first, second = claude.start(repo), codex.start(repo)
    change(repo, "app.txt", "line_7 = 7\n", "line_7 = staged\n")
    repo.git("add", "app.txt")
    edit = claude_rig.edit(file, "line_5 = 5\n", "line_5 = claude\n")
    first.turn("Change the fifth setting", claude_rig.read(file), edit, "Changed it.")
    second.turn(
        "Change the ninth setting", codex_rig.edit(file, "\tline_9 = 9", "\tline_9 = codex"), "Changed it."
    )
    change(repo, "app.txt", "line_11 = 11\n", "line_11 = unstaged\n")
    states = [standing(repo)]

    for pane, number, author in ((first, 5, "claude"), (second, 9, "codex")):
        report = repo.sess("close", "--yes", "--json", "--session", pane.session_id).json
        assert rows(report)["commit"]["partial"] == ["app.txt"]
        assert committed_changes(repo) == [f"-\tline_{number} = {number}", f"+\tline_{number} = {author}"]
        states.append(standing(repo))

    assert repo.git("diff", "--cached", "--numstat") == repo.git("diff", "--numstat") == "1\t1\tapp.txt"
    assert states[2][0] == states[0][0]
    for pane, state in ((second, states[1]), (first, states[0])):
        repo.sess("undo", "--yes", "--session", pane.session_id)
        assert standing(repo) == state
