"""Which Codex sessions exist, are live and call, and the records that no recording holds."""

import fcntl
import json
import os
import shutil
import time

import pytest
import pyzstd

from sess.agents.codex.client import CLIENT
from sess.agents.codex.scripts import nested_calls
from sess.agents.reading import read_digest
from sess.agents.texts import edit_of, prompt_of, reply_of
from sess.base import processes
from sess.base.errors import SessError

ROOT, TWIN, CHILD = (f"01a2aba7-{tail}-7000-8000-0000{tail * 2}" for tail in ("1111", "2222", "3333"))
EARLIER_TURN, LATER_TURN = "01a2aba6-0000-7000-8000-000000000000", "01a2aba8-0000-7000-8000-000000000000"


def event(kind, **fields):
    return "event_msg", {"type": kind, **fields}


def turn(prompt, *records, turn_id=LATER_TURN):
    opening = event("task_started", turn_id=turn_id), event("user_message", message=prompt)
    return *opening, *records, event("task_complete", last_agent_message="Done.")


@pytest.fixture
def rollout(sandbox, repo):
    def write(thread, *records, day="2024/01/02", page="", **meta):
        path = sandbox.home / f".codex/sessions/{day}/rollout-2024-01-02T03-04-05-{thread}{page}.jsonl"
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
        if processes.IS_LINUX:  # There the holder is known whatever its program is called.
            assert CLIENT.live_sessions()[0].pid == os.getpid()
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
    assert [prompt_of(turn) for turn in digest.turns] == ["Delegate"]


@pytest.mark.parametrize(("payload", "task"), [("Review the diff", "Review the diff"), ("", "review")])
def test_a_subagent_that_is_read_alone_has_its_task_as_a_turn(rollout, payload, task):
    content = [{"type": "input_text", "text": f"Message Type: NEW_TASK\nPayload:\n{payload}"}]
    own = [
        event("task_started", turn_id=LATER_TURN),
        ("response_item", {"type": "agent_message", "recipient": "/root/review", "content": content}),
        event("agent_message", message="No findings.", phase="final_answer"),
    ]
    copied = turn("The parent's", turn_id=EARLIER_TURN)
    path = rollout(CHILD, *copied, *own, forked_from_id=ROOT, source={"subagent": "review"})
    turns = [(prompt_of(turn), reply_of(turn), turn.state) for turn in digest_of(path).turns]
    assert turns == [(task, "No findings.", "ended")]


def test_a_thread_has_its_newest_name_and_subagents_from_a_day_before_its_own(rollout, sandbox):
    path = rollout(ROOT, *turn("Delegate"))
    child = rollout(CHILD, day="2024/01/01", parent_thread_id=ROOT)
    rollout(TWIN, day="2023/12/31", parent_thread_id=ROOT)
    names = [json.dumps({"id": ROOT, "thread_name": name}) + "\n" for name in ("Old", "New")]
    (sandbox.home / ".codex/session_index.jsonl").write_text("".join(names))
    assert (digest_of(path).title, CLIENT.subagent_files(path, ROOT)) == ("New", [str(child)])


@pytest.mark.parametrize("name", ["local_shell", "container.exec", "shell"])
def test_the_shell_calls_of_early_versions_and_a_patch_among_their_words(rollout, repo, name):
    patch = "*** Begin Patch\n*** Add File: a.py\n+print('a')\n*** End Patch"
    records = []
    for command, output in (
        (["apply_patch", patch], "Success. Updated the following files:\nA a.py\n"),
        (["bash", "-lc", "pytest"], "1 passed"),
    ):
        arguments = json.dumps({"command": command, "workdir": "src"})
        call = {"type": "function_call", "name": name, "arguments": arguments}
        if name == "local_shell":
            call = {"type": "local_shell_call", "action": {"command": command, "working_directory": "src"}}
        wrapped = json.dumps({"output": output, "metadata": {"exit_code": 0}})
        for item in (call, {"type": "function_call_output", "output": wrapped}):
            records.append(("response_item", item | {"call_id": command[0]}))
    digest = digest_of(rollout(ROOT, *turn("Add it", *records)))
    ((path, (touch,)),) = digest.files.items()
    assert (path, edit_of(touch, path).after) == (str(repo / "src/a.py"), "print('a')\n")
    assert [check.passed for check in digest.turns[0].checks] == [True]


def test_questions_asked_in_passing_are_open_until_each_has_its_answer(rollout):
    asking = event("agent_message", id="q", questions=[{"title": "Port?"}, {"title": "Host?"}])
    answers = []
    for index, answer in enumerate(["8080", "local"]):
        reply = [{"answer": answer, "questionItemId": json.dumps(["tool", "q", index])}]
        answers.append(
            event("user_message", message=f"<send_user_message_question_reply>{json.dumps(reply)}")
        )
    for given, expected in ((answers[:1], None), (answers, ("8080", "local"))):
        (only_turn,) = digest_of(rollout(ROOT, *turn("Serve it", asking, *given))).turns
        assert [ask.answers for ask in only_turn.asks] == [expected]


def test_an_older_fork_keeps_its_copied_turns_and_a_rollback_drops_its_own(rollout):
    records = *turn("Parent's", turn_id=EARLIER_TURN), *turn("Kept"), *turn("Taken back")
    path = rollout(TWIN, *records, event("thread_rolled_back", num_turns=1), forked_from_id=ROOT)
    turns = [(turn.id, prompt_of(turn)) for turn in digest_of(path).turns]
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
    assert [prompt_of(turn) for turn in digest_of(rollout(ROOT, *turn(message))).turns] == prompts


def base(path, page, line_count):
    """The `history_base` that keeps the first lines of a page."""
    kept = path.read_bytes().splitlines(keepends=True)[:line_count]
    return {"thread_id": page, "end_ordinal_exclusive": line_count, "end_byte_offset": len(b"".join(kept))}


def compress(path):
    packed = path.with_name(f"{path.name}.zst")
    packed.write_bytes(pyzstd.compress(path.read_bytes()))
    path.unlink()
    return packed


def test_the_pages_of_a_rewound_thread_are_one_session(rollout, repo):
    first = rollout(ROOT, *turn("One"), *turn("Taken back"))
    second = rollout(ROOT, *turn("Two"), *turn("Gone"), page=f"_{TWIN}", history_base=base(first, ROOT, 4))
    rollout(
        ROOT,
        *turn("Three"),
        page=f"_{CHILD}",
        history_base=base(second, TWIN, 4) | {"end_ordinal_exclusive": 8},
    )
    [session] = CLIENT.stored_sessions(repo.path, 0)
    assert CLIENT.caller({"CODEX_THREAD_ID": ROOT}) == CLIENT.from_transcript(first) == session
    digest = read_digest(session)
    compress(first)
    assert [prompt_of(turn) for turn in digest.turns] == ["One", "Two", "Three"]
    assert (len({turn.id for turn in digest.turns}), digest.forked_from) == (3, None)


def test_a_fork_begins_with_its_parents_page(rollout):
    parent = rollout(ROOT, *turn("Shared"), *turn("The parent's own"))
    digest = digest_of(rollout(TWIN, *turn("Mine"), forked_from_id=ROOT, history_base=base(parent, ROOT, 4)))
    assert [(turn.id, prompt_of(turn)) for turn in digest.turns] == [
        ("11111111-1", "Shared"),
        ("22222222-1", "Mine"),
    ]
    assert digest.forked_from == ROOT


def test_a_compressed_rollout_is_read_and_a_damaged_one_is_named(rollout):
    packed = compress(rollout(ROOT, *turn("One"), *turn("Two")))
    [session] = CLIENT.find(ROOT)
    assert [prompt_of(turn) for turn in reversed(read_digest(session).turns)] == ["Two", "One"]
    packed.write_bytes(packed.read_bytes()[:-20])
    with pytest.raises(SessError, match="compressed data is damaged"):
        read_digest(session)


def test_a_goal_is_a_request_until_it_is_paused(rollout):
    goal = {"objective": "make the tests pass", "status": "active", "createdAt": 1}
    records = [
        event("thread_goal_updated", goal=goal),
        event("task_started"),
        event("thread_goal_updated", goal=goal | {"status": "paused"}),
        event("turn_aborted"),
    ]
    [request] = digest_of(rollout(ROOT, *records)).turns
    assert (prompt_of(request), request.state) == ("/goal make the tests pass", "interrupted")


def test_a_final_answer_ends_the_turn_and_hides_the_apps_buttons(rollout):
    answer = event(
        "agent_message", message='Shall I merge it?\n\n::git-push{branch="a"}', phase="final_answer"
    )
    digest = digest_of(rollout(ROOT, *turn("Push it", answer)[:-1], source="exec"))
    assert [(turn.state, reply_of(turn)) for turn in digest.turns] == [("ended", "Shall I merge it?")]
    assert digest.headless


def test_a_review_in_json_reads_as_text(rollout):
    place = {"absolute_file_path": "/app/a.py", "line_range": {"start": 7}}
    finding = {"title": "[P1] Close the file", "body": "It leaks.", "code_location": place}
    review = {
        "findings": [finding],
        "overall_correctness": "patch is incorrect",
        "overall_explanation": "A leak.",
    }
    answer = event("agent_message", message=json.dumps(review), phase="final_answer")
    [request] = digest_of(rollout(ROOT, *turn("Review it", answer))).turns
    assert (
        reply_of(request)
        == "Review: patch is incorrect. A leak.\n\n- [P1] Close the file (`/app/a.py:7`). It leaks."
    )


def test_a_rollout_of_an_unknown_shape_is_not_an_empty_session(rollout):
    path = rollout(ROOT)
    path.write_text('{"record_type": "state"}\n')
    with pytest.raises(SessError, match="is unsupported"):
        digest_of(path)


def test_a_scripts_commands_are_read_whatever_they_hold():
    first, second = "echo \"a\\\" 'b' `c` // d\n", "tools.other({cmd: 'é😀\\n'})\u2028"
    calls = (f"await tools.exec_command({{cmd: {json.dumps(each)}}});" for each in (first, second))
    source = "// it's two: tools.not_this()\n" + "\n".join(calls)
    assert nested_calls(source) == [("exec_command", {"cmd": first}), ("exec_command", {"cmd": second})]


def test_a_patch_is_found_in_the_variable_that_holds_it():
    patch = "*** Begin Patch\n*** Add File: a.js\n+tools.exec_command({cmd: 'x'})\n*** End Patch"
    source = f"const patch = `{patch}`;\ntext(await tools.apply_patch(patch));"
    assert nested_calls(source) == [("apply_patch", {"input": patch})]
