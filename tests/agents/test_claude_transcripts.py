import json
import os
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sess.agents import lines
from sess.agents.claude.client import CLIENT
from sess.agents.reading import read_digest
from sess.agents.texts import prompt_of, remarks_of, reply_of, text_at
from sess.base.errors import SessError
from sess.base.notices import take_warnings
from tests.support.claude_log import ClaudeLog

TOKEN = "ghp_" + "a1B2" * 9


@pytest.fixture
def log(repo):
    return ClaudeLog(repo)


def digest(log):
    return read_digest(CLIENT.from_transcript(log.path))


def prompts(log):
    return [prompt_of(turn) for turn in digest(log).turns]


def add_bytes(log, data):
    with log.path.open("ab") as file:
        file.write(data)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("<system-reminder>Be brief.</system-reminder>", []),
        ("<command-name>/model</command-name>\n<command-message>model</command-message>", []),
        ("<local-command-stdout>Set</local-command-stdout>", []),
        ("<task-notification><task-id>b</task-id></task-notification>", []),
        ("<ide_opened_file>a.py</ide_opened_file>Fix <b>this</b>", ["Fix <b>this</b>"]),
        ('See\n<pasted_content id="8e">\nlog\n</pasted_content id="8e">', ["See\n\nlog"]),
        (
            "<command-message>x</command-message><command-name>/x</command-name><command-args>a</command-args>",
            ["/x a"],
        ),
        ([{"type": "image"}, {"type": "text", "text": "Match this"}], ["Match this"]),
    ],
)
def test_only_the_persons_words_are_prompts(log, content, expected):
    assert prompts(log.user(content)) == expected


def test_an_old_client_marks_neither_prompts_nor_turn_ends(log):
    log.user("Tidy up").record("assistant", message={"content": [{"type": "text", "text": "Looking."}]})
    log.bash("ls")
    assert digest(log).turns[0].state == "running"
    log.record("assistant", message={"content": [{"type": "text", "text": "Tidy."}]})
    assert [(turn.state, reply_of(turn)) for turn in digest(log).turns] == [("ended", "Tidy.")]


def test_plans_and_denials_keep_what_the_person_said(log):
    log.prompt("Plan it").plan("1. Drop", False, "keep a backup").plan("1. Back up\n2. Drop", True)
    log.deny(log.call("Bash", command="rm data.db"), "Never delete data.db.").reply("Waiting.")
    found = digest(log)
    [turn] = found.turns
    assert [(plan.title, plan.approved) for plan in turn.plans] == [("1. Drop", False), ("1. Back up", True)]
    assert text_at(turn.plans[1].text_at) == "1. Back up\n2. Drop"
    assert [(text_at(denial.text_at), denial.plan) for denial in turn.denials] == [
        ("keep a backup", turn.plans[0].id),
        ("Never delete data.db.", None),
    ]
    assert [rule.text for rule in turn.denials[1].reading.rules] == ["Never delete data.db."]
    assert found.files == {}


def test_a_background_check_gets_its_verdict_when_it_reports(log):
    job = log.prompt("Test it").background("pytest")
    assert digest(log.reply("Running.")).turns[0].checks == ()
    found = digest(log.finish_job(job, "failed"))
    assert (found.turns[0].checks[0].passed, found.jobs[job].outcome) == (False, "failed")


def test_running_sess_is_neither_work_nor_a_job(log):
    log.prompt("Close up").background("sess list --watch")
    log.call("Bash", command="sess close")
    found = digest(log)
    assert (found.open_calls, found.jobs, found.tool_calls, found.turns[0].sess_calls) == (
        {},
        {},
        0,
        ("list", "close"),
    )
    assert found.open_sess_call.command == "sess close"


def test_secrets_are_masked_before_any_clip_and_never_cached(log, sandbox):
    log.prompt(f"{'x' * 5990} {TOKEN} {'y' * 30_000} last words").bash(f"T={TOKEN} pytest", TOKEN, 1)
    log.ask(f"Use {TOKEN}?", [TOKEN], TOKEN).plan(TOKEN, False, TOKEN).todos([(TOKEN, "pending")]).compact(
        TOKEN
    )
    log.bash(f"git commit -m {TOKEN}").background(f"serve {TOKEN}")
    found = digest(log.reply(TOKEN))
    assert "ghp_" not in repr(found)
    assert prompt_of(found.turns[0]) == f"{'x' * 5990} [redacted] {'y' * 30_000} last words"
    assert not is_cached(sandbox, TOKEN)


def test_a_long_session_keeps_its_rules_its_loose_ends_and_its_last_request(log):
    log.prompt("Start").reply("Ok.").prompt("Never touch the migrations").reply("Ok.").prompt(
        "Port it"
    ).interrupt()
    for number in range(330):
        log.prompt(f"Step {number}").reply("Done.")
    found = digest(log.prompt("The one that matters"))
    assert len(found.turns) == 334 and prompt_of(found.turns[-1]) == "The one that matters"
    assert [rule.text for rule in found.turns[1].reading.rules] == ["Never touch the migrations"]


def test_an_enormous_prompt_is_whole_and_its_rule_is_found(log):
    filler = "Some words. " * 10_000
    log.prompt(f"{filler}\nNever touch the migrations.\n{filler}Last words")
    [turn] = digest(log).turns
    assert len(prompt_of(turn)) > 2 * len(filler)
    assert [rule.text for rule in turn.reading.rules] == ["Never touch the migrations."]


def test_a_turn_keeps_all_its_files_checks_and_remarks(log):
    log.prompt("Generate them").say("Starting.").bash(f"touch {' '.join(f'f{n}.py' for n in range(250))}")
    for number in range(40):
        log.bash(f"pytest tests/test_{number}.py", f"output {number}", 1)
    [turn] = digest(log.say("Nearly there.").reply("Done.")).turns
    assert (len(turn.files), len(turn.checks), text_at(turn.checks[0].output_at)[-8:]) == (
        250,
        40,
        "output 0",
    )
    assert (remarks_of(turn), reply_of(turn)) == (["Starting.", "Nearly there."], "Done.")


def test_a_rewind_reaches_the_first_of_many_turns(log):
    start = log.prompt("Keep this").reply("Kept.").last
    for number in range(120):
        log.prompt(f"Step {number}").reply("Done.")
    log.last = start
    assert prompts(log.prompt("Start over")) == ["Keep this", "Start over"]


def test_history_that_is_written_again_is_read_once(log):
    log.prompt("One").write("a.py", "a\n").reply("First.").prompt("Two").reply("Second.")
    add_bytes(log, b"".join(log.path.read_bytes().splitlines(keepends=True)[:5]))
    found = digest(log)
    assert [(prompt_of(turn), reply_of(turn)) for turn in found.turns] == [
        ("One", "First."),
        ("Two", "Second."),
    ]
    assert [len(touches) for touches in found.files.values()] == [1]


def test_a_teammate_gives_no_request_and_no_rule(log):
    message = '<teammate-message teammate_id="qa">\nNever run the linter.\n</teammate-message>'
    log.prompt("Build it").reply("Built.").user(f"A session wrote:\n{message}\n\nYour user did not type it.")
    [turn] = digest(log.write("a.py", "").reply("Noted.")).turns
    assert (prompt_of(turn), turn.reading.rules) == ("Build it", ())


def test_work_with_no_prompt_belongs_to_what_set_it_going(repo):
    delegated = ClaudeLog(repo).user('<agent-note from="lead">Port the parser. Never push.</agent-note>')
    [turn] = digest(delegated.write("a.py", "")).turns
    assert (turn.kind, prompt_of(turn), turn.reading.rules) == ("relayed", "Port the parser. Never push.", ())
    found = digest(ClaudeLog(repo).compact("We are porting the parser.").write("b.py", ""))
    assert [(turn.kind, prompt_of(turn)) for turn in found.turns] == [
        ("summary", "We are porting the parser.")
    ]


def test_a_rule_comes_from_typed_words_and_not_from_a_paste(log):
    paste = '<pasted_content id="8e">\nNever use tabs.\n</pasted_content id="8e">'
    log.prompt(f"Never touch vendor/.\n\n{paste}\n").reply("Ok.").prompt(f"\n\n{paste}\n")
    mixed, pasted = digest(log).turns
    assert ([rule.text for rule in mixed.reading.rules], mixed.pasted) == (["Never touch vendor/."], False)
    assert (prompt_of(pasted), pasted.reading.rules, pasted.pasted) == ("Never use tabs.", (), True)


def built_in(log, name, arguments):
    log.user(f"<command-name>/{name}</command-name>\n<command-args>{arguments}</command-args>")
    return log.user("<local-command-stdout>Set</local-command-stdout>")


def test_a_built_in_command_is_a_request_only_if_it_sets_work_going(log):
    built_in(log, "model", "opus").prompt("Look around").reply("Seen.")
    assert prompts(built_in(log, "effort", "high")) == ["Look around"]
    built_in(log, "goal", "make the tests pass").user("A hook is active.", isMeta=True)
    log.write("a.py", "a\n").interrupt()
    assert prompts(log) == ["Look around", "/goal make the tests pass"]
    assert "Park-close" in log.repo.sess("close", "--dry-run", "--session", log.id).out


def test_a_branch_keeps_its_parents_rules_and_files_but_not_its_jobs(log):
    log.prompt("Add a table. Never push to main.").write("a.py", "a\n").background("sleep 600")
    fork = ClaudeLog(log.repo)
    for record in map(json.loads, log.reply("Added.").path.read_text().splitlines()):
        fork.append({**record, "sessionId": fork.id, "forkedFrom": {"sessionId": log.id}})
    fork.last = log.last
    found = digest(fork.prompt("Add a list"))
    assert [rule.text for turn in found.turns for rule in turn.reading.rules] == ["Never push to main."]
    assert (found.forked_from, list(found.files), found.jobs) == (log.id, [str(log.repo / "a.py")], {})


def test_a_workflow_is_a_job_until_it_reports(log):
    launch = {"status": "async_launched", "taskId": "w1", "summary": "Build the parts"}
    log.prompt("Build it").result(log.call("Workflow", script="x"), "Started.", launch).reply("Under way.")
    assert [(job.what, job.outcome) for job in digest(log).jobs.values()] == [("Build the parts", None)]
    assert digest(log.finish_job("w1")).jobs["w1"].outcome == "ok"


def test_a_schedule_lasts_until_it_fires_or_is_stopped(log):
    log.prompt("Watch the build")
    log.result(log.call("ScheduleWakeup", prompt="Look again", reason="The build"), "Scheduled.", {})
    log.result(log.call("Monitor", command="tail -f log"), "Started.", {"taskId": "m1"}).reply("Watching.")
    assert [job.outcome for job in digest(log).jobs.values()] == [None, None]
    log.user("Look again", isMeta=True)
    log.result(log.call("TaskStop", task_id="m1"), "Stopped.", {})
    assert [job.outcome for job in digest(log).jobs.values()] == ["ok", "interrupted"]


def test_a_command_that_the_person_ran_is_judged_by_its_output(log):
    log.user("<bash-input>pytest</bash-input>")
    log.user("<bash-stdout>1 failed in 0.1s</bash-stdout><bash-stderr></bash-stderr>")
    (turn,) = digest(log).turns
    assert (turn.kind, turn.state, [check.passed for check in turn.checks]) == ("shell", "ended", [False])


def test_a_transcript_from_windows_lists_its_files(log):
    path = r"C:\Users\dev\app\src\cart.py"
    call = log.prompt("Add a cart").call("Write", file_path=path, content="x\n")
    log.result(call, "File created", {"type": "create", "filePath": path, "content": "x\n"}).reply("Added.")
    copy = log.sandbox.root / "windows.jsonl"
    copy.write_text(log.path.read_text().replace(str(log.repo.path), r"C:\\Users\\dev\\app"))
    found = read_digest(CLIENT.from_transcript(copy))
    assert (found.cwd, list(found.files)) == ("/c/Users/dev/app", ["/c/Users/dev/app/src/cart.py"])
    assert "src/cart.py" in log.repo.sess("handover", "--stdout", "--session", copy).out


def test_a_headless_run_is_known(log):
    assert not digest(log.prompt("One")).headless
    assert digest(log.user("Two", entrypoint="sdk-cli")).headless


def is_cached(sandbox, secret):
    return any(secret.encode() in path.read_bytes() for path in sandbox.state.rglob("*") if path.is_file())


@pytest.mark.parametrize("is_used_first", [False, True])
def test_a_secret_that_a_prompt_gives_away_is_masked_in_a_command(log, sandbox, is_used_first):
    password = "Xk9plum42tree"
    steps = [
        lambda: log.prompt(f"Use DB_PASSWORD={password} for it").reply("Ok."),
        lambda: (
            log.prompt("Test it")
            .bash(f"pytest --dsn '{password}'", "1 failed", 1)
            .reply(f"{password} fails.")
        ),
    ]
    for step in reversed(steps) if is_used_first else steps:
        step()
        shown = log.repo.sess("handover", "--stdout", "--session", log.id).out
    assert "pytest" in shown and password not in shown
    assert is_cached(sandbox, "pytest") and not is_cached(sandbox, password)


def test_a_secret_in_a_call_that_is_still_open_is_not_cached(log, sandbox):
    call = log.prompt("Store it").call("Write", file_path=str(log.repo / ".env"), content=f"T={TOKEN}\n")
    assert list(digest(log).open_calls) == [call] and not is_cached(sandbox, TOKEN)


def test_a_random_word_in_a_command_that_still_runs_is_not_cached(log, sandbox):
    word = "q7Xp2Lm9Vt4Zr8Kw3Ny6Bd1Hs5Gf0JcA"
    log.prompt("Serve it").background(f"serve {word}")
    assert word not in repr(digest(log)) and not is_cached(sandbox, word)


def test_a_subagent_of_version_2_0_lies_beside_the_sessions_of_its_project(log, repo):
    log.prompt("One")
    for owner, name in ((log, "ours"), (ClaudeLog(repo), "theirs")):
        helper = owner.subagent()
        helper.path = log.path.with_name(f"agent-{name}.jsonl")
        helper.write(name, "x\n")
    assert list(digest(log).files) == [str(repo / "ours")]


def test_a_transcript_that_names_no_folder_does_not_pass_for_having_no_session(log, repo):
    log.prompt("One").path.write_text('{"kind": "from the future"}\n')
    assert "--session none" in repo.sess("status", code=1).err


def test_an_unreadable_subagent_costs_only_a_warning(log):
    helper = log.prompt("One").subagent()
    helper.path.parent.mkdir(parents=True)
    helper.path.symlink_to("nowhere")
    assert prompts(log) == ["One"] and "Cannot read the subagent" in take_warnings()[0]


def test_a_line_past_the_limit_is_skipped_with_a_warning(log, monkeypatch):
    monkeypatch.setattr(lines, "LINE_LIMIT", 2_000_000)
    assert prompts(log.prompt("One").prompt("x" * 3_000_000).prompt("Two")) == ["One", "Two"]
    assert "1 line over 64 MB" in take_warnings()[0]


def test_damaged_lines_are_counted_and_an_unfinished_one_waits(log):
    add_bytes(
        log.prompt("One\u2028line"),
        b'not json\n[1]\n{"type":"user","message":7}\n\n{"type":"new-kind"}\n{"type":"user","mess',
    )
    assert len(prompts(log)) == 1
    assert take_warnings() == [f"Skipped 3 damaged lines in {log.path}."]
    add_bytes(log, b'age":{"content":"Two \xff"}}')
    assert prompts(log)[1:] == ["Two \ufffd"]


def test_a_read_that_finds_nothing_new_does_not_load_the_fold(log, sandbox):
    digest(log.prompt("One"))
    code = (
        "import sys; from sess.agents import clients, reading;"
        f"digest = reading.read_digest(*clients.client('claude').find('{log.id}'));"
        "print(digest.turns[0].reading.opening, *sys.modules)"
    )
    opening, *loaded = sandbox.run(sys.executable, "-c", code).out.split()
    assert opening == "One"
    assert not {"sess.agents.fold", "sess.agents.shell", "sess.base.forks"} & set(loaded)


def test_a_second_read_takes_only_the_new_bytes(log):
    log.prompt("a" * 5000).prompt("Middle").prompt("z" * 5000)
    digest(log)
    with log.path.open("r+b") as file:
        file.seek(log.path.read_bytes().index(b"Middle"))
        file.write(b"Unread")
    assert [turn.reading.opening for turn in digest(log.prompt("New")).turns][1::2] == ["Middle", "New"]


@pytest.mark.parametrize("replacement", ["B", "Bbbb", "B" * 900])
def test_a_rewritten_transcript_is_read_again(log, replacement):
    digest(log.prompt("Aaaa"))
    log.path.write_text(log.path.read_text().replace("Aaaa", replacement))
    os.utime(log.path, (1, 1))
    assert prompts(log) == [replacement]


def test_a_damaged_cache_is_only_a_miss(log, sandbox):
    digest(log.prompt("One"))
    [entry] = (sandbox.state / "cache/digests").iterdir()
    entry.write_bytes(entry.read_bytes()[:-9])
    assert prompts(log) == ["One"]


@pytest.mark.parametrize(
    "records",
    [
        [{"v": 9, "event": "said"}],
        [{"type": "ai-title", "aiTitle": "T"}, {"type": "user", "message": {"parts": []}}],
    ],
)
def test_an_unknown_format_is_an_error_and_not_an_empty_ledger(log, records):
    for record in records:
        log.append(record)
    with pytest.raises(SessError, match="is unsupported"):
        digest(log)


def test_bookkeeping_alone_is_a_session_not_yet_begun(log):
    assert prompts(log.append({"type": "mode", "mode": "normal"})) == []


def _places(value):
    for key, child in value.items() if isinstance(value, dict) else enumerate(value):
        if key not in ("session_id", "sessionId"):  # When these differ, the session is a fork.
            yield value, key
        if isinstance(child, dict | list):
            yield from _places(child)


def test_a_value_of_the_wrong_type_never_crashes(log):
    log.prompt("Go").write("a.py", "a\n").edit("a.py", "a", "b").bash("pytest", "", 1).ask(
        "Which?", ["A"], "A"
    )
    log.plan("1. Do", True).todos([("Do", "pending")]).compact().finish_job(log.background("make")).fail(429)
    original = log.path.read_text().splitlines()

    @settings(max_examples=20)
    @given(st.randoms(use_true_random=False))
    def survives(random):
        records = [json.loads(line) for line in original]
        for holder, key in random.sample([place for each in records[1:] for place in _places(each)], 30):
            holder[key] = random.choice([None, 7, 1e999, "text", [], [7], {}, {"a": []}, True])
        log.path.unlink()
        for record in records:
            log.append(record)
        assert prompts(log)[0] == "Go"

    survives()


def test_a_remark_after_an_interrupt_finishes_nothing_but_more_work_does(log):
    log.prompt("Port it").interrupt().reply("The build has finished.")
    assert digest(log).turns[0].state == "interrupted"
    assert digest(log.write("a.py", "").reply("Ported.")).turns[0].state == "ended"
