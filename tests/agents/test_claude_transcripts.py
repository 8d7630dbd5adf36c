import json
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sess.agents import lines
from sess.agents.claude.client import CLIENT
from sess.agents.reading import UnsupportedTranscriptError, read_digest
from sess.agents.texts import prompt_of
from sess.base.notices import take_warnings
from tests.support.claude_log import ClaudeLog

TOKEN = "ghp_" + "a1B2" * 9


@pytest.fixture
def log(repo):
    return ClaudeLog(repo)


def digest(log):
    return read_digest(CLIENT.from_transcript(log.path))


def prompts(log):
    return [turn.prompt for turn in digest(log).turns]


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
    assert [(turn.state, turn.reply) for turn in digest(log).turns] == [("ended", "Tidy.")]


def test_plans_and_denials_keep_what_the_person_said(log):
    log.prompt("Plan it").plan("1. Drop", False, "keep a backup").plan("1. Back up\n2. Drop", True)
    log.deny(log.call("Bash", command="rm data.db"), "not yet").reply("Waiting.")
    found = digest(log)
    assert [(plan.approved, plan.feedback) for plan in found.turns[0].plans] == [
        (False, "keep a backup"),
        (True, ""),
    ]
    assert (found.turns[0].feedback, found.files) == (("not yet",), {})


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
    assert not any(TOKEN.encode() in path.read_bytes() for path in sandbox.state.rglob("*") if path.is_file())


def test_a_long_session_keeps_its_rules_its_loose_ends_and_its_last_request(log):
    log.prompt("Start").reply("Ok.").prompt("Never touch the migrations").reply("Ok.").prompt(
        "Port it"
    ).interrupt()
    for number in range(700):
        log.prompt(f"Step {number}").reply("Done.")
    found = digest(log.prompt("The one that matters"))
    assert len(found.turns) == 704 and prompt_of(found.turns[-1]) == "The one that matters"
    assert [rule.text for rule in found.turns[1].reading.rules] == ["Never touch the migrations"]


@pytest.mark.parametrize("filler", ["x", "é\n", "\\", '"', "😀"])
def test_an_enormous_line_keeps_both_ends(log, filler):
    log.prompt(f"First words {filler * 2_200_000} last words").prompt("Next")
    first, second = prompts(log)
    assert first.startswith("First words") and first.endswith("last words") and second == "Next"
    assert take_warnings() == []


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


def test_a_second_read_takes_only_the_new_bytes(log):
    log.prompt("a" * 5000).prompt("Middle").prompt("z" * 5000)
    digest(log)
    with log.path.open("r+b") as file:
        file.seek(log.path.read_bytes().index(b"Middle"))
        file.write(b"Unread")
    assert prompts(log.prompt("New"))[1::2] == ["Middle", "New"]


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
    with pytest.raises(UnsupportedTranscriptError, match="unsupported"):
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

    @given(st.randoms(use_true_random=False))
    def survives(random):
        records = [json.loads(line) for line in original]
        for holder, key in random.sample([place for each in records[1:] for place in _places(each)], 12):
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
