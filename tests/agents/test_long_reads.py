"""A long read takes other roads: a second process, another parser, lines that are only skimmed."""

import os
import shutil
import signal
from pathlib import Path

import pytest

from sess.agents import following, lines, reading
from sess.agents.claude import transcript
from sess.agents.clients import client
from sess.agents.codex.rollout import RolloutReader
from sess.base import forks
from sess.base.notices import take_warnings
from sess.ledger.story import exchanges
from sess.ledger.story.telling import tell
from tests.support.claude_log import ClaudeLog

FIXTURES = Path(__file__).parent.parent / "fixtures"
RECORDED = [
    path
    for agent in ("claude", "codex", "gemini")
    for path in sorted((FIXTURES / agent).glob("*.jsonl"))
    if path.stem != "screens"
] + sorted((FIXTURES / "codex/edits").glob("*.jsonl"))[:1]


@pytest.fixture
def read(sandbox, monkeypatch):
    """`read(path)` plainly, or `read(path, as_long=True)`. Each starts from nothing."""
    forked = []
    fork = os.fork
    monkeypatch.setattr(os, "fork", lambda: forked.append(True) or fork())
    monkeypatch.setattr(forks, "_may_fork", lambda: True)  # pytest's workers have threads.

    def read(path, agent="claude", as_long=False):
        shutil.rmtree(sandbox.state, ignore_errors=True)
        forked.clear()
        with monkeypatch.context() as patch:
            patch.setattr(transcript, "_WORTH_SKIMMING", 0 if as_long else 1 << 30)
            if not as_long:
                patch.setattr(RolloutReader, "skim", lambda self, line: None)
            else:
                patch.setattr(reading, "_LONG_READ", 0)
                patch.setattr(lines, "_WORTH_MSGSPEC", 0)
                patch.setattr(following, "_BATCH_BYTES", 1000)
                patch.setattr(exchanges, "_WORTH_A_PROCESS", 0)
            digest = reading.read_digest(client(agent).from_transcript(path))
            story = tell("story", digest, "interrupted")
        assert bool(forked) == as_long
        return digest, story.items, take_warnings()

    return read


@pytest.mark.parametrize("path", RECORDED, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_recording_reads_the_same_either_way(read, path):
    agent = path.relative_to(FIXTURES).parts[0]
    assert read(path, agent, as_long=True) == read(path, agent)


@pytest.fixture
def log(repo):
    log = ClaudeLog(repo)
    for number in range(12):
        log.prompt(f"Add step {number}").write(f"step{number}.py", "pass\n")
        log.result(log.call("Read", file_path="a.py"), ',"timestamp":"1999-01-01T00:00:00Z"' * 200)
        log.reply("Added. Shall I test it?").append([number])
    log.subagent().write("helper.py", "pass\n")
    log.prompt("Look around").deny(log.call("Read", file_path=".env"), "Never read that file")
    return log.result(log.call("Grep", pattern="step"), "step\n" * 2000)


def test_skimming_loses_no_ending_of_a_call_and_no_refusal(read, log):
    digest, _, warnings = found = read(log.path, as_long=True)
    assert found == read(log.path)
    assert not digest.open_calls and digest.turns[-1].feedback == ("Never read that file",)
    assert len(digest.files) == 13 and warnings == [f"Skipped 12 damaged lines in {log.path}."]


@pytest.mark.parametrize("lines_read", [0, 7, 40])
def test_a_second_process_that_dies_costs_nothing(read, log, monkeypatch, lines_read):
    expected, parent, seen = read(log.path), os.getpid(), []
    skim = transcript.TranscriptReader.skim

    def skim_or_die(self, line):
        if os.getpid() != parent and len(seen) == lines_read:
            os.kill(os.getpid(), signal.SIGKILL)
        seen.extend([line] * (os.getpid() != parent))
        return skim(self, line)

    monkeypatch.setattr(transcript.TranscriptReader, "skim", skim_or_die)
    assert read(log.path, as_long=True) == expected


def test_a_line_with_several_results_is_read_whole(read, log):
    calls = log.call("Read", file_path="a.py"), log.call("Bash", command="touch made.py")
    log.user([{"tool_use_id": each, "type": "tool_result", "content": "done"} for each in calls])
    digest, _, _ = read(log.path, as_long=True)
    assert not digest.open_calls and str(log.repo / "made.py") in digest.files


def test_a_file_that_is_replaced_during_the_read_is_read_again(read, log, monkeypatch):
    other = ClaudeLog(log.repo).prompt("Start over").reply("Done. " * 50_000)
    ahead = forks.ahead

    def ahead_then_replace(items):
        yield from ahead(items)
        if other.path.exists():
            other.path.replace(log.path)

    monkeypatch.setattr(forks, "ahead", ahead_then_replace)
    read(log.path, as_long=True)
    digest = reading.read_digest(client("claude").from_transcript(log.path))
    assert [turn.prompt for turn in digest.turns] == ["Start over"]


def test_an_unreadable_subagent_costs_no_second_read(read, log, monkeypatch):
    log.subagent().path.symlink_to("nowhere")
    digest, _, warnings = read(log.path)
    monkeypatch.delattr(transcript.TranscriptReader, "skim")
    assert reading.read_digest(client("claude").from_transcript(log.path)) == digest
    assert take_warnings() == warnings and "Cannot read the subagent" in warnings[0]


def test_words_that_might_lift_a_rule_crowd_out_no_rule(read, repo):
    log = ClaudeLog(repo)
    for number in range(420):
        hint = "Never touch vendor/." if number == 150 else f"You can find it in part{number}.py."
        log.prompt(f"Fix bug {number}. {hint}").reply("Done.")
    digest, _, _ = read(log.path, as_long=True)
    assert tell("story", digest, "interrupted").instructions == ["Never touch vendor/."]


def test_a_machine_that_cannot_fork_reads_alone(monkeypatch):
    def refuse():
        raise BlockingIOError

    monkeypatch.setattr(forks, "_may_fork", lambda: True)
    monkeypatch.setattr(os, "fork", refuse)
    assert list(forks.ahead([1, 2])) == []


def test_leaving_early_ends_the_second_process(monkeypatch):
    monkeypatch.setattr(forks, "_may_fork", lambda: True)
    pids = forks.ahead(iter(os.getpid, None))
    child = next(pids)
    pids.close()
    assert child != os.getpid()
    with pytest.raises(ProcessLookupError):
        os.kill(child, 0)
