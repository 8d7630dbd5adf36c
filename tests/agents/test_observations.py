import os
import random
import time
from pathlib import Path

import pytest

from sess.agents.hooks import observing as recorder
from sess.agents.hooks.observations import (
    blob_id,
    file_state,
    load_observations,
    observed_commands,
    saved_content,
)
from sess.ledger.state.retention import tidy_state
from tests.support.hooks import fire, observe_turn, observing

SHELL_EVENTS = {
    "claude": ("Bash", "UserPromptSubmit", "PreToolUse", "PostToolUseFailure", "Stop"),
    "codex": ("Bash", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Interrupt"),
    "gemini": ("run_shell_command", "BeforeAgent", "BeforeTool", "AfterTool", "AfterAgent"),
}


def observations(agent="claude"):
    return load_observations(agent, "s-1")


def blobs(observation):
    return {path: state.blob for path, state in observation.dirty.items()}


@pytest.mark.parametrize("agent", SHELL_EVENTS)
def test_each_clients_hooks_observe_a_turn_and_its_shell_call(sandbox, repo, agent):
    tool, prompted, before, after, stopped = SHELL_EVENTS[agent]
    token = "ghp_" + "a1" * 18
    call = {"tool_name": tool, "tool_input": {"command": f"generate {token}"}, "cwd": repo / "docs"}
    if agent != "gemini":
        call["tool_use_id"] = "call-1"
    repo.write("docs/mine.md", "the person's\n")
    os.utime(repo / "README.md", (1, 1))  # A plain `git status` would now refresh the index.
    index = (repo / ".git/index").stat()

    fire(sandbox, prompted, agent, cwd=repo.path)
    fire(sandbox, before, agent, env={"GIT_DIR": sandbox.home}, **call)
    repo.write("made.py", "x = 1\n")
    fire(sandbox, after, agent, **call)
    fire(sandbox, stopped, agent, cwd=repo.path)

    seen = observations(agent)
    assert [one.moment for one in seen] == ["turn_start", "before_command", "after_command", "turn_end"]
    (command,) = observed_commands(seen)
    assert (command.command, command.changed) == ("generate [redacted]", ["made.py"])
    assert (command.after.root, command.after.head) == (repo.path, repo.head())
    assert blobs(seen[-1]) == {name: repo.git("hash-object", name) for name in ("docs/mine.md", "made.py")}
    assert saved_content(blobs(seen[-1])["made.py"]) == b"x = 1\n"
    assert saved_content(blobs(seen[-1])["docs/mine.md"]) is None
    assert (repo / ".git/index").stat().st_ino == index.st_ino
    assert token not in Path(recorder.log_file(agent, "s-1")).read_text()


def test_every_kind_of_dirty_path_is_identified(sandbox):
    repo = sandbox.repo("kinds", {"gone.txt": "a\n", "old name.txt": "b\n", ".gitignore": "*.log\n"})
    odd = os.fsdecode(b"caf\xe9 \n.txt")
    (repo / "gone.txt").unlink()
    repo.git("mv", "old name.txt", "new name.txt")
    repo.write(odd, "c\n")
    repo.write("ignored.log", "d\n")
    (repo / "link").symlink_to("nowhere")
    with open(repo / "huge.bin", "wb") as huge:
        huge.truncate(11 * 1024 * 1024)
    observe_turn(sandbox, "s-1", repo.path, "turn_end")
    assert blobs(observations()[0]) == {
        "gone.txt": None,
        "old name.txt": None,
        "new name.txt": blob_id(b"b\n"),
        odd: blob_id(b"c\n"),
        "link": blob_id(b"nowhere"),
        "huge.bin": file_state(repo / "huge.bin").blob,
    }
    assert file_state(repo / "huge.bin").blob.startswith("stat:")


@pytest.mark.parametrize("seed", range(3))
def test_the_log_replays_to_the_worktree_at_every_step(sandbox, repo, seed):
    chance, expected = random.Random(seed), []
    for _ in range(15):
        path = repo / chance.choice("abc")
        if chance.random() < 0.3:
            path.unlink(missing_ok=True)
        else:
            path.write_text(chance.choice("xyz"))  # Same size, and within one tick of a coarse clock.
        observe_turn(sandbox, "s-1", repo.path, "turn_end")
        expected.append({file.name: blob_id(file.read_bytes()) for file in repo.path.glob("[abc]")})
    assert [blobs(one) for one in observations()] == expected


def test_overlapping_calls_pair_up_and_an_unfinished_one_is_left_out(sandbox, repo):
    with observing(sandbox, "s-1", repo.path, "slow"):
        with observing(sandbox, "s-1", repo.path, "quick"):
            repo.write("a", "")
        repo.write("b", "")
    fire(sandbox, "PreToolUse", tool_name="Bash", tool_use_id="denied", cwd=repo.path)
    paired = [(command.command, command.changed) for command in observed_commands(observations())]
    assert paired == [("quick", ["a"]), ("slow", ["a", "b"])]


def test_a_wait_for_permission_is_not_part_of_the_command(sandbox, repo):
    call = {"tool_name": "Bash", "tool_use_id": "call-1", "cwd": repo.path}
    fire(sandbox, "PreToolUse", **call)
    fire(sandbox, "PostToolUse", duration_ms=1, **call)
    (command,) = observed_commands(observations())
    assert command.before.at < command.started == pytest.approx(command.ended - 0.001, abs=1e-4)


def test_a_damaged_line_never_yields_a_partial_observation(sandbox, repo):
    for name in "abc":
        repo.write(name, "")
        observe_turn(sandbox, "s-1", repo.path, "turn_end")
    log = Path(recorder.log_file("claude", "s-1"))
    first, second, third = log.read_bytes().splitlines(keepends=True)
    log.write_bytes(first + second[:30] + third)
    assert [sorted(one.dirty) for one in observations()] == [["a"]]
    log.unlink()
    observe_turn(sandbox, "s-1", repo.path, "turn_end")
    assert [sorted(one.dirty) for one in observations()] == [["a", "b", "c"]]


def test_a_slow_git_is_stopped_and_not_waited_for_again_at_once(sandbox, repo, monkeypatch):
    (sandbox.bin / "git").unlink()
    (sandbox.bin / "git").write_text("#!/bin/sh\nexec sleep 600\n")
    (sandbox.bin / "git").chmod(0o755)
    monkeypatch.setattr(recorder, "SECONDS_LIMIT", 0.05)
    observe_turn(sandbox, "s-1", repo.path, "turn_end")
    (sandbox.bin / "git").unlink()
    monkeypatch.setattr(recorder, "SECONDS_LIMIT", 60)
    observe_turn(sandbox, "s-1", repo.path, "turn_end")
    assert observations() == []
    later = time.time() + recorder.PAUSE_SECONDS
    monkeypatch.setattr(time, "time", lambda: later)
    observe_turn(sandbox, "s-1", repo.path, "turn_end")
    assert len(observations()) == 1


def test_observations_and_copies_expire(sandbox, repo):
    with observing(sandbox, "s-1", repo.path, "generate"):
        repo.write("made.py", "x = 1\n")
    for path in (sandbox.state / "observations").iterdir():
        os.utime(path, (1, 1))
    tidy_state()
    assert not (sandbox.state / "observations").exists()
