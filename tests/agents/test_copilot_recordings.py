"""What the reader and the screen scan make of what the real Copilot CLI wrote and drew."""

import fcntl
import json
import os
import re

import pytest

from sess.agents.changes import Replacement
from sess.agents.clients import all_clients
from sess.agents.copilot.client import CLIENT
from sess.agents.copilot.questions import read_answers, read_form
from sess.agents.copilot.terminal import TERMINAL
from sess.agents.copilot.todos import TaskTable
from sess.agents.reading import read_digest
from sess.agents.terminal import SCROLLED, Capture
from sess.agents.texts import edit_of, prompt_of, reply_of, text_at
from sess.base.config import Settings
from sess.base.notices import take_warnings
from sess.fleet.state import read_states
from tests.support.sandbox import PROJECT

FIXTURES = PROJECT / "tests/fixtures/copilot"
APP = "/home/dev/app"


def records_of(name):
    return [json.loads(line) for line in (FIXTURES / f"{name}.jsonl").read_text().splitlines()]


def up_to(name, *words):
    records = records_of(name)
    last = next(n for n, record in enumerate(records) if all(word in json.dumps(record) for word in words))
    return records[: last + 1]


def place(sandbox, records, cwd=APP):
    path = sandbox.home / ".copilot/session-state" / records[0]["data"]["sessionId"] / "events.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    lines = [json.dumps(record, separators=(",", ":")).replace(APP, str(cwd)) + "\n" for record in records]
    path.write_text("".join(lines))
    return path


def digest_of(sandbox, records):
    return read_digest(CLIENT.from_transcript(place(sandbox, records)))


def changes(digest):
    return {
        path.removeprefix(f"{APP}/"): [(touch.change, touch.by) for touch in touches]
        for path, touches in digest.files.items()
    }


def as_older_version(records):
    """Without the fields and the records that are recent, and with the earlier wording of an exit."""
    older = []
    for record in records:
        data = {key: value for key, value in record["data"].items() if key not in ("fileEdits", "delivery")}
        if "shellExecution" in data:
            printed = data["result"]["content"].rpartition("\n")[0]
            code = data.pop("shellExecution")["exitCode"]
            data["result"] = {"content": f"{printed}\n<exited with exit code {code}>"}
        if record["type"] not in ("session.usage_record", "human_response.recorded"):
            older.append(
                {"type": record["type"], "data": data, "id": record["id"], "timestamp": record["timestamp"]}
            )
    return older


VERSIONS = pytest.mark.parametrize("version", [list, as_older_version], ids=["current", "older"])


@VERSIONS
def test_edits_checks_commits_tasks_and_a_subagent(sandbox, version):
    digest = digest_of(sandbox, version(records_of("edits")))
    (turn,) = digest.turns
    assert (prompt_of(turn), reply_of(turn), turn.state) == ("Repair the calculator", "Fixed.", "ended")
    assert [text_at(position) for position in turn.remarks_at] == ["I will start."]
    assert changes(digest) == {
        "calc.py": [("edited", "tool")],
        "test_calc.py": [("created", "tool")],
        "note.md": [("edited", "shell")],
        "audit.md": [("created", "tool")],
    }
    (touch,) = digest.files[f"{APP}/calc.py"]
    assert edit_of(touch, f"{APP}/calc.py").replacements == (Replacement("a - b", "a + b"),)
    (check,) = turn.checks
    assert check.passed is False
    assert "SystemExit: 3" in text_at(check.output_at) and "exit code" not in text_at(check.output_at)
    assert turn.commits == ("Fix add",)
    tasks = {task.text: task.status for task in digest.tasks.values()}
    assert tasks == {"Fix": "done", "Cache": "cancelled", "Ship": "in-progress"}
    assert [(job.kind, job.what, job.outcome) for job in digest.jobs.values()] == [
        ("subagent", "Audit", "ok")
    ]
    assert take_warnings() == []


@VERSIONS
def test_questions_a_plan_denials_a_compaction_an_error_and_a_job(sandbox, version):
    digest = digest_of(sandbox, version(records_of("conversation")))
    turns = {prompt_of(turn).partition("\n")[0]: turn for turn in digest.turns}
    assert [(plan.title, plan.approved) for plan in turns["Plan it"].plans] == [("Cache", True)]
    assert [text_at(denial.text_at) for denial in turns["Write the notes"].denials] == ["Never write notes."]
    assert turns["Make many files"].state == "interrupted"
    assert [ask.answers for ask in turns["Pick a store"].asks] == [("Memcached",)]
    assert [ask.answers for ask in turns["Name the parts"].asks] == [("Read", "cache")]
    assert digest.compactions == 1
    assert turns["Add a timeout"].error.kind == "rate_limited"
    assert not any(turn.mid_turn for turn in digest.turns)
    assert [(job.command, job.outcome) for job in digest.jobs.values()] == [("touch up; sleep 600", None)]
    assert list(changes(digest)) == ["up"]  # Nothing that was denied.
    assert not digest.open_calls
    assert take_warnings() == []


def test_reading_record_by_record_gives_what_one_read_does(sandbox):
    records = records_of("edits")
    session = CLIENT.from_transcript(place(sandbox, records))
    whole = read_digest(session, save=False)
    for length in range(1, len(records) + 1):
        place(sandbox, records[:length])
        stepwise = read_digest(session)
    assert stepwise == whole
    assert (whole.tokens, whole.window) == (20_000, 128_000)


def test_a_patch_is_committed_without_the_lines_of_someone_else(sandbox):
    calc = "def add(a, b):\n    return a - b\n\n\n\n\ndef other():\n    return 0\n"
    repo = sandbox.repo(files={"calc.py": calc, "old.py": "Y = 1\n", "util.py": "X = 1\n"})
    repo.write("calc.py", calc.replace("a - b", "a + b").replace("return 0", "return 1"))
    repo.write("notes.md", "Adds.\n")
    repo.write("helpers.py", "X = 2\n")
    (repo / "old.py").unlink()
    (repo / "util.py").unlink()
    session_id = place(sandbox, records_of("patches"), repo.path).parent.name
    repo.sess("close", "--yes", env={"COPILOT_AGENT_SESSION_ID": session_id})
    assert repo.status() == [" M calc.py"]
    assert repo.git("show", "HEAD:calc.py").strip() == calc.replace("a - b", "a + b").strip()


@pytest.mark.parametrize("name", ["copy.json", "copy"])
def test_a_transcript_is_read_under_any_name(tmp_path, name):
    (tmp_path / name).write_text((FIXTURES / "edits.jsonl").read_text())
    (session,) = filter(None, (client.from_transcript(tmp_path / name) for client in all_clients()))
    assert (session.agent, prompt_of(read_digest(session).turns[0])) == ("copilot", "Repair the calculator")


def test_a_check_in_the_background_has_no_verdict_until_it_exits(sandbox):
    records = json.loads(json.dumps(records_of("conversation")).replace("touch up; sleep 600", "pytest"))
    assert not any(turn.checks for turn in digest_of(sandbox, records).turns)
    shell_id = re.findall(r"<command .*?shellId: ([\w-]+)", json.dumps(records))[-1]
    notice = {"type": "system.notification", "data": {"kind": {"shellId": shell_id, "exitCode": 1}}}
    digest = digest_of(sandbox, [*records, records[-1] | notice])
    assert [check.passed for turn in digest.turns for check in turn.checks] == [False]


def test_unknown_records_give_one_warning(sandbox):
    records = records_of("edits")
    records[3:3] = [records[3] | {"type": kind} for kind in ("galaxy.born", "galaxy.died", "session.novelty")]
    assert reply_of(digest_of(sandbox, records).turns[-1]) == "Fixed."
    (warning,) = take_warnings()
    assert warning.startswith("Skipped 2 records of an unknown kind")


@pytest.mark.parametrize(
    ("ending", "waiting_for"),
    [
        (("permission.requested", "notes.md"), "permission prompt"),
        (("execution_start", "exit_plan_mode"), "permission prompt"),
        (("execution_start", "ask_user"), "input needed"),
        (("user.message", "Pick a store"), None),
    ],
)
def test_a_held_lock_is_a_live_session_and_a_stale_one_was_cut_off(sandbox, ending, waiting_for):
    folder = place(sandbox, up_to("conversation", *ending)).parent
    mark = folder / f"inuse.{os.getpid()}.lock"
    mark.touch()
    os.utime(mark, (1, 1))
    with mark.with_suffix(".hold").open("w") as hold:
        fcntl.flock(hold, fcntl.LOCK_EX)
        (state,) = read_states(Settings())
    session = state.session
    assert (session.id, session.live.pid, state.waiting_for) == (folder.name, os.getpid(), waiting_for)
    assert CLIENT.live_sessions() == []
    assert CLIENT.was_cut_off(session) is True


def test_only_a_name_that_the_person_chose_names_the_session(sandbox):
    path = place(sandbox, records_of("edits"))
    (path.parent / "workspace.yaml").write_text(
        "cwd: /srv/shop\nname: |-\n  Fix\n  cwd: /\nuser_named: false\n"
    )
    assert CLIENT.from_transcript(path).name == f"shop-{path.parent.name[:2]}"
    (path.parent / "workspace.yaml").write_text("cwd: '/srv/a: b'\nname: 'It''s #1'\nuser_named: true\n")
    session = CLIENT.from_transcript(path)
    assert (session.name, str(session.cwd)) == ("It's #1", "/srv/a: b")


def test_the_single_question_of_older_versions():
    arguments = {"question": "Which store?", "choices": ["Redis", "Disk"]}
    form = read_form(arguments)
    ((text, _, options, _),) = form
    assert (text, [option.label for option in options]) == ("Which store?", ["Redis", "Disk"])
    assert read_answers(arguments, "User selected: Disk") == ["Disk"]
    assert read_answers(arguments, "User cancelled the request.") == []


def test_answers_are_given_by_their_labels_and_to_their_own_fields():
    parts = {"items": {"anyOf": [{"const": "r", "title": "Read"}, {"const": "w", "title": "Write"}]}}
    fields = {"name": {"type": "string"}, "parts": parts, "sure": {"type": "boolean"}}
    result = "User responded:\nparts: r, w\nsure: true"
    assert read_answers({"requestedSchema": {"properties": fields}}, result) == ["", "Read, Write", "Yes"]
    result = "User responded: name=cart, parts=r, w"
    assert read_answers({"requestedSchema": {"properties": fields}}, result) == ["cart", "Read, Write", ""]
    assert read_answers({"requestedSchema": {"properties": {"parts": parts}}}, "User responded: r") == [
        "Read"
    ]


def session_with(*records):
    """A prompt and these records, each a type and its data."""
    start = records_of("edits")[0]
    records = ("user.message", {"content": "Fix it"}), *records
    return [start, *(start | {"type": kind, "data": data} for kind, data in records)]


def tool(name, told="", **arguments):
    return (
        ("tool.execution_start", {"toolCallId": name, "toolName": name, "arguments": arguments}),
        ("tool.execution_complete", {"toolCallId": name, "success": True, "result": {"content": told}}),
    )


def test_the_checklist_status_line_and_side_errors_of_early_versions(sandbox):
    records = session_with(
        *tool("report_intent", intent="Fixing it"),
        *tool("update_todo", todos="## Work\n- [x] Fix\n  - [ ] Ship"),
        ("assistant.message", {"content": "Fixed."}),
        ("session.error", {"errorType": "snapshot", "message": "Failed to undo"}),
    )
    digest = digest_of(sandbox, records)
    assert {task.text: task.status for task in digest.tasks.values()} == {"Fix": "done", "Ship": "pending"}
    assert [(turn.state, turn.calls) for turn in digest.turns] == [("ended", 1)]


@pytest.mark.parametrize(
    "told",
    [
        "<command started in background with ID: a-1>",
        "<waiting for command with sessionId: a-1 to exit timed out after 30 seconds. try again>",
        "<command with shellId: a-1 is still running after 30 seconds. Use read_bash to continue waiting.>",
    ],
)
def test_a_check_that_outlasts_its_call_has_the_output_that_is_read_later(sandbox, told):
    read = tool(
        "read_bash", "1 failed in 40s\n<command with id: a-1 exited with exit code 0>", sessionId="a-1"
    )
    digest = digest_of(sandbox, session_with(*tool("bash", told, command="pytest | tail"), *read))
    assert [(check.passed, text_at(check.output_at)) for check in digest.turns[0].checks] == [
        (False, "1 failed in 40s")
    ]
    assert all(job.outcome for job in digest.jobs.values())


def test_a_job_is_over_once_its_shell_runs_another(sandbox):
    told = "<command started in background with shellId: main>"
    records = session_with(*tool("bash", told, command="make"), *tool("powershell", told, command="make"))
    assert [job.outcome for job in digest_of(sandbox, records).jobs.values()] == ["interrupted", None]


def test_a_plan_in_the_sessions_own_folder_is_no_changed_file(sandbox):
    path = "/home/dev/.copilot/session-state/2c953554-c1fc-4130-9fcb-bd63e8e03696/plan.md"
    records = session_with(*tool("create", path=path, file_text="# Cache"), *tool("exit_plan_mode"))
    digest = digest_of(sandbox, records)
    assert (digest.files, [plan.path for plan in digest.turns[0].plans]) == ({}, [path])


def test_an_error_is_of_the_kind_that_the_client_states(sandbox):
    error = "session.error", {"errorType": "rate_limit", "message": "You've hit your limit."}
    assert digest_of(sandbox, session_with(error)).turns[0].error.kind == "rate_limited"


def test_an_approval_need_not_name_its_call(sandbox):
    asked = "permission.requested", {"requestId": "r", "permissionRequest": {"toolCallId": "bash"}}
    approved = "permission.completed", {"requestId": "r", "result": {"kind": "approved"}}
    digest = digest_of(sandbox, session_with(tool("bash", command="make")[0], asked, approved))
    assert digest.open_calls["bash"].permitted


def test_an_interrupt_ends_the_subagent_that_the_turn_waits_for(sandbox):
    started = ("subagent.started", {"toolCallId": "task"})
    digest = digest_of(sandbox, session_with(tool("task")[0], started, ("abort", {})))
    assert [job.outcome for job in digest.jobs.values()] == ["interrupted"]


def test_a_command_that_the_person_ran_and_the_end_of_autopilot(sandbox):
    (_, command), (kind, result) = tool("local_shell", command="ls")
    records = session_with(
        ("session.task_complete", {"summary": "All fixed."}),
        ("tool.user_requested", command),
        (kind, result | {"isUserRequested": True}),
    )
    turns = [(prompt_of(turn), reply_of(turn), turn.state) for turn in digest_of(sandbox, records).turns]
    assert turns == [("Fix it", "All fixed.", "ended"), ("ls", "", "ended")]


@pytest.mark.parametrize(
    ("name", "title"), [("Mend Addition", "Mend Addition"), ("Repair the calculator", None)]
)
def test_a_name_is_a_title_unless_it_is_only_the_first_prompt(sandbox, name, title):
    path = place(sandbox, records_of("edits"))
    path.with_name("workspace.yaml").write_text(f"name: {name}\nuser_named: false\n")
    (session,) = CLIENT.find(path.parent.name[:8])
    assert read_digest(session).title == title


def test_the_format_from_before_its_events_is_not_taken_for_another_clients(tmp_path):
    path = tmp_path / "session.json"
    path.write_text('{"sessionId": "1f3a9c2e", "startTime": "2025-10-01T10:00:00.000Z", "chatMessages": []}')
    assert not any(client.from_transcript(path) for client in all_clients())


def test_replayed_sql_reaches_no_file_and_always_ends(tmp_path):
    table, rows = TaskTable(), ", ".join(f"({number}, 'Fix')" for number in range(50))
    assert len(table.replay(0, f"INSERT INTO todos (id, title) VALUES {rows}")) == 50
    for query in (
        f"ATTACH '{tmp_path}/a.db' AS a; CREATE TABLE a.todos (id)",
        f"VACUUM INTO '{tmp_path}/b.db'",
        f"SELECT count(*) FROM {', '.join(f'todos t{number}' for number in range(9))}",
        "UPDATE todos SET missing = 1",
    ):
        assert table.replay(0, query) == []
    query = "BEGIN; UPDATE own SET a = 1; UPDATE todos SET status = 'done', title = 'a; b' WHERE id = 7; END"
    assert [(task.text, task.status) for task in table.replay(0, query)] == [("a; b", "done")]
    assert list(tmp_path.iterdir()) == []


SCREENS = {
    screen["name"]: TERMINAL.read(Capture.of("", "\n".join(screen["lines"])))
    for screen in records_of("screens")
}


@pytest.mark.parametrize(
    ("name", "kind", "subject", "focused"),
    [
        ("question", "question", "Which store?", "Redis"),
        ("own answer", "question", "Which store?", "Memcached"),
        ("checklist", "question", "Which parts?:", "Read"),
        ("text field", "question", "What name?", "Type your answer..."),
        ("command", "permission", "touch up; sleep 600", "Yes"),
        ("edit", "permission", f"{APP}/notes.md", "Yes"),
        ("reason", "permission", f"{APP}/notes.md", "Never write notes."),
        ("plan", "plan", "Plan Ready for Review", "Accept plan and continue in Autopilot execution mode"),
    ],
)
def test_each_prompt_is_read_from_the_screen(name, kind, subject, focused):
    menu = SCREENS[name].menu
    assert (menu.kind, menu.subject, menu.focused.label) == (kind, subject, focused)
    assert menu.in_text_field == (name == "reason")
    assert SCREENS[name].draft is None


def test_what_cannot_be_approved_from_the_screen_alone():
    assert SCREENS["dialog"].menu.kind == "dialog"
    assert SCREENS["tall command"].menu.subject.startswith(SCROLLED)


def test_the_input_box():
    states = {name: SCREENS[name] for name in ("idle", "draft", "queued", "background")}
    assert {name: (screen.activity, screen.draft, screen.queued) for name, screen in states.items()} == {
        "idle": ("idle", "", False),
        "draft": ("busy", "Add a timeout\nof five seconds", False),
        "queued": ("busy", "", True),
        "background": ("idle", "", False),
    }
    assert not any(screen.menu for screen in states.values())
