"""Scenes and drivers for the tests of `close`, `commit` and `undo`."""

import io
import itertools
import json
import os
import shutil
import signal
import sys
import tempfile
from contextlib import closing, redirect_stderr, redirect_stdout
from functools import cache
from unittest.mock import patch

from sess.cli import boundary
from sess.closeout.journal import Journal
from tests.support.claude_log import ClaudeLog
from tests.support.sandbox import Result, Sandbox

tempfile.gettempdir()  # Python remembers the first answer, which must not lie in a sandbox.

CALC = "def add(a, b):\n    return a - b\n"
PLAN = "## Plan — 2026-01-03\n\n1. Parse the header row\n2. Validate every column\n3. Report rejected lines\n"


def card(card_id, summary, *blocks):
    head = f"# {card_id} — {summary}\n\n**Logged:** 2026-01-02 · **Source:** test\n**Problem:** {summary}.\n"
    return {f"docs/work/{card_id}.md": "\n".join([head + "**Area:** app\n**Prior:** none\n", *blocks])}


def finished_card(card_id, summary):
    return card(card_id, summary, PLAN, "## Progress — 2026-01-04\n\nSteps 1, 2 and 3 done.\n")


def bug_fixed(repo, **options):
    """A session that has fixed `calc.py` and ended its turn."""
    repo.commit("Add the calculator", {"calc.py": CALC})
    log = ClaudeLog(repo, **options).prompt("Fix the sign in add")
    return log.edit("calc.py", "a - b", "a + b").reply("Fixed: add now adds.")


def add_notes(who, *notes):
    """`who` is a repository or a session."""
    who.sess("note", "--from", "-", stdin=json.dumps(notes))


def rows(plan):
    return {move["id"]: move for move in plan["moves"]}


def results(report):
    return {move["id"]: move["result"] for move in report["moves"]}


def worktree_files(repo):
    return {path: data for path, data in repo.snapshot().items() if not path.startswith(".git/")}


def standing(repo):
    """What a person could tell two checkouts apart by. Commit ids hold the time, so trees stand for them."""
    branches = repo.git("for-each-ref", "--format=%(refname) %(tree)", "refs/heads")
    log = repo.git("log", "--branches", "--format=%T %s", "--topo-order")
    return worktree_files(repo), repo.status(), repo.git("ls-files", "-s"), branches, sorted(log.split("\n"))


def busy_close(repo):
    """A session on a feature branch whose close has nearly every kind of row. Returns it and the remote."""
    guide = "# Guide\n\nThe default is 3.\n\nSee teh notes.\n"
    files = {"docs/guide.md": guide, "notes.txt": "mine\n", "util.py": "LIMIT = 1\n"}
    repo.commit("Add docs and cards", files | finished_card("DEBT-002", "Imports are unchecked"))
    repo.commit("Log the import gap", card("GAP-003", "No CSV import", PLAN))
    repo.git("switch", "-qc", "landed")
    repo.commit("Add a helper", {"helper.py": "pass\n"})
    repo.git("switch", "-q", "main")
    repo.git("merge", "-q", "--no-ff", "-m", "Merge landed", "landed")
    remote = repo.add_remote()
    repo.git("switch", "-qc", "feature")
    log = bug_fixed(repo).write("new.py", "NEW = 1\n").reply("Added.")
    repo.write("notes.txt", "mine, staged\n")
    repo.git("add", "notes.txt")
    limit, typo = (
        {"path": "util.py", "old": "= 1", "new": "= 2"},
        {"path": "docs/guide.md", "old": "teh", "new": "the"},
    )
    outcome = {"path": "README.md", "append": "Imports are checked."}
    add_notes(
        log,
        {"kind": "finding", "text": "Raise the limit", "edit": limit},
        {"kind": "finding", "text": "Startup is slow", "type": "DEBT", "why": "needs profiling"},
        {"kind": "doc", "row": "doc-update", "text": "Typo", "edit": typo},
        {"kind": "outcome", "card": "DEBT-002", "text": "Imports are checked", "edit": outcome},
    )
    return log.reply("Noted."), remote


@cache
def warm_up():
    """Half of a close's time goes on lazy imports and patterns, which the forks can inherit.

    It runs a real close, so it must come before a test patches anything.
    """
    with closing(Sandbox()) as sandbox, patch.dict(os.environ, sandbox.env, clear=True):
        repo = sandbox.repo(files=card("GAP-003", "No CSV import", PLAN) | {"README.md": "# app\n"})
        ClaudeLog(repo).prompt("Work on GAP-003").write("csv.py", "pass\n").reply("Added.")
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
            assert boundary.run(["close", "--park", "--yes", "-C", str(repo.path)]) == 0


def forked_sess(log, *arguments, prepare=None):
    """`sess` as the session's own call, which its transcript does not show. It may exit with any code.

    It runs in a fork of this very process if the test uses `monkeypatch`, so that the patches hold, or if
    there is a `prepare`, which is called in the fork first to arrange a kill or the like.
    """
    if not prepare and not log.sandbox.is_patched:
        return log.sandbox.sess(*arguments, "-C", log.repo.path, env=log.env, code=None)
    warm_up()
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        if (pid := os.fork()) == 0:
            try:
                os.environ.update(log.env)
                os.fsync = lambda descriptor: None  # It guards only against a power cut.
                sys.stdout, sys.stderr = out, err
                if prepare:
                    prepare()
                code = boundary.run([*arguments, "-C", str(log.repo.path)])
                err.flush()
                os._exit(code)
            finally:
                os._exit(70)
        code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        out.seek(0)
        err.seek(0)
        result = Result(code, out.read(), err.read())
    assert "sess hit a bug" not in result.err, (log.sandbox.state / "error.log").read_text()
    return result


def succeed(log, *arguments):
    """The JSON of a forked run that must exit 0."""
    result = forked_sess(log, *arguments, "--json")
    assert result.code == 0, result
    return result.json


def killed_after_journal_write(number):
    """For `prepare`: SIGKILL just after the journal has been saved that many times."""

    def prepare():
        save, saves = Journal.save, itertools.count(1)

        def save_then_die(*arguments):
            save(*arguments)
            if next(saves) == number:
                os.kill(os.getpid(), signal.SIGKILL)

        Journal.save = save_then_die

    return prepare


class Checkpoint:
    """A copy of the sandbox's files, to go back to as often as needed."""

    def __init__(self, sandbox):
        self.sandbox, self.copy = sandbox, tempfile.mkdtemp(dir=sandbox.root)
        self.folders = [sandbox.home, sandbox.state]
        sandbox.run("cp", "-a", *self.folders, self.copy)

    def restore(self):
        for folder in self.folders:
            shutil.rmtree(folder, ignore_errors=True)
        self.sandbox.run("cp", "-a", f"{self.copy}/.", self.sandbox.root, cwd=self.sandbox.root)
