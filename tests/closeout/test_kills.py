"""A kill at any moment of a close or of its undo.

A moment is just after a git process has run, or just after a file has been renamed into place. SIGKILL lets
nothing tidy up, so a copy of the disk at a moment is what a kill there leaves. One run takes all the copies.
"""

import os
import shutil
from pathlib import Path
from unittest.mock import patch

import pytest

from sess.closeout.actions.base import Context
from sess.closeout.journal import load_journal
from sess.closeout.plan import Wishes
from sess.closeout.planning import look, plan_closes
from sess.closeout.run import begin, run_closes, undo_close
from sess.ledger.workspace import open_workspace
from sess.repo.git import Git
from tests.support.authors import subject
from tests.support.claude_log import ClaudeLog
from tests.support.closing import Checkpoint, add_notes, standing
from tests.support.integration import branch

LINES = "".join(f"line {number}\n" for number in range(20))


class Scene:
    """A close that writes a file, commits, merges into a main that is checked out elsewhere, and prunes."""

    def __init__(self, main, *, pushes):
        self.main, self.sandbox = main, main.sandbox
        shutil.rmtree(main / ".git/hooks")  # git's samples would be most of what each checkpoint copies.
        main.commit("Add files", {"calc.py": "a - b\n", "shared.txt": LINES, "theirs.txt": "1\n"})
        branch(main, "landed", {"helper.py": "pass\n"})
        main.git("merge", "-q", "landed")
        main.git("config", "branch.landed.description", "A helper")
        self.remote = main.add_remote()
        self.repo = repo = main.worktree("feature")
        main.commit("Move on", {"main.txt": "1\n"})
        log = (
            ClaudeLog(repo).prompt("Fix the sign").edit("calc.py", "-", "*").bash("git add calc.py", run=True)
        )
        log.edit("calc.py", "*", "+").write("new.py", "1\n").edit("shared.txt", "line 1\n", "mine\n")
        log.reply("Fixed.")
        for name, text in (("theirs.txt", "staged\n"), ("shared.txt", repo.read("shared.txt") + "by hand\n")):
            repo.write(name, text)
            repo.git("add", name)
        repo.write("theirs.txt", "staged, then changed\n")
        add_notes(log, {"kind": "finding", "text": "Title", "edit": {"path": "README.md", "append": "More."}})

        self.workspace, self.subject = open_workspace(repo.path), subject(log)
        (self.seen,) = plan_closes([look(self.workspace, self.subject, Wishes())])
        wanted = ["fix-now:1", "commit", "merge", "prune:landed", *["push"] * pushes]
        self.picked = [move for move in self.seen.plan.moves if move.id in wanted]
        assert [move.id for move in self.picked] == wanted
        assert {"calc.py", "new.py"} <= set(self.picked[1].paths)
        assert self.picked[1].partial == ("shared.txt",)

    def close(self):
        journal = begin(self.seen, self.picked)
        assert run_closes([Context(self.workspace, journal)]) == []

    def continue_close(self):
        journal = load_journal(self.workspace, self.subject)
        assert run_closes([Context(self.workspace, journal, continues=True)]) == []

    def undo(self):
        """Returns the ids of the moves that stay."""
        journal = load_journal(self.workspace, self.subject)
        return {step.moves[0] for step, stays in undo_close(Context(self.workspace, journal)) if stays}

    def state(self):
        return (
            standing(self.repo),
            self.main.status(),
            (self.main / ".git/config").read_text().count("A helper"),
            sorted(path.name for path in (self.main / ".git/worktrees").iterdir()),
            self.remote.git("for-each-ref", "--format=%(refname) %(tree)"),
        )


def files_in(top):
    files = set()
    for folder, subfolders, names in os.walk(top):
        subfolders[:] = set(subfolders) - {"objects", "hooks", "cache"}
        for name in names:
            details = os.lstat(f"{folder}/{name}")
            files.add((folder, name, details.st_ino, details.st_mtime_ns))
    return files


def kills_during(work, sandbox):
    """Does the work. Returns a copy for each moment that changed something, and whether only in the state."""
    start, replace = Git.start, Path.replace
    kills, seen = [], [(files_in(sandbox.home), files_in(sandbox.state))]

    def look():
        seen.append((files_in(sandbox.home), files_in(sandbox.state)))
        if seen[-1] != seen[-2]:
            kills.append((Checkpoint(sandbox), seen[-1][0] == seen[-2][0]))

    def started(*arguments, **options):
        handle = start(*arguments, **options)
        handle.proc.wait()
        look()
        return handle

    def replaced(*arguments):
        result = replace(*arguments)
        look()
        return result

    with patch.object(Git, "start", started), patch.object(Path, "replace", replaced):
        work()
    return kills


@pytest.fixture(autouse=True)
def _no_fsync():
    """A kill, unlike a power cut, loses nothing that is in the page cache, and syncing is slow."""
    with patch.object(os, "fsync"):
        yield


def test_after_a_kill_of_the_close_continue_reaches_the_end_and_undo_the_start(repo, sandbox):
    scene = Scene(repo, pushes=True)
    start = scene.state()
    kills = kills_during(scene.close, sandbox)
    end = scene.state()
    assert len(kills) > 20 and end != start

    for number, (killed, is_only_recorded) in enumerate(kills):
        # Where the repository is ahead of the journal both ways are tried. Elsewhere they take turns.
        if not is_only_recorded or number % 2:
            killed.restore()
            was_pushed, stays = scene.remote.git("branch", "--list", "feature"), scene.undo()
            if was_pushed:
                assert {"push", "commit"} <= stays and scene.repo.status() == end[0][1], number
            else:
                assert (stays, scene.state()) == (set(), start), number
        if not is_only_recorded or not number % 2:
            killed.restore()
            scene.continue_close()
            assert scene.state() == end, number


def test_a_kill_of_the_undo_leaves_the_index_whole_and_a_second_undo_reaches_the_start(repo, sandbox):
    scene = Scene(repo, pushes=False)
    start, theirs = scene.state(), scene.repo.head(":theirs.txt")
    scene.close()
    kills = kills_during(scene.undo, sandbox)
    assert len(kills) > 10 and scene.state() == start

    for number, (killed, _) in enumerate(kills):
        killed.restore()
        assert scene.repo.head(":theirs.txt") == theirs, number
        assert (scene.undo(), scene.state()) == (set(), start), number
