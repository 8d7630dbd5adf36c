"""Dying around each git call of a merge or a prune."""

import itertools
import os

import pytest

from sess.repo.git import Git
from tests.support.integration import branch, rows_of, run, undo


def died_at(call, repo, row):
    """Run the row in a child that vanishes, with no clean-up, before that git call. False if it has fewer."""
    if child := os.fork():
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert code in (0, 9)
        return code == 9
    calls, start, code = itertools.count(), Git.start, 1
    Git.start = lambda *given, **named: os._exit(9) if next(calls) == call else start(*given, **named)
    try:
        run(repo, row)
        code = 0
    finally:
        os._exit(code)


def state(repo):
    """A merge commit's id depends on the time, so trees stand for commits."""
    return (
        repo.git("for-each-ref", "--format=%(refname) %(tree) %(parent)", "refs/heads"),
        repo.git("for-each-ref", "--format=%(objectname)", "refs/sess"),
        repo.git("worktree", "list").count("\n"),
        repo.status(),
    )


@pytest.mark.parametrize("row_id", ["merge", "prune:fix"])
def test_after_a_death_at_any_point_undo_reaches_the_start_and_a_rerun_the_end(repo, row_id):
    feature = repo.worktree("feat")
    feature.commit("Add a feature", {"feat.txt": "feat\n"})
    branch(repo, "fix", {"fix.txt": "fix\n"})
    repo.git("merge", "-q", "fix")
    row, start = rows_of(feature)[row_id], state(repo)
    outcome, end = run(feature, row), state(repo)
    assert undo(feature, row, outcome)[0]
    assert state(repo) == start != end
    for call in itertools.count():
        died = died_at(call, feature, row)
        assert undo(feature, row)[0]
        assert state(repo) == start
        died_at(call, feature, row)
        outcome = run(feature, row)
        assert state(repo) == end
        assert undo(feature, row, outcome)[0]
        if not died:
            break
    assert call > 3
