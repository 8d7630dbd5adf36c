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


@pytest.fixture
def log(repo):
    files = {
        "SESSION-STATE/login-90cbabd7.md": CARRY,
        "docs/work/README.md": cards.counter_readme("`BUG-011`"),
    }
    repo.commit("Add ledgers", files | cards.card_file("BUG-012", cards.PLAN))
    return bug_fixed(repo).go_live()


def stopped_at(point, fault, log, command):
    """The run in which `fault` meets the write with this number. None if there are fewer."""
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
    return result if met.exists() else None


def outcome(log):
    """Files, history, items and set-up. A card's ID may have been wasted, so its first line is left out."""
    files, _, _, *history = standing(log.repo)
    texts = sorted(data.partition(b"\n")[2] for path, data in files.items() if "README" not in path)
    items = forked_sess(log, "status", "--json").json["items"]
    installed = sorted(log.config.glob("skills/*/*")), (log.config / "settings.json").exists()
    return (
        texts,
        history,
        sorted(item["text"] for item in items if item["workstream"] != "Repository"),
        installed,
    )


@pytest.mark.parametrize("fault", ["full", "ctrl-c"])
@pytest.mark.parametrize("name", COMMANDS)
def test_it_finishes_or_a_second_run_does(log, name, fault):
    command = COMMANDS[name]
    if name == "undo":
        log.sess("close", "--park", "--yes")
    start = Checkpoint(log.sandbox)
    assert forked_sess(log, *command).code == 0
    whole = outcome(log)
    for point in count():
        start.restore()
        if not (result := stopped_at(point, fault, log, command)):
            break
        assert result.code in (0, 1 if fault == "full" else 130)
        if fault == "full" and result.code:
            assert "No space left on device" in result.err and "Check the free space" in result.err
        if result.code and "notes are stored" not in result.err:
            forked_sess(log, *command)
        compared = 2 if "will not know whose" in result.err else None
        assert outcome(log)[:compared] == whole[:compared], (point, result.err)
    assert point


def test_a_take_that_cannot_touch_the_carry_inherits_nothing(log, monkeypatch):
    replace, before = Path.replace, outcome(log)

    def outside_the_worktree(source, target):
        if target.is_relative_to(log.repo.path):
            raise OSError(errno.EROFS, os.strerror(errno.EROFS))
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", outside_the_worktree)
    assert "Read-only file system" in forked_sess(log, *COMMANDS["resume"]).err
    assert outcome(log) == before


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


@pytest.mark.parametrize("command", ["list", "needs", "doctor", "lint"])
def test_a_report_ends_quietly_when_its_reader_has_gone(log, command):
    assert into_a_closed_pipe(log, command) == (141, "")


def test_a_closed_pipe_does_not_hide_where_a_copy_is(log):
    log.repo.write(CARD, log.repo.read(CARD) + "\nNever committed.\n")
    code, said = into_a_closed_pipe(log, *COMMANDS["resolve"])
    assert code == 141 and "Never committed." in Path(said.split()[-1]).read_text()
