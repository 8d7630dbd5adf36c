"""Which Codex sessions exist, are live and call, and the records that no recording holds."""

import fcntl
import json
import shutil
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sess.agents.codex.client import CLIENT
from sess.agents.codex.scripts import nested_calls
from sess.agents.reading import UnsupportedTranscriptError, read_digest

ROOT, TWIN, CHILD = (f"01a2aba7-{tail}-7000-8000-0000{tail * 2}" for tail in ("1111", "2222", "3333"))
EARLIER_TURN, LATER_TURN = "01a2aba6-0000-7000-8000-000000000000", "01a2aba8-0000-7000-8000-000000000000"


def event(kind, **fields):
    return "event_msg", {"type": kind, **fields}


def turn(prompt, *records, turn_id=LATER_TURN):
    opening = event("task_started", turn_id=turn_id), event("user_message", message=prompt)
    return *opening, *records, event("task_complete", last_agent_message="Done.")


@pytest.fixture
def rollout(sandbox, repo):
    def write(thread, *records, day="2024/01/02", **meta):
        path = sandbox.home / f".codex/sessions/{day}/rollout-2024-01-02T03-04-05-{thread}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        records = [("session_meta", {"id": thread, "cwd": str(repo.path), **meta}), *records]
        lines = (
            {"timestamp": "2024-01-02T03:04:05Z", "type": kind, "payload": body} for kind, body in records
        )
        path.write_text("".join(json.dumps(line) + "\n" for line in lines))
        return path

    return write


def digest_of(path):
    return read_digest(CLIENT.from_transcript(path))


def test_only_a_lock_that_is_held_makes_a_thread_live_and_never_a_subagent(rollout, sandbox):
    rollout(ROOT), rollout(TWIN), rollout(CHILD, parent_thread_id=ROOT)
    locks = sandbox.home / ".codex/thread-writer-locks"
    locks.mkdir()
    (locks / f"{TWIN}.lock").touch()
    with (locks / f"{ROOT}.lock").open("w") as root, (locks / f"{CHILD}.lock").open("w") as child:
        fcntl.flock(root, fcntl.LOCK_EX)
        fcntl.flock(child, fcntl.LOCK_EX)
        assert [session.id for session in CLIENT.live_sessions()] == [ROOT]
    assert CLIENT.live_sessions() == []


def test_an_older_version_is_live_while_it_holds_its_rollout_open(rollout, sandbox):
    program = shutil.copy(shutil.which("sleep"), sandbox.bin / "codex")
    rollout(TWIN)
    with rollout(ROOT).open("a") as file:
        client = sandbox.spawn(program, "600", stdout=file)
    assert [(session.id, session.live.pid) for session in CLIENT.live_sessions()] == [(ROOT, client.pid)]


def test_threads_of_one_minute_are_told_apart_by_their_tails_wherever_they_are_filed(rollout, repo):
    rollout(ROOT, day="2020/01/01"), rollout(TWIN), rollout(CHILD, parent_thread_id=ROOT)
    assert {each.name for each in CLIENT.stored_sessions(repo.path, time.time() - 600)} == {
        "app-11",
        "app-22",
    }
    assert CLIENT.stored_sessions(repo / "elsewhere", 0) == []
    assert [each.id for each in CLIENT.find("22222222")] == [TWIN]
    assert len(CLIENT.find("01a2aba7")) == 2


def test_a_subagent_calls_as_its_root_whose_work_it_does(rollout, repo):
    source = {"subagent": {"thread_spawn": {"parent_thread_id": ROOT}}}
    patch = event("patch_apply_end", success=True, changes={"a.py": {"type": "add", "content": "a\n"}})
    (
        rollout(ROOT, *turn("Delegate")),
        rollout(CHILD, *turn("Its task", patch), day="2024/01/03", source=source),
    )
    caller = CLIENT.caller({"CODEX_THREAD_ID": CHILD})
    digest = read_digest(caller)
    assert (caller.id, list(digest.files)) == (ROOT, [str(repo / "a.py")])
    assert [each.prompt for each in digest.turns] == ["Delegate"]


def test_an_older_fork_keeps_its_copied_turns_and_a_rollback_drops_its_own(rollout):
    records = *turn("Parent's", turn_id=EARLIER_TURN), *turn("Kept"), *turn("Taken back")
    path = rollout(TWIN, *records, event("thread_rolled_back", num_turns=1), forked_from_id=ROOT)
    turns = [(turn.id, turn.prompt) for turn in digest_of(path).turns]
    assert turns == [("11111111-1", "Parent's"), ("22222222-1", "Kept")]


@pytest.mark.parametrize(
    ("message", "prompts"),
    [
        (
            "# Context from my IDE setup:\n\n## Open tabs:\n- a\n\n## My request for Codex:\nFix it\n",
            ["Fix it"],
        ),
        ("$sess-close now", ["/sess-close now"]),
        ("$HOME is wrong", ["$HOME is wrong"]),
        ("<environment_context>\n</environment_context>", []),
    ],
)
def test_a_prompt_is_only_what_the_person_said(message, prompts, rollout):
    assert [each.prompt for each in digest_of(rollout(ROOT, *turn(message))).turns] == prompts


def test_a_rollout_of_an_unknown_shape_is_not_an_empty_session(rollout):
    path = rollout(ROOT)
    path.write_text('{"record_type": "state"}\n')
    with pytest.raises(UnsupportedTranscriptError):
        digest_of(path)


@given(st.text(), st.text())
def test_a_scripts_commands_are_read_whatever_they_hold(first, second):
    calls = (f"await tools.exec_command({{cmd: {json.dumps(each)}}});" for each in (first, second))
    source = "// it's two: tools.not_this()\n" + "\n".join(calls)
    assert nested_calls(source) == [("exec_command", {"cmd": first}), ("exec_command", {"cmd": second})]


def test_a_patch_is_found_in_the_variable_that_holds_it():
    patch = "*** Begin Patch\n*** Add File: a.js\n+tools.exec_command({cmd: 'x'})\n*** End Patch"
    source = f"const patch = `{patch}`;\ntext(await tools.apply_patch(patch));"
    assert nested_calls(source) == [("apply_patch", {"input": patch})]
