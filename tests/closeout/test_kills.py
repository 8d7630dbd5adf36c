"""SIGKILL at any moment of a close or of its undo.

A moment is just after a git process has started, or just after a file has been renamed into place. A first
run finds the moments at which the disk differs from the moment before, and each of those gets a real kill.
"""

import itertools
import json
import os
import shutil
import signal
from pathlib import Path

import psutil
import pytest

from sess.closeout.actions.base import Context
from sess.closeout.journal import load_journal
from sess.closeout.run import begin, run_journal
from sess.closeout.saved_plans import load_plan
from sess.closeout.undo import undo_close
from sess.ledger.model import Subject
from sess.ledger.workspace import open_workspace
from sess.repo.git import Git
from tests.support.claude_log import ClaudeLog
from tests.support.closing import Checkpoint, add_notes, standing, succeed
from tests.support.integration import branch
from tests.support.waiting import wait_for

LINES = "".join(f"line {number}\n" for number in range(20))


@pytest.fixture(autouse=True)
def _no_fsync(monkeypatch):
    """A kill, unlike a power cut, loses nothing that is in the page cache, and syncing is slow."""
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)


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

        self.workspace, self.subject = open_workspace(repo.path), Subject("claude", log.id, log.id, "app")
        self.plan = load_plan(self.workspace.store, self.subject, succeed(log, "close", "--dry-run")["plan"])
        wanted = ["fix-now:1", "commit", "merge", "prune:landed", *["push"] * pushes]
        self.picked = [move for move in self.plan.moves if move.id in wanted]
        assert [move.id for move in self.picked] == wanted
        assert {"calc.py", "new.py"} <= set(self.picked[1].paths)
        assert self.picked[1].partial == ("shared.txt",)

    def close(self):
        journal = begin(self.workspace, self.subject, self.plan, self.picked)
        assert run_journal(Context(self.workspace, journal)) is None

    def continue_close(self):
        journal = load_journal(self.workspace, self.subject)
        assert run_journal(Context(self.workspace, journal, continues=True)) is None

    def undo(self):
        """Returns the ids of the moves that stay."""
        journal = load_journal(self.workspace, self.subject)
        return {reversal.id for reversal in undo_close(self.workspace, journal) if reversal.stays}

    def state(self):
        return (
            standing(self.repo),
            self.main.status(),
            (self.main / ".git/config").read_text().count("A helper"),
            sorted(path.name for path in (self.main / ".git/worktrees").iterdir()),
            self.remote.git("for-each-ref", "--format=%(refname) %(tree)"),
        )


def at_each_moment(callback):
    """The callback gets the git process that has just started, if the moment is about one."""
    start, replace = Git.start, Path.replace

    def started(*arguments, **options):
        handle = start(*arguments, **options)
        callback(handle.proc)
        return handle

    def replaced(*arguments):
        result = replace(*arguments)
        callback(None)
        return result

    Git.start, Path.replace = started, replaced


def in_a_fork(work):
    if (pid := os.fork()) == 0:
        try:
            work()
            os._exit(0)
        finally:
            os._exit(1)
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def disk(sandbox):
    files = set()
    for top in (sandbox.home, sandbox.state):
        for folder, subfolders, names in os.walk(top):
            subfolders[:] = set(subfolders) - {"objects", "hooks", "cache"}
            for name in names:
                details = os.lstat(f"{folder}/{name}")
                files.add((folder, name, details.st_ino, details.st_mtime_ns))
    return hash(frozenset(files))


def distinct_moments(sandbox, work):
    """Does the work to its end, and returns the numbers of the moments at which it had changed something."""
    seen = [disk(sandbox)]

    def look(git):
        if git:
            git.wait()
        seen.append(disk(sandbox))

    def watched_work():
        at_each_moment(look)
        work()
        (sandbox.root / "seen").write_text(json.dumps(seen))

    assert in_a_fork(watched_work) == 0
    pairs = itertools.pairwise(json.loads((sandbox.root / "seen").read_text()))
    return [moment for moment, (before, after) in enumerate(pairs) if before != after]


def kill_at(moment, sandbox, work):
    """Returns once the git process that outlives the kill has ended too."""
    moments, orphan = itertools.count(), sandbox.root / "orphan"

    def die(git):
        if next(moments) == moment:
            orphan.write_text(str(git.pid if git else os.getpid()))
            os.kill(os.getpid(), signal.SIGKILL)

    def doomed_work():
        at_each_moment(die)
        work()

    def has_ended():
        try:
            return psutil.Process(int(orphan.read_text())).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    assert in_a_fork(doomed_work) == -signal.SIGKILL
    wait_for(has_ended, "git end")


def test_after_a_kill_of_the_close_continue_reaches_the_end_and_undo_the_start(repo, sandbox):
    scene = Scene(repo, pushes=True)
    checkpoint, start = Checkpoint(sandbox), scene.state()
    moments = distinct_moments(sandbox, scene.close)
    end = scene.state()
    assert len(moments) > 20 and end != start

    for moment in moments:
        checkpoint.restore()
        kill_at(moment, sandbox, scene.close)
        killed, was_pushed = Checkpoint(sandbox), scene.remote.git("branch", "--list", "feature")
        stays = scene.undo()
        if was_pushed:
            assert {"push", "commit"} <= stays, moment
            assert scene.repo.status() == end[0][1], moment
        else:
            assert (stays, scene.state()) == (set(), start), moment
        killed.restore()
        killed.discard()
        scene.continue_close()
        assert scene.state() == end, moment


def test_a_kill_of_the_undo_leaves_the_index_whole_and_a_second_undo_reaches_the_start(repo, sandbox):
    scene = Scene(repo, pushes=False)
    start, theirs = scene.state(), scene.repo.head(":theirs.txt")
    scene.close()
    checkpoint = Checkpoint(sandbox)
    moments = distinct_moments(sandbox, scene.undo)
    assert len(moments) > 10 and scene.state() == start

    for moment in moments:
        checkpoint.restore()
        kill_at(moment, sandbox, scene.undo)
        assert scene.repo.head(":theirs.txt") == theirs, moment
        assert (scene.undo(), scene.state()) == (set(), start), moment
