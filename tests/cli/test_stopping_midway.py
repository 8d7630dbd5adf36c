"""A command that is stopped between two of its writes, by a full disk, by Ctrl-C or by its reader."""

import errno
import os
import signal
import subprocess
from itertools import count
from pathlib import Path

import pytest

from tests.support import cards
from tests.support.closing import Checkpoint, bug_fixed, forked_sess, standing
from tests.support.sandbox import SESS

CARD = "docs/work/BUG-012.md"
CARRY = cards.carry(state="**Open items**\n\n- Wire the parser in")
COMMANDS = {
    "note": ["note", "pending", "Add a test"],
    "resume": ["resume", "login"],
    "log": ["card", "log", "BUG", "It crashes"],
    "append": ["card", "append", "BUG-012", "progress", "Step 1 done"],
    "resolve": ["card", "resolve", "BUG-012", "--why", "It is kept"],
    "fix": ["lint", "--fix"],
    "commit": ["commit", "--yes"],
    "undo": ["undo", "--yes"],
    "setup": ["setup", "--yes", "--agent", "claude"],
}
# The numbers of the writes that are stopped. tests/closeout/test_kills.py has every moment of a close.
STOPS = [
    ("note", "full", [0, 1]),
    ("resume", "full", [0, 1, 2]),
    ("resume", "ctrl-c", [1]),
    ("log", "full", [0, 1]),
    ("log", "ctrl-c", [1]),
    ("append", "full", [0]),
    ("resolve", "full", [1]),
    ("fix", "full", [0]),
    ("commit", "full", [0, 2]),
    ("commit", "ctrl-c", [1]),
    ("undo", "full", [2]),
    ("undo", "ctrl-c", [1]),
    ("setup", "full", [1]),
    ("setup", "ctrl-c", [1]),
]


@pytest.fixture
def log(repo):
    files = {
        "SESSION-STATE/login-90cbabd7.md": CARRY,
        "docs/work/README.md": cards.counter_readme("`BUG-011`"),
    }
    repo.commit("Add ledgers", files | cards.card_file("BUG-012", cards.PLAN))
    return bug_fixed(repo).go_live()


def stopped_at(point, fault, log, command):
    """The run in which `fault` meets the write with this number."""
    writes, replace, met = count(), Path.replace, log.sandbox.root / "met"

    def faulty(source, target):
        number = -1 if "cache" in target.parts else next(writes)
        if number >= point and fault == "full":
            met.touch()
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        if number == point:
            met.touch()
            signal.raise_signal(signal.SIGINT)
        return replace(source, target)

    def prepare():
        signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
        Path.replace = faulty

    met.unlink(missing_ok=True)
    result = forked_sess(log, *command, prepare=prepare)
    assert met.exists(), "The command has fewer writes."
    return result


def outcome(log, name):
    """Files, history, set-up and items. A card's ID may have been wasted, so its first line is left out."""
    files, _, _, *history = standing(log.repo)
    texts = sorted(data.partition(b"\n")[2] for path, data in files.items() if "README" not in path)
    installed = sorted(log.config.glob("skills/*/*")), (log.config / "settings.json").exists()
    items = forked_sess(log, "status", "--json").json["items"] if name in ("note", "resume") else []
    return texts, history, installed, [item["text"] for item in items if item["workstream"] != "Repository"]


@pytest.mark.parametrize(("name", "fault", "points"), STOPS, ids=str)
def test_it_finishes_or_a_second_run_does(log, name, fault, points):
    command = COMMANDS[name]
    if name == "undo":
        log.sess("commit", "--yes")
    start = Checkpoint(log.sandbox)
    assert forked_sess(log, *command).code == 0
    whole = outcome(log, name)
    for point in points:
        start.restore()
        result = stopped_at(point, fault, log, command)
        assert result.code in (0, 1 if fault == "full" else 130)
        if fault == "full" and result.code:
            assert "No space left on device" in result.err and "Check the free space" in result.err
        if result.code and "notes are stored" not in result.err:
            forked_sess(log, *command)
        assert outcome(log, name) == whole, (point, result.err)


def test_a_take_that_cannot_touch_the_carry_inherits_nothing(log, monkeypatch):
    replace, before = Path.replace, outcome(log, "resume")

    def outside_the_worktree(source, target):
        if target.is_relative_to(log.repo.path):
            raise OSError(errno.EROFS, os.strerror(errno.EROFS))
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", outside_the_worktree)
    assert "Read-only file system" in forked_sess(log, *COMMANDS["resume"]).err
    assert outcome(log, "resume") == before


def test_ctrl_c_does_not_part_a_resolved_card_from_its_reason(log):
    assert stopped_at(0, "ctrl-c", log, COMMANDS["resolve"]).code == 0
    assert "It is kept" in log.sess("note", "--list").out


def test_a_reason_that_was_not_kept_is_not_promised(log):
    said = stopped_at(0, "full", log, COMMANDS["resolve"]).err
    assert "The reason was not kept" in said and "records it" not in said


def test_a_full_disk_under_git_is_not_blamed_on_the_signing_key(log):
    words = "error: unable to write loose object file\nfatal: failed to write commit object"
    git, fails = log.sandbox.bin / "git", f'echo "{words}" >&2; exit 128'
    real = git.resolve()
    git.unlink()
    git.write_text(f'#!/bin/sh\ncase "$*" in *" commit "*) {fails};; esac\nexec {real} "$@"\n')
    git.chmod(0o755)
    said = log.sess("commit", "--yes", code=1).err
    assert "Check the free space" in said and "sign" not in said


def into_a_closed_pipe(log, *command):
    reading, writing = os.pipe()
    os.close(reading)
    child = log.sandbox.spawn(SESS, *command, cwd=log.repo.path, stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    said = child.communicate()[1].decode()
    return child.returncode, said


def test_a_report_ends_quietly_when_its_reader_has_gone(log):
    assert into_a_closed_pipe(log, "needs") == (141, "")


def test_a_closed_pipe_does_not_hide_where_a_copy_is(log):
    log.repo.write(CARD, log.repo.read(CARD) + "\nNever committed.\n")
    code, said = into_a_closed_pipe(log, *COMMANDS["resolve"])
    assert code == 141 and "Never committed." in Path(said.split()[-1]).read_text()
