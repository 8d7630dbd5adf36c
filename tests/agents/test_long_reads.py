"""A long transcript is read by two processes, which must change nothing but the time."""

import os
import signal

import pytest

from sess.agents import reading
from sess.agents.claude.reader import TranscriptReader
from sess.agents.clients import client
from sess.base import forks
from sess.base.notices import take_warnings
from tests.support.claude_log import ClaudeLog


@pytest.fixture
def log(repo):
    log = ClaudeLog(repo)
    for number in range(12):
        log.prompt(f"Add step {number}").write(f"step{number}.py", "pass\n").reply("Added.").append([number])
    log.subagent().write("helper.py", "pass\n")
    return log


@pytest.fixture
def children(monkeypatch):
    """Calling it makes every read a long one, and returns the list that gains an entry for each fork."""

    def make_reads_long():
        started, fork = [], os.fork
        monkeypatch.setattr(os, "fork", lambda: started.append(True) or fork())
        monkeypatch.setattr(forks, "can_fork", lambda: True)  # pytest's workers have threads.
        monkeypatch.setattr(reading, "_LONG_READ", 0)
        monkeypatch.setattr(reading, "_RECORDS_PER_BATCH", 7)
        return started

    return make_reads_long


def read(log, *, save=False):
    return reading.read_digest(client("claude").from_transcript(log.path), save=save), take_warnings()


def test_two_processes_read_the_same_and_a_later_read_goes_on_from_there(log, children):
    expected = read(log)
    started = children()
    assert read(log, save=True) == expected and len(started) == 2
    digest, _ = read(log.prompt("One more"))
    assert len(digest.turns) == 13


@pytest.mark.parametrize("fatal_line", [b"Add step 0", b"Add step 9"])
def test_a_second_process_that_dies_costs_nothing(log, children, monkeypatch, fatal_line):
    expected, parent = read(log), os.getpid()

    def die_in_the_child(self, line):
        if os.getpid() != parent and fatal_line in line:
            os.kill(os.getpid(), signal.SIGKILL)

    children()
    monkeypatch.setattr(TranscriptReader, "skips", die_in_the_child)
    assert read(log) == expected


def test_a_machine_that_cannot_fork_reads_alone(log, children, monkeypatch):
    def refuse():
        raise BlockingIOError

    expected = read(log)
    children()
    monkeypatch.setattr(os, "fork", refuse)
    assert read(log) == expected


def test_leaving_early_ends_the_second_process():
    pids = forks.ahead(iter(os.getpid, None))
    child = next(pids)
    pids.close()
    with pytest.raises(ProcessLookupError):
        os.kill(child, 0)
